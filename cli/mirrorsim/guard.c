#include "cli/mirrorsim/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

#include "cli/mirrorsim/status.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

/* The sanitizers print their findings and then abort, which is caught here like any crash. */
const char *__ubsan_default_options(void);

const char *__asan_default_options(void) {
  return "abort_on_error=1";
}

const char *__ubsan_default_options(void) {
  return "abort_on_error=1:print_stacktrace=1";
}

static const int FATAL_SIGNALS[] = {SIGABRT, SIGILL};
#define PRINT_STACK() __sanitizer_print_stack_trace()
#define HAS_LEAKED() __lsan_do_recoverable_leak_check()
#else
static const int FATAL_SIGNALS[] = {SIGABRT, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
#define PRINT_STACK() ((void)0)
#define HAS_LEAKED() false
#endif

enum { TICK_US = 100000, SIGNAL_STACK_BYTES = 256 * 1024 };

static const struct guarded_call *volatile running;
static sigjmp_buf way_out;
static struct breakdown breakdown;
static volatile sig_atomic_t caught_signal;
static volatile uint64_t watched_event, stuck_ticks;

static void on_fatal_signal(int number) {
  static const char MESSAGE[] = "mirrorsim: crashed outside the simulation\n";
  caught_signal = number;
  if (running)
    siglongjmp(way_out, 1);
  (void)!write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
  _exit(EXIT_FAILED);
}

/* It ticks in CPU time, so a busy machine or a debugger's prompt is no hang. */
static void on_tick(int number) {
  if (!running)
    return;
  uint64_t event = running->world ? world_event_number(running->world) : 0;
  stuck_ticks = event == watched_event ? stuck_ticks + 1 : 0;
  watched_event = event;
  if ((double)stuck_ticks * TICK_US > running->hang_seconds * SECOND_US)
    on_fatal_signal(number);
}

static void handle(int number, void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_RESTART};
  sigaction(number, &action, NULL);
}

/* The handlers get a stack of their own, since the crash may be the stack's overflow. */
static void install_handlers(void) {
  static char stack[SIGNAL_STACK_BYTES];
  stack_t present;
  if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  for (size_t i = 0; i < COUNT_OF(FATAL_SIGNALS); i++)
    handle(FATAL_SIGNALS[i], on_fatal_signal);
  handle(SIGVTALRM, on_tick);
}

static void set_ticks(int period_us) {
  struct timeval period = {.tv_usec = period_us};
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

PRINTF_LIKE(2) static void set_breakdown(const char *checker, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(breakdown.message, sizeof breakdown.message, format, arguments);
  va_end(arguments);
  breakdown.checker = checker;
}

_Noreturn void assertion_failed(const char *file, int line, const char *condition) {
  set_breakdown("assertion", "%s:%d: assertion failed: %s", file, line, condition);
  PRINT_STACK();
  if (running)
    siglongjmp(way_out, 1);
  fprintf(stderr, "mirrorsim: %s\n", breakdown.message);
  abort();
}

static void describe_breakdown(const struct guarded_call *call) {
  if (caught_signal == SIGVTALRM)
    set_breakdown("hang", "one event was still running after %g s of CPU time", call->hang_seconds);
  else if (caught_signal)
    set_breakdown("crash", "the process got signal %d (%s%s)", (int)caught_signal,
                  strsignal(caught_signal), caught_signal == SIGABRT ? "; stderr may say why" : "");
  size_t size = strlen(breakdown.message);
  const struct sim_node *node = call->world ? world_running_node(call->world) : NULL;
  if (node || !call->world)
    snprintf(breakdown.message + size, sizeof breakdown.message - size, ", %s%s",
             node ? "on node " : "while the run was being freed", node ? node->name : "");
}

const struct breakdown *guard_call(const struct guarded_call *call) {
  install_handlers();
  caught_signal = 0;
  stuck_ticks = 0;
  volatile bool returned = false;
  if (sigsetjmp(way_out, true) == 0) {
    running = call;
    set_ticks(TICK_US);
    call->function(call->context);
    returned = true;
  }
  running = NULL;
  set_ticks(0);
  if (returned)
    return NULL;
  describe_breakdown(call);
  return &breakdown;
}

const struct breakdown *guard_find_leaks(void) {
  if (!HAS_LEAKED())
    return NULL;
  set_breakdown("leak", "LeakSanitizer found memory that the run did not free; see stderr");
  return &breakdown;
}
