/* explain.html. It has no script: the plot is plain SVG, and the tables hold all of its data. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/base/text.h"
#include "reports/explanation.h"
#include "reports/markup.h"
#include "reports/page.h"

enum { WIDTH = 900, HEIGHT = 300, LEFT = 80, RIGHT = 860, TOP = 40, BOTTOM = 230, FAULTS_Y = 286 };

static const char STYLE[] =
    "<style>\n"
    ".likelihood { display: block; width: 100%; height: auto; }\n"
    ".likelihood text { fill: var(--quiet); font-size: 13px; }\n"
    ".likelihood .grid { stroke: var(--rule); }\n"
    ".likelihood .doubt { stroke: var(--quiet); opacity: 0.5; }\n"
    ".likelihood .curve { fill: none; stroke: var(--line-0); stroke-width: 2; }\n"
    ".likelihood circle { fill: var(--line-0); }\n"
    ".likelihood .strike { fill: var(--line-1); }\n"
    ".likelihood .certain { stroke: var(--fail); stroke-width: 2; stroke-dasharray: 6 4; }\n"
    ".likelihood .label { fill: var(--fail); font-weight: bold; }\n"
    "@media (max-width: 700px) { .likelihood text { font-size: 24px; } }\n"
    "</style>\n";

struct plot {
  struct buffer *page;
  double end_seconds;
};

static double x_of(const struct plot *plot, const json_t *timed) {
  return LEFT + (RIGHT - LEFT) * json_number_at(timed, "time") / plot->end_seconds;
}

static double y_of(double share) {
  return BOTTOM - (BOTTOM - TOP) * share;
}

static void add_line(struct buffer *page, const char *class, double x1, double y1, double x2,
                     double y2) {
  buffer_printf(page, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n",
                class, x1, y1, x2, y2);
}

static void add_axes(const struct plot *plot) {
  for (int percent = 0; percent <= 100; percent += 25) {
    double y = y_of(percent / 100.0);
    add_line(plot->page, "grid", LEFT, y, RIGHT, y);
    buffer_printf(plot->page, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%d%%</text>\n",
                  LEFT - 8, y + 4, percent);
  }
  double step = pow(10, floor(log10(plot->end_seconds / 2)));
  step *= plot->end_seconds / step > 14 ? 5 : plot->end_seconds / step > 7 ? 2 : 1;
  for (int i = 0; i * step <= plot->end_seconds; i++)
    buffer_printf(plot->page, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g s</text>\n",
                  LEFT + (RIGHT - LEFT) * i * step / plot->end_seconds, BOTTOM + 26, i * step);
}

static void add_curve(const struct plot *plot, const json_t *points) {
  buffer_printf(plot->page, "<polyline class=\"curve\" points=\"");
  for (size_t i = 0; i < json_array_size(points); i++)
    buffer_printf(plot->page, "%.1f,%.1f ", x_of(plot, json_array_get(points, i)),
                  y_of(json_number_at(json_array_get(points, i), "probability")));
  buffer_printf(plot->page, "\"/>\n");
  for (size_t i = 0; i < json_array_size(points); i++) {
    const json_t *point = json_array_get(points, i);
    double x = x_of(plot, point);
    if (json_number_at(point, "runs") == 0)
      continue;
    add_line(plot->page, "doubt", x, y_of(json_number_at(point, "low")), x,
             y_of(json_number_at(point, "high")));
    buffer_printf(plot->page,
                  "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>%.3f s: %.0f of %.0f</title>"
                  "</circle>\n",
                  x, y_of(json_number_at(point, "probability")), json_number_at(point, "time"),
                  json_number_at(point, "failed"), json_number_at(point, "runs"));
  }
}

static void add_faults(const struct plot *plot, const json_t *faults) {
  buffer_printf(plot->page, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">faults</text>\n", LEFT - 8,
                FAULTS_Y);
  for (size_t i = 0; i < json_array_size(faults); i++) {
    const json_t *fault = json_array_get(faults, i);
    if (!json_text_at(fault, "description") || x_of(plot, fault) > RIGHT)
      continue;
    buffer_printf(plot->page, "<path class=\"strike\" d=\"M%.1f %d l5 10 h-10 z\"><title>%.3f s: ",
                  x_of(plot, fault), FAULTS_Y - 10, json_number_at(fault, "time"));
    markup(plot->page, "%s</title></path>\n", json_text_at(fault, "description"));
  }
}

static void add_plot(const json_t *explanation, const char *verdict, struct buffer *page) {
  const json_t *certain = json_object_get(json_object_get(explanation, "certain"), "to");
  double end_seconds = json_number_at(json_object_get(explanation, "violation"), "time");
  struct plot plot = {page, fmax(end_seconds, 0.001)};
  markup(page,
         "<h2>Share of forks that fail in the same way</h2>\n"
         "<svg class=\"likelihood\" role=\"img\" aria-label=\"%s\" ",
         verdict);
  buffer_printf(page, "viewBox=\"0 0 %d %d\">\n", WIDTH, HEIGHT);
  add_axes(&plot);
  double x = x_of(&plot, certain);
  add_line(page, "certain", x, TOP - 10, x, BOTTOM);
  buffer_printf(page,
                "<text class=\"label\" x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">certain by %.3f s"
                "</text>\n",
                x, TOP - 15, x > WIDTH / 2.0 ? "end" : "start", json_number_at(certain, "time"));
  add_curve(&plot, json_object_get(explanation, "points"));
  add_faults(&plot, json_object_get(explanation, "faults"));
  buffer_printf(
      page,
      "</svg>\n<p class=\"quiet\">The axis ends at the failure. Only the dots were measured, and "
      "a thin bar is a dot's 95%% confidence interval. Point at a dot or a fault to read "
      "it.</p>\n");
}

static struct phrase phrase_of_time(const json_t *timed) {
  struct phrase phrase;
  (void)snprintf(phrase.text, sizeof phrase.text, "%.3f\u00A0s", json_number_at(timed, "time"));
  return phrase;
}

static void add_moments(const json_t *stretch, const char *title, struct buffer *page) {
  const json_t *moments = json_object_get(stretch, "moments");
  if (json_array_size(moments) == 0)
    return;
  page_table_begin(page, title, (const char *[]){"When", "#Time", "#Event", "What happened", NULL});
  for (size_t i = 0; i < json_array_size(moments); i++) {
    const json_t *moment = json_array_get(moments, i);
    char *text = explanation_moment(moment);
    markup(page, "<tr><td>%s</td>", explanation_side(stretch, moment));
    page_number(page, phrase_of_time(moment));
    page_number(page, phrase_of_event(moment));
    markup(page, "<td class=\"message\">%s</td></tr>\n", text);
    free(text);
  }
  page_table_end(page);
}

static void add_points(const json_t *points, struct buffer *page) {
  page_table_begin(page, "All forks", (const char *[]){"#Forked at", "#Forks", "#Failed", NULL});
  for (size_t i = 0; i + 1 < json_array_size(points); i++) {
    const json_t *point = json_array_get(points, i);
    markup(page, "<tr>");
    page_number(page, phrase_of_time(point));
    page_number(page, phrase_of_count(json_number_at(point, "runs")));
    page_number(page, phrase_of_count(json_number_at(point, "failed")));
    markup(page, "</tr>\n");
  }
  page_table_end(page);
}

void explanation_render_page(const json_t *explanation, struct buffer *page) {
  const json_t *violation = json_object_get(explanation, "violation");
  char *title =
      text_format("When %s, seed %s, was bound to fail", json_text_at(explanation, "scenario"),
                  phrase_of_seed(explanation).text);
  char *verdict = explanation_verdict(explanation), *jump = explanation_jump(explanation);
  char *method = explanation_method(explanation);
  page_begin_plain(page, title);
  buffer_printf(page, "%s", STYLE);
  markup(page,
         "<h1>%s</h1>\n<p class=\"verdict\">%s %s</p>\n<p><b>%s</b> at %s: %s</p>\n"
         "<p class=\"quiet\">%s</p>\n",
         title, verdict, jump ? jump : "", json_text_at(violation, "checker"),
         phrase_of_time(violation).text, json_text_at(violation, "message"), method);
  if (json_array_size(json_object_get(explanation, "points")) > 1) {
    add_plot(explanation, verdict, page);
    add_moments(json_object_get(explanation, "certain"), "Where it became certain", page);
    if (jump)
      add_moments(json_object_get(explanation, "jump"), "Where its chance rose most", page);
    add_points(json_object_get(explanation, "points"), page);
  }
  page_end(page);
  free(title);
  free(verdict);
  free(jump);
  free(method);
}
