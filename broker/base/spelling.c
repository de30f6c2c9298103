#include "broker/base/spelling.h"

#include <ctype.h>
#include <string.h>

#include "broker/base/text.h"

enum { MAX_COMPARED = 255, MIN_ABBREVIATION = 4 };

/* Levenshtein's distance, without regard to case. */
static size_t distance_of(const char *a, const char *b) {
  int32_t row[MAX_COMPARED + 1];
  size_t size = strnlen(b, MAX_COMPARED);
  for (size_t k = 0; k <= size; k++)
    row[k] = (int32_t)k;
  for (size_t i = 0; i < MAX_COMPARED && a[i]; i++) {
    int32_t diagonal = row[0]++;
    for (size_t k = 1; k <= size; k++) {
      int32_t replaced = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[k - 1]));
      diagonal = row[k];
      row[k] = min_i32(replaced, min_i32(row[k], row[k - 1]) + 1);
    }
  }
  return (size_t)row[size];
}

void spelling_offer(struct spelling *spelling, const char *name) {
  size_t distance = distance_of(spelling->given, name);
  if (distance > 2 && strlen(spelling->given) >= MIN_ABBREVIATION &&
      text_starts_with(name, spelling->given))
    distance = 2;
  if (spelling->nearest && spelling->distance <= distance)
    return;
  spelling->nearest = name;
  spelling->distance = distance;
}

const char *spelling_guess(const struct spelling *spelling) {
  bool is_near = spelling->distance <= 2 || spelling->distance <= strlen(spelling->given) / 3;
  return is_near ? spelling->nearest : NULL;
}
