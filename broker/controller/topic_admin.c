/* CreateTopics, DeleteTopics and CreatePartitions. Each topic of a request has its own outcome. */
#include "broker/controller/responses.h"
#include "broker/controller/state.h"
#include "broker/metadata/topic_config.h"
#include "broker/wire/messages/cluster.h"

/* ---- Shared checks ---- */

/* How often a request names each topic. It lies in the request's arena, but for its table. */
struct mention {
  int32_t count;
  UT_hash_handle hh;
};

/* Counts `more` further mentions of a name that outlives the table, and returns the total. */
static int32_t mention(struct mention **mentions, const char *name, int32_t more,
                       struct arena *arena) {
  struct mention *found;
  HASH_FIND_STR(*mentions, name, found);
  if (!found) {
    found = ARENA_NEW(arena, struct mention, 1);
    HASH_ADD_KEYPTR(hh, *mentions, name, strlen(name), found);
  }
  found->count += more;
  return found->count;
}

static error_code check_named_once(struct mention **mentions, const char *name, struct arena *arena,
                                   struct error *error) {
  if (mention(mentions, name, 0, arena) > 1)
    return error_set(error, ERR_INVALID_REQUEST, "the request names topic %s more than once", name);
  return ERR_NONE;
}

static error_code check_not_mirroring(const struct image_topic *topic, struct error *error) {
  if (image_topic_is_mirroring(topic))
    return error_set(error, ERR_POLICY_VIOLATION,
                     "topic %s is read-only while mirror %s copies it: stop the mirror first",
                     topic->name, topic->mirror_name);
  return ERR_NONE;
}

static error_code read_replicas(const int32_t *ids, int32_t count, struct node_list *replicas,
                                struct error *error) {
  if (!node_list_from(replicas, ids, count))
    return error_set(error, ERR_INVALID_REPLICA_ASSIGNMENT,
                     "a partition's assignment names a broker twice, or more than %d brokers",
                     MAX_REPLICAS);
  return ERR_NONE;
}

static const char *message_of(error_code code, const struct error *error, struct arena *arena) {
  return code == ERR_NONE ? NULL : arena_text(arena, error->message);
}

/* Bounds the work of one request. */
static bool refuses_partition_total(struct controller *controller, struct request *request,
                                    void *response, int64_t total) {
  if (total <= MAX_PARTITIONS_AT_ONCE)
    return false;
  response_fail(request->api, response, ERR_POLICY_VIOLATION,
                arena_format(&request->arena, "one request can add at most %d partitions",
                             MAX_PARTITIONS_AT_ONCE));
  controller_respond(controller, request, response);
  return true;
}

/* ---- CreateTopics ---- */

static error_code read_assignments(const struct create_topics_request_topic *asked,
                                   struct new_topic *topic, struct arena *arena,
                                   struct error *error) {
  int32_t count = asked->assignments_count;
  if (count == 0)
    return ERR_NONE;
  if (asked->num_partitions != -1 || asked->replication_factor != -1)
    return error_set(error, ERR_INVALID_REQUEST,
                     "with an assignment, the partition count and replication factor must be -1");
  struct node_list *assignments = ARENA_NEW(arena, struct node_list, count);
  for (int32_t i = 0; i < count; i++) {
    const struct create_topics_request_assignment *given = &asked->assignments[i];
    int32_t index = given->partition_index;
    if (index < 0 || index >= count || assignments[index].count > 0)
      return error_set(error, ERR_INVALID_REPLICA_ASSIGNMENT,
                       "the assignment must name each partition from 0 to %d once", count - 1);
    if (read_replicas(given->broker_ids, given->broker_ids_count, &assignments[index], error))
      return ERR_INVALID_REPLICA_ASSIGNMENT;
  }
  topic->partition_count = count;
  topic->assignments = assignments;
  return ERR_NONE;
}

static error_code read_configs(const struct create_topics_request_topic *asked,
                               struct properties *configs, struct error *error) {
  for (int32_t i = 0; i < asked->configs_count; i++) {
    if (topic_config_check(asked->configs[i].name, asked->configs[i].value, error))
      return ERR_INVALID_CONFIG;
    properties_set(configs, asked->configs[i].name, asked->configs[i].value);
  }
  return ERR_NONE;
}

