#include "reports/replay.h"

#include <lua.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include "broker/base/text.h"
#include "reports/json_file.h"
#include "sim/world/bugs.h"

void run_inputs_free(struct run_inputs *inputs) {
  if (inputs->source)
    scenario_source_free(inputs->source);
  properties_free(&inputs->overrides);
  free(inputs->skipped_faults.items);
  free(inputs->skipped_clients.items);
}

/* ---- Writing ---- */

static json_t *json_of_nodes(struct sim_nodes nodes) {
  json_t *names = json_array();
  for (size_t i = 0; i < nodes.count; i++)
    json_array_append_new(names, json_of_text(nodes.items[i]->name));
  return names;
}

static json_t *json_of_fault(const struct fault_report *fault) {
  return json_pack("{s:I, s:s, s:o, s:o, s:o, s:o, s:o, s:I, s:s}", "id", (json_int_t)fault->id,
                   "kind", fault->name, "description", json_of_text(fault->description), "time",
                   json_of_time(fault->injected_us), "healed",
                   fault->healed_us < 0 ? json_null() : json_of_time(fault->healed_us), "nodes",
                   json_of_nodes(fault->nodes), "others", json_of_nodes(fault->others), "hits",
                   (json_int_t)fault->hits, "hit_unit", fault->hit_unit);
}

json_t *fault_schedule(const struct faults *faults) {
  json_t *schedule = json_array();
  for (size_t i = 0; i < faults_count(faults); i++)
    json_array_append_new(schedule, json_of_fault(faults_report(faults, i)));
  return schedule;
}

static json_t *json_of_ids(const struct id_list *ids) {
  json_t *array = json_array();
  for (size_t i = 0; i < ids->count; i++)
    json_array_append_new(array, json_integer(ids->items[i]));
  return array;
}

static json_t *json_of_modules(const struct scenario_source *source) {
  json_t *modules = json_object();
  for (size_t i = 0; i < source->modules.count; i++) {
    const struct scenario_module *module = &source->modules.items[i];
    json_object_set_new(modules, module->name, json_of_bytes(buffer_bytes(&module->text)));
  }
  return modules;
}

json_t *json_of_overrides(const struct properties *overrides) {
  json_t *object = json_object();
  for (size_t i = 0; i < overrides->count; i++)
    json_object_set_new(object, overrides->items[i].key,
                        json_of_bytes(bytes_of_text(overrides->items[i].value)));
  return object;
}

/* Compressed bytes travel and are stored, so the codecs' versions bear on the digest. */
static json_t *json_of_versions(void) {
  return json_pack("{s:s, s:s, s:s, s:s, s:s}", "mirrorsim", MIRRORSIM_VERSION, "lua",
                   LUA_VERSION_MAJOR "." LUA_VERSION_MINOR "." LUA_VERSION_RELEASE, "zlib",
                   zlibVersion(), "lz4", LZ4_versionString(), "zstd", ZSTD_versionString());
}

json_t *replay_create(const struct run_inputs *inputs, const json_t *result, json_t *schedule) {
  json_t *replay = json_pack("{s:i, s:o}", "format", REPORT_FORMAT, "versions", json_of_versions());
  static const char *const COPIED[] = {"scenario", "seed", "bug", "verdict", "digest"};
  for (size_t i = 0; i < COUNT_OF(COPIED); i++)
    json_object_set(replay, COPIED[i], json_object_get(result, COPIED[i]));
  json_object_set_new(replay, "parameters", json_of_overrides(&inputs->overrides));
  json_object_set_new(replay, "skip_faults", json_of_ids(&inputs->skipped_faults));
  json_object_set_new(replay, "skip_clients", json_of_ids(&inputs->skipped_clients));
  json_object_set_new(replay, "fault_schedule", schedule);
  json_object_set_new(replay, "source", json_of_bytes(buffer_bytes(&inputs->source->text)));
  json_object_set_new(replay, "modules", json_of_modules(inputs->source));
  return replay;
}

/* ---- Reading ---- */

