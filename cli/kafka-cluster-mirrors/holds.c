/* --holds and --release-holds, which go to a mirror's source. */
#include "broker/metadata/holds.h"
#include "broker/base/pattern.h"
#include "broker/wire/messages/holds.h"
#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/call.h"
#include "cli/kafka-cluster-mirrors/json.h"
#include "cli/kafka-cluster-mirrors/print.h"

typedef struct list_holds_response_hold listed_hold;

static const struct column COLUMNS[] = {
    {"TOPIC", 40}, {"KIND", 14}, {"MIRROR", 30}, {"CLUSTER-ID", 26}, {0},
};

static error_code listing_error(const void *response) {
  return ((const struct list_holds_response *)response)->error_code;
}

static void time_listing(void *request, int32_t timeout_ms) {
  ((struct list_holds_request *)request)->timeout_ms = timeout_ms;
}

static int compare_holds(const void *a, const void *b) {
  const listed_hold *one = a, *other = b;
  int order = strcmp(one->topic_name, other->topic_name);
  order = order ? order : strcmp(one->mirror_name, other->mirror_name);
  return order ? order : one->kind - other->kind;
}

static void keep_chosen(const struct options *options, const struct pattern_list *topics,
                        struct list_holds_response *response) {
  const char *mirror = options->values[OPTION_MIRROR];
  const char *cluster_id = options->values[OPTION_CLUSTER_ID];
  int32_t kept = 0;
  for (int32_t i = 0; i < response->holds_count; i++) {
    const listed_hold *hold = &response->holds[i];
    if ((!mirror || text_equal(mirror, hold->mirror_name)) &&
        (!cluster_id || text_equal(cluster_id, hold->cluster_id)) &&
        (!options->values[OPTION_TOPICS] || pattern_list_matches(topics, hold->topic_name)))
      response->holds[kept++] = *hold;
  }
  response->holds_count = kept;
  if (kept > 1)
    qsort(response->holds, (size_t)kept, sizeof *response->holds, compare_holds);
}

/* The holds that the options choose, or NULL after saying why not. */
static const struct list_holds_response *find_holds(const struct options *options,
                                                    struct arena *arena) {
  struct call_spec spec = {&list_holds_api, &list_holds_request_default, listing_error,
                           .before_attempt = time_listing};
  struct list_holds_response *response = NULL;
  struct pattern_list topics = {0};
  struct error error;
  if (pattern_list_add(&topics, options->values[OPTION_TOPICS], &error))
    print_failure(error.code, error.message);
  else
    response = call_cluster(options, &spec, arena);
  if (response && response->error_code) {
    print_failure(response->error_code, response->error_message);
    response = NULL;
  }
  if (response)
    keep_chosen(options, &topics, response);
  pattern_list_free(&topics);
  return response;
}

static const char *kind_of(const listed_hold *hold) {
  return hold_kind_name((enum hold_kind)hold->kind);
}

bool list_holds(const struct options *options, struct arena *arena) {
  const struct list_holds_response *found = find_holds(options, arena);
  if (!found)
    return false;
  json_t *array = options->values[OPTION_JSON] ? json_array() : NULL;
  if (!array)
    print_titles(COLUMNS);
  for (int32_t i = 0; i < found->holds_count; i++) {
    const listed_hold *hold = &found->holds[i];
    if (array)
      json_array_append_new(array, json_pack("{ss ss ss so}", "topic", hold->topic_name, "kind",
                                             kind_of(hold), "mirror", hold->mirror_name,
                                             "clusterId", json_text(hold->cluster_id, arena)));
    else
      print_row(COLUMNS, (const char *[]){hold->topic_name, kind_of(hold), hold->mirror_name,
                                          hold->cluster_id});
  }
  if (array)
    dump_json(array);
  return true;
}

static error_code release_error(const void *response) {
  return ((const struct hold_topics_response *)response)->error_code;
}

static void time_release(void *request, int32_t timeout_ms) {
  ((struct hold_topics_request *)request)->timeout_ms = timeout_ms;
}

static bool report_release(const listed_hold *hold,
                           const struct hold_topics_response_topic *answer) {
  if (!answer->error_code) {
    print_line(stdout, "Topic %s: the %s of mirror %s is released.", hold->topic_name,
               hold->kind == HOLD_FENCE ? "fence" : "sync hold", hold->mirror_name);
    return true;
  }
  print_error(hold->topic_name, answer->error_code, answer->error_message);
  print_advice(answer->error_code == ERR_FENCED_STATE_EPOCH
                   ? "The mirror's cluster is at work. Use --promote --abort or --stop there."
                   : NULL);
  return false;
}

/* Those of one kind, in one request. It names the sequences that were listed, so it cannot end a
 * hold that is placed after the operator has given up. */
static bool release_kind(const struct options *options, const struct list_holds_response *found,
                         enum hold_kind kind, struct arena *arena) {
  const listed_hold **holds = ARENA_NEW(arena, const listed_hold *, found->holds_count);
  struct hold_topics_request request = {
      .cluster_id = found->holds->cluster_id,
      .mirror_name = found->holds->mirror_name,
      .kind = (int8_t)kind,
      .releases = true,
      .topics = WIRE_NEW(arena, hold_topics_request_topic, found->holds_count)};
  for (const listed_hold *hold = found->holds; hold < found->holds + found->holds_count; hold++) {
    if (hold->kind != request.kind)
      continue;
    holds[request.topics_count] = hold;
    request.topics[request.topics_count++] =
        (struct hold_topics_request_topic){hold->topic_name, hold->topic_id, hold->sequence};
  }
  if (request.topics_count == 0)
    return true;
  struct call_spec spec = {&hold_topics_api, &request, release_error,
                           .before_attempt = time_release};
  const struct hold_topics_response *response = call_cluster(options, &spec, arena);
  if (response && response->error_code)
    print_failure(response->error_code, response->error_message);
  if (!response || response->error_code)
    return false;
  bool has_succeeded = true;
  for (int32_t i = 0; i < min_i32(response->topics_count, request.topics_count); i++)
    has_succeeded &= report_release(holds[i], &response->topics[i]);
  return has_succeeded;
}

bool release_holds(const struct options *options, struct arena *arena) {
  const struct list_holds_response *found = find_holds(options, arena);
  if (!found)
    return false;
  if (found->holds_count == 0)
    print_line(stdout, "Mirror %s has no such hold here. --holds lists those of this cluster.",
               options->values[OPTION_MIRROR]);
  for (int32_t i = 1; i < found->holds_count; i++)
    if (!text_equal(found->holds[i].cluster_id, found->holds->cluster_id)) {
      print_error(NULL, ERR_NONE, "Mirrors of that name in several clusters have holds here.");
      print_advice("--holds shows their clusters, and --cluster-id chooses one.");
      return false;
    }
  bool has_succeeded = true;
  for (enum hold_kind kind = HOLD_FENCE; found->holds_count > 0 && kind <= HOLD_SYNC_DEGRADE;
       kind++)
    has_succeeded &= release_kind(options, found, kind, arena);
  return has_succeeded;
}
