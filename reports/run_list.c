#include "reports/run_list.h"

#include <errno.h>
#include <stdio.h>

#include "broker/base/text.h"

enum { MAX_LINE_BYTES = 4096 };

static json_t *json_of_run(const struct summary *summary, const struct run_tally *run) {
  json_t *measures = json_object(), *failure = json_null();
  for (size_t i = 0; i < summary->measures.count; i++) {
    const struct measure_series *series = &summary->measures.items[i];
    if (run->row < series->values.count)
      json_object_set_new(measures, series->name,
                          json_of_measure(series, series->values.items[run->row]));
  }
  for (size_t i = 0; run->failure && i < summary->failures.count; i++)
    if (summary->failures.items[i] == run->failure)
      failure = json_integer((json_int_t)i);
  return json_pack("{s:I, s:o, s:o, s:f, s:o}", "scenario", (json_int_t)run->scenario, "seed",
                   json_of_seed(run->seed), "failure", failure, "cpu_seconds", run->cpu_seconds,
                   "measures", measures);
}

void run_list_render(const struct summary *summary, struct buffer *text) {
  for (size_t i = 0; i < summary->runs.count; i++) {
    json_t *line = json_of_run(summary, &summary->runs.items[i]);
    json_render(line, JSON_COMPACT, text);
    buffer_put_i8(text, '\n');
    json_decref(line);
  }
}

/* Makes the line a result that fails as its group does. The group's message is that of its lowest
 * seed, the only one that a summary keeps. */
static bool restore_failure(json_t *line, json_t *group) {
  const char *checker, *message, *digest;
  if (json_unpack(group, "{s:s, s:s, s:s}", "checker", &checker, "message", &message, "digest",
                  &digest) != 0)
    return false;
  json_object_set_new(line, "digest", json_string(digest));
  json_object_set_new(line, "violations", json_pack("[O]", group));
  if (text_equal(checker, SCENARIO_ERROR_CAUSE))
    json_object_set_new(line, "error", json_string(message));
  return true;
}

static bool add_line(json_t *line, const json_t *shard, struct summary *summary) {
  json_int_t scenario;
  json_t *seed, *failure, *measures;
  double cpu_seconds;
  uint64_t number;
  if (json_unpack(line, "{s:I, s:o, s:o, s:F, s:o}", "scenario", &scenario, "seed", &seed,
                  "failure", &failure, "cpu_seconds", &cpu_seconds, "measures", &measures) != 0 ||
      (size_t)scenario >= summary->scenarios.count || !json_to_seed(seed, &number) ||
      json_object_size(measures) != json_object_size(json_object_get(shard, "measures")))
    return false;
  json_t *group =
      json_array_get(json_object_get(shard, "failures"), (size_t)json_integer_value(failure));
  if (!json_is_null(failure) && !restore_failure(line, group))
    return false;
  json_object_set_new(line, "verdict", json_string(json_is_null(failure) ? "pass" : "fail"));
  summary_add_run(summary, (size_t)scenario, line);
  return true;
}

error_code run_list_read(const char *path, const json_t *shard, struct summary *summary,
                         struct error *error) {
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return error_set(error, ERR_INVALID_REQUEST, "cannot read %s: %s", path, strerror(errno));
  char text[MAX_LINE_BYTES];
  size_t lines = 0, failed_before = summary->failed;
  bool is_sound = true;
  for (; is_sound && fgets(text, sizeof text, stream); lines++) {
    json_t *line = json_loads(text, 0, NULL);
    is_sound = add_line(line, shard, summary);
    json_decref(line);
  }
  fclose(stream);
  if (!is_sound)
    return error_set(error, ERR_INVALID_REQUEST, "%s is damaged at line %zu", path, lines);
  if ((double)lines != json_number_at(shard, "runs") ||
      (double)(summary->failed - failed_before) != json_number_at(shard, "failed"))
    return error_set(error, ERR_INVALID_REQUEST,
                     "%s is damaged: it does not hold the runs that its summary counts", path);
  return ERR_NONE;
}
