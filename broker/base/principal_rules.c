#include "broker/base/principal_rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "broker/base/buffer.h"
#include "broker/base/text.h"

#define SPACES " \t\r\n"

struct principal_rule {
  pcre2_code *pattern; /* NULL for DEFAULT */
  char *replacement;
  char letter_case; /* 'L', 'U' or 0 */
};

/* Takes what stands before the next unescaped slash, and the slash. NULL if there is none. */
static char *take_part(const char **cursor) {
  const char *start = *cursor;
  const char *end = start;
  for (; *end && *end != '/'; end++)
    if (*end == '\\' && end[1])
      end++;
  if (!*end)
    return NULL;
  *cursor = end + 1;
  return text_copy_n(start, (size_t)(end - start));
}

static bool take_rule(const char **cursor, struct principal_rule *rule) {
  if (text_starts_with(*cursor, "DEFAULT")) {
    *cursor += strlen("DEFAULT");
    return true;
  }
  if (!text_starts_with(*cursor, "RULE:"))
    return false;
  *cursor += strlen("RULE:");
  char *pattern = take_part(cursor);
  int code;
  PCRE2_SIZE position;
  if (pattern)
    rule->pattern = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                  PCRE2_ANCHORED | PCRE2_ENDANCHORED, &code, &position, NULL);
  free(pattern);
  rule->replacement = take_part(cursor);
  if (**cursor == 'L' || **cursor == 'U')
    rule->letter_case = *(*cursor)++;
  return rule->pattern && rule->replacement;
}

error_code principal_rules_parse(struct principal_rules *rules, const char *text,
                                 struct error *error) {
  while (*(text += strspn(text, SPACES ","))) {
    struct principal_rule *rule = VECTOR_PUSH(&rules->rules);
    *rule = (struct principal_rule){0};
    const char *start = text;
    bool is_valid = take_rule(&text, rule);
    text += strspn(text, SPACES);
    if (!is_valid || (*text && *text != ','))
      return error_set(error, ERR_INVALID_CONFIG,
                       "ssl.principal.mapping.rules: '%s' does not begin with DEFAULT or a valid "
                       "RULE:PATTERN/REPLACEMENT/[L|U]",
                       start);
  }
  return ERR_NONE;
}

void principal_rules_free(struct principal_rules *rules) {
  for (size_t i = 0; i < rules->rules.count; i++) {
    pcre2_code_free(rules->rules.items[i].pattern);
    free(rules->rules.items[i].replacement);
  }
  free(rules->rules.items);
  *rules = (struct principal_rules){0};
}

/* As in Java, $N takes as many digits as still name a group. One that names none stays as it is. */
static void expand(const char *replacement, const char *name, pcre2_match_data *match,
                   struct buffer *result) {
  const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match);
  size_t group_count = pcre2_get_ovector_count(match);
  for (const char *c = replacement; *c; c++) {
    if (*c != '$' || !isdigit((uint8_t)c[1]) || (size_t)(c[1] - '0') >= group_count) {
      c += *c == '\\' && c[1];
      buffer_put(result, c, 1);
      continue;
    }
    size_t group = (size_t)(*++c - '0');
    while (isdigit((uint8_t)c[1]) && group * 10 + (size_t)(c[1] - '0') < group_count)
      group = group * 10 + (size_t)(*++c - '0');
    if (bounds[2 * group] < bounds[2 * group + 1])
      buffer_put(result, name + bounds[2 * group], bounds[2 * group + 1] - bounds[2 * group]);
  }
}

static char *apply(const struct principal_rule *rule, const char *name) {
  if (!rule->pattern)
    return text_copy(name);
  pcre2_match_data *match = pcre2_match_data_create_from_pattern(rule->pattern, NULL);
  struct buffer result = {0};
  bool matches = pcre2_match(rule->pattern, (PCRE2_SPTR)name, strlen(name), 0, 0, match, NULL) > 0;
  if (matches)
    expand(rule->replacement, name, match, &result);
  pcre2_match_data_free(match);
  for (size_t i = 0; rule->letter_case && i < result.size; i++)
    result.data[i] =
        (uint8_t)(rule->letter_case == 'L' ? tolower(result.data[i]) : toupper(result.data[i]));
  return matches ? buffer_text(&result) : NULL;
}

char *principal_rules_apply(const struct principal_rules *rules, const char *distinguished_name) {
  char *name = NULL;
  for (size_t i = 0; i < rules->rules.count && !name; i++)
    name = apply(&rules->rules.items[i], distinguished_name);
  return name;
}
