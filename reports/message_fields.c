#include "reports/message_fields.h"

#include "broker/base/secret.h"
#include "broker/base/text.h"
#include "broker/wire/batch.h"
#include "reports/batch_json.h"
#include "reports/naming.h"

enum { MAX_DEPTH = 6, MAX_BATCHES = 4, MAX_TEXT_BYTES = 240 };

static const char TOPIC_FIELDS[] = "topic,name,topic_name,topic_id";
static const char PARTITION_FIELDS[] =
    "partition,index,partition_index,partitions,partition_indexes";
static const char ROUTINE_FIELDS[] =
    "throttle_time_ms,timeout_ms,max_wait_ms,min_bytes,max_bytes,partition_max_bytes,session_id,"
    "session_epoch,rack_id,cluster_id,forgotten_topics_data,node_endpoints,leader_endpoints,"
    "replica_directory_id,voter_directory_id,protocols,assignments";

struct level {
  const struct wire_type *type;
  const void *values;
};

/* The structs from the message down to the partition. */
struct path {
  const struct decoded_message *message;
  const struct message_filter *filter;
  struct level levels[MAX_DEPTH];
  size_t depth;
  const char *topic;
  int32_t partition;
};

static bool is_in_version(const struct path *path, const struct wire_field *field) {
  return field->min_version <= path->message->version &&
         path->message->version <= field->max_version;
}

/* ---- Finding the partition ---- */

static const char *topic_in(const struct path *path, struct level level) {
  for (size_t i = 0; i < level.type->field_count; i++) {
    const struct wire_field *field = &level.type->fields[i];
    bool is_name = field->kind == WIRE_STRING;
    if ((!is_name && field->kind != WIRE_UUID) || field->is_array || !is_in_version(path, field) ||
        !has_word(TOPIC_FIELDS, field->name))
      continue;
    const void *value = wire_field_items(field, level.values).first;
    return is_name ? *(const char *const *)value
                   : json_text_at(path->filter->topic_names,
                                  uuid_format(*(const struct uuid *)value).text);
  }
  return NULL;
}

static bool takes_partition_in(struct path *path, const struct wire_field *field,
                               struct wire_items items) {
  if (field->kind != WIRE_I32 || !has_word(PARTITION_FIELDS, field->name))
    return false;
  for (int32_t i = 0; i < items.count; i++) {
    memcpy(&path->partition, items.first + (size_t)i * field->item_size, sizeof path->partition);
    if (!path->filter->topic || path->partition == path->filter->partition)
      return true;
  }
  return false;
}

static bool find(struct path *path, struct level level, const char *topic) {
  topic = topic ? topic : topic_in(path, level);
  if (path->depth == MAX_DEPTH ||
      (topic && path->filter->topic && !text_equal(topic, path->filter->topic)))
    return false;
  path->levels[path->depth++] = level;
  for (size_t i = 0; i < level.type->field_count; i++) {
    const struct wire_field *field = &level.type->fields[i];
    struct wire_items items = wire_field_items(field, level.values);
    if (!is_in_version(path, field))
      continue;
    if (topic && takes_partition_in(path, field, items)) {
      path->topic = topic;
      return true;
    }
    if (field->kind != WIRE_STRUCT || !field->is_array || items.count <= 0 ||
        has_word(ROUTINE_FIELDS, field->name))
      continue;
    for (int32_t j = 0; j < items.count; j++)
      if (find(path, (struct level){field->type, items.first + (size_t)j * field->item_size},
               topic))
        return true;
  }
  path->depth--;
  return false;
}

bool message_names_partition(const struct decoded_message *message,
                             const struct message_filter *filter) {
  return find(&(struct path){message, .filter = filter},
              (struct level){message->type, message->body}, NULL);
}

/* ---- Its fields ---- */

static json_t *json_of_records(const struct path *path, struct bytes run) {
  json_t *batches = json_array();
  bool shows_records = path->topic && !topic_is_own_to_cluster(path->topic);
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    /* The last stays, so that the range of offsets is whole. */
    if (json_array_size(batches) == MAX_BATCHES)
      json_array_remove(batches, MAX_BATCHES - 1);
    json_array_append_new(batches, json_of_batch(batch, batch_base_offset(batch),
                                                 shows_records ? path->filter->codecs : NULL));
  }
  return batches;
}

