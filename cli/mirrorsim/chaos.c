/* The `chaos` command. */
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

#include "broker/base/text.h"
#include "cli/mirrorsim/commands.h"
#include "cli/mirrorsim/execution.h"
#include "cli/mirrorsim/files.h"
#include "cli/mirrorsim/status.h"
#include "cli/mirrorsim/sweep.h"
#include "cli/mirrorsim/terminal.h"
#include "reports/junit.h"
#include "reports/sweep_page.h"
#include "sim/world/disk.h"

enum { DEFAULT_LAST_SEED = 100, MAX_JOBS = 1000 };

static const struct option_spec OPTIONS[] = {
    {"--seeds", "A..B", "The seeds, both ends included (1..100; with --for, from 1 on)"},
    {"--for", "TIME", "Begin no run after this long, such as 10m"},
    {"--jobs", "N", "Worker processes (one for each core)"},
    {"--shard", "I/N", "Only the seeds that leave I when divided by N"},
    {"--fail-fast", NULL, "Stop at the first failure"},
    SET_OPTION,
    BUG_OPTION,
    {"--out", "DIR", "Where summary.json, junit.xml, index.html and failures/ go (out/chaos)"},
    HANG_OPTION,
    {0},
};

/* ---- Options ---- */

static bool parse_pair(const char *text, const char *separator, uint64_t *left, uint64_t *right) {
  const char *middle = strstr(text, separator);
  if (!middle)
    return false;
  char *head = text_copy_n(text, (size_t)(middle - text));
  bool is_pair = seed_parse(head, left) && seed_parse(middle + strlen(separator), right);
  free(head);
  return is_pair;
}

static error_code parse_seeds(const char *text, struct sweep_plan *plan, struct error *error) {
  plan->first_seed = 1;
  plan->last_seed = plan->limit_seconds > 0 ? UINT64_MAX : DEFAULT_LAST_SEED;
  plan->seed_step = 1;
  if (text && seed_parse(text, &plan->last_seed))
    return MISUSE(error, "--seeds takes a range: 1..%s for that many, or %s..%s for that one", text,
                  text, text);
  if (text && !parse_pair(text, "..", &plan->first_seed, &plan->last_seed))
    return MISUSE(error, "--seeds takes a range of 64-bit seeds such as 1..100, not \"%s\"", text);
  if (plan->first_seed > plan->last_seed)
    return MISUSE(error, "--seeds %s is empty: the lower seed comes first", text);
  return ERR_NONE;
}

/* A shard that gets no seed has its first one above its last. */
static error_code apply_shard(const char *text, struct sweep_plan *plan, struct error *error) {
  uint64_t index = 0, count = 1;
  if (text && (!parse_pair(text, "/", &index, &count) || index >= count))
    return MISUSE(error, "--shard takes I/N with I from 0 to N - 1, such as 0/4, not \"%s\"", text);
  uint64_t remainder = plan->first_seed % count;
  uint64_t skipped = index >= remainder ? index - remainder : count - (remainder - index);
  bool is_empty = skipped > plan->last_seed - plan->first_seed;
  plan->first_seed = is_empty ? 1 : plan->first_seed + skipped;
  plan->last_seed = is_empty ? 0 : plan->last_seed;
  plan->seed_step = count;
  return ERR_NONE;
}

static uint64_t usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
}

static bool read_options(const struct arguments *arguments, struct sweep_plan *plan,
                         struct error *error) {
  const char *out = arguments_value(arguments, "--out");
  plan->folder = out ? out : "out/chaos";
  plan->fails_fast = arguments_value(arguments, "--fail-fast");
  plan->jobs = usable_cores();
  plan->hang_seconds = DEFAULT_HANG_SECONDS;
  return !arguments_seconds(arguments, "--for", &plan->limit_seconds, error) &&
         !arguments_seconds(arguments, "--hang-after", &plan->hang_seconds, error) &&
         !arguments_number(arguments, "--jobs", 1, MAX_JOBS, &plan->jobs, error) &&
         !parse_seeds(arguments_value(arguments, "--seeds"), plan, error) &&
         !apply_shard(arguments_value(arguments, "--shard"), plan, error) &&
         !arguments_inputs(arguments, &plan->inputs, error);
}

/* ---- Scenarios ---- */

