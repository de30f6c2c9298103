/* kafka-cluster-mirrors: the operator's tool of KIP-1279. */
#include <locale.h>
#include <stdlib.h>

#include "cli/kafka-cluster-mirrors/actions.h"
#include "cli/kafka-cluster-mirrors/print.h"

static bool (*const ACTIONS[ACTION_COUNT])(const struct options *options, struct arena *arena) = {
    [OPTION_CREATE] = create_mirror,   [OPTION_START] = start_topics,
    [OPTION_STOP] = steer_topics,      [OPTION_PAUSE] = steer_topics,
    [OPTION_RESUME] = steer_topics,    [OPTION_RECOVER] = steer_topics,
    [OPTION_ALTER] = alter_mirror,     [OPTION_DELETE] = delete_mirror,
    [OPTION_LIST] = list_mirrors,      [OPTION_DESCRIBE] = describe_mirrors,
    [OPTION_PROMOTE] = promote_topics, [OPTION_REVERSE] = reverse_topics,
    [OPTION_HOLDS] = list_holds,       [OPTION_RELEASE_HOLDS] = release_holds,
    [OPTION_GRANT] = grant_right,      [OPTION_REVOKE] = revoke_right,
    [OPTION_SALVAGED] = list_salvaged,
};

static int run_action(const struct options *options, struct arena *arena) {
  if (options->values[OPTION_DRY_RUN])
    return run_dry(options, arena) ? EXIT_SUCCESS : EXIT_FAILURE;
  if (options->action == OPTION_VERIFY)
    return (int)verify_mirror(options, arena);
  return ACTIONS[options->action](options, arena) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **words) {
  setlocale(LC_CTYPE, "C.UTF-8"); /* brokers send UTF-8, whatever the user's locale */
  struct options options;
  struct error error;
  if (options_parse(&options, count, words, &error) != ERR_NONE) {
    print_failure(ERR_NONE, error.message);
    print_line(stderr, "See kafka-cluster-mirrors --help.");
    return EXIT_FAILURE;
  }
  struct arena arena = {0};
  int status = EXIT_SUCCESS;
  if (options.values[OPTION_HELP])
    fputs(USAGE, stdout);
  else if (options.values[OPTION_VERSION])
    puts("kafka-cluster-mirrors " MIRRORSIM_VERSION);
  else
    status = run_action(&options, &arena);
  arena_free(&arena);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    print_failure(ERR_NONE, "the output could not be written");
    status = EXIT_FAILURE;
  }
  return status;
}
