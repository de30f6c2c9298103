#include "cli/mirror-broker/arguments.h"

#include "broker/base/initial_users.h"
#include "broker/base/secret.h"
#include "broker/base/text.h"
#include "broker/host/flags.h"
#include "broker/host/log_line.h"

const char USAGE[] =
    "Usage: mirror-broker [server.properties] [--override KEY=VALUE]...\n"
    "\n"
    "Runs one node of a Kafka-compatible cluster that can mirror other clusters. It takes\n"
    "Kafka's keys, and formats an empty data folder itself. SIGTERM or SIGINT stops it cleanly.\n"
    "\n"
    "  --override KEY=VALUE  Sets a key, whatever the file says. May be repeated.\n"
    "  --add-scram USER      A user that a new cluster begins with. May be repeated.\n"
    "                        USER is 'SCRAM-SHA-256=[name=NAME,password=PASSWORD]'.\n"
    "  --log-level LEVEL     trace, debug, info (the default), warning or error.\n"
    "  --version             Prints the version.\n"
    "  --help                Prints this text.\n"
    "\n"
    "A cluster of one node, on 127.0.0.1:9092:\n"
    "  mirror-broker --override log.dirs=./data\n";

enum { OVERRIDE, ADD_SCRAM, LOG_LEVEL, VERSION, HELP };

static const struct flag FLAGS[] = {
    [OVERRIDE] = {"--override", true},   [ADD_SCRAM] = {"--add-scram", true},
    [LOG_LEVEL] = {"--log-level", true}, [VERSION] = {"--version", false},
    [HELP] = {"--help", false},          {0},
};

static error_code add_override(struct arguments *arguments, const char *pair, struct error *error) {
  const char *equals = strchr(pair, '=');
  if (!equals || equals == pair)
    return error_set(error, ERR_INVALID_REQUEST, "--override takes KEY=VALUE, not '%s'", pair);
  char *key = text_copy_n(pair, (size_t)(equals - pair));
  properties_set(&arguments->overrides, key, equals + 1);
  free(key);
  return ERR_NONE;
}

static void add_user(struct properties *overrides, const char *user) {
  const char *earlier = properties_get(overrides, INITIAL_USERS_KEY);
  char *users = text_format("%s,%s", earlier ? earlier : "", user);
  properties_set(overrides, INITIAL_USERS_KEY, users);
  free(users);
}

/* Such a word must not be echoed as the name of a file. */
static bool sets_secret(const char *word) {
  char *key = text_copy_n(word, strcspn(word, "="));
  bool is_setting = strchr(word, '=') && is_secret(key);
  free(key);
  return is_setting;
}

static error_code take(void *context, int flag, const char *value, struct error *error) {
  struct arguments *arguments = context;
  switch (flag) {
  case OVERRIDE:
    return add_override(arguments, value, error);
  case ADD_SCRAM:
    add_user(&arguments->overrides, value);
    break;
  case LOG_LEVEL:
    if (!log_level_parse(value, &arguments->log_level))
      return error_set(error, ERR_INVALID_REQUEST,
                       "--log-level takes trace, debug, info, warning or error, not '%s'", value);
    break;
  case NOT_A_FLAG:
    if (sets_secret(value))
      return error_set(error, ERR_INVALID_REQUEST, "a key is set without --override before it");
    if (arguments->properties_path)
      return error_set(error, ERR_INVALID_REQUEST,
                       "'%s' would be a second properties file; keys are set with --override",
                       value);
    arguments->properties_path = value;
    break;
  default:
    arguments->purpose = flag == HELP ? SHOW_HELP : SHOW_VERSION;
  }
  return ERR_NONE;
}

error_code arguments_parse(struct arguments *arguments, int count, char **words,
                           struct error *error) {
  *arguments = (struct arguments){.log_level = LEVEL_INFO};
  return flags_parse(FLAGS, count, words, take, arguments, error);
}
