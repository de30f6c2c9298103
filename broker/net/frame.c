#include "broker/net/frame.h"

#include "broker/wire/messages/cluster.h"
#include "broker/wire/primitives.h"

/* Far from the numbers that Kafka gives out. */
enum { ORIGIN_TAG = 12800 };

/* Returns whether the buffer reached `size`. */
static bool fill_to(struct buffer *frame, struct bytes *input, size_t size) {
  if (frame->size >= size)
    return true;
  size_t count = min_size(size - frame->size, input->size);
  if (frame->size > 0 && input->data == frame->data + frame->size)
    frame->size += count;
  else
    buffer_put(frame, input->data, count);
  *input = bytes_skip(*input, count);
  return frame->size == size;
}

enum frame_status frame_gather(struct buffer *frame, struct bytes *input, int32_t max_size_bytes) {
  size_t size = frame->size == 0 ? frame_whole_size(*input, max_size_bytes) : 0;
  if (size == 0) {
    if (!fill_to(frame, input, FRAME_PREFIX_BYTES))
      return FRAME_PARTIAL;
    int32_t claimed = load_i32(frame->data);
    if (claimed < 0 || claimed > max_size_bytes)
      return FRAME_BAD_SIZE;
    size = FRAME_PREFIX_BYTES + (size_t)claimed;
  }
  return fill_to(frame, input, size) ? FRAME_WHOLE : FRAME_PARTIAL;
}

struct room frame_room(struct buffer *frame) {
  /* Less is not worth a read of its own, and more would hold up other connections. */
  enum { LEAST_BYTES = 32 << 10, MOST_BYTES = 1 << 20 };
  if (frame->size < LEAST_BYTES)
    return (struct room){0};
  size_t missing = FRAME_PREFIX_BYTES + (size_t)load_i32(frame->data) - frame->size;
  if (missing < LEAST_BYTES)
    return (struct room){0};
  size_t size = min_size(missing, min_size(4 * frame->size, MOST_BYTES));
  return (struct room){buffer_reserve(frame, size), size};
}

static void put_size(struct packet *packet) {
  store_i32(packet->buffer.data, (int32_t)(packet_size(packet) - FRAME_PREFIX_BYTES));
}

__attribute__((cold)) static void put_origin(struct buffer *out,
                                             const struct request_origin *origin) {
  size_t start = wire_begin_tag(out, ORIGIN_TAG);
  wire_put_string(out, origin->principal, true, false);
  wire_put_string(out, origin->host, true, false);
  wire_put_string(out, origin->client_id, true, false);
  buffer_put_i16(out, origin->version);
  wire_end_tag(out, start);
}

const struct request_origin *frame_get_request_tags(struct reader *in, struct arena *arena) {
  struct request_origin *origin = NULL;
  for (uint64_t count = reader_uvarint(in); UNLIKELY(count > 0) && !in->failed; count--) {
    struct reader value;
    if (wire_get_tag(in, &value) != ORIGIN_TAG || in->failed)
      continue;
    origin = ARENA_NEW(arena, struct request_origin, 1);
    origin->principal = wire_get_string(&value, arena, true, false);
    origin->host = wire_get_string(&value, arena, true, false);
    origin->client_id = wire_get_string(&value, arena, true, false);
    origin->version = reader_i16(&value);
    if (value.failed)
      reader_fail(in);
  }
  return origin;
}

void frame_put_request(struct packet *packet, const struct frame_header *header,
                       struct bytes client_id, const void *request) {
  uint8_t *fixed = buffer_extend(&packet->buffer, FRAME_PREFIX_BYTES + 8) + FRAME_PREFIX_BYTES;
  store_i16(fixed, header->api->key);
  store_i16(fixed + 2, header->version);
  store_i32(fixed + 4, header->correlation_id);
  /* Never compact, so that any broker can read the header of any ApiVersions request. */
  wire_put_raw_string(&packet->buffer, client_id, false, true);
  if (header->version >= header->api->flexible_from) {
    buffer_put_i8(&packet->buffer, header->origin ? 1 : 0); /* the count of tagged fields */
    if (header->origin)
      put_origin(&packet->buffer, header->origin);
  }
  header->api->request->encode(packet, request, header->version);
  put_size(packet);
}

/* A client reads the answer to ApiVersions before it knows which version that has (KIP-511). */
bool frame_response_has_tags(const struct frame_header *header) {
  return header->version >= header->api->flexible_from && header->api != &api_versions_api;
}

void frame_put_response(struct packet *packet, const struct frame_header *header,
                        const void *response) {
  uint8_t *fixed = buffer_extend(&packet->buffer, FRAME_PREFIX_BYTES + 4) + FRAME_PREFIX_BYTES;
  store_i32(fixed, header->correlation_id);
  if (frame_response_has_tags(header))
    buffer_put_i8(&packet->buffer, 0);
  header->api->response->encode(packet, response, header->version);
  put_size(packet);
}
