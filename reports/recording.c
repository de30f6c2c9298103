#include "reports/recording.h"

#include "broker/base/text.h"
#include "reports/event_rows.h"
#include "reports/log_history.h"
#include "reports/sampler.h"
#include "reports/traffic.h"
#include "sim/check/model.h"

struct recorder {
  const struct scenario_run *run;
  struct sampler *sampler;
  struct log_history *logs;
};

struct recorder *recorder_start(const struct scenario_run *run) {
  struct recorder *recorder = NEW(struct recorder);
  *recorder = (struct recorder){run, sampler_start(run), log_history_start(run)};
  return recorder;
}

void recorder_free(struct recorder *recorder) {
  log_history_free(recorder->logs);
  sampler_free(recorder->sampler);
  free(recorder);
}

static json_t *json_of_nodes(struct sim_nodes nodes) {
  json_t *array = json_array();
  for (size_t i = 0; i < nodes.count; i++) {
    const struct sim_node *node = nodes.items[i];
    json_array_append_new(array, json_pack("{s:o, s:o, s:i, s:b}", "name", json_of_text(node->name),
                                           "cluster",
                                           json_of_text(node->cluster ? node->cluster->name : NULL),
                                           "id", node->id, "broker", node->is_broker));
  }
  return array;
}

static json_t *json_of_faults(const struct faults *faults) {
  json_t *schedule = fault_schedule(faults);
  for (size_t i = 0; i < faults_count(faults); i++) {
    const struct fault_report *fault = faults_report(faults, i);
    json_object_update_new(json_array_get(schedule, i),
                           json_pack("{s:b, s:s}", "one_way", fault->one_way, "meaning",
                                     fault_info(fault->kind)->meaning));
  }
  return schedule;
}

static json_t *json_of_mirrors(const struct history *history) {
  json_t *array = json_array();
  for (size_t i = 0; i < history->mirrors.count; i++) {
    const struct history_mirror *mirror = history->mirrors.items[i];
    json_array_append_new(array,
                          json_pack("{s:o, s:o, s:o}", "name", json_of_text(mirror->name), "source",
                                    json_of_text(mirror->source ? mirror->source->name : NULL),
                                    "destination", json_of_text(mirror->destination->name)));
  }
  return array;
}

static json_t *json_of_file(const char *name, const struct buffer *contents) {
  char *text = text_copy_n(contents->size ? (const char *)contents->data : "", contents->size);
  json_t *file = json_pack("{s:o, s:o}", "name", json_of_text(name), "text", json_of_text(text));
  free(text);
  return file;
}

/* Under the names that places use: the module "lib.setup" is lib/setup.lua. */
static json_t *json_of_files(const struct scenario_source *source) {
  json_t *files = json_pack("[o]", json_of_file(source->name, &source->text));
  for (size_t i = 0; i < source->modules.count; i++) {
    const struct scenario_module *module = &source->modules.items[i];
    char *name = text_format("%s.lua", module->name);
    for (size_t j = 0; module->name[j]; j++)
      if (name[j] == '.')
        name[j] = '/';
    json_array_append_new(files, json_of_file(name, &module->text));
    free(name);
  }
  return files;
}

json_t *recording_json(struct recorder *recorder, const struct scenario_source *source) {
  const struct scenario_run *run = recorder->run;
  json_t *recording = json_pack(
      "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:[]}", "nodes", json_of_nodes(world_nodes(run->world)),
      "faults", json_of_faults(run->faults), "mirrors", json_of_mirrors(run->checks->history),
      "lag", sampler_json(recorder->sampler), "traffic", traffic_json(run), "logs",
      log_history_json(recorder->logs), "files", json_of_files(source), "cases");
  event_rows_add(recording, run);
  return recording;
}
