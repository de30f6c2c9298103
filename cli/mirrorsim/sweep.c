#include "cli/mirrorsim/sweep.h"

#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "broker/base/text.h"
#include "cli/mirrorsim/execution.h"
#include "cli/mirrorsim/files.h"
#include "cli/mirrorsim/progress.h"
#include "cli/mirrorsim/terminal.h"
#include "cli/mirrorsim/workers.h"

/* A timed sweep does not use up its time on scenarios that cannot run at all. */
enum { HOPELESS_RUNS = 20 };

struct sweep {
  const struct sweep_plan *plan;
  struct summary *summary;
  struct progress progress;
  struct job next;
  bool has_next;
  size_t failures_started;
  char *failures_folder;
};

static volatile sig_atomic_t was_interrupted;

static void on_interrupt(int number) {
  was_interrupted = true;
}

static struct run_inputs inputs_of(const struct sweep *sweep, const struct job *job) {
  struct run_inputs inputs = sweep->plan->inputs;
  inputs.source = sweep->plan->sources.items[job->scenario];
  inputs.seed = job->seed;
  return inputs;
}

/* In a worker. With a folder, the run is recorded there. */
static json_t *run_job(const struct sweep *sweep, const struct job *job, const char *folder,
                       bool *is_last) {
  struct run_inputs inputs = inputs_of(sweep, job);
  struct execution_plan plan = {&inputs, sweep->plan->hang_seconds, folder,
                                .reports = folder != NULL};
  struct outcome outcome;
  struct error error = {0};
  if (execute(&plan, &outcome, &error))
    terminal_print(stderr, "mirrorsim chaos: %s\n", error.message);
  *is_last = outcome.broke_down;
  return outcome.result ? outcome.result : json_object();
}

/* ---- The search: every scenario on one seed, then on the next ---- */

static bool next_seed(void *context, struct job *job) {
  struct sweep *sweep = context;
  const struct sweep_plan *plan = sweep->plan;
  bool is_late =
      plan->limit_seconds > 0 && progress_elapsed_seconds(&sweep->progress) >= plan->limit_seconds;
  if (!sweep->has_next || is_late)
    return false;
  *job = sweep->next;
  if (++sweep->next.scenario == plan->sources.count) {
    sweep->has_next = plan->last_seed - job->seed >= plan->seed_step;
    sweep->next = (struct job){.seed = job->seed + plan->seed_step};
  }
  return true;
}

static json_t *try_seed(void *context, const struct job *job, bool *is_last) {
  return run_job(context, job, NULL, is_last);
}

static void tally(struct sweep *sweep, size_t scenario, const json_t *result) {
  const struct failure_group *first = summary_add_result(sweep->summary, scenario, result);
  if (!first)
    return;
  progress_clear();
  terminal_print(stderr, "%s, seed %" PRIu64 ": %s: %s\n",
                 sweep->summary->scenarios.items[scenario], first->seed, first->checker,
                 first->message);
}

static void on_seed_done(void *context, const struct job *job, const json_t *reply,
                         const char *death) {
  struct sweep *sweep = context;
  if (reply) {
    tally(sweep, job->scenario, reply);
    return;
  }
  struct run_inputs inputs = inputs_of(sweep, job);
  char *message = text_format("the worker process %s", death);
  json_t *result = result_of_death(&inputs, NULL, message);
  tally(sweep, job->scenario, result);
  json_decref(result);
  free(message);
}

static double fraction_done(const struct sweep *sweep) {
  const struct sweep_plan *plan = sweep->plan;
  uint64_t steps = (plan->last_seed - plan->first_seed) / plan->seed_step;
  double of_runs =
      (double)sweep->summary->runs.count / (((double)steps + 1) * (double)plan->sources.count);
  double of_time = plan->limit_seconds > 0
                       ? progress_elapsed_seconds(&sweep->progress) / plan->limit_seconds
                       : 0;
  return fmin(1, fmax(of_runs, of_time));
}

static bool search_goes_on(void *context) {
  struct sweep *sweep = context;
  const struct summary *summary = sweep->summary;
  progress_show(&sweep->progress, fraction_done(sweep), summary->runs.count, summary->failed);
  bool is_hopeless = sweep->plan->limit_seconds > 0 && summary->errors == summary->runs.count &&
                     summary->errors >= HOPELESS_RUNS * summary->scenarios.count;
  return !was_interrupted && !is_hopeless && !(sweep->plan->fails_fast && summary->failed > 0);
}

/* ---- Recording: the lowest seed of each group runs again ---- */

static bool next_failure(void *context, struct job *job) {
  struct sweep *sweep = context;
  if (sweep->failures_started == sweep->summary->failures.count)
    return false;
  const struct failure_group *failure = sweep->summary->failures.items[sweep->failures_started];
  *job = (struct job){failure->scenario, failure->seed, sweep->failures_started++};
  return true;
}

static json_t *record_failure(void *context, const struct job *job, bool *is_last) {
  struct sweep *sweep = context;
  char *folder = path_join(sweep->failures_folder, sweep->summary->failures.items[job->tag]->name);
  json_t *result = run_job(sweep, job, folder, is_last);
  free(folder);
  return result;
}

/* A run whose process died has no digest. */
static void on_failure_recorded(void *context, const struct job *job, const json_t *reply,
                                const char *death) {
  struct sweep *sweep = context;
  struct failure_group *failure = sweep->summary->failures.items[job->tag];
  failure->reproduced = text_equal(failure->digest, reply ? json_text_at(reply, "digest") : "") &&
                        !text_equal(json_text_at(reply, "verdict"), "pass");
}

static bool always(void *context) {
  return true;
}

/* Removes what an earlier sweep wrote there, and nothing else. */
static void remove_failures(const char *failures_folder) {
  DIR *listing = opendir(failures_folder);
  if (!listing)
    return;
  for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
    if (!strstr(entry->d_name, "-seed-") || entry->d_type == DT_LNK)
      continue;
    char *folder = path_join(failures_folder, entry->d_name);
    run_files_remove(folder);
    rmdir(folder);
    free(folder);
  }
  closedir(listing);
  rmdir(failures_folder);
}

error_code sweep_run(const struct sweep_plan *plan, struct summary *summary, bool *interrupted,
                     struct error *error) {
  struct sweep sweep = {
      .plan = plan,
      .summary = summary,
      .progress = progress_start(),
      .next = {.seed = plan->first_seed},
      .has_next = plan->first_seed <= plan->last_seed,
      .failures_folder = path_join(plan->folder, "failures"),
  };
  struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  struct pool_plan search = {plan->jobs, &sweep, next_seed, try_seed, on_seed_done, search_goes_on};
  struct pool_plan recording = {plan->jobs,          &sweep, next_failure, record_failure,
                                on_failure_recorded, always};
  pool_run(&search, error);
  progress_clear();
  *interrupted = was_interrupted;
  summary_finish(summary);
  if (!error->code) {
    remove_failures(sweep.failures_folder);
    pool_run(&recording, error);
  }
  free(sweep.failures_folder);
  return error->code;
}
