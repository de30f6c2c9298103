#include "tests/unit/lua/scripts.h"

static void on_print(void *context, const char *line) {
  buffer_printf(context, "%s\n", line);
}

struct script_result *run_script(const char *text, struct scenario_options options) {
  struct script_result *result = NEW(struct script_result);
  if (!options.source) {
    char *whole =
        text_format("local sim, faults = require 'mirrorsim', require 'mirrorsim.faults' %s", text);
    options.source = result->source = scenario_source_of("test.lua", bytes_of_text(whole));
    free(whole);
  }
  options.on_print = on_print;
  options.context = &result->printed;
  result->run = scenario_run_create(&options);
  scenario_run_execute(result->run);
  return result;
}

void script_result_free(struct script_result *result) {
  scenario_run_free(result->run);
  scenario_source_free(result->source);
  buffer_free(&result->printed);
  free(result);
}

void assert_result(struct script_result *result, enum scenario_verdict verdict, const char *cause) {
  const struct scenario_run *run = result->run;
  const struct violation *first = run->violations.items;
  char *found = run->violations.count ? text_format("%s: %s", first->checker, first->message)
                                      : text_copy(run->error ? run->error : "");
  bool is_right = run->verdict == verdict && strstr(found, cause);
  if (!is_right)
    print_error("%swanted %s: %s\n   got %s: %s\n", buffer_text(&result->printed),
                scenario_verdict_name(verdict), cause, scenario_verdict_name(run->verdict), found);
  free(found);
  script_result_free(result);
  assert_true(is_right);
}
