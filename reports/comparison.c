#include "reports/comparison.h"

#include <math.h>
#include <stdio.h>

#include "reports/markup.h"
#include "reports/page.h"
#include "reports/replay.h"
#include "reports/summary.h"

/* ---- As JSON ---- */

static json_t *json_of_side(const char *folder, const json_t *summary) {
  const char *command = json_text_at(summary, "command");
  return json_pack("{s:o, s:s, s:O, s:O}", "folder", json_of_text(folder), "command",
                   command ? command : "", "runs", json_object_get(summary, "runs"), "failed",
                   json_object_get(summary, "failed"));
}

/* Leaves out a statistic that either sweep lacks. */
static json_t *json_of_pairs(const json_t *first, const json_t *second) {
  json_t *pairs = json_object();
  for (const struct statistic *statistic = STATISTICS; statistic->name; statistic++) {
    json_t *a = json_object_get(first, statistic->name);
    json_t *b = json_object_get(second, statistic->name);
    if (json_is_number(a) && json_is_number(b))
      json_object_set_new(pairs, statistic->name,
                          json_pack("{s:O, s:O, s:f}", "first", a, "second", b, "change",
                                    json_number_value(b) - json_number_value(a)));
  }
  return pairs;
}

static bool differ_in(json_t *const summaries[2], const char *key) {
  const json_t *first = json_object_get(json_object_get(summaries[0], "sweep"), key);
  const json_t *second = json_object_get(json_object_get(summaries[1], "sweep"), key);
  return first && second && !json_equal(first, second);
}

static json_t *json_of_notes(json_t *const summaries[2]) {
  json_t *notes = json_array();
  if (differ_in(summaries, "scenarios"))
    json_array_append_new(notes, json_string("The sweeps ran different scenarios."));
  if (differ_in(summaries, "seeds") ||
      json_number_at(summaries[0], "runs") != json_number_at(summaries[1], "runs") ||
      differ_in(summaries, "shards"))
    json_array_append_new(notes, json_string("The sweeps ran different seeds."));
  return notes;
}

json_t *comparison_create(const char *const folders[2], json_t *const summaries[2]) {
  json_t *measures = json_object(), *first;
  const char *name;
  json_object_foreach(json_object_get(summaries[0], "measures"), name, first) {
    const json_t *second = json_object_get(json_object_get(summaries[1], "measures"), name);
    json_object_set_new(measures, name, json_of_pairs(first, second));
  }
  return json_pack("{s:i, s:o, s:o, s:o, s:o}", "format", REPORT_FORMAT, "first",
                   json_of_side(folders[0], summaries[0]), "second",
                   json_of_side(folders[1], summaries[1]), "measures", measures, "notes",
                   json_of_notes(summaries));
}

/* ---- For a person ---- */

struct row {
  struct phrase label, first, second, change;
};

typedef void row_renderer(const struct row *row, struct buffer *text);

static struct row row_of(const char *measure, double first, double second) {
  struct row row = {.first = phrase_of_measure(measure, first),
                    .second = phrase_of_measure(measure, second)};
  struct phrase share = {0};
  if (first != 0)
    snprintf(share.text, sizeof share.text, " (%+.1f%%)", (second - first) / first * 100);
  if (first != second)
    snprintf(row.change.text, sizeof row.change.text, "%c%.60s%.60s", second > first ? '+' : '-',
             phrase_of_measure(measure, fabs(second - first)).text, share.text);
  return row;
}

static void render_rows(const json_t *comparison, row_renderer *render, struct buffer *text) {
  static const char *const COUNTS[][2] = {{"runs", "Runs"}, {"failed", "Failed runs"}};
  static const char *const SHOWN[] = {"p50", "p95", "max"};
  for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
    struct row row = row_of("", json_number_at(json_object_get(comparison, "first"), COUNTS[i][0]),
                            json_number_at(json_object_get(comparison, "second"), COUNTS[i][0]));
    snprintf(row.label.text, sizeof row.label.text, "%s", COUNTS[i][1]);
    render(&row, text);
  }
  const char *name;
  json_t *pairs;
  json_object_foreach(json_object_get(comparison, "measures"), name, pairs) {
    for (size_t i = 0; i < COUNT_OF(SHOWN) && json_object_get(pairs, SHOWN[i]); i++) {
      const json_t *pair = json_object_get(pairs, SHOWN[i]);
      struct row row = row_of(name, json_number_at(pair, "first"), json_number_at(pair, "second"));
      snprintf(row.label.text, sizeof row.label.text, "%.100s.%s", name, SHOWN[i]);
      render(&row, text);
    }
  }
}

static void render_line(const struct row *row, struct buffer *text) {
  buffer_printf(text, "  %-24s%12s %12s%s%s\n", row->label.text, row->first.text, row->second.text,
                *row->change.text ? "   " : "", row->change.text);
}

static const char *const SIDES[][2] = {{"first", "First"}, {"second", "Second"}};

void comparison_render_text(const json_t *comparison, struct buffer *text) {
  for (size_t i = 0; i < COUNT_OF(SIDES); i++) {
    const json_t *side = json_object_get(comparison, SIDES[i][0]);
    buffer_printf(text, "%-7s %s (%s)\n", SIDES[i][1], json_text_at(side, "folder"),
                  json_text_at(side, "command"));
  }
  buffer_printf(text, "\n");
  render_line(&(struct row){{""}, {"first"}, {"second"}, {"change"}}, text);
  render_rows(comparison, render_line, text);
  const json_t *notes = json_object_get(comparison, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++)
    buffer_printf(text, "Note: %s\n", json_string_value(json_array_get(notes, i)));
}

static void render_cells(const struct row *row, struct buffer *page) {
  markup(page, "<tr><th>%s</th>", row->label.text);
  page_number(page, row->first);
  page_number(page, row->second);
  page_number(page, row->change);
  markup(page, "</tr>\n");
}

void comparison_render_page(const json_t *comparison, struct buffer *page) {
  page_begin_plain(page, "Two sweeps compared");
  markup(page, "<h1>Two sweeps compared</h1>\n");
  for (size_t i = 0; i < COUNT_OF(SIDES); i++) {
    const json_t *side = json_object_get(comparison, SIDES[i][0]);
    markup(page, "<h2>%s: %s</h2>\n<pre><code>%s</code></pre>\n", SIDES[i][1],
           json_text_at(side, "folder"), json_text_at(side, "command"));
  }
  const json_t *notes = json_object_get(comparison, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++)
    markup(page, "<p>%s</p>\n", json_string_value(json_array_get(notes, i)));
  page_table_begin(page, "Measures of a run",
                   (const char *[]){"Measure", "#First", "#Second", "#Change", NULL});
  render_rows(comparison, render_cells, page);
  page_table_end(page);
  page_end(page);
}