static error_code add_file(struct sweep_plan *plan, struct summary *summary, const char *path,
                           struct error *error) {
  struct scenario_source *source = scenario_source_read(path, error);
  if (!source)
    return error->code;
  *VECTOR_PUSH(&plan->sources) = source;
  summary_add_scenario(summary, path);
  return ERR_NONE;
}

static bool is_folder(const char *path, int (*look)(const char *, struct stat *)) {
  struct stat status;
  return look(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Folders named lib hold modules. Links to folders are not followed, since they may loop. */
static error_code add_folder(struct sweep_plan *plan, struct summary *summary, const char *folder,
                             struct error *error) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, alphasort);
  if (count < 0)
    return MISUSE(error, "cannot read %s: %s", folder, strerror(errno));
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    char *path = path_join(folder, name);
    bool is_wanted = !error->code && *name != '.' && !text_equal(name, "lib");
    if (is_wanted && is_folder(path, lstat))
      add_folder(plan, summary, path, error);
    else if (is_wanted && text_ends_with(name, ".lua"))
      add_file(plan, summary, path, error);
    free(path);
    free(entries[i]);
  }
  free(entries);
  return error->code;
}

static error_code add_scenarios(const struct arguments *arguments, struct sweep_plan *plan,
                                struct summary *summary, struct error *error) {
  if (arguments->operands.count == 0) {
    *VECTOR_PUSH(&plan->sources) = scenario_source_random();
    summary_add_scenario(summary, "the built-in random scenario");
  }
  for (size_t i = 0; i < arguments->operands.count; i++) {
    const char *path = arguments->operands.items[i];
    size_t count_before = plan->sources.count;
    if ((is_folder(path, stat) ? add_folder : add_file)(plan, summary, path, error))
      return error->code;
    if (plan->sources.count == count_before)
      return MISUSE(error, "%s holds no scenario (no file named *.lua)", path);
  }
  return ERR_NONE;
}

/* ---- Results ---- */

static json_t *json_of_command(char **words) {
  struct buffer command = {0};
  command_add_word(&command, "mirrorsim");
  for (words++; *words; words++)
    command_add_word(&command, *words);
  json_t *json = json_of_text(buffer_text(&command));
  buffer_free(&command);
  return json;
}

static error_code write_files(const char *folder, const struct summary *summary, const json_t *json,
                              struct error *error) {
  struct buffer text = {0};
  json_render_document(json, &text);
  if (file_write(folder, "summary.json", &text, error))
    return error->code;
  junit_render(summary, &text);
  if (file_write(folder, "junit.xml", &text, error))
    return error->code;
  sweep_page_render(json, &text);
  return file_write(folder, "index.html", &text, error);
}

static int sweep_and_report(const struct arguments *arguments, const struct sweep_plan *plan,
                            struct summary *summary, struct error *error) {
  bool interrupted;
  if (make_real_directories(plan->folder, error) || sweep_run(plan, summary, &interrupted, error))
    return EXIT_MISUSED;
  json_t *json = summary_json(summary);
  json_object_set_new(json, "interrupted", json_boolean(interrupted));
  json_object_set_new(json, "command", json_of_command(arguments->words));
  int status = status_of_verdict(summary_verdict(json));
  if (!write_files(plan->folder, summary, json, error)) {
    terminal_print_summary(json, plan->folder);
    terminal_print_path("Report:", plan->folder, "index.html");
  }
  json_decref(json);
  if (status == EXIT_PASSED && (error->code || interrupted))
    return error->code ? EXIT_MISUSED : EXIT_INTERRUPTED;
  return status;
}

static int perform_chaos(const struct arguments *arguments, struct error *error) {
  struct sweep_plan plan = {0};
  struct summary *summary = summary_create();
  int status = EXIT_MISUSED;
  if (read_options(arguments, &plan, error) && !add_scenarios(arguments, &plan, summary, error))
    status = sweep_and_report(arguments, &plan, summary, error);
  summary_free(summary);
  for (size_t i = 0; i < plan.sources.count; i++)
    scenario_source_free(plan.sources.items[i]);
  free(plan.sources.items);
  run_inputs_free(&plan.inputs);
  return status;
}

const struct command CHAOS_COMMAND = {
    .name = "chaos",
    .operands = "[SCENARIO or DIR]...",
    .max_operands = SIZE_MAX,
    .summary = "Run scenarios on many seeds; with none named, the built-in random one",
    .options = OPTIONS,
    .perform = perform_chaos,
};
