#include "reports/naming.h"

#include <ctype.h>
#include <string.h>

#include "broker/base/text.h"

static bool is_in_name(char character) {
  return isalnum((unsigned char)character) || character == '-' || character == '_';
}

/* A dot belongs to a name only if more of the name lies beyond it. */
static bool name_goes_on(const char *after) {
  return is_in_name(after[*after == '.']);
}

static bool name_began_earlier(const char *text, const char *at) {
  at -= at > text && at[-1] == '.';
  return at > text && is_in_name(at[-1]);
}

const char *find_word(const char *text, const char *word) {
  for (const char *at = *word ? strstr(text, word) : NULL; at; at = strstr(at + 1, word))
    if (!name_began_earlier(text, at) && !name_goes_on(at + strlen(word)))
      return at;
  return NULL;
}

bool topic_is_own_to_cluster(const char *topic) {
  return text_starts_with(topic, "__");
}
