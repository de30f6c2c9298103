#include "broker/base/env.h"

__attribute__((format(printf, 3, 0))) static void
emit_sentence(struct env *env, enum event_type type, const char *format, va_list arguments) {
  struct buffer reason = {0};
  buffer_vprintf(&reason, format, arguments);
  env_emit(env, &(struct event){.type = type, .reason = buffer_text(&reason)});
  buffer_free(&reason);
}

void env_warn(struct env *env, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  emit_sentence(env, EVENT_WARNING, format, arguments);
  va_end(arguments);
}

void env_fatal(struct env *env, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  emit_sentence(env, EVENT_FATAL, format, arguments);
  va_end(arguments);
}

int64_t env_random_between(struct env *env, int64_t low, int64_t high) {
  ASSERT(low <= high);
  return low + (int64_t)(env_random(env) % ((uint64_t)(high - low) + 1));
}

struct uuid env_random_uuid(struct env *env) {
  struct uuid id;
  /* Like Kafka, avoid a leading dash, which tools would take for a flag. */
  do {
    store_i64(id.bytes, (int64_t)env_random(env));
    store_i64(id.bytes + 8, (int64_t)env_random(env));
    id.bytes[6] = (id.bytes[6] & 0x0F) | 0x40; /* version 4 */
    id.bytes[8] = (id.bytes[8] & 0x3F) | 0x80;
  } while (uuid_format(id).text[0] == '-');
  return id;
}

int64_t env_backoff_ms(struct env *env, int64_t initial_ms, int64_t max_ms, int32_t attempt) {
  max_ms = min_i64(max_ms, INT32_MAX);
  int64_t delay_ms = min_i64(initial_ms, max_ms);
  for (; attempt > 0 && delay_ms > 0 && delay_ms < max_ms; attempt--)
    delay_ms *= 2;
  delay_ms = min_i64(delay_ms, max_ms);
  return min_i64(env_random_between(env, delay_ms - delay_ms / 5, delay_ms + delay_ms / 5), max_ms);
}
