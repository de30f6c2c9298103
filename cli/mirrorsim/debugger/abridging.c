#include "cli/mirrorsim/debugger/abridging.h"

#include "cli/mirrorsim/debugger/names.h"

#define DULL_KEYS                                                                                  \
  "cluster_id,max_wait_ms,min_bytes,max_bytes,partition_max_bytes,timeout_ms,session_id,"          \
  "session_epoch,replica_directory_id,client_software_version"
#define EMPTY_VALUES "0,-1,null,false,\"\",[],AAAAAAAAAAAAAAAAAAAAAA"
/* For these, 0 is a value like any other. */
#define COUNTING_KEYS                                                                              \
  "partition,partition_index,index,fetch_offset,base_offset,committed_offset,offset,end_offset,"   \
  "high_watermark,epoch,leader_epoch,current_leader_epoch,last_fetched_epoch"

/* A whole quoted text, or else up to the next space or bracket. */
static size_t token_size(const char *text) {
  if (*text != '"')
    return text_starts_with(text, "[]") ? 2 : strcspn(text, " ,{}[]=");
  size_t size = 1;
  while (text[size] && text[size] != '"')
    size += 1 + (text[size] == '\\' && text[size + 1]);
  return size + (text[size] != '\0');
}

static bool is_dropped(const struct entry *entry, const char *key, const char *value) {
  if (entry->kind != ENTRY_MESSAGE)
    return text_equal(key, "topic_id") && !text_starts_with(entry->name, "topic_");
  if (text_equal(value, "0") && text_list_has(COUNTING_KEYS, key))
    return false;
  return *value && (text_list_has(DULL_KEYS, key) || text_list_has(EMPTY_VALUES, value));
}

static void drop_last_space(struct buffer *line) {
  line->size -= line->size > 0 && line->data[line->size - 1] == ' ';
}

/* Takes key=value off the text, or only "key=" if a struct or a list follows. */
static const char *take_field(const struct world *world, const struct entry *entry,
                              const char *text, size_t key_size, struct buffer *line) {
  char *key = text_copy_n(text, key_size);
  text += key_size + 1;
  char *value = text_copy_n(text, token_size(text));
  text += strlen(value);
  struct uuid id;
  bool is_id =
      entry->kind == ENTRY_MESSAGE && text_equal(key, "topic_id") && uuid_parse(value, &id);
  const char *topic = is_id ? topic_with_id(world, id) : NULL;
  if (topic)
    buffer_printf(line, "topic=%s", topic);
  else if (!is_dropped(entry, key, value))
    buffer_printf(line, "%s=%s", key, value);
  else if (*text == ' ')
    text++;
  else
    drop_last_space(line);
  free(key);
  free(value);
  return text;
}

/* Of a struct that has no field left. Returns whether the line ended in "key={". */
static bool drop_empty_struct(struct buffer *line) {
  if (!text_ends_with(buffer_text(line), "={"))
    return false;
  for (line->size -= 2; line->size > 0 && !strchr(" {", line->data[line->size - 1]);)
    line->size--;
  return true;
}

void abridge(const struct world *world, const struct entry *entry, const char *text,
             struct buffer *line) {
  while (*text) {
    size_t size = max_size(token_size(text), 1);
    if (*text == '}')
      drop_last_space(line);
    if (text[size] == '=') {
      text = take_field(world, entry, text, size, line);
    } else if (*text == '}' && drop_empty_struct(line)) {
      text += 1 + (text[1] == ' ');
    } else {
      buffer_put(line, text, size);
      text += size;
    }
  }
}