/* wire_print() hides the secrets. */
static json_t *json_of_struct(const struct path *path, const struct wire_type *type,
                              const void *value) {
  struct buffer text = {0};
  wire_print(type, path->message->version, value, &text);
  json_t *json = json_sprintf("%.*s%s", MAX_TEXT_BYTES, buffer_text(&text),
                              text.size > MAX_TEXT_BYTES ? "…" : "");
  buffer_free(&text);
  return json;
}

/* Producer ids are too large for JavaScript. */
static json_t *json_of_long(const struct wire_field *field, int64_t number) {
  return text_ends_with(field->name, "_id") ? json_sprintf("%lld", (long long)number)
                                            : json_integer(number);
}

/* NULL for what a page has no use for. */
static json_t *json_of_item(const struct path *path, const struct wire_field *field,
                            const void *value) {
  switch (field->kind) {
  case WIRE_BOOL:
    return json_boolean(*(const bool *)value);
  case WIRE_I8:
    return json_integer(*(const int8_t *)value);
  case WIRE_I16:
    if (!text_ends_with(field->name, "error_code"))
      return json_integer(*(const int16_t *)value);
    return *(const int16_t *)value ? json_string(error_name(*(const int16_t *)value)) : NULL;
  case WIRE_I32:
    return json_integer(*(const int32_t *)value);
  case WIRE_I64:
    return json_of_long(field, *(const int64_t *)value);
  case WIRE_STRING:
    return *(const char *const *)value ? json_of_text(*(const char *const *)value) : NULL;
  case WIRE_RECORDS:
    return json_of_records(path, ((const struct wire_records *)value)->bytes);
  case WIRE_STRUCT:
    return json_of_struct(path, field->type, value);
  default:
    return NULL;
  }
}

static json_t *json_of_field(const struct path *path, const struct wire_field *field,
                             const void *owner) {
  enum { MAX_ITEMS = 10 };
  struct wire_items items = wire_field_items(field, owner);
  if (!field->is_array)
    return json_of_item(path, field, items.first);
  json_t *array = items.count > 0 ? json_array() : NULL;
  for (int32_t i = 0; i < min_i32(items.count, MAX_ITEMS); i++)
    json_array_append_new(array,
                          json_of_item(path, field, items.first + (size_t)i * field->item_size));
  return array;
}

/* A struct at its defaults, or a number at a default of -1, is one that was left out. */
static bool is_unset(const struct path *path, const struct wire_type *type,
                     const struct wire_field *field, const json_t *value) {
  if (field->is_array || (field->kind != WIRE_STRUCT && json_integer_value(value) != -1))
    return false;
  json_t *usual = json_of_field(path, field, type->defaults);
  bool is_usual = json_equal(value, usual);
  json_decref(usual);
  return is_usual;
}

static void add_level(const struct path *path, size_t depth, json_t *fields) {
  struct level level = path->levels[depth];
  const struct wire_type *below = depth + 1 < path->depth ? path->levels[depth + 1].type : NULL;
  for (size_t i = 0; i < level.type->field_count; i++) {
    const struct wire_field *field = &level.type->fields[i];
    bool is_of_path =
        path->topic && (has_word(TOPIC_FIELDS, field->name) ||
                        has_word(PARTITION_FIELDS, field->name) || (below && field->type == below));
    if (is_of_path || !is_in_version(path, field) || has_word(ROUTINE_FIELDS, field->name) ||
        is_secret(field->name) || text_ends_with(field->name, "value"))
      continue;
    json_t *value = json_of_field(path, field, level.values);
    if (value && !is_unset(path, level.type, field, value))
      json_object_set(fields, field->name, value);
    json_decref(value);
  }
}

json_t *message_fields(const struct decoded_message *message, const struct message_filter *filter) {
  struct path path = {message, .filter = filter};
  struct level top = {message->type, message->body};
  json_t *fields = json_object();
  if (find(&path, top, NULL)) {
    json_object_set_new(fields, "topic", json_of_text(path.topic));
    json_object_set_new(fields, "partition", json_integer(path.partition));
  } else {
    path.levels[path.depth++] = top;
  }
  for (size_t depth = 0; depth < path.depth; depth++)
    add_level(&path, depth, fields);
  return fields;
}
