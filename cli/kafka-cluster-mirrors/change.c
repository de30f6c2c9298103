/* --create, --start and --stop. The broker does the checking and the waiting. */
#include <uv.h>

#include "broker/base/assert.h"
#include "broker/base/pattern.h"
#include "broker/host/properties_file.h"
#include "broker/wire/messages/mirror.h"
#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/call.h"
#include "cli/kafka-cluster-mirrors/print.h"

/* ---- Creating ---- */

static error_code error_of_create(const void *response) {
  return ((const struct create_cluster_mirror_response *)response)->error_code;
}

static void time_create(void *request, int32_t timeout_ms) {
  ((struct create_cluster_mirror_request *)request)->timeout_ms = timeout_ms;
}

static bool load_mirror_config(struct create_cluster_mirror_request *request, const char *path,
                               struct arena *arena) {
  struct properties properties = {0};
  struct error error;
  bool is_loaded = properties_file_load(&properties, path, &error) == ERR_NONE;
  if (!is_loaded)
    print_failure(ERR_NONE, error.message);
  request->configs = WIRE_NEW(arena, create_cluster_mirror_request_config, properties.count);
  request->configs_count = (int32_t)properties.count;
  for (size_t i = 0; i < properties.count; i++) {
    request->configs[i].name = arena_text(arena, properties.items[i].key);
    request->configs[i].value = arena_text(arena, properties.items[i].value);
  }
  properties_free(&properties);
  return is_loaded;
}

bool create_mirror(const struct options *options, struct arena *arena) {
  struct create_cluster_mirror_request request = {.mirror_name = options->values[OPTION_MIRROR]};
  int status = uv_random(NULL, NULL, &request.request_id, sizeof request.request_id, 0, NULL);
  ASSERT(status == 0);
  if (!load_mirror_config(&request, options->values[OPTION_MIRROR_CONFIG], arena))
    return false;
  struct call_spec spec = {&create_cluster_mirror_api, &request, error_of_create, time_create};
  const struct create_cluster_mirror_response *response = call_cluster(options, &spec, arena);
  if (!response)
    return false;
  if (response->error_code == ERR_NONE)
    print_line(stdout, "Created mirror %s. It copies nothing until --start.", request.mirror_name);
  else
    print_failure(response->error_code, response->error_message);
  return response->error_code == ERR_NONE;
}

/* ---- Starting and stopping ---- */

/* Of a stop too. */
typedef struct start_mirror_topics_response outcome;
typedef struct topic_outcome topic_outcome;

static error_code error_of_topics(const void *response) {
  const outcome *whole = response;
  for (int32_t i = 0; i < whole->topics_count && whole->error_code == ERR_NONE; i++)
    if (error_is_retriable(whole->topics[i].error_code))
      return whole->topics[i].error_code;
  return whole->error_code;
}

static int compare_topics(const void *a, const void *b) {
  return strcmp(((const topic_outcome *)a)->name, ((const topic_outcome *)b)->name);
}

struct wording {
  const char *done;
  const char *nothing_to_do;
};

static bool report_topics(outcome *response, const char *mirror, struct wording wording) {
  if (!response)
    return false;
  if (response->topics_count > 1)
    qsort(response->topics, (size_t)response->topics_count, sizeof(topic_outcome), compare_topics);
  error_code failure = response->error_code;
  for (int32_t i = 0; i < response->topics_count; i++) {
    const topic_outcome *topic = &response->topics[i];
    if (topic->error_code != ERR_NONE)
      print_error(topic->name, topic->error_code, topic->error_message);
    else if (response->error_code == ERR_NONE)
      print_line(stdout, "Mirror %s: topic %s %s.", mirror, topic->name, wording.done);
    if (failure == ERR_NONE)
      failure = topic->error_code;
  }
  if (response->error_code != ERR_NONE)
    print_error(NULL, response->error_code, response->error_message);
  else if (response->topics_count <= 0)
    print_line(stdout, "Mirror %s: %s.", mirror, wording.nothing_to_do);
  for (int32_t i = 0; i < response->warnings_count; i++)
    print_line(stderr, "Warning: %s", response->warnings[i]);
  print_advice(failure);
  return failure == ERR_NONE;
}

static const char **split_patterns(const char *text, struct arena *arena, int32_t *count) {
  struct text_list list = pattern_split(text);
  const char **patterns = ARENA_NEW(arena, const char *, list.count);
  for (size_t i = 0; i < list.count; i++)
    patterns[i] = arena_text(arena, list.items[i]);
  *count = (int32_t)list.count;
  text_list_free(&list);
  return patterns;
}

static void time_start(void *request, int32_t timeout_ms) {
  ((struct start_mirror_topics_request *)request)->timeout_ms = timeout_ms;
}

bool start_topics(const struct options *options, struct arena *arena) {
  struct start_mirror_topics_request request = {.mirror_name = options->values[OPTION_MIRROR]};
  request.topic_patterns =
      split_patterns(options->values[OPTION_TOPICS], arena, &request.topic_patterns_count);
  request.exclude_patterns =
      split_patterns(options->values[OPTION_EXCLUDE], arena, &request.exclude_patterns_count);
  struct call_spec spec = {&start_mirror_topics_api, &request, error_of_topics, time_start};
  return report_topics(
      call_cluster(options, &spec, arena), request.mirror_name,
      (struct wording){"is started, and read-only",
                       "no topic matches yet; those that appear on the source will be mirrored"});
}

static void time_stop(void *request, int32_t timeout_ms) {
  ((struct stop_mirror_topics_request *)request)->timeout_ms = timeout_ms;
}

bool stop_topics(const struct options *options, struct arena *arena) {
  struct stop_mirror_topics_request request = {.mirror_name = options->values[OPTION_MIRROR]};
  request.topic_patterns =
      split_patterns(options->values[OPTION_TOPICS], arena, &request.topic_patterns_count);
  /* The two APIs' responses are alike on the wire, so one decoder serves both. */
  struct wire_api api = stop_mirror_topics_api;
  api.response = start_mirror_topics_api.response;
  struct call_spec spec = {&api, &request, error_of_topics, time_stop};
  return report_topics(call_cluster(options, &spec, arena), request.mirror_name,
                       (struct wording){"is stopped, and writable", "there was no topic to stop"});
}
