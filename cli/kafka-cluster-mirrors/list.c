/* --list. */
#include "broker/wire/messages/mirror.h"
#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/call.h"
#include "cli/kafka-cluster-mirrors/print.h"

static const struct column COLUMNS[] = {
    {"MIRROR", 30}, {"TOPICS", 10}, {"SOURCE-CLUSTER-ID", 26}, {"SOURCE-BOOTSTRAP-SERVER", 50}, {0},
};

static error_code error_of(const void *response) {
  return ((const struct list_cluster_mirrors_response *)response)->error_code;
}

static int compare_mirrors(const void *a, const void *b) {
  return strcmp(((const struct list_cluster_mirrors_response_mirror *)a)->mirror_name,
                ((const struct list_cluster_mirrors_response_mirror *)b)->mirror_name);
}

bool list_mirrors(const struct options *options, struct arena *arena) {
  struct call_spec spec = {.api = &list_cluster_mirrors_api,
                           .request = &list_cluster_mirrors_request_default,
                           .error_of = error_of};
  struct list_cluster_mirrors_response *response = call_cluster(options, &spec, arena);
  if (!response)
    return false;
  if (response->error_code != ERR_NONE) {
    print_failure(response->error_code, response->error_message);
    return false;
  }
  if (response->mirrors_count > 1)
    qsort(response->mirrors, (size_t)response->mirrors_count, sizeof *response->mirrors,
          compare_mirrors);
  print_titles(COLUMNS);
  for (int32_t i = 0; i < response->mirrors_count; i++) {
    const struct list_cluster_mirrors_response_mirror *mirror = &response->mirrors[i];
    print_row(COLUMNS, (const char *[]){mirror->mirror_name,
                                        arena_format(arena, "%d", mirror->topic_names_count),
                                        mirror->source_cluster_id, mirror->source_bootstrap});
  }
  return true;
}
