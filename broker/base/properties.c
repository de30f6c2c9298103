#include "broker/base/properties.h"

#include "broker/base/text.h"

void properties_free(struct properties *properties) {
  for (size_t i = 0; i < properties->count; i++) {
    free(properties->items[i].key);
    free(properties->items[i].value);
  }
  free(properties->items);
  *properties = (struct properties){0};
}

static struct property *find(const struct properties *properties, const char *key) {
  for (size_t i = 0; i < properties->count; i++)
    if (properties->items[i].key[0] == key[0] && strcmp(properties->items[i].key, key) == 0)
      return &properties->items[i];
  return NULL;
}

const char *properties_get(const struct properties *properties, const char *key) {
  const struct property *property = find(properties, key);
  return property ? property->value : NULL;
}

void properties_set(struct properties *properties, const char *key, const char *value) {
  struct property *property = find(properties, key);
  if (property && value) {
    text_replace(&property->value, value);
  } else if (value) {
    *VECTOR_PUSH(properties) = (struct property){text_copy(key), text_copy(value)};
  } else if (property) {
    free(property->key);
    free(property->value);
    size_t after = (size_t)(&properties->items[--properties->count] - property);
    memmove(property, property + 1, after * sizeof *property);
  }
}

void properties_set_all(struct properties *properties, const struct properties *from) {
  for (size_t i = 0; i < from->count; i++)
    properties_set(properties, from->items[i].key, from->items[i].value);
}

struct parser {
  const char *cursor;
  int line;
  bool bad_escape;
};

static const char BLANKS[] = " \t\f";

static bool skip_line_end(struct parser *parser) {
  size_t size = text_starts_with(parser->cursor, "\r\n") ? 2 : 1;
  if (*parser->cursor != '\r' && *parser->cursor != '\n')
    return false;
  parser->cursor += size;
  parser->line++;
  return true;
}

static void skip_blanks(struct parser *parser) {
  parser->cursor += strspn(parser->cursor, BLANKS);
}

static uint32_t read_code_unit(struct parser *parser) {
  char digits[5] = {0};
  if (strspn(parser->cursor, "0123456789abcdefABCDEF") < 4) {
    parser->bad_escape = true;
    return '?';
  }
  memcpy(digits, parser->cursor, 4);
  parser->cursor += 4;
  return (uint32_t)strtoul(digits, NULL, 16);
}

static void read_unicode_escape(struct parser *parser, struct buffer *out) {
  static const uint8_t LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
  uint32_t point = read_code_unit(parser);
  if ((point & 0xFC00) == 0xD800 && text_starts_with(parser->cursor, "\\u")) {
    parser->cursor += 2;
    point = 0x10000 + ((point & 0x3FF) << 10 | (read_code_unit(parser) & 0x3FF));
  }
  parser->bad_escape |= point == 0;
  int extra = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  buffer_put_i8(out, (int8_t)(LEADS[extra] | point >> 6 * extra));
  while (extra-- > 0)
    buffer_put_i8(out, (int8_t)(0x80 | (point >> 6 * extra & 0x3F)));
}

static void read_escape(struct parser *parser, struct buffer *out) {
  static const char LETTERS[] = "tnrf";
  static const char CONTROLS[] = "\t\n\r\f";
  if (skip_line_end(parser)) {
    skip_blanks(parser);
  } else if (*parser->cursor == 'u') {
    parser->cursor++;
    read_unicode_escape(parser, out);
  } else if (*parser->cursor) {
    const char *letter = strchr(LETTERS, *parser->cursor);
    buffer_put(out, letter ? &CONTROLS[letter - LETTERS] : parser->cursor, 1);
    parser->cursor++;
  }
}

static void read_until(struct parser *parser, const char *ends, struct buffer *out) {
  while (*parser->cursor && !strchr(ends, *parser->cursor)) {
    if (*parser->cursor++ == '\\')
      read_escape(parser, out);
    else
      buffer_put(out, parser->cursor - 1, 1);
  }
}

static void read_pair(struct parser *parser, struct properties *properties) {
  struct buffer key = {0};
  struct buffer value = {0};
  read_until(parser, "=: \t\f\r\n", &key);
  skip_blanks(parser);
  parser->cursor += *parser->cursor == '=' || *parser->cursor == ':';
  skip_blanks(parser);
  read_until(parser, "\r\n", &value);
  properties_set(properties, buffer_text(&key), buffer_text(&value));
  buffer_free(&key);
  buffer_free(&value);
}

error_code properties_parse(struct properties *properties, struct bytes text, struct error *error) {
  if (text.size > 0 && memchr(text.data, '\0', text.size))
    return error_set(error, ERR_INVALID_CONFIG, "the file is not UTF-8 text; save it as UTF-8");
  char *copy = text_copy_n((const char *)text.data, text.size);
  struct parser parser = {copy + (text_starts_with(copy, "\xEF\xBB\xBF") ? 3 : 0), 1, false};
  for (skip_blanks(&parser); *parser.cursor && !parser.bad_escape; skip_blanks(&parser)) {
    if (*parser.cursor == '#' || *parser.cursor == '!')
      parser.cursor += strcspn(parser.cursor, "\r\n");
    else if (!skip_line_end(&parser))
      read_pair(&parser, properties);
  }
  free(copy);
  if (parser.bad_escape)
    return error_set(error, ERR_INVALID_CONFIG,
                     "line %d: \\u needs four hex digits; write a backslash as \\\\", parser.line);
  return ERR_NONE;
}
