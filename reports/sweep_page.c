#include "reports/sweep_page.h"

#include "reports/markup.h"
#include "reports/page.h"
#include "reports/summary.h"
#include "reports/wording.h"

static void render_failure(const json_t *failure, struct buffer *page) {
  markup(page, "<tr><th>%s</th>", json_text_at(failure, "checker"));
  page_number(page, phrase_of_count(json_number_at(failure, "count")));
  markup(page, "<td class=\"message\">%s<div class=\"quiet\">%s, seed %s%s</div></td>",
         json_text_at(failure, "message"), json_text_at(failure, "scenario"),
         phrase_of_seed(failure).text,
         json_is_true(json_object_get(failure, "reproduced"))
             ? ""
             : ". It did not fail in the same way when it was run again.");
  markup(page, "<td><a href=\"%s\">Report</a> <a href=\"%s\">replay.json</a></td></tr>\n",
         json_text_at(failure, "report"), json_text_at(failure, "replay"));
}

static void render_failures(const json_t *failures, struct buffer *page) {
  if (json_array_size(failures) == 0)
    return;
  page_table_begin(page, "Failures",
                   (const char *[]){"Check", "#Runs", "On the lowest seed", "Files", NULL});
  for (size_t i = 0; i < json_array_size(failures); i++)
    render_failure(json_array_get(failures, i), page);
  page_table_end(page);
}

static void render_requirements(const json_t *requirements, struct buffer *page) {
  if (json_array_size(requirements) > 0)
    markup(page, "<h2>Requirements</h2>\n");
  for (size_t i = 0; i < json_array_size(requirements); i++)
    markup(page, "<p>%s</p>\n", phrase_of_requirement(json_array_get(requirements, i)).text);
}

static void render_measures(json_t *measures, struct buffer *page) {
  static const char *const SHOWN[] = {"p50", "p95", "max"};
  page_table_begin(
      page, "Measures of a run",
      (const char *[]){"Measure", "#Median", "#95th percentile", "#Highest", "Meaning", NULL});
  const char *name;
  json_t *statistics;
  json_object_foreach(measures, name, statistics) {
    markup(page, "<tr><th>%s</th>", measure_wording(name).label);
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++)
      page_number(page, phrase_of_measure(name, json_number_at(statistics, SHOWN[i])));
    markup(page, "<td class=\"quiet\">%s</td></tr>\n", measure_wording(name).meaning);
  }
  page_table_end(page);
}

static void render_scenarios(const json_t *scenarios, struct buffer *page) {
  page_table_begin(page, "Scenarios", (const char *[]){"Scenario", "#Runs", "#Failed", NULL});
  for (size_t i = 0; i < json_array_size(scenarios); i++) {
    const json_t *scenario = json_array_get(scenarios, i);
    markup(page, "<tr><td>%s</td>", json_text_at(scenario, "name"));
    page_number(page, phrase_of_count(json_number_at(scenario, "runs")));
    page_number(page, phrase_of_count(json_number_at(scenario, "failed")));
    markup(page, "</tr>\n");
  }
  page_table_end(page);
}

static void render_probe_list(json_t *probes, bool reached, struct buffer *page) {
  struct buffer items = {0};
  double count = 0;
  const char *name;
  json_t *hits;
  json_object_foreach(probes, name, hits) {
    if ((json_integer_value(hits) > 0) != reached)
      continue;
    count++;
    markup(&items, "<li><code>%s</code> <span class=\"quiet\">%s</span></li>\n", name,
           reached ? phrase_of_many(json_number_value(hits), "hit").text : "");
  }
  markup(page, "<details><summary>%s %s</summary><ul class=\"columns\">\n",
         phrase_of_many(count, "probe").text, reached ? "reached" : "never reached");
  buffer_printf(page, "%s</ul></details>\n", buffer_text(&items));
  buffer_free(&items);
}

void sweep_page_render(const json_t *summary, struct buffer *page) {
  char *sentence = sentence_of_summary(summary);
  page_begin(page,
             &(struct page_heading){"Chaos sweep", summary_verdict(summary), sentence, summary});
  render_failures(json_object_get(summary, "failures"), page);
  render_requirements(json_object_get(summary, "requirements"), page);
  render_measures(json_object_get(summary, "measures"), page);
  markup(page, "<h2>Run it again</h2>\n<pre><code>%s</code></pre>\n",
         json_text_at(summary, "command"));
  render_scenarios(json_object_get(summary, "scenarios"), page);
  markup(page, "<h2>Probes</h2>\n<p class=\"quiet\">A probe marks a rare path in the broker. "
               "One that is never reached is a path that this sweep did not test.</p>\n");
  render_probe_list(json_object_get(summary, "probes"), false, page);
  render_probe_list(json_object_get(summary, "probes"), true, page);
  page_end(page);
  free(sentence);
}
