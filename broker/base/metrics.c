#include "broker/base/metrics.h"

#include <inttypes.h>

#include "broker/base/text.h"

#define PREFIX "mirror_broker_"

void metrics_family(struct metrics *metrics, const char *name, const char *help) {
  metrics->family = name;
  buffer_printf(&metrics->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help,
                name, text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void put_escaped(struct buffer *text, const char *value) {
  for (; *value; value++) {
    if (*value == '\n' || *value == '"' || *value == '\\')
      buffer_put_i8(text, '\\');
    buffer_put(text, *value == '\n' ? "n" : value, 1);
  }
}

void metrics_sample(struct metrics *metrics, const struct metric_label *labels, int64_t value) {
  struct buffer *text = &metrics->text;
  buffer_printf(text, PREFIX "%s", metrics->family);
  for (const struct metric_label *label = labels; label && label->name; label++) {
    buffer_printf(text, "%c%s=\"", label == labels ? '{' : ',', label->name);
    put_escaped(text, label->value);
    buffer_printf(text, "\"%s", label[1].name ? "" : "}");
  }
  buffer_printf(text, " %" PRId64 "\n", value);
}

void metrics_single(struct metrics *metrics, const char *name, const char *help, int64_t value) {
  metrics_family(metrics, name, help);
  metrics_sample(metrics, NULL, value);
}
