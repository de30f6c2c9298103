/* For the tests of broker/host: a real env with a scratch folder. */
#pragma once

#include "broker/base/arena.h"
#include "broker/host/host.h"

enum { BENCH_MAX_OPEN_FILES = 4 };

struct host_bench {
  struct host *host;
  struct env *env;
  char *folder;
  FILE *log;
  char *log_text;
  size_t log_size;
  struct arena arena;
};

/* For cmocka: the state is a struct host_bench. */
int host_bench_set_up(void **state);
int host_bench_tear_down(void **state);

#define HOST_TEST(name)                                                                            \
  cmocka_unit_test_setup_teardown(name, host_bench_set_up, host_bench_tear_down)

/* Runs the loop until the flag is set. The test fails if that takes a minute. */
void host_bench_await(struct host_bench *bench, const bool *flag);

/* Listens on a free port of 127.0.0.1, which it returns. */
uint16_t host_bench_listen(struct host_bench *bench, env_accept_callback on_accept, void *context,
                           struct env_listener **listener);

const char *host_bench_path(struct host_bench *bench, const char *name);
struct env_file *host_bench_file(struct host_bench *bench, const char *name, struct bytes contents);
