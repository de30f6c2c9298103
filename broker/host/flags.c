#include "broker/host/flags.h"

#include <stdlib.h>
#include <string.h>

#include "broker/base/spelling.h"
#include "broker/base/text.h"

static int find(const struct flag *flags, const char *word) {
  size_t size = strcspn(word, "=");
  for (int i = 0; flags[i].name; i++)
    if (strlen(flags[i].name) == size && strncmp(flags[i].name, word, size) == 0)
      return i;
  return NOT_A_FLAG;
}

static error_code refuse(const struct flag *flags, const char *word, struct error *error) {
  char *name = text_copy_n(word, strcspn(word, "="));
  struct spelling spelling = {.given = name};
  for (int i = 0; flags[i].name; i++)
    spelling_offer(&spelling, flags[i].name);
  if (spelling_guess(&spelling))
    error_set(error, ERR_INVALID_REQUEST, "there is no option '%s'; did you mean %s?", name,
              spelling.nearest);
  else
    error_set(error, ERR_INVALID_REQUEST, "there is no option '%s'", name);
  free(name);
  return ERR_INVALID_REQUEST;
}

error_code flags_parse(const struct flag *flags, int count, char **words, flag_callback take,
                       void *context, struct error *error) {
  error_code code = ERR_NONE;
  for (int i = 1; i < count && code == ERR_NONE; i++) {
    const char *word = words[i];
    const char *equals = strchr(word, '=');
    int flag = find(flags, word);
    if (flag == NOT_A_FLAG && word[0] == '-')
      code = refuse(flags, word, error);
    else if (flag == NOT_A_FLAG)
      code = take(context, flag, word, error);
    else if (!flags[flag].takes_value && equals)
      code = error_set(error, ERR_INVALID_REQUEST, "%s takes no value", flags[flag].name);
    else if (!flags[flag].takes_value || equals)
      code = take(context, flag, equals ? equals + 1 : NULL, error);
    else if (i + 1 == count || find(flags, words[i + 1]) != NOT_A_FLAG)
      code = error_set(error, ERR_INVALID_REQUEST, "%s needs a value", word);
    else
      code = take(context, flag, words[++i], error);
  }
  return code;
}