static bool read_source(const json_t *value, const char *name, struct run_inputs *inputs) {
  struct buffer text = {0};
  if (json_to_bytes(value, &text))
    inputs->source = scenario_source_of(name, buffer_bytes(&text));
  buffer_free(&text);
  return inputs->source != NULL;
}

static void add_module(struct run_inputs *inputs, const char *name, struct buffer *text) {
  scenario_source_add_module(inputs->source, name, buffer_bytes(text));
}

static void add_override(struct run_inputs *inputs, const char *name, struct buffer *text) {
  properties_set(&inputs->overrides, name, buffer_text(text));
}

static bool read_texts(json_t *object, struct run_inputs *inputs,
                       void (*add)(struct run_inputs *, const char *name, struct buffer *text)) {
  bool is_sound = json_is_object(object);
  const char *name;
  json_t *value;
  json_object_foreach(object, name, value) {
    struct buffer text = {0};
    is_sound = is_sound && json_to_bytes(value, &text);
    if (is_sound)
      add(inputs, name, &text);
    buffer_free(&text);
  }
  return is_sound;
}

static bool read_ids(const json_t *array, struct id_list *ids) {
  for (size_t i = 0; i < json_array_size(array); i++) {
    json_int_t id = json_integer_value(json_array_get(array, i));
    if (id < 1 || id > UINT32_MAX)
      return false;
    *VECTOR_PUSH(ids) = (uint32_t)id;
  }
  return json_is_array(array);
}

/* Returns what is wrong, or NULL. */
static const char *read_fields(const json_t *file, struct replay *replay) {
  struct run_inputs *inputs = &replay->inputs;
  replay->version = text_copy(json_text_at(json_object_get(file, "versions"), "mirrorsim"));
  replay->digest = text_copy(json_text_at(file, "digest"));
  if (!json_text_at(file, "scenario"))
    return "\"scenario\" must be a file's name";
  if (!read_source(json_object_get(file, "source"), json_text_at(file, "scenario"), inputs))
    return "\"source\" must be the scenario's text";
  if (!read_texts(json_object_get(file, "modules"), inputs, add_module))
    return "\"modules\" must map names to Lua source";
  if (!json_to_seed(json_object_get(file, "seed"), &inputs->seed))
    return "\"seed\" must be a whole number from 0 to 18446744073709551615";
  if (!read_texts(json_object_get(file, "parameters"), inputs, add_override))
    return "\"parameters\" must map names to strings";
  if (!read_ids(json_object_get(file, "skip_faults"), &inputs->skipped_faults))
    return "\"skip_faults\" must be a list of ids from 1";
  if (!read_ids(json_object_get(file, "skip_clients"), &inputs->skipped_clients))
    return "\"skip_clients\" must be a list of ids from 1";
  if (!json_is_null(json_object_get(file, "bug")) && !json_text_at(file, "bug"))
    return "\"bug\" must be a name or null";
  if (!replay->version)
    return "\"versions\" must name the version of mirrorsim";
  return replay->digest ? NULL : "\"digest\" must be a string";
}

static error_code read_document(const json_t *file, const char *path, struct replay *replay,
                                struct error *error) {
  const char *flaw = read_fields(file, replay);
  if (flaw)
    return error_set(error, ERR_INVALID_REQUEST, "%s is damaged or is not a replay file: %s", path,
                     flaw);
  const char *bug = json_text_at(file, "bug");
  if (bug && !planted_bug_named(bug))
    return error_set(error, ERR_INVALID_REQUEST, "%s plants the bug \"%s\", which is unknown here",
                     path, bug);
  replay->inputs.bug = bug ? planted_bug_named(bug)->name : NULL;
  return ERR_NONE;
}

error_code replay_read(const char *path, struct replay *replay, struct error *error) {
  json_t *file = json_read_document(path, "a replay file", error);
  if (!file)
    return error->code;
  error_code code = read_document(file, path, replay, error);
  json_decref(file);
  return code;
}

void replay_free(struct replay *replay) {
  run_inputs_free(&replay->inputs);
  free(replay->version);
  free(replay->digest);
}
