#include "reports/junit.h"

#include <inttypes.h>

#include "reports/markup.h"
#include "reports/wording.h"

struct counts {
  size_t tests, failures, errors;
  double seconds;
};

static struct counts add_runs(struct counts counts, const struct run_tally *runs, size_t count) {
  counts.tests += count;
  for (size_t i = 0; i < count; i++) {
    counts.seconds += runs[i].cpu_seconds;
    if (runs[i].failure)
      ++*(failure_is_error(runs[i].failure) ? &counts.errors : &counts.failures);
  }
  return counts;
}

static void render_counts(struct counts counts, struct buffer *xml) {
  buffer_printf(xml, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\">\n",
                counts.tests, counts.failures, counts.errors, counts.seconds);
}

/* The tests of the sweep as a whole. */
static void render_sweep_suite(const json_t *requirements, struct counts counts,
                               struct buffer *xml) {
  markup(xml, "  <testsuite name=\"sweep\"");
  render_counts(counts, xml);
  if (counts.errors > 0)
    markup(xml, "    <testcase classname=\"sweep\" name=\"runs\">"
                "<error type=\"empty\" message=\"Nothing ran\"/></testcase>\n");
  for (size_t i = 0; i < json_array_size(requirements); i++) {
    const json_t *requirement = json_array_get(requirements, i);
    markup(xml, "    <testcase classname=\"sweep\" name=\"%s\">",
           json_text_at(requirement, "expression"));
    if (!json_is_true(json_object_get(requirement, "met")))
      markup(xml, "<failure type=\"requirement\" message=\"%s\"/>",
             phrase_of_requirement(requirement).text);
    markup(xml, "</testcase>\n");
  }
  markup(xml, "  </testsuite>\n");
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

void junit_render(const struct summary *summary, const json_t *json, struct buffer *xml) {
  const json_t *requirements = json_object_get(json, "requirements");
  size_t empty = summary->runs.count == 0;
  struct counts own = {json_array_size(requirements) + empty, summary_missed_requirements(json),
                       empty, 0};
  const struct run_tally *runs = summary->runs.items;
  markup(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mirrorsim\"");
  render_counts(add_runs(own, runs, summary->runs.count), xml);
  for (size_t first = 0, end = 0; first < summary->runs.count; first = end) {
    while (end < summary->runs.count && runs[end].scenario == runs[first].scenario)
      end++;
    const char *scenario = summary->scenarios.items[runs[first].scenario];
    markup(xml, "  <testsuite name=\"%s\"", scenario);
    render_counts(add_runs((struct counts){0}, runs + first, end - first), xml);
    for (size_t i = first; i < end; i++)
      render_case(&runs[i], scenario, xml);
    markup(xml, "  </testsuite>\n");
  }
  if (own.tests > 0)
    render_sweep_suite(requirements, own, xml);
  markup(xml, "</testsuites>\n");
}
