#include "broker/base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum { MATCH_STEP_LIMIT = 100000 };

static const char *end_of_pattern(const char *text) {
  char closer = '\0';
  for (; *text && (closer || *text != ','); text++) {
    if (*text == '\\' && text[1])
      text++;
    else if (*text == closer)
      closer = '\0';
    else if (!closer && (*text == '[' || *text == '{'))
      closer = *text == '[' ? ']' : '}';
  }
  return text;
}

struct text_list pattern_split(const char *text) {
  VECTOR(char *) items = {0};
  while (text && *(text += strspn(text, ", "))) {
    const char *end = end_of_pattern(text);
    size_t size = (size_t)(end - text);
    while (text[size - 1] == ' ')
      size--;
    *VECTOR_PUSH(&items) = text_copy_n(text, size);
    text = end;
  }
  return (struct text_list){items.items, items.count};
}

error_code pattern_list_add_one(struct pattern_list *list, const char *pattern,
                                struct error *error) {
  int code;
  PCRE2_SIZE position;
  pcre2_code *compiled =
      pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                    PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF, &code, &position, NULL);
  if (compiled) {
    *VECTOR_PUSH(&list->compiled) = compiled;
    return ERR_NONE;
  }
  PCRE2_UCHAR reason[128];
  pcre2_get_error_message(code, reason, sizeof reason);
  return error_set(error, ERR_INVALID_REGULAR_EXPRESSION,
                   "'%s' is not a regular expression (%s). To match everything, use '.*'.", pattern,
                   (const char *)reason);
}

error_code pattern_list_add(struct pattern_list *list, const char *patterns, struct error *error) {
  struct text_list items = pattern_split(patterns);
  error_code code = ERR_NONE;
  for (size_t i = 0; i < items.count && !code; i++)
    code = pattern_list_add_one(list, items.items[i], error);
  text_list_free(&items);
  return code;
}

void pattern_list_free(struct pattern_list *list) {
  for (size_t i = 0; i < list->compiled.count; i++)
    pcre2_code_free(list->compiled.items[i]);
  free(list->compiled.items);
  *list = (struct pattern_list){0};
}

bool pattern_list_matches(const struct pattern_list *list, const char *name) {
  pcre2_match_data *match = pcre2_match_data_create(1, NULL);
  pcre2_match_context *context = pcre2_match_context_create(NULL);
  pcre2_set_match_limit(context, MATCH_STEP_LIMIT);
  bool matches = false;
  for (size_t i = 0; i < list->compiled.count && !matches; i++)
    matches = pcre2_match(list->compiled.items[i], (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                          match, context) >= 0;
  pcre2_match_context_free(context);
  pcre2_match_data_free(match);
  return matches;
}
