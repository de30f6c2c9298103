#include "broker/base/uuid.h"

enum { DIGITS = 22, BITS = 128 };

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

struct uuid_text uuid_format(struct uuid id) {
  struct uuid_text result = {{0}};
  for (int digit = 0; digit < DIGITS; digit++) {
    int value = 0;
    for (int bit = digit * 6; bit < digit * 6 + 6; bit++)
      value = value << 1 | (bit < BITS ? id.bytes[bit / 8] >> (7 - bit % 8) & 1 : 0);
    result.text[digit] = ALPHABET[value];
  }
  return result;
}

bool uuid_parse(const char *text, struct uuid *id) {
  if (strlen(text) != DIGITS || strspn(text, ALPHABET) != DIGITS)
    return false;
  *id = (struct uuid){{0}};
  for (int bit = 0; bit < BITS; bit++) {
    ptrdiff_t value = strchr(ALPHABET, text[bit / 6]) - ALPHABET;
    id->bytes[bit / 8] |= (uint8_t)((value >> (5 - bit % 6) & 1) << (7 - bit % 8));
  }
  return true;
}
