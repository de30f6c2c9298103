#include "broker/net/traffic.h"

#include "broker/base/containers.h"
#include "broker/base/text.h"

enum total { REQUESTS, REQUEST_BYTES, RESPONSE_BYTES, ELAPSED_MS, TOTAL_COUNT };

static const char *const TOTALS[TOTAL_COUNT][2] = {
    [REQUESTS] = {"requests_total", "Requests that have ended."},
    [REQUEST_BYTES] = {"request_bytes_total", "Bytes of requests, before TLS."},
    [RESPONSE_BYTES] = {"response_bytes_total", "Bytes of responses, before TLS."},
    [ELAPSED_MS] = {"request_milliseconds_total", "Time from request to response, waits included."},
};

struct error_count {
  error_code code;
  int64_t count;
};

struct api_traffic {
  const struct wire_api *api;
  int64_t totals[TOTAL_COUNT];
  VECTOR(struct error_count) errors;
  UT_hash_handle hh;
};

static void count_error(struct api_traffic *traffic, error_code code) {
  for (size_t i = 0; i < traffic->errors.count; i++)
    if (text_equal(error_name(traffic->errors.items[i].code), error_name(code))) {
      traffic->errors.items[i].count++;
      return;
    }
  *VECTOR_PUSH(&traffic->errors) = (struct error_count){code, 1};
}

static void count_errors(struct api_traffic *traffic, const struct wire_type *type,
                         const void *message) {
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    struct wire_items items = wire_field_items(field, message);
    for (int32_t j = 0; field->kind == WIRE_STRUCT && j < items.count; j++)
      count_errors(traffic, field->type, items.first + (size_t)j * field->item_size);
    if (field->kind == WIRE_I16 && !field->is_array && *(error_code *)items.first != ERR_NONE &&
        text_ends_with(field->name, "error_code"))
      count_error(traffic, *(error_code *)items.first);
  }
}

void traffic_note(struct traffic *traffic, const struct served_request *served) {
  struct api_traffic *api;
  HASH_FIND(hh, traffic->apis, &served->api->key, sizeof served->api->key, api);
  if (!api) {
    api = NEW(struct api_traffic);
    api->api = served->api;
    HASH_ADD_KEYPTR(hh, traffic->apis, &api->api->key, sizeof api->api->key, api);
  }
  api->totals[REQUESTS]++;
  api->totals[REQUEST_BYTES] += (int64_t)served->request_bytes;
  api->totals[RESPONSE_BYTES] += (int64_t)served->response_bytes;
  api->totals[ELAPSED_MS] += served->elapsed_ms;
  if (served->response)
    count_errors(api, served->api->response, served->response);
}

static void free_api(struct api_traffic *api) {
  free(api->errors.items);
  free(api);
}

void traffic_free(struct traffic *traffic) {
  HASH_RELEASE(struct api_traffic, traffic->apis, free_api);
}

static void measure_total(const struct traffic *const *all, size_t total, struct metrics *metrics) {
  metrics_family(metrics, TOTALS[total][0], TOTALS[total][1]);
  for (; *all; all++)
    HASH_EACH (const struct api_traffic, api, (*all)->apis)
      metrics_sample(metrics,
                     METRIC_LABELS({"listener", (*all)->listener_name}, {"api", api->api->name}),
                     api->totals[total]);
}

static void measure_errors(const struct traffic *const *all, struct metrics *metrics) {
  metrics_family(metrics, "errors_total", "Error codes in responses, one for each partition.");
  for (; *all; all++)
    HASH_EACH (const struct api_traffic, api, (*all)->apis)
      for (size_t i = 0; i < api->errors.count; i++)
        metrics_sample(metrics,
                       METRIC_LABELS({"listener", (*all)->listener_name}, {"api", api->api->name},
                                     {"error", error_name(api->errors.items[i].code)}),
                       api->errors.items[i].count);
}

void traffic_measure(const struct traffic *const *all, struct metrics *metrics) {
  metrics_family(metrics, "connections", "Accepted connections that are open.");
  for (size_t i = 0; all[i]; i++)
    metrics_sample(metrics, METRIC_LABELS({"listener", all[i]->listener_name}), all[i]->open_count);
  metrics_family(metrics, "connections_accepted_total", "Connections that were accepted.");
  for (size_t i = 0; all[i]; i++)
    metrics_sample(metrics, METRIC_LABELS({"listener", all[i]->listener_name}),
                   all[i]->accepted_count);
  for (size_t total = 0; total < TOTAL_COUNT; total++)
    measure_total(all, total, metrics);
  measure_errors(all, metrics);
}
