#include "broker/controller/topic_creator.h"

#include "broker/controller/errand.h"
#include "broker/wire/messages/cluster.h"

enum {
  MAX_WISHES = 1000,
  REST_MS = 1000, /* after an answer, before the same topic is asked for again */
};

struct topic_creator {
  struct env *env;
  const struct broker_config *config;
  struct quorum *quorum;
  struct wish *wishes;
};

struct wish {
  struct topic_creator *creator;
  char *name;
  struct call call;
  struct env_timer rest;
  UT_hash_handle hh;
};

static void free_wish(struct wish *wish) {
  call_cancel(&wish->call);
  env_timer_stop(wish->creator->env, &wish->rest);
  free(wish->name);
  free(wish);
}

static void forget(void *context) {
  struct wish *wish = context;
  HASH_DEL(wish->creator->wishes, wish);
  free_wish(wish);
}

static void on_reply(void *context, const struct reply *reply) {
  struct wish *wish = context;
  const struct create_topics_response *response = reply->response;
  const char *failure = reply->reason;
  if (response) {
    const struct create_topics_response_topic *result = response->topics;
    bool refused = response->topics_count == 1 && result->error_code != ERR_TOPIC_ALREADY_EXISTS;
    failure = refused ? result->error_message : NULL;
  }
  if (failure)
    env_warn(wish->creator->env, "cannot create topic %s: %s", wish->name, failure);
  env_timer_start(wish->creator->env, &wish->rest, REST_MS);
}

static void ask(struct wish *wish, struct create_topics_request_topic topic,
                const struct properties *configs) {
  struct topic_creator *creator = wish->creator;
  struct arena arena = {0};
  topic.configs_count = configs ? (int32_t)configs->count : 0;
  topic.configs = WIRE_NEW(&arena, create_topics_request_config, topic.configs_count);
  for (int32_t i = 0; i < topic.configs_count; i++)
    topic.configs[i] =
        (struct create_topics_request_config){configs->items[i].key, configs->items[i].value};
  struct create_topics_request request = {&topic, 1,
                                          .timeout_ms = creator->config->request_timeout_ms};
  struct exchange exchange = {&create_topics_api, &request, request.timeout_ms,
                              .on_reply = on_reply, .context = wish};
  errand_send(creator->env, creator->quorum, &exchange, &wish->call);
  arena_free(&arena);
}

void topic_creator_ensure(struct topic_creator *creator, const char *name, int32_t partition_count,
                          int32_t replication_factor, const struct properties *configs) {
  struct wish *wish;
  HASH_FIND_STR(creator->wishes, name, wish);
  if (wish || image_topic(quorum_image(creator->quorum), name) ||
      HASH_COUNT(creator->wishes) == MAX_WISHES)
    return;
  wish = NEW(struct wish);
  *wish = (struct wish){creator, text_copy(name), .rest = env_timer_of(forget, wish)};
  HASH_ADD_KEYPTR(hh, creator->wishes, wish->name, strlen(wish->name), wish);
  struct create_topics_request_topic topic = {
      .name = name,
      .num_partitions = partition_count,
      .replication_factor = (int16_t)min_i32(replication_factor, INT16_MAX),
  };
  ask(wish, topic, configs);
}

struct topic_creator *topic_creator_new(struct env *env, const struct broker_config *config,
                                        struct quorum *quorum) {
  struct topic_creator *creator = NEW(struct topic_creator);
  *creator = (struct topic_creator){.env = env, .config = config, .quorum = quorum};
  return creator;
}

void topic_creator_free(struct topic_creator *creator) {
  if (!creator)
    return;
  HASH_RELEASE(struct wish, creator->wishes, free_wish);
  free(creator);
}
