#include "reports/batch_json.h"

#include "broker/wire/batch_control.h"
#include "broker/wire/record.h"

enum { SHOWN_BYTES = 60 };

/* A string if it is text, and otherwise its size. */
static json_t *json_of_preview(struct bytes bytes) {
  if (!bytes.data)
    return json_null();
  size_t shown = 0;
  while (shown < min_size(bytes.size, SHOWN_BYTES)) {
    size_t size = utf8_character_size(bytes_skip(bytes, shown));
    if (size == 0 || bytes.data[shown] < ' ')
      return json_integer((json_int_t)bytes.size);
    shown += size;
  }
  return json_sprintf("%.*s%s", (int)shown, (const char *)bytes.data,
                      shown < bytes.size ? "…" : "");
}

static const char *marker_name(const uint8_t *batch) {
  switch (batch_control_type(batch, NULL)) {
  case CONTROL_ABORT:
    return "ABORT";
  case CONTROL_COMMIT:
    return "COMMIT";
  case CONTROL_LEADER_CHANGE:
    return "LEADER_CHANGE";
  case CONTROL_MIRROR_PID_RESET:
    return "PRODUCER_RESET";
  default:
    return "CONTROL";
  }
}

static void add_record(json_t *json, const uint8_t *batch, int64_t offset, struct codecs *codecs) {
  struct record_reader reader = record_reader_of(batch, codecs);
  for (struct record record; record_next(&reader, &record);) {
    if (record.offset != offset)
      continue;
    json_object_set_new(json, "key", json_of_preview(record.key));
    json_object_set_new(json, "value", json_of_preview(record.value));
    return;
  }
  if (reader.error == ERR_NONE)
    json_object_set_new(json, "compacted", json_true());
}

json_t *json_of_batch(const uint8_t *batch, int64_t offset, struct codecs *codecs) {
  json_t *json =
      json_pack("{s:I, s:I, s:i}", "first", (json_int_t)batch_base_offset(batch), "last",
                (json_int_t)batch_last_offset(batch), "epoch", batch_leader_epoch(batch));
  /* As text, since JavaScript rounds large numbers. */
  if (batch_producer_id(batch) != NO_PRODUCER_ID)
    json_object_update_new(
        json, json_pack("{s:o, s:i, s:i, s:b}", "producer",
                        json_sprintf("%lld", (long long)batch_producer_id(batch)), "producer_epoch",
                        batch_producer_epoch(batch), "sequence", batch_base_sequence(batch),
                        "transactional", batch_is_transactional(batch)));
  if (batch_is_control(batch))
    json_object_set_new(json, "marker", json_string(marker_name(batch)));
  else if (codecs)
    add_record(json, batch, offset, codecs);
  return json;
}
