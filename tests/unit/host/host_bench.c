#include "tests/unit/host/host_bench.h"

#include "broker/host/loop.h"
#include "tests/unit/test.h"

static struct host *new_host(FILE *log) {
  struct host_options options = {log, LEVEL_INFO, BENCH_MAX_OPEN_FILES};
  return host_new(&options, NULL);
}

int host_bench_set_up(void **state) {
  struct host_bench *bench = *state = NEW(struct host_bench);
  const char *parent = getenv("TMPDIR");
  bench->folder = arena_format(&bench->arena, "%s/host-test-XXXXXX", parent ? parent : "/tmp");
  assert_non_null(mkdtemp(bench->folder));
  bench->log = open_memstream(&bench->log_text, &bench->log_size);
  bench->host = new_host(bench->log);
  bench->env = host_env(bench->host);
  return 0;
}

int host_bench_tear_down(void **state) {
  struct host_bench *bench = *state;
  host_free(bench->host);
  struct host *cleaner = new_host(NULL);
  error_code code = env_remove(host_env(cleaner), bench->folder);
  host_free(cleaner);
  fclose(bench->log);
  free(bench->log_text);
  arena_free(&bench->arena);
  free(bench);
  return code;
}

static void wake(void *context) {
}

void host_bench_await(struct host_bench *bench, const bool *flag) {
  struct env_timer tick = env_timer_of(wake, NULL);
  int64_t deadline_ms = env_now_ms(bench->env) + 60000;
  while (!*flag && env_now_ms(bench->env) < deadline_ms) {
    env_timer_start(bench->env, &tick, 10);
    uv_run(&loop_of(bench->env)->uv, UV_RUN_ONCE);
  }
  env_timer_stop(bench->env, &tick);
  assert_true(*flag);
}

uint16_t host_bench_listen(struct host_bench *bench, env_accept_callback on_accept, void *context,
                           struct env_listener **listener) {
  for (int i = 0; i < 100; i++) {
    uint16_t port = (uint16_t)env_random_between(bench->env, 10000, 19999);
    if (env_listen(bench->env, "127.0.0.1", port, on_accept, context, listener, NULL) == ERR_NONE)
      return port;
  }
  fail_msg("no port is free");
  return 0;
}

const char *host_bench_path(struct host_bench *bench, const char *name) {
  return arena_format(&bench->arena, "%s/%s", bench->folder, name);
}

struct env_file *host_bench_file(struct host_bench *bench, const char *name,
                                 struct bytes contents) {
  struct env_file *file;
  assert_int_equal(env_file_open(bench->env, host_bench_path(bench, name), OPEN_EMPTY, &file), 0);
  assert_int_equal(env_file_append(bench->env, file, contents), ERR_NONE);
  return file;
}
