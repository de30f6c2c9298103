#include "broker/wire/primitives.h"

void wire_put_f64(struct buffer *out, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  buffer_put_i64(out, bits);
}

void wire_put_string(struct buffer *out, const char *text, bool flexible, bool nullable) {
  wire_put_raw_string(out, bytes_of_text(text), flexible, nullable);
}

void wire_put_raw_string(struct buffer *out, struct bytes text, bool flexible, bool nullable) {
  /* Only a message that quotes a client's longest string can exceed the limit. */
  size_t size = min_size(text.size, INT16_MAX);
  int64_t length = !text.data && nullable ? WIRE_NULL : (int64_t)size;
  if (flexible)
    wire_put_length(out, length, true);
  else
    buffer_put_i16(out, (int16_t)length);
  if (text.data)
    buffer_put(out, text.data, size);
}

void wire_put_bytes(struct buffer *out, struct bytes bytes, bool flexible, bool nullable) {
  wire_put_length(out, !bytes.data && nullable ? WIRE_NULL : (int64_t)bytes.size, flexible);
  if (bytes.data)
    buffer_put(out, bytes.data, bytes.size);
}

/* Never null, which librdkafka cannot parse (KAFKA-18646). */
void wire_put_records(struct packet *packet, const struct wire_records *records, bool flexible) {
  if (!records->slice.file || records->slice.size == 0) {
    wire_put_bytes(&packet->buffer, records->bytes, flexible, false);
    return;
  }
  wire_put_length(&packet->buffer, (int64_t)records->slice.size, flexible);
  packet_put_slice(packet, records->slice);
}

size_t wire_begin_tag(struct buffer *out, uint32_t tag) {
  buffer_put_uvarint(out, tag);
  return out->size;
}

/* The size goes before the value, and its own width is known only now. */
void wire_end_tag(struct buffer *out, size_t start) {
  size_t size = out->size - start;
  buffer_put_uvarint(out, size);
  size_t width = out->size - start - size;
  uint8_t varint[10];
  memcpy(varint, out->data + start + size, width);
  memmove(out->data + start + width, out->data + start, size);
  memcpy(out->data + start, varint, width);
}

double wire_get_f64(struct reader *in) {
  int64_t bits = reader_i64(in);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static struct bytes take(struct reader *in, int32_t length) {
  return length == WIRE_NULL ? (struct bytes){0} : reader_bytes(in, (size_t)length);
}

struct bytes wire_get_raw_string(struct reader *in, bool flexible, bool nullable) {
  int32_t length = flexible ? wire_get_length(in, true, nullable)
                            : wire_check_length(in, reader_i16(in), nullable);
  if (length > INT16_MAX)
    reader_fail(in);
  return take(in, length);
}

const char *wire_get_string(struct reader *in, struct arena *arena, bool flexible, bool nullable) {
  struct bytes raw = wire_get_raw_string(in, flexible, nullable);
  if (raw.size == 0)
    return raw.data || !nullable ? "" : NULL;
  if (memchr(raw.data, '\0', raw.size))
    reader_fail(in);
  char *text = memcpy(arena_allocate(arena, raw.size + 1), raw.data, raw.size);
  text[raw.size] = '\0';
  return text;
}

struct bytes wire_get_bytes(struct reader *in, bool flexible, bool nullable) {
  return take(in, wire_get_length(in, flexible, nullable));
}

uint64_t wire_get_tag(struct reader *in, struct reader *value) {
  uint64_t tag = reader_uvarint(in);
  *value = reader_of(reader_bytes(in, reader_uvarint(in)));
  return tag;
}
