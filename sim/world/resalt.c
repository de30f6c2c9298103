/* The world's random streams, and new randomness for them from the middle of a run on. */
#include "sim/world/storage.h"
#include "sim/world/transport.h"

static struct random_stream stream_named(uint64_t seed, const char *format, va_list arguments) {
  struct buffer name = {0};
  buffer_vprintf(&name, format, arguments);
  struct random_stream stream = random_stream_of(seed, buffer_text(&name));
  buffer_free(&name);
  return stream;
}

struct random_stream world_random_stream(const struct world *world, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  struct random_stream stream = stream_named(world->seed ^ world->timing_salt, format, arguments);
  va_end(arguments);
  return stream;
}

struct random_stream world_choice_stream(const struct world *world, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  struct random_stream stream = stream_named(world->seed ^ world->choice_salt, format, arguments);
  va_end(arguments);
  return stream;
}

static void resalt_machine(struct machine *machine, uint64_t salt) {
  random_resalt(&machine->random, salt);
  random_resalt(&machine->perturbation_random, salt);
  random_resalt(&machine->clock_random, salt);
  random_resalt(&machine->network_random, salt);
  if (machine->disk)
    random_resalt(&machine->disk->random, salt);
  for (struct env_socket *socket = machine->sockets; socket; socket = socket->next)
    random_resalt(&socket->connection->random, salt);
}

void world_resalt(struct world *world, uint64_t salt, bool redraws_choices) {
  struct random_stream mixer = {world->timing_salt ^ salt};
  world->timing_salt = random_next(&mixer);
  if (redraws_choices)
    world->choice_salt = random_next(&mixer);
  for (size_t i = 0; i < world->nodes.count; i++)
    resalt_machine(machine_of(world->nodes.items[i]), world->timing_salt);
  network_resalt(world, world->timing_salt);
}

struct random_stream *world_choice(const struct world *world, struct random_stream *stream) {
  random_resalt(stream, world->choice_salt);
  return stream;
}
