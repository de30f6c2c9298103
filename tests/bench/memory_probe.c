/* Runs a scenario, and prints at intervals a line of JSON that says who holds the heap.
 *
 * Each sample is taken in a copy of the process, which frees one owner after another and sees how
 * far the heap falls. So nothing is estimated, and the run is not disturbed. */
#include <malloc.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lua/scenario.h"
#include "sim/check/model.h"
#include "sim/world/disk.h"

struct probe {
  struct scenario_run *run;
  struct env_timer timer;
  int64_t interval_us;
  const char *start_line;
};

static long long heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long long)heap.uordblks + (long long)heap.hblkhd;
}

/* How far the heap has fallen since `*level`, which moves there. */
static long long freed_since(long long *level) {
  long long before = *level;
  *level = heap_bytes();
  return before - *level;
}

struct stored {
  long long on_heap, mapped;
};

static void add_stored(const struct sim_file *file, struct stored *stored) {
  size_t capacity = file->contents.capacity;
  *(capacity < DISK_MAPPED_BYTES ? &stored->on_heap : &stored->mapped) += (long long)capacity;
  for (size_t i = 0; i < disk_entry_count(file); i++)
    add_stored(disk_entry(file, i), stored);
}

static void take_apart(struct scenario_run *run) {
  struct sim_nodes nodes = world_nodes(run->world);
  struct history *history = run->checks->history;
  long long records = history->record_count;
  long long total = heap_bytes();
  long long level = total;
  checks_free(run->checks);
  history_free(history);
  long long checkers = freed_since(&level);
  struct stored disks = {0};
  int running = 0;
  for (size_t i = 0; i < nodes.count; i++) {
    if (!nodes.items[i]->cluster)
      continue;
    running += nodes.items[i]->state == NODE_UP;
    sim_node_crash(nodes.items[i]);
    add_stored(disk_find(nodes.items[i], "/"), &disks);
  }
  long long brokers = freed_since(&level);
  printf("{\"seconds\": %.3f, \"records\": %lld, \"running\": %d, \"heap\": %lld, "
         "\"disks\": %lld, \"checkers\": %lld, \"brokers\": %lld, \"rest\": %lld}\n",
         (double)world_now_us(run->world) / SECOND_US, records, running, total,
         disks.on_heap + disks.mapped, checkers, brokers, level - disks.on_heap);
}

static void sample(void *context) {
  struct probe *probe = context;
  pid_t copy = fork();
  if (copy == 0) {
    take_apart(probe->run);
    _exit(fflush(stdout) != 0);
  }
  int status;
  if (copy < 0 || waitpid(copy, &status, 0) < 0 || status != 0) {
    fprintf(stderr, "memory-probe: a sample failed\n");
    exit(1);
  }
  world_watch_start(probe->run->world, &probe->timer, probe->interval_us);
}

static void on_print(void *context, const char *line) {
  struct probe *probe = context;
  if (text_equal(line, probe->start_line))
    world_watch_start(probe->run->world, &probe->timer, 1);
}

static int run_probed(struct probe *probe, struct scenario_source *source,
                      const struct properties *overrides) {
  struct scenario_run *run = probe->run = scenario_run_create(&(struct scenario_options){
      .source = source, .seed = 1, .overrides = overrides, .on_print = on_print, .context = probe});
  probe->timer = env_timer_of(sample, probe);
  enum scenario_verdict verdict = scenario_run_execute(run);
  if (verdict != SCENARIO_PASS)
    fprintf(stderr, "memory-probe: %s\n",
            verdict == SCENARIO_ERROR ? run->error : run->violations.items[0].message);
  world_watch_stop(run->world, &probe->timer);
  scenario_run_free(run);
  return verdict != SCENARIO_PASS;
}

int main(int count, char **arguments) {
  int64_t interval_ms;
  if (count < 4 || count % 2 != 0 || !text_to_i64(arguments[2], &interval_ms) || interval_ms <= 0 ||
      interval_ms > INT32_MAX) {
    fprintf(stderr, "Usage: memory-probe SCENARIO INTERVAL-MS LINE [PARAMETER VALUE]...\n"
                    "Sampling begins when the scenario prints LINE.\n");
    return 2;
  }
  struct error error;
  struct scenario_source *source = scenario_source_read(arguments[1], &error);
  if (!source) {
    fprintf(stderr, "memory-probe: %s\n", error.message);
    return 2;
  }
  struct properties overrides = {0};
  for (int i = 4; i < count; i += 2)
    properties_set(&overrides, arguments[i], arguments[i + 1]);
  struct probe probe = {.interval_us = interval_ms * MILLISECOND_US, .start_line = arguments[3]};
  int status = run_probed(&probe, source, &overrides);
  properties_free(&overrides);
  scenario_source_free(source);
  return status;
}