static void describe_created(const struct controller *controller, const struct new_topic *topic,
                             struct create_topics_response_topic *result, struct arena *arena) {
  const struct image_topic *created = image_topic(&controller->image, topic->name);
  struct topic_shape shape = new_topic_shape(controller->config, topic);
  struct topic_config_list list = topic_config_list(controller->config, topic->configs, arena);
  if (created)
    result->topic_id = created->id;
  result->num_partitions = shape.partition_count;
  result->replication_factor = (int16_t)shape.replication_factor;
  result->configs = WIRE_NEW(arena, create_topics_response_config, list.count);
  result->configs_count = list.count;
  for (int32_t i = 0; i < list.count; i++)
    result->configs[i] =
        (struct create_topics_response_config){list.entries[i].key, list.entries[i].value,
                                               .config_source = (int8_t)list.entries[i].source};
}

static error_code create_topic(struct controller *controller, struct request *request, int32_t at,
                               struct create_topics_response_topic *result, struct error *error) {
  const struct create_topics_request *body = request->body;
  const struct create_topics_request_topic *asked = &body->topics[at];
  struct properties configs = {0};
  struct new_topic topic = {
      .name = asked->name,
      .partition_count = asked->num_partitions,
      .replication_factor = asked->replication_factor,
      .configs = &configs,
      .validate_only = body->validate_only,
  };
  error_code code = read_assignments(asked, &topic, &request->arena, error);
  if (code == ERR_NONE)
    code = read_configs(asked, &configs, error);
  if (code == ERR_NONE)
    code = controller_create_topic(controller, &topic, error);
  if (code == ERR_NONE)
    describe_created(controller, &topic, result, &request->arena);
  properties_free(&configs);
  return code;
}

static int64_t partitions_to_create(const struct controller *controller,
                                    const struct create_topics_request *body) {
  int64_t total = 0;
  for (int32_t i = 0; i < body->topics_count; i++) {
    const struct create_topics_request_topic *asked = &body->topics[i];
    int32_t count = asked->assignments_count > 0 ? asked->assignments_count : asked->num_partitions;
    total += count == -1 ? controller->config->num_partitions : max_i32(count, 1);
  }
  return total;
}

void handle_create_topics(void *part, struct request *request) {
  struct controller *controller = part;
  if (controller_refuses(controller, request))
    return;
  const struct create_topics_request *body = request->body;
  struct create_topics_response *response = response_for(request);
  if (refuses_partition_total(controller, request, response,
                              partitions_to_create(controller, body)))
    return;
  struct mention *mentions = NULL;
  for (int32_t i = 0; i < body->topics_count; i++)
    mention(&mentions, body->topics[i].name, 1, &request->arena);
  for (int32_t i = 0; i < body->topics_count; i++) {
    struct create_topics_response_topic *result = &response->topics[i];
    struct error error;
    result->error_code = check_named_once(&mentions, result->name, &request->arena, &error);
    if (result->error_code == ERR_NONE)
      result->error_code = create_topic(controller, request, i, result, &error);
    controller_end_decision(controller);
    result->error_message = message_of(result->error_code, &error, &request->arena);
  }
  HASH_CLEAR(hh, mentions);
  controller_respond(controller, request, response);
}

/* ---- DeleteTopics ---- */

/* Completes the result's name or id from the other. */
static error_code identify(const struct controller *controller,
                           struct delete_topics_response_topic *result, struct arena *arena,
                           struct error *error) {
  if (!controller->config->delete_topic_enable)
    return error_set(error, ERR_TOPIC_DELETION_DISABLED, "delete.topic.enable is false");
  if ((result->name == NULL) == uuid_is_zero(result->topic_id))
    return error_set(error, ERR_INVALID_REQUEST, "a topic needs a name or an id, and not both");
  const struct image_topic *topic = result->name
                                        ? image_topic(&controller->image, result->name)
                                        : image_topic_by_id(&controller->image, result->topic_id);
  if (!topic && result->name)
    return error_set(error, ERR_UNKNOWN_TOPIC_OR_PARTITION, "topic %s does not exist",
                     result->name);
  if (!topic)
    return error_set(error, ERR_UNKNOWN_TOPIC_ID, "no topic has the id %s",
                     uuid_format(result->topic_id).text);
  result->name = arena_text(arena, topic->name);
  result->topic_id = topic->id;
  return check_not_mirroring(topic, error);
}

