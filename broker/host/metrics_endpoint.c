#include "broker/host/metrics_endpoint.h"

#include "broker/base/address.h"
#include "broker/base/containers.h"

enum { MAX_SCRAPES = 16, MAX_REQUEST_BYTES = 8192, SCRAPE_TIMEOUT_MS = 10000 };

struct scrape {
  struct metrics_endpoint *endpoint;
  struct env_socket *socket;
  struct buffer request;
  struct env_timer timer;
  struct scrape *prev, *next;
};

struct metrics_endpoint {
  struct env *env;
  struct env_listener *listener;
  void (*measure)(void *context, struct metrics *metrics);
  void *context;
  struct scrape *scrapes; /* oldest first */
  size_t scrape_count;
};

static void end_scrape(void *context) {
  struct scrape *scrape = context;
  struct metrics_endpoint *endpoint = scrape->endpoint;
  env_timer_stop(endpoint->env, &scrape->timer);
  env_close(endpoint->env, scrape->socket);
  DL_DELETE(endpoint->scrapes, scrape);
  endpoint->scrape_count--;
  buffer_free(&scrape->request);
  free(scrape);
}

static void respond(struct scrape *scrape, const char *status, struct bytes body) {
  struct env *env = scrape->endpoint->env;
  struct packet packet = {0};
  buffer_printf(&packet.buffer,
                "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
                status, body.size);
  if (!text_starts_with(buffer_text(&scrape->request), "HEAD "))
    buffer_put(&packet.buffer, body.data, body.size);
  env_set_reading(env, scrape->socket, false);
  env_send(env, scrape->socket, &packet);
  packet_free(&packet);
  if (env_unsent_bytes(env, scrape->socket) == 0)
    end_scrape(scrape);
}

/* Only the method and the path matter. */
static void serve(struct scrape *scrape, const char *request) {
  if (!text_starts_with(request, "GET ") && !text_starts_with(request, "HEAD ")) {
    respond(scrape, "405 Method Not Allowed", bytes_of_text("Use GET /metrics.\n"));
    return;
  }
  const char *path = strchr(request, ' ') + 1;
  if (!text_starts_with(path, "/metrics ") && !text_starts_with(path, "/metrics?")) {
    respond(scrape, "404 Not Found", bytes_of_text("Use GET /metrics.\n"));
    return;
  }
  struct metrics metrics = {0};
  scrape->endpoint->measure(scrape->endpoint->context, &metrics);
  respond(scrape, "200 OK", buffer_bytes(&metrics.text));
  buffer_free(&metrics.text);
}

static void on_data(void *context, struct bytes data) {
  struct scrape *scrape = context;
  buffer_put(&scrape->request, data.data,
             min_size(data.size, MAX_REQUEST_BYTES - scrape->request.size));
  const char *request = buffer_text(&scrape->request);
  if (strstr(request, "\n\r\n") || strstr(request, "\n\n"))
    serve(scrape, request);
  else if (scrape->request.size == MAX_REQUEST_BYTES)
    respond(scrape, "431 Request Header Fields Too Large", (struct bytes){0});
}

static void on_closed(void *context, const char *reason) {
  end_scrape(context);
}

static void *on_accept(void *context, struct env_socket *socket, const char *peer_host,
                       const struct env_socket_handler **handler) {
  static const struct env_socket_handler HANDLER = {
      .on_data = on_data, .on_drained = end_scrape, .on_closed = on_closed};
  struct metrics_endpoint *endpoint = context;
  struct scrape *scrape = NEW(struct scrape);
  *scrape = (struct scrape){endpoint, socket, .timer = env_timer_of(end_scrape, scrape)};
  DL_APPEND(endpoint->scrapes, scrape);
  endpoint->scrape_count++;
  env_timer_start(endpoint->env, &scrape->timer, SCRAPE_TIMEOUT_MS);
  /* The oldest gives way, so that idle connections cannot keep a scraper out. */
  if (endpoint->scrape_count > MAX_SCRAPES && endpoint->scrapes != scrape)
    end_scrape(endpoint->scrapes);
  *handler = &HANDLER;
  return scrape;
}

static bool parse_address(const char *text, struct address *address) {
  char *whole = text_format("%s%s", strchr(text, ':') ? "" : ":", text);
  bool is_valid = address_parse(whole, address);
  free(whole);
  return is_valid && (*address->host || address_set(address, "127.0.0.1", address->port));
}

struct metrics_endpoint *metrics_endpoint_new(struct env *env, const char *address,
                                              void (*measure)(void *context, struct metrics *),
                                              void *context, struct error *error) {
  struct address bound;
  if (!parse_address(address, &bound)) {
    error_set(error, ERR_INVALID_CONFIG, "metrics.address must be PORT or HOST:PORT, not '%s'",
              address);
    return NULL;
  }
  struct metrics_endpoint *endpoint = NEW(struct metrics_endpoint);
  *endpoint = (struct metrics_endpoint){.env = env, .measure = measure, .context = context};
  struct error cause;
  if (!env_listen(env, bound.host, bound.port, on_accept, endpoint, &endpoint->listener, &cause))
    return endpoint;
  error_set(error, cause.code, "metrics.address: %s", cause.message);
  free(endpoint);
  return NULL;
}

void metrics_endpoint_free(struct metrics_endpoint *endpoint) {
  if (!endpoint)
    return;
  env_stop_listening(endpoint->env, endpoint->listener);
  struct scrape *scrape, *next;
  DL_FOREACH_SAFE (endpoint->scrapes, scrape, next)
    end_scrape(scrape);
  free(endpoint);
}
