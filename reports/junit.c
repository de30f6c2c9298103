#include "reports/junit.h"

#include <inttypes.h>

#include "reports/markup.h"

static void render_counts(const struct run_tally *runs, size_t count, struct buffer *xml) {
  size_t failures = 0, errors = 0;
  double seconds = 0;
  for (size_t i = 0; i < count; i++) {
    seconds += runs[i].cpu_seconds;
    if (runs[i].failure)
      ++*(failure_is_error(runs[i].failure) ? &errors : &failures);
  }
  buffer_printf(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\">\n", count,
                failures, errors, seconds);
}

static void render_case(const struct run_tally *run, const char *scenario, struct buffer *xml) {
  const struct failure_group *failure = run->failure;
  markup(xml, "    <testcase classname=\"%s\"", scenario);
  buffer_printf(xml, " name=\"seed %" PRIu64 "\" time=\"%.3f\"%s>\n", run->seed, run->cpu_seconds,
                failure ? "" : "/");
  if (!failure)
    return;
  const char *element = failure_is_error(failure) ? "error" : "failure";
  markup(xml, "      <%s type=\"%s\" message=\"", element, failure->checker);
  if (run->seed != failure->seed)
    buffer_printf(xml, "Like seed %" PRIu64 ": ", failure->seed);
  markup(xml, "%s\">mirrorsim replay failures/%s/replay.json</%s>\n    </testcase>\n",
         failure->message, failure->name, element);
}

void junit_render(const struct summary *summary, struct buffer *xml) {
  const struct run_tally *runs = summary->runs.items;
  markup(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mirrorsim\"");
  render_counts(runs, summary->runs.count, xml);
  for (size_t first = 0, end = 0; first < summary->runs.count; first = end) {
    while (end < summary->runs.count && runs[end].scenario == runs[first].scenario)
      end++;
    const char *scenario = summary->scenarios.items[runs[first].scenario];
    markup(xml, "  <testsuite name=\"%s\"", scenario);
    render_counts(runs + first, end - first, xml);
    for (size_t i = first; i < end; i++)
      render_case(&runs[i], scenario, xml);
    markup(xml, "  </testsuite>\n");
  }
  markup(xml, "</testsuites>\n");
}
