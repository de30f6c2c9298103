/* Carries each real connection on as a simulated one. That begins with the first request, since
 * only its client.id tells whose it is. */
#include "broker/net/frame.h"
#include "broker/wire/primitives.h"
#include "sim/outside/internal.h"

bool outside_request_parse(struct bytes frame, struct outside_request *request) {
  *request = (struct outside_request){.frame = frame};
  struct reader in = reader_of(frame);
  reader_take(&in, FRAME_PREFIX_BYTES);
  const struct wire_api *api = wire_api_of_key(reader_i16(&in));
  request->version = reader_i16(&in);
  request->correlation_id = reader_i32(&in);
  request->client_id = wire_get_raw_string(&in, false, true);
  if (api && request->version >= api->flexible_from)
    wire_skip_tags(&in);
  if (!api || in.failed)
    return false;
  request->api = api;
  request->body = (struct bytes){in.cursor, in.remaining};
  return true;
}

static struct env *env_of(const struct passage *passage) {
  return passage->public.application->node->env;
}

static struct outside_request request_at(const struct passage *passage, size_t number) {
  struct outside_request request;
  outside_request_parse(passage->requests.items[number], &request);
  request.number = number;
  return request;
}

/* ---- Ending ---- */

static void tell_of_close(struct passage *passage) {
  if (passage->is_closed)
    return;
  passage->is_closed = true;
  if (passage->public.application)
    passage->public.application->open_connections--;
  OUTSIDE_NOTIFY(passage->outside, on_close, &passage->public);
}

void passage_drop(struct passage *passage) {
  tell_of_close(passage);
  if (passage->public.application)
    env_timer_stop(env_of(passage), &passage->work);
  if (passage->public.application && passage->socket)
    env_close(env_of(passage), passage->socket);
  passage->outside->passages.items[passage->public.id - 1] = NULL;
  buffer_free(&passage->response);
  free(passage->requests.items);
  free(passage);
}

static void on_closed(void *context, const char *reason) {
  passage_drop(context);
}

/* ---- Responses ---- */

/* Requests with acks=0 are passed over. The bare tokens of an old SASL login have no header, and
 * are answered in turn. */
static struct outside_request take_request_of(struct passage *passage, int32_t correlation_id) {
  size_t number = passage->answered_count;
  for (; number < passage->sent_count; number++) {
    struct outside_request request = request_at(passage, number);
    if (!request.api || request.correlation_id == correlation_id) {
      passage->answered_count = number + 1;
      return request;
    }
  }
  return (struct outside_request){.number = number};
}

static void hand_over(struct passage *passage, struct bytes frame) {
  struct reader in = reader_of(bytes_skip(frame, FRAME_PREFIX_BYTES));
  struct outside_request request = take_request_of(passage, reader_i32(&in));
  struct outside_response response = {.frame = frame};
  if (request.api) {
    if (frame_response_has_tags(&(struct frame_header){request.api, .version = request.version}))
      wire_skip_tags(&in);
    response.body = (struct bytes){in.cursor, in.remaining};
  }
  passage->public.application->response_count++;
  OUTSIDE_NOTIFY(passage->outside, on_response, &passage->public, &request, &response);
}

static void on_data(void *context, struct bytes data) {
  struct passage *passage = context;
  while (!passage->is_closed && frame_gather(&passage->response, &data, INT32_MAX) == FRAME_WHOLE) {
    hand_over(passage, buffer_bytes(&passage->response));
    frame_recycle(&passage->response);
  }
}

/* ---- Requests ---- */

static void send_requests(void *context) {
  struct passage *passage = context;
  passage->is_connected = true;
  while (passage->sent_count < passage->requests.count) {
    struct bytes frame = passage->requests.items[passage->sent_count++];
    passage->waiting_bytes -= frame.size;
    env_send(env_of(passage), passage->socket,
             &(struct packet){.buffer = {(uint8_t *)frame.data, frame.size, frame.size}});
  }
  /* As with TCP, what was written before a close is still delivered. */
  if (passage->is_closed && env_unsent_bytes(env_of(passage), passage->socket) == 0)
    passage_drop(passage);
}

static const struct env_socket_handler HANDLER = {.on_connected = send_requests,
                                                  .on_data = on_data,
                                                  .on_drained = send_requests,
                                                  .on_closed = on_closed};

static void connect_to_broker(struct passage *passage) {
  const struct application *application =
      CONTAINER_OF(passage->public.application, struct application, public);
  const struct sim_cluster *cluster = passage->public.cluster;
  sim_node_move(application->public.node, (application->at ? application->at : cluster)->name);
  uint16_t port = application->logs_in ? SIM_USERS_PORT : (uint16_t)cluster->client_port;
  passage->socket =
      env_connect(env_of(passage), passage->public.broker->host, port, &HANDLER, passage);
}

static void work(void *context) {
  struct passage *passage = context;
  if (!passage->socket)
    connect_to_broker(passage);
  else if (passage->is_connected)
    send_requests(passage);
}

/* Returns whether it leads anywhere. */
static bool begin(struct passage *passage, struct bytes client_id) {
  struct application *application = application_of_client(passage->outside, client_id);
  struct sim_node *broker = outside_route(passage->outside, passage->public.address);
  if (!broker || application->public.node->state != NODE_UP)
    return false;
  passage->public.application = &application->public;
  passage->public.broker = broker;
  passage->public.cluster = broker->cluster;
  application->public.open_connections++;
  return true;
}

static void take_request(struct passage *passage, struct bytes frame) {
  *VECTOR_PUSH(&passage->requests) = frame;
  passage->waiting_bytes += frame.size;
  struct outside_request request = request_at(passage, passage->requests.count - 1);
  if (!passage->public.application && !begin(passage, request.client_id)) {
    passage_drop(passage);
    return;
  }
  passage->public.application->request_count++;
  OUTSIDE_NOTIFY(passage->outside, on_request, &passage->public, &request);
  env_timer_ensure(env_of(passage), &passage->work, 0);
}

static void take_close(struct passage *passage) {
  if (!passage->is_connected) {
    passage_drop(passage);
    return;
  }
  tell_of_close(passage);
  env_timer_ensure(env_of(passage), &passage->work, 0);
}

static struct passage *find(const struct outside *outside, uint32_t id) {
  return id >= 1 && id <= outside->passages.count ? outside->passages.items[id - 1] : NULL;
}

void passages_take(struct outside *outside, const struct outside_input *input) {
  if (input->kind == OUTSIDE_CONNECT) {
    ASSERT(input->connection == outside->passages.count + 1);
    struct passage *passage = *VECTOR_PUSH(&outside->passages) = NEW(struct passage);
    passage->public = (struct outside_connection){input->connection, .address = input->address};
    passage->outside = outside;
    passage->work = env_timer_of(work, passage);
    return;
  }
  /* The application may not have heard yet that the connection is over. */
  struct passage *passage = find(outside, input->connection);
  if (!passage || passage->is_closed)
    return;
  if (input->kind == OUTSIDE_REQUEST)
    take_request(passage, input->frame);
  else
    take_close(passage);
}

size_t outside_backlog_bytes(const struct outside *outside, uint32_t connection) {
  const struct passage *passage = find(outside, connection);
  if (!passage)
    return 0;
  return passage->waiting_bytes +
         (passage->socket ? env_unsent_bytes(env_of(passage), passage->socket) : 0);
}
