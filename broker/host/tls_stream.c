#include "broker/host/tls_stream.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "broker/host/key_stores.h"

enum { RECORD_BYTES = SSL3_RT_MAX_PLAIN_LENGTH };

static bool expect_host(SSL *ssl, const char *host, bool checks_host_name) {
  ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
  bool is_address = address != NULL;
  ASN1_OCTET_STRING_free(address);
  if (!is_address)
    (void)SSL_set_tlsext_host_name(ssl, host);
  if (!checks_host_name)
    return true;
  /* An empty name would turn the check off. */
  return is_address ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host)
                    : *host && X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), host, 0);
}

struct tls_stream *tls_stream_new(SSL_CTX *context, const struct tls_config *config,
                                  const char *peer_host) {
  struct tls_stream *stream = NEW(struct tls_stream);
  stream->ssl = SSL_new(context);
  ASSERT(stream->ssl);
  if (config->is_server) {
    SSL_set_accept_state(stream->ssl);
    return stream;
  }
  SSL_set_connect_state(stream->ssl);
  stream->must_write = true;
  if (!expect_host(stream->ssl, peer_host, config->checks_host_name))
    stream->failure = text_copy("TLS: no certificate can be checked against this host name");
  return stream;
}

void tls_stream_free(struct tls_stream *stream) {
  if (!stream)
    return;
  SSL_free(stream->ssl);
  free(stream->failure);
  free(stream->peer_name);
  free(stream);
}

/* OpenSSL judges a call by what is in these. */
static void clear_errors(void) {
  ERR_clear_error();
  errno = 0;
}

/* After a call that did not succeed: whether it only has to wait. */
static bool can_go_on(struct tls_stream *stream, int result) {
  int cause = errno;
  int kind = SSL_get_error(stream->ssl, result);
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
    return true;
  long verdict = SSL_get_verify_result(stream->ssl);
  stream->was_refused = kind == SSL_ERROR_SSL;
  if (!stream->was_refused)
    stream->failure = text_copy(cause ? strerror(cause) : "the peer closed the connection");
  else if (verdict != X509_V_OK)
    stream->failure = text_format("TLS: the peer's certificate is not accepted: %s",
                                  X509_verify_cert_error_string(verdict));
  else
    stream->failure = text_format("TLS: %s", openssl_reason());
  return false;
}

/* As Java's X500Principal.getName() has it, which leaves UTF-8 as it is. */
static char *subject_of(const X509 *certificate) {
  BIO *memory = BIO_new(BIO_s_mem());
  ASSERT(memory);
  X509_NAME_print_ex(memory, X509_get_subject_name(certificate), 0,
                     XN_FLAG_RFC2253 & ~(unsigned long)ASN1_STRFLGS_ESC_MSB);
  char *data;
  long size = BIO_get_mem_data(memory, &data);
  char *subject = size > 0 ? text_copy_n(data, (size_t)size) : text_copy("");
  BIO_free(memory);
  return subject;
}

bool tls_stream_shake_hands(struct tls_stream *stream, int descriptor) {
  if (stream->failure)
    return false;
  if (SSL_get_fd(stream->ssl) < 0)
    SSL_set_fd(stream->ssl, descriptor);
  clear_errors();
  int result = SSL_do_handshake(stream->ssl);
  stream->must_write = SSL_want_write(stream->ssl);
  if (result != 1)
    return can_go_on(stream, result);
  stream->is_established = true;
  const X509 *certificate = SSL_get0_peer_certificate(stream->ssl);
  if (certificate)
    stream->peer_name = subject_of(certificate);
  return true;
}

bool tls_stream_read(struct tls_stream *stream, uint8_t *into, size_t capacity, size_t *count) {
  stream->must_write = false;
  for (*count = 0; capacity - *count >= RECORD_BYTES;) {
    clear_errors();
    int result = SSL_read(stream->ssl, into + *count, RECORD_BYTES);
    if (result <= 0) {
      stream->must_write = SSL_want_write(stream->ssl);
      return can_go_on(stream, result);
    }
    *count += (size_t)result;
  }
  return true;
}

/* A peer that refuses our certificate says why and closes, so a write may fail first. */
static void prefer_alert(struct tls_stream *stream) {
  uint8_t byte;
  clear_errors();
  if (!stream->was_refused && SSL_peek(stream->ssl, &byte, 1) <= 0 && ERR_peek_last_error()) {
    free(stream->failure);
    stream->failure = text_format("TLS: %s", openssl_reason());
  }
}

/* A write that has to wait must be repeated with the same bytes, which are still the queue's
 * first. */
bool tls_stream_flush(struct tls_stream *stream, struct send_queue *queue, struct files *files) {
  while (queue->chunks) {
    uint8_t record[RECORD_BYTES];
    ssize_t size = send_queue_peek(queue, files, record, sizeof record);
    if (size < 0) {
      stream->failure = text_copy(strerror(errno));
      return false;
    }
    clear_errors();
    int result = SSL_write(stream->ssl, record, (int)size);
    if (result <= 0) {
      if (!can_go_on(stream, result))
        prefer_alert(stream);
      return !stream->failure;
    }
    send_queue_consume(queue, files, (size_t)result);
  }
  return true;
}

void tls_stream_end(struct tls_stream *stream) {
  if (stream->is_established && !stream->failure)
    (void)SSL_shutdown(stream->ssl);
}
