/* --describe, as a table of all partitions, a table of the failed ones, configs, or JSON. */
#include <inttypes.h>

#include "broker/base/secret.h"
#include "broker/replica/sync_state.h"
#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/call.h"
#include "cli/kafka-cluster-mirrors/json.h"
#include "cli/kafka-cluster-mirrors/names.h"
#include "cli/kafka-cluster-mirrors/print.h"

static const struct column STATE_COLUMNS[] = {
    {"MIRROR", 30},
    {"TOPIC", 40},
    {"PARTITION", 10},
    {"SOURCE-OFFSET", 15},
    {"DESTINATION-OFFSET", 18},
    {"LAG", 10},
    {"STATE", 12},
    {0},
};

/* Only for sync mirrors, so that all other output keeps upstream's columns. */
static const struct column SYNC_COLUMNS[] = {
    {"MIRROR", 30},
    {"TOPIC", 40},
    {"PARTITION", 10},
    {"SOURCE-OFFSET", 15},
    {"DESTINATION-OFFSET", 18},
    {"LAG", 10},
    {"STATE", 14},
    {"SYNC", 12},
    {"UNPROTECTED", 20},
    {0},
};

static const struct column FAILURE_COLUMNS[] = {
    {"MIRROR", 30}, {"TOPIC", 40}, {"PARTITION", 10}, {"RETRY", 7}, {"ERROR", 80}, {0},
};

static const struct column CONFIG_COLUMNS[] = {{"MIRROR", 30}, {"KEY", 40}, {"VALUE", 80}, {0}};

struct row {
  const struct describe_cluster_mirrors_response_mirror *mirror;
  const struct describe_cluster_mirrors_response_partition *partition;
};

typedef VECTOR(struct row) row_list;

static bool has_failed(struct row row) {
  return text_equal(row.partition->state, "FAILED");
}

/* -1 unless both offsets are known. */
static int64_t lag_of(struct row row) {
  int64_t source = row.partition->source_offset;
  int64_t destination = row.partition->destination_offset;
  return source < 0 || destination < 0 ? -1 : max_i64(source - destination, 0);
}

static int compare_rows(const void *left, const void *right) {
  const struct row *a = left, *b = right;
  int order = strcmp(a->mirror->mirror_name, b->mirror->mirror_name);
  if (order == 0)
    order = strcmp(a->partition->topic_name, b->partition->topic_name);
  if (order != 0)
    return order;
  return (a->partition->partition_index > b->partition->partition_index) -
         (a->partition->partition_index < b->partition->partition_index);
}

static row_list sorted_rows(const struct describe_cluster_mirrors_response *response,
                            bool only_failed) {
  row_list rows = {0};
  for (int32_t i = 0; i < response->mirrors_count; i++)
    for (int32_t k = 0; k < response->mirrors[i].partitions_count; k++) {
      struct row row = {&response->mirrors[i], &response->mirrors[i].partitions[k]};
      if (!only_failed || has_failed(row))
        *VECTOR_PUSH(&rows) = row;
    }
  if (rows.count > 1)
    qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
  return rows;
}

/* ---- Tables ---- */

static const char *number_cell(int64_t number, struct arena *arena) {
  return number < 0 ? NULL : arena_format(arena, "%" PRId64, number);
}

static const char *unprotected_cell(struct row row, struct arena *arena) {
  int64_t first = row.partition->unprotected_offset, end = row.partition->unprotected_end_offset;
  if (first < 0)
    return NULL;
  return end < 0 ? arena_format(arena, "%" PRId64 "..", first)
                 : arena_format(arena, "%" PRId64 "..%" PRId64, first, end - 1);
}

static void print_states(const row_list *rows, struct arena *arena) {
  const struct column *columns = STATE_COLUMNS;
  for (size_t i = 0; i < rows->count; i++)
    if (rows->items[i].partition->sync_state != SYNC_OFF)
      columns = SYNC_COLUMNS;
  print_titles(columns);
  for (size_t i = 0; i < rows->count; i++) {
    struct row row = rows->items[i];
    print_row(columns, (const char *[]){row.mirror->mirror_name, row.partition->topic_name,
                                        number_cell(row.partition->partition_index, arena),
                                        number_cell(row.partition->source_offset, arena),
                                        number_cell(row.partition->destination_offset, arena),
                                        number_cell(lag_of(row), arena), row.partition->state,
                                        sync_state_name(row.partition->sync_state),
                                        unprotected_cell(row, arena)});
  }
}

