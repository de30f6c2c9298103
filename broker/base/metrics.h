/* A page of Prometheus's text format. At each scrape, every part writes its own families into it:
 * see server_measure(). A zeroed page is empty. */
#pragma once

#include "broker/base/buffer.h"

struct metrics {
  struct buffer text;
  const char *family;
};

struct metric_label {
  const char *name;
  const char *value; /* any text */
};

#define METRIC_LABELS(...) ((const struct metric_label[]){__VA_ARGS__, {0}})

/* Begins a family, whose name gets the prefix "mirror_broker_". It is a counter if that ends with
 * "_total", and a gauge otherwise. The name is borrowed until the next family. */
void metrics_family(struct metrics *metrics, const char *name, const char *help);

/* Adds to the latest family. `labels` is METRIC_LABELS({"topic", name}, ...) or NULL. */
void metrics_sample(struct metrics *metrics, const struct metric_label *labels, int64_t value);

/* A family of one sample. */
void metrics_single(struct metrics *metrics, const char *name, const char *help, int64_t value);
