/* A program of its own, since a process cannot raise its hard limit again. */
#include "tests/unit/test.h"

#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/unit/host/host_bench.h"

enum { DESCRIPTOR_LIMIT = 64, CLIENT_COUNT = 100 };

struct crowd {
  struct host_bench *bench;
  struct env_socket *sockets[CLIENT_COUNT];
  size_t accepted_count;
  bool has_grown;
  bool is_held_back;
  struct env_timer log_timer;
};

/* It never reads, so the socket stays open although its client has gone. */
static void *on_accept(void *context, struct env_socket *socket, const char *peer_host,
                       const struct env_socket_handler **handler) {
  static const struct env_socket_handler DEAF = {0};
  struct crowd *crowd = context;
  env_set_reading(crowd->bench->env, socket, false);
  crowd->sockets[crowd->accepted_count++] = socket;
  crowd->has_grown = true;
  *handler = &DEAF;
  return NULL;
}

static void look_for_warning(void *context) {
  struct crowd *crowd = context;
  fflush(crowd->bench->log);
  crowd->is_held_back = strstr(crowd->bench->log_text, "cannot accept") != NULL;
  if (!crowd->is_held_back)
    env_timer_start(crowd->bench->env, &crowd->log_timer, 1);
}

static void connect_and_leave(uint16_t port) {
  struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  assert_int_equal(connect(descriptor, (struct sockaddr *)&address, sizeof address), 0);
  close(descriptor);
}

static void close_all(struct crowd *crowd) {
  while (crowd->accepted_count > 0)
    env_close(crowd->bench->env, crowd->sockets[--crowd->accepted_count]);
  crowd->has_grown = false;
}

static void clients_leave_descriptors_for_files_and_wait_their_turn(void **state) {
  struct host_bench *bench = *state;
  struct crowd crowd = {.bench = bench, .log_timer = env_timer_of(look_for_warning, &crowd)};
  struct env_listener *listener = NULL;
  uint16_t port = host_bench_listen(bench, on_accept, &crowd, &listener);
  for (int i = 0; i < CLIENT_COUNT; i++)
    connect_and_leave(port);
  look_for_warning(&crowd);
  host_bench_await(bench, &crowd.is_held_back);

  env_file_close(bench->env, host_bench_file(bench, "f", bytes_of_text("written")));
  assert_int_equal(env_sync_directory_now(bench->env, bench->folder), ERR_NONE);

  close_all(&crowd);
  host_bench_await(bench, &crowd.has_grown);
  close_all(&crowd);
  env_stop_listening(bench->env, listener);
}

static void removals_do_not_use_up_the_descriptors(void **state) {
  struct host_bench *bench = *state;
  for (int i = 0; i < 3 * DESCRIPTOR_LIMIT; i++) {
    env_file_close(bench->env, host_bench_file(bench, "f", bytes_of_text("written")));
    assert_int_equal(env_remove(bench->env, host_bench_path(bench, "f")), ERR_NONE);
    assert_int_equal(close(socket(AF_INET, SOCK_STREAM, 0)), 0);
  }
}

int main(void) {
  if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT}) < 0)
    return 1;
  const struct CMUnitTest tests[] = {
      HOST_TEST(clients_leave_descriptors_for_files_and_wait_their_turn),
      HOST_TEST(removals_do_not_use_up_the_descriptors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
