#include "broker/wire/primitives.h"

void wire_put_f64(struct buffer *out, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  buffer_put_i64(out, bits);
}

/* The size goes before the value, where one byte was left for it, and may need more. */
void wire_end_tag(struct buffer *out, size_t start) {
  size_t size = out->size - start - 1;
  if (LIKELY(size < 0x80)) {
    out->data[start] = (uint8_t)size;
    return;
  }
  memmove(out->data + start, out->data + start + 1, size);
  out->size--;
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
