#include "reports/edits_json.h"

#include <math.h>

#include "broker/base/text.h"
#include "sim/world/world.h"

#define MAX_SECONDS 1e9

/* ---- Writing ---- */

static json_t *json_of_kept(const struct fault_selection *selection) {
  json_t *array = json_array();
  for (size_t i = 0; i < selection->kept.count; i++) {
    struct kept_fault fault = selection->kept.items[i];
    json_array_append_new(array,
                          json_pack("{s:I, s:o*}", "key", (json_int_t)fault.key, "heal_after",
                                    fault.limit_us > 0 ? json_of_time(fault.limit_us) : NULL));
  }
  return array;
}

/* Leaves out what is empty. */
static void set_collection(json_t *object, const char *key, json_t *value) {
  if (json_array_size(value) + json_object_size(value) > 0)
    json_object_set(object, key, value);
  json_decref(value);
}

json_t *json_of_edits(const struct run_edits *edits) {
  json_t *object = json_object(), *hurried = json_array(), *topics = json_object(),
         *resalts = json_array();
  for (size_t i = 0; i < edits->faults.hurried.count; i++) {
    struct hurried_span span = edits->faults.hurried.items[i];
    json_array_append_new(hurried, json_pack("{s:o, s:o}", "from", json_of_time(span.from_us), "to",
                                             json_of_time(span.to_us)));
  }
  for (size_t i = 0; i < edits->topics.count; i++)
    json_object_set_new(topics, edits->topics.items[i].name,
                        json_integer(edits->topics.items[i].partitions));
  for (size_t i = 0; i < edits->resalts.count; i++) {
    struct resalt resalt = edits->resalts.items[i];
    json_array_append_new(resalts,
                          json_pack("{s:o, s:I, s:b}", "time", json_of_time(resalt.time_us), "salt",
                                    (json_int_t)resalt.salt, "choices", resalt.redraws_choices));
  }
  if (edits->faults.is_exclusive)
    json_object_set_new(object, "only_faults", json_of_kept(&edits->faults));
  set_collection(object, "hurry", hurried);
  set_collection(object, "partitions", topics);
  set_collection(object, "resalt", resalts);
  if (edits->no_perturbations)
    json_object_set_new(object, "perturbations", json_false());
  if (edits->settle_at_us > 0)
    json_object_set_new(object, "settle_at", json_of_time(edits->settle_at_us));
  if (edits->stop_at)
    json_object_set_new(object, "stop_at", json_of_text(edits->stop_at));
  return object;
}

/* ---- Reading ---- */

static bool read_time(const json_t *value, int64_t *time_us) {
  double seconds = json_number_value(value);
  if (!json_is_number(value) || seconds < 0 || seconds > MAX_SECONDS)
    return false;
  *time_us = llround(seconds * SECOND_US);
  return true;
}

static bool read_u32(const json_t *value, uint32_t *number) {
  *number = (uint32_t)json_integer_value(value);
  return json_is_integer(value) && *number == json_integer_value(value);
}

static bool read_kept(json_t *array, struct run_edits *edits) {
  edits->faults.is_exclusive = true;
  for (size_t i = 0; i < json_array_size(array); i++) {
    const json_t *item = json_array_get(array, i), *limit = json_object_get(item, "heal_after");
    struct kept_fault fault = {0};
    if (!read_u32(json_object_get(item, "key"), &fault.key) ||
        (limit && !read_time(limit, &fault.limit_us)))
      return false;
    *VECTOR_PUSH(&edits->faults.kept) = fault;
  }
  return json_is_array(array);
}

static bool read_hurried(json_t *array, struct run_edits *edits) {
  for (size_t i = 0; i < json_array_size(array); i++) {
    const json_t *item = json_array_get(array, i);
    struct hurried_span span;
    if (!read_time(json_object_get(item, "from"), &span.from_us) ||
        !read_time(json_object_get(item, "to"), &span.to_us) || span.to_us < span.from_us)
      return false;
    selection_hurry(&edits->faults, span);
  }
  return json_is_array(array);
}

static bool read_topics(json_t *object, struct run_edits *edits) {
  const char *name;
  json_t *value;
  json_object_foreach(object, name, value) {
    json_int_t count = json_integer_value(value);
    if (count < 1 || count > INT32_MAX)
      return false;
    *VECTOR_PUSH(&edits->topics) = (struct topic_size){text_copy(name), (int32_t)count};
  }
  return json_is_object(object);
}

static bool read_resalts(json_t *array, struct run_edits *edits) {
  struct resalt resalt = {0};
  for (size_t i = 0; i < json_array_size(array); i++) {
    const json_t *item = json_array_get(array, i), *choices = json_object_get(item, "choices");
    int64_t earliest_us = resalt.time_us;
    if (!read_time(json_object_get(item, "time"), &resalt.time_us) ||
        resalt.time_us < earliest_us || !read_u32(json_object_get(item, "salt"), &resalt.salt) ||
        !json_is_boolean(choices))
      return false;
    resalt.redraws_choices = json_is_true(choices);
    *VECTOR_PUSH(&edits->resalts) = resalt;
  }
  return json_is_array(array);
}

static bool read_perturbations(json_t *value, struct run_edits *edits) {
  edits->no_perturbations = json_is_false(value);
  return json_is_boolean(value);
}

static bool read_settle_at(json_t *value, struct run_edits *edits) {
  return read_time(value, &edits->settle_at_us);
}

static bool read_stop_at(json_t *value, struct run_edits *edits) {
  edits->stop_at = text_copy(json_string_value(value));
  return edits->stop_at != NULL;
}

#define FIELD(name, read, form)                                                                    \
  { name, read, "\"" name "\" in \"edits\" must be " form }

const char *json_to_edits(json_t *object, struct run_edits *edits) {
  static const struct {
    const char *name;
    bool (*read)(json_t *value, struct run_edits *edits);
    const char *flaw;
  } FIELDS[] = {
      FIELD("only_faults", read_kept, "a list of {key, heal_after}"),
      FIELD("hurry", read_hurried, "a list of {from, to} in seconds"),
      FIELD("partitions", read_topics, "a map from topics to counts from 1"),
      FIELD("resalt", read_resalts, "a list of {time, salt, choices} in order of time"),
      FIELD("perturbations", read_perturbations, "true or false"),
      FIELD("settle_at", read_settle_at, "a time in seconds"),
      FIELD("stop_at", read_stop_at, "a checker's name"),
  };
  if (!json_is_object(object))
    return "\"edits\" must be an object";
  size_t known_count = 0;
  for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
    json_t *value = json_object_get(object, FIELDS[i].name);
    if (value && !FIELDS[i].read(value, edits))
      return FIELDS[i].flaw;
    known_count += value != NULL;
  }
  /* Passing over an edit would make another run, and say nothing. */
  return known_count < json_object_size(object)
             ? "\"edits\" has a field that is misspelt, or that only a newer mirrorsim knows"
             : NULL;
}
