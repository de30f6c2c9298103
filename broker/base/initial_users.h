/* The SCRAM users that a new cluster begins with, as `kafka-storage format --add-scram` takes them:
 * `SCRAM-SHA-256=[name=alice,password=secret,iterations=8192]`, several separated by commas. */
#pragma once

#include "broker/base/credentials.h"

#define INITIAL_USERS_KEY "sasl.scram.initial.users"

enum { SCRAM_MIN_ITERATIONS = 4096, SCRAM_MAX_ITERATIONS = 16384 };

struct initial_user {
  enum sasl_mechanism mechanism;
  int32_t iterations;
  char *name;
  char *password;
};

/* A zeroed list is empty. */
typedef VECTOR(struct initial_user) initial_users;

/* NULL adds none. An error quotes nothing of the text. */
error_code initial_users_parse(initial_users *users, const char *text, struct error *error);
void initial_users_free(initial_users *users);
