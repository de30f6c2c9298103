#include "broker/host/sockets.h"

#include <errno.h>
#include <netinet/tcp.h>

#include "broker/host/dialer.h"
#include "broker/host/send_queue.h"

struct env_socket {
  struct loop *loop;
  const struct env_socket_handler *handler;
  void *context;
  struct dialer *dialer;   /* until it is connected */
  struct watcher *watcher; /* from then until it is broken */
  struct send_queue queue;
  bool is_accepted;
  bool is_reading;
  const char *break_reason;
  struct env_timer break_timer;
  struct env_socket *prev, *next;
};

static void disconnect(struct env_socket *socket) {
  send_queue_clear(&socket->queue, socket->loop->files);
  if (socket->watcher)
    watcher_close(socket->watcher);
  socket->watcher = NULL;
}

static void report_break(void *context) {
  struct env_socket *socket = context;
  socket->handler->on_closed(socket->context, socket->break_reason);
}

/* The owner hears of it even if it is not reading, since it may be waiting for on_drained. */
static void break_socket(struct env_socket *socket, const char *reason) {
  disconnect(socket);
  socket->break_reason = reason;
  env_timer_start(&socket->loop->env, &socket->break_timer, 0);
}

static void on_event(uv_poll_t *handle, int status, int events);

static void update_watcher(struct env_socket *socket) {
  int events = (socket->is_reading ? UV_READABLE : 0) | (socket->queue.chunks ? UV_WRITABLE : 0);
  if (socket->watcher)
    watcher_set(socket->watcher, events, on_event);
}

static void after_writing(struct env_socket *socket, int failure) {
  if (failure != 0)
    break_socket(socket, strerror(failure));
  update_watcher(socket);
}

static void write_queued(struct env_socket *socket) {
  after_writing(socket,
                send_queue_flush(&socket->queue, socket->loop->files, socket->watcher->descriptor));
  if (socket->watcher && !socket->queue.chunks && socket->handler->on_drained)
    socket->handler->on_drained(socket->context);
}

/* One read a turn, so that no connection starves the others. */
static void read_once(struct env_socket *socket) {
  uint8_t *received = socket->loop->sockets->received;
  ssize_t count = recv(socket->watcher->descriptor, received, SOCKET_READ_BYTES, 0);
  if (count > 0)
    socket->handler->on_data(socket->context, (struct bytes){received, (size_t)count});
  else if (count == 0)
    break_socket(socket, "the peer closed the connection");
  else if (errno != EAGAIN && errno != EINTR)
    break_socket(socket, strerror(errno));
}

static void on_event(uv_poll_t *handle, int status, int events) {
  struct env_socket *socket = handle->data;
  const struct loop *loop = socket->loop;
  /* After an error, reading or writing is what tells its cause. */
  if (status < 0)
    events = UV_READABLE | UV_WRITABLE;
  if ((events & UV_READABLE) && !loop->is_halted && socket->is_reading)
    read_once(socket);
  if ((events & UV_WRITABLE) && !loop->is_halted && handle->data && socket->queue.chunks)
    write_queued(socket);
  if (handle->data)
    update_watcher(socket);
}

static struct env_socket *socket_new(struct loop *loop) {
  struct env_socket *socket = NEW(struct env_socket);
  socket->loop = loop;
  socket->is_reading = true;
  socket->break_timer = env_timer_of(report_break, socket);
  DL_APPEND(loop->sockets->all, socket);
  return socket;
}

static void attach(struct env_socket *socket, struct watcher *watcher) {
  const int on = 1;
  setsockopt(watcher->descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(watcher->descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  watcher->handle.data = socket;
  socket->watcher = watcher;
  update_watcher(socket);
}

void sockets_adopt(struct loop *loop, int descriptor, const char *peer_host,
                   env_accept_callback on_accept, void *context) {
  struct watcher *watcher = watcher_new(loop, descriptor, NULL);
  if (!watcher)
    return;
  struct env_socket *socket = socket_new(loop);
  socket->is_accepted = true;
  loop->sockets->accepted_count++;
  attach(socket, watcher);
  loop->sockets->being_accepted = socket;
  const struct env_socket_handler *handler = NULL;
  void *socket_context = on_accept(context, socket, peer_host, &handler);
  if (loop->sockets->being_accepted) {
    socket->handler = handler;
    socket->context = socket_context;
  }
  loop->sockets->being_accepted = NULL;
}

static void on_dialled(void *context, struct watcher *watcher, const char *reason) {
  struct env_socket *socket = context;
  socket->dialer = NULL;
  if (!watcher) {
    socket->handler->on_closed(socket->context, reason);
    return;
  }
  attach(socket, watcher);
  if (socket->handler->on_connected)
    socket->handler->on_connected(socket->context);
}

static struct env_socket *connect_socket(struct env *env, const char *host, uint16_t port,
                                         const struct env_socket_handler *handler, void *context) {
  struct env_socket *socket = socket_new(loop_of(env));
  socket->handler = handler;
  socket->context = context;
  socket->dialer = dialer_start(socket->loop, host, port, on_dialled, socket);
  return socket;
}

static void send_packet(struct env *env, struct env_socket *socket, const struct packet *packet) {
  if (socket->watcher && !socket->loop->is_halted)
    after_writing(socket, send_queue_send(&socket->queue, socket->loop->files,
                                          socket->watcher->descriptor, packet));
}

static size_t unsent_bytes(struct env *env, const struct env_socket *socket) {
  return socket->queue.size_bytes;
}

static void set_reading(struct env *env, struct env_socket *socket, bool reading) {
  socket->is_reading = reading;
  update_watcher(socket);
}

static void close_socket(struct env *env, struct env_socket *socket) {
  if (socket->dialer)
    dialer_cancel(socket->dialer);
  disconnect(socket);
  env_timer_stop(env, &socket->break_timer);
  struct sockets *sockets = socket->loop->sockets;
  if (sockets->being_accepted == socket)
    sockets->being_accepted = NULL;
  if (socket->is_accepted)
    sockets->accepted_count--;
  DL_DELETE(sockets->all, socket);
  free(socket);
}

void sockets_break_holders(struct sockets *sockets, const struct env_file *file, int64_t size) {
  for (struct env_socket *socket = sockets->all; socket; socket = socket->next)
    if (send_queue_holds(&socket->queue, file, size))
      break_socket(socket, "data that was being sent was truncated");
}

void sockets_add_ops(struct env_ops *ops) {
  ops->connect = connect_socket;
  ops->send = send_packet;
  ops->unsent_bytes = unsent_bytes;
  ops->set_reading = set_reading;
  ops->close = close_socket;
}
