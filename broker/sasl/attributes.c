#include "broker/sasl/attributes.h"

#include <openssl/evp.h>

#include "broker/base/text.h"

static char *copy_text(struct arena *arena, const void *data, size_t size) {
  char *text = arena_zeroed(arena, size + 1);
  return size > 0 ? memcpy(text, data, size) : text;
}

char *token_text(struct arena *arena, struct bytes token) {
  char *text = copy_text(arena, token.data, token.size);
  return strlen(text) == token.size ? text : NULL;
}

char *attribute_take(struct arena *arena, const char **cursor, char name) {
  const char *text = *cursor;
  if (text[0] != name || text[1] != '=')
    return NULL;
  size_t size = strcspn(text + 2, ",");
  *cursor = text + 2 + size + (text[2 + size] == ',');
  return size > 0 ? copy_text(arena, text + 2, size) : NULL;
}

char *attribute_escape(struct arena *arena, const char *name) {
  char *text = arena_zeroed(arena, 3 * strlen(name) + 1);
  for (char *end = text; *name; name++) {
    const char *escape = *name == ',' ? "=2C" : *name == '=' ? "=3D" : NULL;
    for (int i = 0; escape && i < 3; i++)
      *end++ = escape[i];
    if (!escape)
      *end++ = *name;
  }
  return text;
}

char *attribute_unescape(struct arena *arena, const char *text) {
  if (!text)
    return NULL;
  char *name = arena_zeroed(arena, strlen(text) + 1);
  for (char *end = name; *text; text += *text == '=' ? 3 : 1) {
    if (text_starts_with(text, "=2C"))
      *end++ = ',';
    else if (*text != '=' || text_starts_with(text, "=3D"))
      *end++ = *text;
    else
      return NULL;
  }
  return name;
}

char *base64_encode(struct arena *arena, struct bytes bytes) {
  char *text = arena_zeroed(arena, (bytes.size + 2) / 3 * 4 + 1);
  EVP_EncodeBlock((uint8_t *)text, bytes.data, (int)bytes.size);
  return text;
}

struct bytes base64_decode(struct arena *arena, const char *text) {
  if (!text)
    return (struct bytes){0};
  size_t size = strlen(text);
  size_t padding = size - strcspn(text, "=");
  uint8_t *data = arena_allocate(arena, size);
  int count = EVP_DecodeBlock(data, (const uint8_t *)text, (int)size);
  if (count < (int)padding || padding > 2 || strspn(text + size - padding, "=") != padding)
    return (struct bytes){0};
  return (struct bytes){data, (size_t)count - padding};
}
