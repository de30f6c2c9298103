#include "reports/message_text.h"

#include "broker/base/containers.h"
#include "broker/net/frame.h"
#include "broker/wire/messages/cluster.h"
#include "broker/wire/primitives.h"

struct awaited_response {
  uint64_t key;
  struct frame_header header;
  UT_hash_handle hh;
};

void message_reader_free(struct message_reader *reader) {
  HASH_RELEASE(struct awaited_response, reader->awaited, free);
  arena_free(&reader->arena);
}

static uint64_t key_of(const struct sim_message *message, int32_t correlation_id) {
  return message->connection << 32 | (uint32_t)correlation_id;
}

static struct frame_header read_request_header(struct message_reader *reader,
                                               const struct sim_message *message,
                                               struct reader *input) {
  struct frame_header header = {.api = wire_api_of_key(reader_i16(input))};
  header.version = reader_i16(input);
  header.correlation_id = reader_i32(input);
  int16_t client_id_size = reader_i16(input);
  reader_take(input, (size_t)max_i32(client_id_size, 0));
  if (header.api && header.version >= header.api->flexible_from)
    wire_skip_tags(input);
  struct awaited_response *awaited = NEW(struct awaited_response);
  awaited->key = key_of(message, header.correlation_id);
  awaited->header = header;
  HASH_ADD(hh, reader->awaited, key, sizeof awaited->key, awaited);
  return header;
}

static struct frame_header read_response_header(struct message_reader *reader,
                                                const struct sim_message *message,
                                                struct reader *input) {
  uint64_t key = key_of(message, reader_i32(input));
  struct awaited_response *awaited;
  HASH_FIND(hh, reader->awaited, &key, sizeof key, awaited);
  if (!awaited)
    return (struct frame_header){0};
  struct frame_header header = awaited->header;
  HASH_DEL(reader->awaited, awaited);
  free(awaited);
  if (header.api && frame_response_has_tags(&header))
    wire_skip_tags(input);
  return header;
}

struct decoded_message message_decode(struct message_reader *reader,
                                      const struct sim_message *message) {
  arena_reset(&reader->arena);
  struct reader input = reader_of(message->bytes);
  reader_take(&input, FRAME_PREFIX_BYTES);
  struct frame_header header =
      (message->is_request ? read_request_header : read_response_header)(reader, message, &input);
  struct decoded_message decoded = {header.api, header.version,
                                    .correlation_id = header.correlation_id};
  if (!header.api)
    return decoded;
  decoded.type = message->is_request ? header.api->request : header.api->response;
  struct bytes body = {input.cursor, input.remaining};
  /* The refusal of too new an ApiVersions request comes in version 0 (KIP-511). */
  if (decoded.type == api_versions_api.response && body.size >= 2 &&
      load_i16(body.data) == ERR_UNSUPPORTED_VERSION)
    decoded.version = 0;
  decoded.body = wire_decode(decoded.type, decoded.version, body, &reader->arena);
  return decoded;
}

void message_describe(struct message_reader *reader, const struct sim_message *message,
                      struct buffer *text) {
  struct decoded_message decoded = message_decode(reader, message);
  buffer_printf(text, "<- %s ", message->from->name);
  if (!decoded.api) {
    buffer_printf(text, "%zu bytes of no known API", message->bytes.size);
    return;
  }
  buffer_printf(text, "%s v%d %s %d ", decoded.api->name, decoded.version,
                message->is_request ? "request" : "response", decoded.correlation_id);
  if (decoded.body)
    wire_print(decoded.type, decoded.version, decoded.body, text);
  else
    buffer_printf(text, "(malformed)");
}
