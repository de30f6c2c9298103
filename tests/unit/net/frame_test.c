#include "tests/unit/test.h"

#include "broker/net/frame.h"

enum { LARGE_BYTES = 5 << 20, PIECE_BYTES = 50000 };

static void put_frame(struct buffer *stream, size_t size, uint64_t *seed) {
  buffer_put_i32(stream, (int32_t)size);
  for (size_t i = 0; i < size; i++)
    buffer_put_i8(stream, (int8_t)test_random(seed));
}

/* Reads as a host does, into the frame's room if it has any. Returns how much went there. */
static size_t gather(struct buffer *frame, struct bytes *stream) {
  size_t in_place = 0;
  for (enum frame_status status = FRAME_PARTIAL; status != FRAME_WHOLE;) {
    struct room room = frame_room(frame);
    struct bytes piece = {stream->data, min_size(stream->size, PIECE_BYTES)};
    if (room.size > 0) {
      piece.size = min_size(piece.size, room.size);
      piece.data = memcpy(room.data, stream->data, piece.size);
      in_place += piece.size;
    }
    size_t offered = piece.size;
    status = frame_gather(frame, &piece, INT32_MAX);
    assert_true(room.size == 0 || piece.size == 0);
    *stream = bytes_skip(*stream, offered - piece.size);
  }
  return in_place;
}

static void a_large_frame_is_received_in_place_and_takes_nothing_of_the_next(void **state) {
  struct buffer sent = {0}, frame = {0};
  uint64_t seed = 1;
  put_frame(&sent, LARGE_BYTES, &seed);
  size_t first_size = sent.size;
  put_frame(&sent, PIECE_BYTES, &seed);
  struct bytes stream = buffer_bytes(&sent);
  assert_true(gather(&frame, &stream) > LARGE_BYTES - 2 * PIECE_BYTES);
  assert_true(bytes_equal(buffer_bytes(&frame), (struct bytes){sent.data, first_size}));
  frame_recycle_in_stream(&frame);
  assert_true(frame.capacity > LARGE_BYTES);

  gather(&frame, &stream);
  assert_true(bytes_equal(buffer_bytes(&frame), bytes_skip(buffer_bytes(&sent), first_size)));
  frame_recycle_in_stream(&frame);
  assert_int_equal(frame.capacity, 0);
  buffer_free(&sent);
}

static void room_follows_what_arrived_and_not_what_is_claimed(void **state) {
  static const uint8_t START[PIECE_BYTES] = {0x40};
  struct buffer frame = {0};
  struct bytes prefix = {START, FRAME_PREFIX_BYTES};
  struct bytes rest = {START + prefix.size, PIECE_BYTES - prefix.size};
  assert_int_equal(frame_gather(&frame, &prefix, INT32_MAX), FRAME_PARTIAL);
  assert_int_equal(frame_room(&frame).size, 0);
  assert_int_equal(frame_gather(&frame, &rest, INT32_MAX), FRAME_PARTIAL);
  assert_true(frame_room(&frame).size > 0);
  assert_in_range(frame.capacity, PIECE_BYTES, 10 * PIECE_BYTES);
  buffer_free(&frame);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_large_frame_is_received_in_place_and_takes_nothing_of_the_next),
      cmocka_unit_test(room_follows_what_arrived_and_not_what_is_claimed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
