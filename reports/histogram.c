#include "reports/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "broker/base/text.h"
#include "reports/markup.h"
#include "reports/page.h"

enum { MAX_BINS = 10 };

/* Bin i holds the values above (first + i) * step, up to the next step. Zeros are counted apart,
 * since no loss at all is not just a small loss. */
struct histogram {
  double lowest, highest; /* of the values above zero */
  double step, first;
  size_t zeros;
  size_t counts[MAX_BINS + 2];
  size_t bin_count;
};

static double round_step(double least) {
  double magnitude = pow(10, floor(log10(least)));
  return magnitude * (least <= magnitude       ? 1
                      : least <= 2 * magnitude ? 2
                      : least <= 5 * magnitude ? 5
                                               : 10);
}

static double step_below(double value, double step) {
  return ceil(value / step - 1e-9) - 1;
}

static struct histogram histogram_of(const struct measure_series *series) {
  struct histogram histogram = {.lowest = INFINITY};
  for (size_t i = 0; i < series->values.count; i++) {
    double value = series->values.items[i];
    histogram.zeros += value <= 0;
    histogram.lowest = value > 0 ? fmin(histogram.lowest, value) : histogram.lowest;
    histogram.highest = fmax(histogram.highest, value);
  }
  if (histogram.highest == 0)
    return histogram;
  double finest = text_ends_with(series->name, "_seconds") ? 0.001 : 1;
  histogram.step = round_step(fmax(finest, (histogram.highest - histogram.lowest) / MAX_BINS));
  histogram.first = step_below(histogram.lowest, histogram.step);
  for (size_t i = 0; i < series->values.count; i++) {
    double value = series->values.items[i];
    if (value <= 0)
      continue;
    size_t bin = (size_t)fmin(step_below(value, histogram.step) - histogram.first, MAX_BINS + 1);
    histogram.counts[bin]++;
    histogram.bin_count = max_size(histogram.bin_count, bin + 1);
  }
  return histogram;
}

static struct phrase phrase_of_bin(const char *measure, double above, double step) {
  struct phrase phrase = phrase_of_count(above + step);
  if (text_ends_with(measure, "_seconds"))
    snprintf(phrase.text, sizeof phrase.text, "%.9g – %.9g s", above, above + step);
  else if (step > 1)
    snprintf(phrase.text, sizeof phrase.text, "%.40s – %.40s", phrase_of_count(above + 1).text,
             phrase_of_count(above + step).text);
  return phrase;
}

static void render_bin(const char *label, size_t count, size_t most, struct buffer *page) {
  markup(page, "<tr><th class=\"number\">%s</th>", label);
  page_bar(page, (double)count, (double)most);
  page_number(page, phrase_of_many((double)count, "run"));
  markup(page, "</tr>\n");
}

/* Of the runs with the highest value, the first: the same however the sweep was split. */
static void render_highest(const struct summary *summary, const struct measure_series *series,
                           double highest, struct buffer *page) {
  for (size_t i = 0; i < summary->runs.count; i++) {
    const struct run_tally *run = &summary->runs.items[i];
    if (run->row >= series->values.count || series->values.items[run->row] != highest)
      continue;
    char *seed = text_format("%" PRIu64, run->seed);
    markup(page, "<p class=\"quiet\">Highest: %s, on seed %s of %s.</p>\n",
           phrase_of_measure(series->name, highest).text, seed,
           summary->scenarios.items[run->scenario]);
    free(seed);
    return;
  }
}

void histogram_render(const struct summary *summary, const struct measure_series *series,
                      struct buffer *page) {
  struct histogram histogram = histogram_of(series);
  struct measure_wording wording = measure_wording(series->name);
  size_t most = histogram.zeros;
  for (size_t i = 0; i < histogram.bin_count; i++)
    most = max_size(most, histogram.counts[i]);
  markup(page,
         "<figure id=\"%s\"><figcaption><b>%s</b><div "
         "class=\"quiet\">%s</div></figcaption>\n<table>\n",
         series->name, wording.label, wording.meaning);
  if (histogram.zeros > 0)
    render_bin("none", histogram.zeros, most, page);
  for (size_t i = 0; i < histogram.bin_count; i++)
    render_bin(
        phrase_of_bin(series->name, (histogram.first + (double)i) * histogram.step, histogram.step)
            .text,
        histogram.counts[i], most, page);
  markup(page, "</table>\n");
  if (histogram.highest > 0)
    render_highest(summary, series, histogram.highest, page);
  markup(page, "</figure>\n");
}
