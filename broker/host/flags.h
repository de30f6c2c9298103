/* Command lines as Kafka's tools take them: "--flag", "--flag VALUE" and "--flag=VALUE". */
#pragma once

#include "broker/base/error.h"

struct flag {
  const char *name; /* with its dashes */
  bool takes_value;
};

enum { NOT_A_FLAG = -1 };

/* Gets a flag's index and its value, which is NULL if it takes none; or NOT_A_FLAG and a word. */
typedef error_code (*flag_callback)(void *context, int flag, const char *value,
                                    struct error *error);

/* Goes through main()'s arguments until the first error. `flags` ends with a zeroed one. */
error_code flags_parse(const struct flag *flags, int count, char **words, flag_callback take,
                       void *context, struct error *error);
