#include "cli/kafka-cluster-mirrors/export.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "broker/base/text.h"
#include "broker/log/salvage_note.h"
#include "broker/sasl/attributes.h"
#include "broker/wire/record.h"
#include "cli/kafka-cluster-mirrors/print.h"

static bool fail(const char *action, const char *path) {
  print_line(stderr, "Error: cannot %s %s: %s", action, path, strerror(errno));
  return false;
}

bool export_open(struct export *export, const char *path) {
  *export = (struct export){.path = path};
  if (lstat(path, &(struct stat){0}) == 0) {
    print_line(stderr, "Error: %s exists. Name another file for --export, or remove it.", path);
    return false;
  }
  export->partial_path = text_format("%s.partial-XXXXXX", path);
  int descriptor = mkstemp(export->partial_path);
  export->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (export->file)
    return true;
  fail("create", path);
  free(export->partial_path);
  return false;
}

/* UTF-8 stays text. Other bytes go under a name of their own, so that nothing is ambiguous. */
static void set_bytes(json_t *object, const char *name, struct bytes bytes, struct arena *arena) {
  json_t *text = bytes.data ? json_stringn((const char *)bytes.data, bytes.size) : json_null();
  if (text && (!bytes.data || !memchr(bytes.data, '\0', bytes.size))) {
    json_object_set_new(object, name, text);
    return;
  }
  json_decref(text);
  json_object_set_new(object, arena_format(arena, "%sBase64", name),
                      json_string(base64_encode(arena, bytes)));
}

static json_t *json_headers(struct bytes encoded, struct arena *arena) {
  json_t *headers = json_array();
  for (struct record_header header; record_next_header(&encoded, &header);) {
    json_t *object = json_object();
    set_bytes(object, "key", header.key, arena);
    set_bytes(object, "value", header.value, arena);
    json_array_append_new(headers, object);
  }
  return headers;
}

static bool write_record(struct export *export, const struct salvage_copy *copy,
                         const uint8_t *batch, const struct record *record, int standing,
                         struct arena *arena) {
  json_t *line = json_pack(
      "{s:s?, s:i, s:i, s:I, s:I, s:s?, s:b}", "topic", copy->key.topic_name, "partition",
      copy->key.partition_index, "cutEpoch", copy->key.cut_epoch, "offset",
      (json_int_t)record->offset, "timestamp", (json_int_t)record->timestamp, "transaction",
      salvage_standing_name(standing), "reopened", batch_last_offset(batch) < copy->first_offset);
  set_bytes(line, "key", record->key, arena);
  set_bytes(line, "value", record->value, arena);
  json_object_set_new(line, "headers", json_headers(record->headers, arena));
  bool is_written =
      json_dumpf(line, export->file, JSON_COMPACT) == 0 && fputc('\n', export->file) != EOF;
  json_decref(line);
  export->record_count += is_written;
  return is_written || fail("write", export->partial_path);
}

static bool write_batch(struct export *export, const struct salvage_copy *copy,
                        const uint8_t *batch, int standing) {
  struct record_reader reader = record_reader_of(batch, &export->codecs);
  struct arena arena = {0};
  bool is_written = true;
  for (struct record record; is_written && record_next(&reader, &record); arena_reset(&arena))
    is_written = write_record(export, copy, batch, &record, standing, &arena);
  arena_free(&arena);
  if (reader.error != ERR_NONE)
    print_line(stderr, "Error: the batch at offset %" PRId64 " of %s-%d cannot be read (%s)",
               batch_base_offset(batch), copy->key.topic_name, copy->key.partition_index,
               error_name(reader.error));
  return is_written && reader.error == ERR_NONE;
}

bool export_page(struct export *export, const struct salvage_copy *copy,
                 const struct salvage_page *page) {
  struct bytes run = page->batches;
  for (size_t i = 0; i < page->standings.size; i++) {
    const uint8_t *batch = batch_next(&run);
    if (!batch || !batch_crc_is_valid(batch)) {
      print_error(copy->key.topic_name, ERR_CORRUPT_MESSAGE, "A batch was damaged on its way.");
      return false;
    }
    if (!write_batch(export, copy, batch, page->standings.data[i]))
      return false;
  }
  return true;
}

bool export_close(struct export *export, bool is_whole) {
  bool is_stored = fflush(export->file) == 0 && fsync(fileno(export->file)) == 0;
  if (fclose(export->file) != 0 || !is_stored)
    is_whole = fail("write", export->partial_path);
  if (is_whole && rename(export->partial_path, export->path) != 0)
    is_whole = fail("create", export->path);
  if (!is_whole && export->record_count > 0)
    print_line(stderr, "The export is unfinished. What it has so far is in %s.",
               export->partial_path);
  else if (!is_whole)
    unlink(export->partial_path);
  codecs_free(&export->codecs);
  free(export->partial_path);
  return is_whole;
}
