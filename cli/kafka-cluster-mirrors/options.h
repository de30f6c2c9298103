/* kafka-cluster-mirrors' command line. */
#pragma once

#include "broker/base/error.h"

/* The actions come first. */
enum option {
  OPTION_CREATE,
  OPTION_START,
  OPTION_STOP,
  OPTION_PAUSE,
  OPTION_RESUME,
  OPTION_RECOVER,
  OPTION_PROMOTE,
  OPTION_REVERSE,
  OPTION_HOLDS,
  OPTION_RELEASE_HOLDS,
  OPTION_ALTER,
  OPTION_DELETE,
  OPTION_LIST,
  OPTION_DESCRIBE,
  OPTION_SALVAGED,
  OPTION_VERIFY,
  OPTION_GRANT,
  OPTION_REVOKE,
  ACTION_COUNT,
  OPTION_BOOTSTRAP_SERVER = ACTION_COUNT,
  OPTION_COMMAND_CONFIG,
  OPTION_TIMEOUT_MS,
  OPTION_MIRROR,
  OPTION_MIRROR_CONFIG,
  OPTION_DELETE_CONFIG,
  OPTION_TOPICS,
  OPTION_EXCLUDE,
  OPTION_DRY_RUN,
  OPTION_ABORT,
  OPTION_REVERSE_NAME,
  OPTION_CLUSTER_ID,
  OPTION_EXPORT,
  OPTION_PRINCIPAL,
  OPTION_OPERATION,
  OPTION_JSON,
  OPTION_FAILED,
  OPTION_CONFIGS,
  OPTION_VERSION,
  OPTION_HELP,
  OPTION_COUNT,
};

struct options {
  const char *values[OPTION_COUNT]; /* NULL if not given; empty for a flag without a value */
  enum option action;
  int32_t timeout_ms; /* 0 if not given */
};

#define MIRROR_OPERATIONS "Create, Alter, Delete, Describe, AlterConfigs, DescribeConfigs or All"

extern const char USAGE[];

/* Unless help or the version is asked for, there is one action, with all that it needs. */
error_code options_parse(struct options *options, int count, char **words, struct error *error);