/* The table of states has no column for what the brokers have to say. */
static void print_notes(const row_list *rows) {
  size_t failed_count = 0;
  for (size_t i = 0; i < rows->count; i++) {
    const struct describe_cluster_mirrors_response_partition *partition = rows->items[i].partition;
    if (has_failed(rows->items[i]))
      failed_count++;
    else if (partition->error_message && *partition->error_message)
      print_line(stderr, "Note: %s-%d: %s", partition->topic_name, partition->partition_index,
                 partition->error_message);
    if (partition->sync_message)
      print_line(stderr, "Note: %s-%d: %s", partition->topic_name, partition->partition_index,
                 partition->sync_message);
    if (partition->missed_first_offset >= 0)
      print_line(stderr,
                 "Note: %s-%d missed offsets %" PRId64 " to %" PRId64
                 ", which the source deleted before they were copied.",
                 partition->topic_name, partition->partition_index, partition->missed_first_offset,
                 partition->missed_last_offset);
  }
  if (failed_count > 0)
    print_line(stderr, "Failed partitions: %zu. Add --failed to see why.", failed_count);
}

static const char *retry_cell(struct row row, struct arena *arena) {
  int32_t attempt = row.partition->retry_attempt;
  if (attempt < 0)
    return "NonRetryable";
  if (row.mirror->max_retry_attempts < 0)
    return number_cell(attempt, arena);
  return arena_format(arena, "%d/%d", attempt, row.mirror->max_retry_attempts);
}

static bool awaits_operator(struct row row) {
  int32_t attempt = row.partition->retry_attempt, limit = row.mirror->max_retry_attempts;
  return attempt < 0 || (limit >= 0 && attempt >= limit);
}

static void print_failures(const row_list *rows, struct arena *arena) {
  size_t waiting_count = 0;
  print_titles(FAILURE_COLUMNS);
  for (size_t i = 0; i < rows->count; i++) {
    struct row row = rows->items[i];
    print_row(FAILURE_COLUMNS,
              (const char *[]){row.mirror->mirror_name, row.partition->topic_name,
                               number_cell(row.partition->partition_index, arena),
                               retry_cell(row, arena), row.partition->error_message});
    waiting_count += awaits_operator(row);
  }
  if (waiting_count > 0)
    print_line(stderr,
               "Partitions that are not retried: %zu. --recover tries again, and accepts a loss "
               "that the error names. --stop keeps what is here, and makes it writable.",
               waiting_count);
}

/* ---- JSON ---- */

static void add_sync_fields(json_t *object, struct row row, struct arena *arena) {
  const struct describe_cluster_mirrors_response_partition *partition = row.partition;
  json_object_set_new(object, "syncState", json_string(sync_state_name(partition->sync_state)));
  json_object_set_new(object, "syncMessage", json_text(partition->sync_message, arena));
  if (partition->unprotected_offset >= 0)
    json_object_set_new(object, "unprotectedFrom", json_integer(partition->unprotected_offset));
  if (partition->unprotected_end_offset >= 0)
    json_object_set_new(object, "unprotectedTo",
                        json_integer(partition->unprotected_end_offset - 1));
}

static json_t *json_row(struct row row, struct arena *arena) {
  const struct describe_cluster_mirrors_response_partition *partition = row.partition;
  json_t *object = json_object();
  json_object_set_new(object, "mirror", json_text(row.mirror->mirror_name, arena));
  json_object_set_new(object, "topic", json_text(partition->topic_name, arena));
  json_object_set_new(object, "partition", json_integer(partition->partition_index));
  json_object_set_new(object, "sourceOffset", json_integer(partition->source_offset));
  json_object_set_new(object, "destinationOffset", json_integer(partition->destination_offset));
  json_object_set_new(object, "lag", json_integer(lag_of(row)));
  json_object_set_new(object, "state", json_text(partition->state, arena));
  json_object_set_new(object, "retryAttempt", json_integer(partition->retry_attempt));
  json_object_set_new(object, "errorMessage", json_text(partition->error_message, arena));
  if (partition->missed_first_offset >= 0) {
    json_object_set_new(object, "missedFrom", json_integer(partition->missed_first_offset));
    json_object_set_new(object, "missedTo", json_integer(partition->missed_last_offset));
  }
  if (partition->sync_state != SYNC_OFF)
    add_sync_fields(object, row, arena);
  return object;
}

