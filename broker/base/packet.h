/* Bytes to send, with slices of files spliced in so that log data need not be copied. */
#pragma once

#include "broker/base/buffer.h"
#include "broker/base/memory.h"

struct env_file;

struct file_slice {
  struct env_file *file; /* borrowed; NULL for no slice */
  int64_t position;
  size_t size;
};

struct packet_slice {
  size_t after; /* how many bytes of the buffer go before it */
  struct file_slice slice;
};

/* A zeroed packet is empty. */
struct packet {
  struct buffer buffer;
  VECTOR(struct packet_slice) slices;
  size_t slice_bytes;
};

static inline size_t packet_size(const struct packet *packet) {
  return packet->buffer.size + packet->slice_bytes;
}

static inline void packet_put_slice(struct packet *packet, struct file_slice slice) {
  *VECTOR_PUSH(&packet->slices) = (struct packet_slice){packet->buffer.size, slice};
  packet->slice_bytes += slice.size;
}

static inline void packet_clear(struct packet *packet) {
  packet->buffer.size = 0;
  packet->slices.count = 0;
  packet->slice_bytes = 0;
}

static inline void packet_free(struct packet *packet) {
  buffer_free(&packet->buffer);
  free(packet->slices.items);
  *packet = (struct packet){0};
}
