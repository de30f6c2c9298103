#include "reports/traffic.h"

#include "sim/check/model.h"

enum { MAX_POINTS = 2000 };

struct point {
  int64_t records, batches;
  int64_t waited_us, worst_us;
};

static json_t *json_of_cluster(const struct history *history, const struct sim_cluster *cluster,
                               int64_t interval_us, size_t count) {
  struct point *points = NEW_ARRAY(struct point, count);
  for (const struct history_batch *batch = history->first_acked; batch; batch = batch->next_acked) {
    if (batch->stream->cluster != cluster)
      continue;
    struct point *point = &points[batch->acked_us / interval_us];
    point->records += batch->record_count;
    point->batches++;
    point->waited_us += batch->acked_us - batch->sent_us;
    point->worst_us = max_i64(point->worst_us, batch->acked_us - batch->sent_us);
  }
  json_t *records = json_array(), *mean = json_array(), *worst = json_array();
  for (const struct point *point = points; point < points + count; point++) {
    json_array_append_new(records, json_integer(point->records));
    json_array_append_new(mean, point->batches ? json_of_time(point->waited_us / point->batches)
                                               : json_null());
    json_array_append_new(worst, point->batches ? json_of_time(point->worst_us) : json_null());
  }
  free(points);
  return json_pack("{s:o, s:o, s:o, s:o}", "name", json_of_text(cluster->name), "records", records,
                   "mean", mean, "worst", worst);
}

json_t *traffic_json(const struct scenario_run *run) {
  int64_t now_us = world_now_us(run->world), interval_us = 100 * MILLISECOND_US;
  while (now_us / interval_us >= MAX_POINTS)
    interval_us *= 2;
  json_t *clusters = json_array();
  for (size_t i = 0; i < world_cluster_count(run->world); i++)
    json_array_append_new(clusters,
                          json_of_cluster(run->checks->history, world_cluster(run->world, i),
                                          interval_us, (size_t)(now_us / interval_us) + 1));
  return json_pack("{s:o, s:o}", "interval", json_of_time(interval_us), "clusters", clusters);
}