static void print_json(const row_list *rows, struct arena *arena) {
  json_t *array = json_array();
  for (size_t i = 0; i < rows->count; i++)
    json_array_append_new(array, json_row(rows->items[i], arena));
  dump_json(array);
}

/* ---- Configs ---- */

typedef struct describe_cluster_mirrors_response_mirror described_mirror;
typedef struct describe_cluster_mirrors_response_config described_config;

static int compare_mirrors(const void *a, const void *b) {
  return strcmp(((const described_mirror *)a)->mirror_name,
                ((const described_mirror *)b)->mirror_name);
}

static int compare_configs(const void *a, const void *b) {
  return strcmp(((const described_config *)a)->name, ((const described_config *)b)->name);
}

/* Into `array`, or as rows of a table if that is NULL. */
static void add_configs(described_mirror *mirror, json_t *array, struct arena *arena) {
  if (mirror->configs_count > 1)
    qsort(mirror->configs, (size_t)mirror->configs_count, sizeof *mirror->configs, compare_configs);
  for (int32_t i = 0; i < mirror->configs_count; i++) {
    const described_config *config = &mirror->configs[i];
    if (array)
      json_array_append_new(array,
                            json_pack("{so so so}", "mirror", json_text(mirror->mirror_name, arena),
                                      "key", json_text(config->name, arena), "value",
                                      json_text(config->value, arena)));
    else
      print_row(CONFIG_COLUMNS, (const char *[]){mirror->mirror_name, config->name,
                                                 config->value ? config->value : SECRET_SHOWN_AS});
  }
}

static void print_configs(struct describe_cluster_mirrors_response *response, bool as_json,
                          struct arena *arena) {
  json_t *array = as_json ? json_array() : NULL;
  if (!array)
    print_titles(CONFIG_COLUMNS);
  if (response->mirrors_count > 1)
    qsort(response->mirrors, (size_t)response->mirrors_count, sizeof *response->mirrors,
          compare_mirrors);
  for (int32_t i = 0; i < response->mirrors_count; i++)
    add_configs(&response->mirrors[i], array, arena);
  if (array)
    dump_json(array);
}

/* ---- The action ---- */

static error_code error_of(const void *response) {
  return ((const struct describe_cluster_mirrors_response *)response)->error_code;
}

static bool report_errors(const struct options *options,
                          const struct describe_cluster_mirrors_response *response,
                          struct arena *arena) {
  bool has_errors = response->error_code != ERR_NONE;
  if (has_errors)
    print_failure(response->error_code, response->error_message);
  for (int32_t i = 0; i < response->mirrors_count; i++) {
    const described_mirror *mirror = &response->mirrors[i];
    if (mirror->error_code != ERR_NONE)
      print_mirror_failure(options, mirror->error_code, mirror->error_message, arena);
    has_errors |= mirror->error_code != ERR_NONE;
  }
  return has_errors;
}

static void print_partitions(const struct describe_cluster_mirrors_response *response,
                             const struct options *options, struct arena *arena) {
  row_list rows = sorted_rows(response, options->values[OPTION_FAILED] != NULL);
  if (options->values[OPTION_JSON]) {
    print_json(&rows, arena);
  } else if (options->values[OPTION_FAILED]) {
    print_failures(&rows, arena);
  } else {
    print_states(&rows, arena);
    print_notes(&rows);
    for (int32_t i = 0; i < response->mirrors_count; i++)
      if (response->mirrors[i].partitions_count <= 0 && !response->mirrors[i].error_code)
        print_line(stderr, "Note: mirror %s has no topics. --start chooses them.",
                   response->mirrors[i].mirror_name);
  }
  free(rows.items);
}

bool describe_mirrors(const struct options *options, struct arena *arena) {
  const char *name = options->values[OPTION_MIRROR];
  struct describe_cluster_mirrors_request request = describe_cluster_mirrors_request_default;
  request.mirror_names = &name;
  request.mirror_names_count = name ? 1 : 0;
  request.include_configs = options->values[OPTION_CONFIGS] != NULL;
  struct call_spec spec = {
      .api = &describe_cluster_mirrors_api, .request = &request, .error_of = error_of};
  struct describe_cluster_mirrors_response *response = call_cluster(options, &spec, arena);
  if (!response)
    return false;
  bool has_errors = report_errors(options, response, arena);
  if (response->error_code || (has_errors && name))
    return false;
  if (request.include_configs)
    print_configs(response, options->values[OPTION_JSON] != NULL, arena);
  else
    print_partitions(response, options, arena);
  return !has_errors;
}
