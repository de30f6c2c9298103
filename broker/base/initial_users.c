#include "broker/base/initial_users.h"

#include "broker/base/text.h"

/* Takes a value in double quotes, or one that ends before any of `enders`. */
static char *take_text(const char **cursor, const char *enders) {
  const char *start = *cursor + strspn(*cursor, " ");
  const char *closer = *start == '"' ? strchr(start + 1, '"') : NULL;
  if (closer) {
    *cursor = closer + 1;
    return text_copy_n(start + 1, (size_t)(closer - start - 1));
  }
  *cursor = start + strcspn(start, enders);
  return text_copy_n(start, (size_t)(*cursor - start));
}

static bool take(const char **cursor, const char *expected) {
  bool is_there = text_starts_with(*cursor, expected);
  if (is_there)
    *cursor += strlen(expected);
  return is_there;
}

static bool take_field(const char **cursor, struct initial_user *user) {
  char *name = take_text(cursor, "=,]");
  char *value = take(cursor, "=") ? take_text(cursor, ",]") : NULL;
  bool is_valid = value && *value;
  int64_t number = 0;
  if (text_equal(name, "name"))
    text_replace(&user->name, value);
  else if (text_equal(name, "password"))
    text_replace(&user->password, value);
  else if (is_valid && text_equal(name, "iterations") && text_to_i64(value, &number) &&
           number >= SCRAM_MIN_ITERATIONS && number <= SCRAM_MAX_ITERATIONS)
    user->iterations = (int32_t)number;
  else
    is_valid = false;
  free(name);
  free(value);
  return is_valid;
}

static bool take_user(const char **cursor, struct initial_user *user) {
  char *mechanism = take_text(cursor, "=");
  bool is_valid = !sasl_mechanism_parse("", mechanism, &user->mechanism, NULL) &&
                  user->mechanism != SASL_PLAIN && take(cursor, "=[");
  free(mechanism);
  do
    is_valid = is_valid && take_field(cursor, user);
  while (is_valid && take(cursor, ","));
  return is_valid && take(cursor, "]") && user->name && user->password;
}

error_code initial_users_parse(initial_users *users, const char *text, struct error *error) {
  while (text && *(text += strspn(text, ", "))) {
    struct initial_user *user = VECTOR_PUSH(users);
    *user = (struct initial_user){.iterations = SCRAM_MIN_ITERATIONS};
    if (!take_user(&text, user))
      return error_set(error, ERR_INVALID_CONFIG,
                       INITIAL_USERS_KEY " (--add-scram): entry %zu is not SCRAM-SHA-256 or "
                                         "SCRAM-SHA-512=[name=NAME,password=PASSWORD], with "
                                         "iterations from %d to %d if they are given",
                       users->count, SCRAM_MIN_ITERATIONS, SCRAM_MAX_ITERATIONS);
  }
  return ERR_NONE;
}

void initial_users_free(initial_users *users) {
  for (size_t i = 0; i < users->count; i++) {
    free(users->items[i].name);
    free(users->items[i].password);
  }
  free(users->items);
  *users = (initial_users){0};
}
