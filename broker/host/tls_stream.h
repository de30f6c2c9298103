/* TLS on one descriptor that never blocks. A call that returns false has set `failure`, and the
 * stream is of no more use. */
#pragma once

#include <openssl/types.h>

#include "broker/base/tls_config.h"
#include "broker/host/send_queue.h"

/* Read-only to its owner. */
struct tls_stream {
  SSL *ssl;
  bool is_established;
  bool must_write;  /* the handshake or the read goes on once the descriptor is writable */
  bool was_refused; /* the failure is TLS's own, and not the transport's */
  char *failure;
  char *peer_name; /* the subject of its verified certificate, as RFC 2253 writes it; or NULL */
};

/* A client checks the server's certificate against `peer_host`, if the settings say so. */
struct tls_stream *tls_stream_new(SSL_CTX *context, const struct tls_config *config,
                                  const char *peer_host);
void tls_stream_free(struct tls_stream *stream);

/* Goes as far as it can. */
bool tls_stream_shake_hands(struct tls_stream *stream, int descriptor);

/* Takes whole records only, so that no data waits unseen by the poller. It may give bytes and
 * fail in one call. */
bool tls_stream_read(struct tls_stream *stream, uint8_t *into, size_t capacity, size_t *count);

/* Sends what the descriptor takes, a record at a time. The rest stays queued, and unread. */
bool tls_stream_flush(struct tls_stream *stream, struct send_queue *queue, struct files *files);

/* Tells the peer of the close, if that can be done at once. */
void tls_stream_end(struct tls_stream *stream);
