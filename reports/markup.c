#include "reports/markup.h"

#include "broker/base/assert.h"
#include "reports/json.h"

/* XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF. */
static bool is_forbidden(const uint8_t *character, size_t size) {
  if (size == 1)
    return *character < ' ' && *character != '\n' && *character != '\t';
  return size == 0 || (character[0] == 0xEF && character[1] == 0xBF && character[2] >= 0xBE);
}

static const char *entity_of(uint8_t character) {
  switch (character) {
  case '&':
    return "&amp;";
  case '<':
    return "&lt;";
  case '>':
    return "&gt;";
  case '"':
    return "&quot;";
  case '\'':
    return "&#39;";
  default:
    return NULL;
  }
}

static void escape(struct buffer *page, struct bytes text) {
  while (text.size > 0) {
    size_t size = utf8_character_size(text);
    const char *stand_in =
        is_forbidden(text.data, size) ? REPLACEMENT_CHARACTER : entity_of(*text.data);
    if (stand_in)
      buffer_put(page, stand_in, strlen(stand_in));
    else
      buffer_put(page, text.data, size);
    text = bytes_skip(text, max_size(size, 1));
  }
}

void markup(struct buffer *page, const char *template, ...) {
  va_list arguments;
  va_start(arguments, template);
  for (const char *hole = strchr(template, '%'); hole; hole = strchr(template, '%')) {
    ASSERT(hole[1] == 's');
    buffer_put(page, template, (size_t)(hole - template));
    escape(page, bytes_of_text(va_arg(arguments, const char *)));
    template = hole + 2;
  }
  buffer_put(page, template, strlen(template));
  va_end(arguments);
}