void handle_delete_topics(void *part, struct request *request) {
  struct controller *controller = part;
  if (controller_refuses(controller, request))
    return;
  struct delete_topics_response *response = response_for(request);
  struct arena *arena = &request->arena;
  struct mention *mentions = NULL;
  struct error error;
  for (int32_t i = 0; i < response->responses_count; i++) {
    struct delete_topics_response_topic *result = &response->responses[i];
    result->error_code = identify(controller, result, arena, &error);
    result->error_message = message_of(result->error_code, &error, arena);
    if (result->error_code == ERR_NONE)
      mention(&mentions, result->name, 1, arena);
  }
  for (int32_t i = 0; i < response->responses_count; i++) {
    struct delete_topics_response_topic *result = &response->responses[i];
    if (result->error_code != ERR_NONE)
      continue;
    result->error_code = check_named_once(&mentions, result->name, arena, &error);
    result->error_message = message_of(result->error_code, &error, arena);
    if (result->error_code == ERR_NONE)
      controller_write(controller, &remove_topic_record_type,
                       &(struct remove_topic_record){result->topic_id});
  }
  HASH_CLEAR(hh, mentions);
  controller_respond(controller, request, response);
}

/* ---- CreatePartitions ---- */

static int32_t partitions_to_add(const struct image_topic *topic,
                                 const struct create_partitions_request_topic *asked) {
  return topic && asked->count > topic->partition_count ? asked->count - topic->partition_count : 0;
}

static error_code read_added_assignments(const struct create_partitions_request_topic *asked,
                                         int32_t added, struct topic_growth *growth,
                                         struct arena *arena, struct error *error) {
  if (asked->assignments_count == WIRE_NULL || added == 0)
    return ERR_NONE;
  if (asked->assignments_count != added)
    return error_set(error, ERR_INVALID_REPLICA_ASSIGNMENT,
                     "%d partition(s) are to be added, but %d assignment(s) are given", added,
                     asked->assignments_count);
  struct node_list *assignments = ARENA_NEW(arena, struct node_list, added);
  growth->assignments = assignments;
  for (int32_t i = 0; i < added; i++)
    if (read_replicas(asked->assignments[i].broker_ids, asked->assignments[i].broker_ids_count,
                      &assignments[i], error))
      return ERR_INVALID_REPLICA_ASSIGNMENT;
  return ERR_NONE;
}

static error_code grow_topic(struct controller *controller, struct request *request, int32_t at,
                             struct error *error) {
  const struct create_partitions_request *body = request->body;
  const struct create_partitions_request_topic *asked = &body->topics[at];
  const struct image_topic *topic = image_topic(&controller->image, asked->name);
  if (!topic)
    return error_set(error, ERR_UNKNOWN_TOPIC_OR_PARTITION, "topic %s does not exist", asked->name);
  if (topic_is_internal(topic->name))
    return error_set(error, ERR_INVALID_TOPIC_EXCEPTION,
                     "%s cannot grow: its keys would move to other partitions", topic->name);
  struct topic_growth growth = {asked->count, .validate_only = body->validate_only};
  if (check_not_mirroring(topic, error) ||
      read_added_assignments(asked, partitions_to_add(topic, asked), &growth, &request->arena,
                             error))
    return error->code;
  return controller_grow_topic(controller, topic, &growth, error);
}

void handle_create_partitions(void *part, struct request *request) {
  struct controller *controller = part;
  if (controller_refuses(controller, request))
    return;
  const struct create_partitions_request *body = request->body;
  struct create_partitions_response *response = response_for(request);
  int64_t total = 0;
  for (int32_t i = 0; i < body->topics_count; i++)
    total +=
        partitions_to_add(image_topic(&controller->image, body->topics[i].name), &body->topics[i]);
  if (refuses_partition_total(controller, request, response, total))
    return;
  struct mention *mentions = NULL;
  for (int32_t i = 0; i < body->topics_count; i++)
    mention(&mentions, body->topics[i].name, 1, &request->arena);
  for (int32_t i = 0; i < body->topics_count; i++) {
    struct create_partitions_response_result *result = &response->results[i];
    struct error error;
    result->error_code = check_named_once(&mentions, result->name, &request->arena, &error);
    if (result->error_code == ERR_NONE)
      result->error_code = grow_topic(controller, request, i, &error);
    result->error_message = message_of(result->error_code, &error, &request->arena);
  }
  HASH_CLEAR(hh, mentions);
  controller_respond(controller, request, response);
}
