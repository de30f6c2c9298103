#include "reports/explanation.h"

#include <math.h>
#include <stdlib.h>

#include "broker/base/text.h"
#include "reports/wording.h"

enum { BAR_COLUMNS = 40 };

char *explanation_verdict(const json_t *explanation) {
  const json_t *certain = json_object_get(explanation, "certain");
  const json_t *from = json_object_get(certain, "from"), *to = json_object_get(certain, "to");
  double from_time = json_number_at(from, "time"), to_time = json_number_at(to, "time");
  double runs = json_number_at(to, "runs");
  if (json_array_size(json_object_get(explanation, "points")) == 1 && runs == 0)
    return text_copy("No moment was sampled in the time given, so nothing is known.");
  if (from_time == to_time)
    return text_format("The failure was certain from %s: every fork failed in the same way.",
                       to_time == 0 ? "the start" : "the first moment that was sampled");
  if (runs == 0)
    return text_format(
        "The failure became certain between %.3f s, where %.0f of %.0f forks failed, "
        "and %.3f s, where it showed.",
        from_time, json_number_at(from, "failed"), json_number_at(from, "runs"), to_time);
  return text_format(
      "The failure became certain between %.3f s and %.3f s, %s before it showed: %.0f of %.0f "
      "forks failed at the first, and all %.0f at the second.",
      from_time, to_time,
      phrase_of_seconds(json_number_at(json_object_get(explanation, "violation"), "time") - to_time)
          .text,
      json_number_at(from, "failed"), json_number_at(from, "runs"), runs);
}

char *explanation_jump(const json_t *explanation) {
  const json_t *jump = json_object_get(explanation, "jump");
  const json_t *from = json_object_get(jump, "from"), *to = json_object_get(jump, "to");
  double before = json_number_at(from, "probability"), after = json_number_at(to, "probability");
  if (json_is_null(jump) || json_equal(jump, json_object_get(explanation, "certain")))
    return NULL;
  return text_format("Its chance rose most between %.3f s and %.3f s, from %.0f%% to %.0f%%.",
                     json_number_at(from, "time"), json_number_at(to, "time"), 100 * before,
                     100 * after);
}

char *explanation_method(const json_t *explanation) {
  return text_format("A fork is the same run up to a moment, with %s from there on.\nIt has until "
                     "%.1f s to fail. This took %s.%s",
                     json_is_true(json_object_get(explanation, "same_faults"))
                         ? "the same draws of faults and new timing"
                         : "new randomness",
                     json_number_at(explanation, "horizon"),
                     phrase_of_many(json_number_at(explanation, "runs"), "run").text,
                     json_is_true(json_object_get(explanation, "complete"))
                         ? ""
                         : "\nThe search was cut short: more time (--for) would narrow it down.");
}

char *explanation_moment(const json_t *moment) {
  const char *kind = json_text_at(moment, "kind"), *text = json_text_at(moment, "text");
  if (json_text_at(moment, "node"))
    return text_format("%s %s", json_text_at(moment, "node"), text);
  return text_equal(kind, "fault") ? text_format("FAULT %s", text)
                                   : text_format("%s: %s", kind, text);
}

const char *explanation_side(const json_t *stretch, const json_t *moment) {
  double time = json_number_at(moment, "time");
  if (time > json_number_at(json_object_get(stretch, "to"), "time"))
    return "after";
  return time > json_number_at(json_object_get(stretch, "from"), "time") ? "within" : "before";
}

/* ---- For a terminal ---- */

/* Frees the sentence. */
static void add_sentence(struct buffer *text, char *sentence) {
  buffer_printf(text, "%s\n", sentence);
  free(sentence);
}

static void add_plot(const json_t *explanation, struct buffer *text) {
  static const char BAR[BAR_COLUMNS + 1] = "########################################";
  const json_t *points = json_object_get(explanation, "points");
  const json_t *certain = json_object_get(json_object_get(explanation, "certain"), "to");
  buffer_printf(text, "\n%12s  %-*s  %s\n", "forked at", BAR_COLUMNS + 2, "share that fails alike",
                "forks");
  for (size_t i = 0; i < json_array_size(points); i++) {
    const json_t *point = json_array_get(points, i);
    if (json_number_at(point, "runs") == 0)
      continue;
    buffer_printf(text, "%10.3f s  |%-*.*s|  %.0f/%.0f%s\n", json_number_at(point, "time"),
                  BAR_COLUMNS, (int)lround(json_number_at(point, "probability") * BAR_COLUMNS), BAR,
                  json_number_at(point, "failed"), json_number_at(point, "runs"),
                  json_equal(point, certain) ? "  <- certain from here on" : "");
  }
  buffer_printf(text, "\n");
}

static void add_moments(const json_t *stretch, struct buffer *text) {
  const json_t *moments = json_object_get(stretch, "moments");
  for (size_t i = 0; i < json_array_size(moments); i++) {
    const json_t *moment = json_array_get(moments, i);
    buffer_printf(text, "  %-6s %10.3f s  ", explanation_side(stretch, moment),
                  json_number_at(moment, "time"));
    add_sentence(text, explanation_moment(moment));
  }
  buffer_printf(text, "\n");
}

void explanation_render_text(const json_t *explanation, struct buffer *text) {
  const json_t *violation = json_object_get(explanation, "violation");
  buffer_printf(text, "%s, seed %s, fails %s at %.3f s: %s\n",
                json_text_at(explanation, "scenario"), phrase_of_seed(explanation).text,
                json_text_at(violation, "checker"), json_number_at(violation, "time"),
                json_text_at(violation, "message"));
  add_sentence(text, explanation_method(explanation));
  add_plot(explanation, text);
  char *jump = explanation_jump(explanation);
  if (jump) {
    add_sentence(text, jump);
    add_moments(json_object_get(explanation, "jump"), text);
  }
  add_sentence(text, explanation_verdict(explanation));
  add_moments(json_object_get(explanation, "certain"), text);
}
