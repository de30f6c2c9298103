#include "reports/sampler.h"

#include "broker/base/text.h"
#include "sim/check/lag.h"

#define SAMPLE_PERIOD_US (100 * MILLISECOND_US)
enum { MAX_POINTS = 2000, MAX_SERIES = 50 /* of each kind */, INACTIVE = -1 };

struct point {
  int64_t records;
  int64_t behind_us;
};

struct series {
  char *name;
  struct point points[MAX_POINTS];
};

/* The series of one kind, under the indexes that the checks give them. */
struct family {
  const char *kind;
  size_t (*count)(const struct checks *checks);
  struct lag (*lag)(struct checks *checks, size_t index);
  VECTOR(struct series *) series;
};

struct sampler {
  const struct scenario_run *run;
  struct env_timer timer;
  int64_t interval_us;
  size_t point_count;
  struct family families[2];
};

static struct point worse_of(struct point a, struct point b) {
  return (struct point){max_i64(a.records, b.records), max_i64(a.behind_us, b.behind_us)};
}

static void clear_from(struct series *series, size_t first) {
  for (size_t i = first; i < MAX_POINTS; i++)
    series->points[i] = (struct point){INACTIVE, INACTIVE};
}

static void halve_resolution(struct family *family) {
  for (size_t i = 0; i < family->series.count; i++) {
    struct series *series = family->series.items[i];
    for (size_t to = 0; to < MAX_POINTS / 2; to++)
      series->points[to] = worse_of(series->points[2 * to], series->points[2 * to + 1]);
    clear_from(series, MAX_POINTS / 2);
  }
}

static void sample_family(struct family *family, struct checks *checks, size_t point) {
  for (size_t i = 0; i < min_size(family->count(checks), MAX_SERIES); i++) {
    struct lag lag = family->lag(checks, i);
    if (i == family->series.count) {
      struct series *added = NEW(struct series);
      added->name = text_copy(lag.name);
      clear_from(added, 0);
      *VECTOR_PUSH(&family->series) = added;
    }
    struct point *worst = &family->series.items[i]->points[point];
    if (lag.active)
      *worst = worse_of(*worst, (struct point){lag.records, lag.behind_us});
  }
}

static void sample(void *context) {
  struct sampler *sampler = context;
  int64_t now_us = world_now_us(sampler->run->world);
  bool is_full = now_us > MAX_POINTS * sampler->interval_us;
  if (is_full)
    sampler->interval_us *= 2;
  size_t point = (size_t)((now_us - 1) / sampler->interval_us);
  for (size_t i = 0; i < COUNT_OF(sampler->families); i++) {
    if (is_full)
      halve_resolution(&sampler->families[i]);
    sample_family(&sampler->families[i], sampler->run->checks, point);
  }
  sampler->point_count = point + 1;
  /* A long run is sampled more sparsely, so that sleeping through it stays cheap. */
  world_watch_start(sampler->run->world, &sampler->timer,
                    max_i64(SAMPLE_PERIOD_US, sampler->interval_us / 8));
}

struct sampler *sampler_start(const struct scenario_run *run) {
  struct sampler *sampler = NEW(struct sampler);
  *sampler = (struct sampler){
      .run = run,
      .timer = env_timer_of(sample, sampler),
      .interval_us = SAMPLE_PERIOD_US,
      .families = {{"mirror", checks_mirror_count, .lag = checks_mirror_lag},
                   {"group", checks_consumer_count, .lag = checks_consumer_lag}},
  };
  world_watch_start(run->world, &sampler->timer, SAMPLE_PERIOD_US);
  return sampler;
}

void sampler_free(struct sampler *sampler) {
  world_watch_stop(sampler->run->world, &sampler->timer);
  for (size_t i = 0; i < COUNT_OF(sampler->families); i++) {
    struct family *family = &sampler->families[i];
    for (size_t j = 0; j < family->series.count; j++) {
      free(family->series.items[j]->name);
      free(family->series.items[j]);
    }
    free(family->series.items);
  }
  free(sampler);
}

static json_t *json_of_series(const struct series *series, const char *kind, size_t point_count) {
  json_t *records = json_array(), *seconds = json_array();
  for (size_t i = 0; i < point_count; i++) {
    struct point point = series->points[i];
    bool active = point.records != INACTIVE;
    json_array_append_new(records, active ? json_integer(point.records) : json_null());
    json_array_append_new(seconds, active ? json_of_time(point.behind_us) : json_null());
  }
  return json_pack("{s:s, s:o, s:o, s:o}", "kind", kind, "name", json_of_text(series->name),
                   "records", records, "seconds", seconds);
}

json_t *sampler_json(const struct sampler *sampler) {
  json_t *all = json_array();
  size_t total = 0;
  for (size_t i = 0; i < COUNT_OF(sampler->families); i++) {
    const struct family *family = &sampler->families[i];
    total += family->series.count < MAX_SERIES ? family->series.count
                                               : family->count(sampler->run->checks);
    for (size_t j = 0; j < family->series.count; j++)
      json_array_append_new(
          all, json_of_series(family->series.items[j], family->kind, sampler->point_count));
  }
  return json_pack("{s:o, s:I, s:o}", "interval", json_of_time(sampler->interval_us), "total",
                   (json_int_t)total, "series", all);
}
