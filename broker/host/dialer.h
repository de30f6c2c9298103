/* Makes one outgoing TCP connection: resolves the host, then tries its addresses in turn. */
#pragma once

#include "broker/host/loop.h"

struct dialer;

/* Gets a connected watcher to own, or NULL and the reason. The dialer is gone by then. */
typedef void (*dialer_callback)(void *context, struct watcher *watcher, const char *reason);

/* The callback never runs inside this call. A NULL host is a name that does not resolve. */
struct dialer *dialer_start(struct loop *loop, const char *host, uint16_t port,
                            dialer_callback on_done, void *context);
void dialer_cancel(struct dialer *dialer);

/* A port as getaddrinfo() takes it. */
struct port_text {
  char text[6];
};

struct port_text port_format(uint16_t port);
