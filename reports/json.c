#include "reports/json.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "broker/base/assert.h"

#define DIGITS "0123456789"
#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)
enum { LARGEST_EXACT_DOUBLE_DIGITS = 16 };

size_t utf8_character_size(struct bytes text) {
  uint8_t first = text.data[0];
  if (first < 0x80)
    return first != 0;
  size_t size = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
  if (first < 0xC2 || first > 0xF4 || size > text.size)
    return 0;
  uint32_t code = first & (0x7FU >> size);
  for (size_t i = 1; i < size; i++) {
    if ((text.data[i] & 0xC0) != 0x80)
      return 0;
    code = code << 6 | (text.data[i] & 0x3FU);
  }
  static const uint32_t SMALLEST[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < SMALLEST[size] || code > 0x10FFFF || is_surrogate ? 0 : size;
}

/* Appends the text with its malformed bytes replaced, and returns whether it had none. */
static bool repair_utf8(struct bytes text, struct buffer *repaired) {
  bool is_sound = true;
  while (text.size > 0) {
    size_t size = utf8_character_size(text);
    if (size == 0) {
      buffer_printf(repaired, REPLACEMENT_CHARACTER);
      is_sound = false;
    }
    buffer_put(repaired, text.data, size);
    text = bytes_skip(text, max_size(size, 1));
  }
  return is_sound;
}

static json_t *string_of_buffer(struct buffer *buffer) {
  json_t *string = json_string(buffer_text(buffer));
  buffer_free(buffer);
  return string;
}

json_t *json_of_text(const char *text) {
  if (!text)
    return json_null();
  struct buffer repaired = {0};
  repair_utf8(bytes_of_text(text), &repaired);
  return string_of_buffer(&repaired);
}

json_t *json_of_bytes(struct bytes bytes) {
  struct buffer text = {0};
  if (repair_utf8(bytes, &text))
    return string_of_buffer(&text);
  text.size = 0;
  for (size_t i = 0; i < bytes.size; i++)
    buffer_printf(&text, "%02x", bytes.data[i]);
  return json_pack("{s:o}", "hex", string_of_buffer(&text));
}

bool json_to_bytes(const json_t *value, struct buffer *bytes) {
  if (json_is_string(value)) {
    buffer_put(bytes, json_string_value(value), json_string_length(value));
    return true;
  }
  const char *hex = json_text_at(value, "hex");
  if (!hex)
    return false;
  for (; isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]); hex += 2)
    buffer_put_i8(bytes, (int8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16));
  return *hex == '\0';
}

json_t *json_of_seed(uint64_t seed) {
  return seed < LARGEST_EXACT_DOUBLE ? json_integer((json_int_t)seed)
                                     : json_sprintf("%" PRIu64, seed);
}

bool json_to_seed(const json_t *value, uint64_t *seed) {
  if (json_is_string(value))
    return seed_parse(json_string_value(value), seed);
  *seed = (uint64_t)json_integer_value(value);
  return json_is_integer(value) && json_integer_value(value) >= 0;
}

bool seed_parse(const char *text, uint64_t *seed) {
  if (!*text || text[strspn(text, DIGITS)])
    return false;
  errno = 0;
  *seed = strtoull(text, NULL, 10);
  return errno == 0;
}

json_t *json_of_time(int64_t time_us) {
  return json_real((double)time_us / 1e6);
}

const char *json_text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

double json_number_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static int append_piece(const char *piece, size_t size, void *text) {
  buffer_put(text, piece, size);
  return 0;
}

void json_render(const json_t *value, size_t flags, struct buffer *text) {
  ASSERT(json_dump_callback(value, append_piece, text, flags | JSON_REAL_PRECISION(13)) == 0);
}

/* Jansson's integers are signed, so the largest seeds can only become numbers in the text. The
 * pattern cannot occur inside a string, whose quotes are escaped. */
void json_render_document(const json_t *value, struct buffer *text) {
  static const char KEY[] = "\"seed\": ";
  struct buffer quoted = {0};
  json_render(value, JSON_INDENT(2), &quoted);
  const char *rest = buffer_text(&quoted);
  for (const char *key = strstr(rest, KEY); key; key = strstr(rest, KEY)) {
    const char *seed = key + strlen(KEY);
    buffer_put(text, rest, (size_t)(seed - rest));
    size_t digits = *seed == '"' && seed[1] != '0' ? strspn(seed + 1, DIGITS) : 0;
    rest = seed;
    if (digits >= LARGEST_EXACT_DOUBLE_DIGITS && seed[1 + digits] == '"') {
      buffer_put(text, seed + 1, digits);
      rest += digits + 2;
    }
  }
  buffer_printf(text, "%s\n", rest);
  buffer_free(&quoted);
}
