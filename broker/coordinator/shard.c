#include "broker/coordinator/shard.h"

#include "broker/log/log.h"
#include "broker/wire/batch_control.h"

enum {
  LOAD_STEP_BYTES = 256 << 10,
  SLOW_LOAD_STEP_MS = 300,
  LOAD_RETRY_INITIAL_MS = 1000,
  LOAD_RETRY_MAX_MS = 60000,
  LINGER_POLL_MS = 10,
  MAX_WRITE_BYTES = 1048588, /* Kafka's default max.message.bytes */
};

struct wait {
  int64_t offset;
  int64_t deadline_ms;
  void (*done)(void *context, error_code result);
  void *context;
  struct wait *prev, *next;
};

struct shard {
  const struct coordinator_options *options;
  struct env *env;
  struct partition *partition;
  const struct partition_status *status;
  int32_t epoch;
  enum { SHARD_LOADING, SHARD_FAILED, SHARD_ACTIVE, SHARD_CLOSING } phase;
  void *state; /* NULL while failed */

  int64_t load_offset;
  int32_t failed_loads;
  struct env_timer load_timer;
  struct env_job prefetch;
  struct buffer loaded_batches;
  struct codecs codecs;

  struct batch_builder builder;
  bool has_added;
  struct wait *waits; /* offsets and deadlines both ascend */
  struct commit_waiter commit;
  struct env_timer timeout;
};

static void report(const struct shard *shard, const char *phase) {
  env_emit(shard->env, &(struct event){.type = EVENT_COORDINATOR_STATE,
                                       .topic = shard->options->topic,
                                       .partition = shard->status->index,
                                       .epoch = shard->epoch,
                                       .to = phase});
}

static void replay_marker(struct shard *shard, const struct transaction_marker *marker) {
  const struct shard_operations *operations = shard->options->operations;
  if (operations->end_transaction)
    operations->end_transaction(shard->state, marker->producer_id, marker->commit);
}

static bool replay_batch(struct shard *shard, const uint8_t *batch) {
  const struct shard_operations *operations = shard->options->operations;
  struct transaction_marker marker;
  if (batch_read_marker(batch, &marker))
    replay_marker(shard, &marker);
  if (batch_is_control(batch))
    return true;
  bool is_pending = batch_is_transactional(batch) && operations->replay_pending;
  struct record_reader reader = record_reader_of(batch, &shard->codecs);
  for (struct record record; record_next(&reader, &record);)
    if (is_pending ? !operations->replay_pending(shard->state, batch_producer_id(batch), &record)
                   : !operations->replay(shard->state, &record))
      return false;
  return reader.error == ERR_NONE;
}

/* A load that is under way will come to it by itself. */
void shard_note_marker(struct shard *shard, const struct transaction_marker *marker) {
  if (shard->phase == SHARD_ACTIVE)
    replay_marker(shard, marker);
}

/* ---- Loading. It reads to the log's end, as all of a leader's log will be committed. ---- */

static void begin_load(struct shard *shard) {
  shard->phase = SHARD_LOADING;
  shard->state = shard->options->operations->new_state(shard->options->context, shard);
  shard->load_offset = log_start_offset(shard->status->log);
  env_timer_start(shard->env, &shard->load_timer, 0);
  report(shard, "LOADING");
}

static void fail_load(struct shard *shard, error_code cause) {
  env_warn(shard->env, "cannot load %s-%d at offset %lld: %s", shard->options->topic,
           shard->status->index, (long long)shard->load_offset, error_name(cause));
  shard->phase = SHARD_FAILED;
  shard->options->operations->free_state(shard->state, false);
  shard->state = NULL;
  int64_t backoff_ms =
      env_backoff_ms(shard->env, LOAD_RETRY_INITIAL_MS, LOAD_RETRY_MAX_MS, shard->failed_loads++);
  env_timer_start(shard->env, &shard->load_timer, backoff_ms);
  report(shard, "FAILED");
}

static void finish_load(struct shard *shard) {
  buffer_free(&shard->loaded_batches);
  codecs_free(&shard->codecs);
  shard->codecs = (struct codecs){0};
  shard->phase = SHARD_ACTIVE;
  report(shard, "ACTIVE");
  if (shard->options->operations->loaded)
    shard->options->operations->loaded(shard->state);
}

static error_code replay_slice(struct shard *shard, struct file_slice slice) {
  uint8_t *place = buffer_reserve(&shard->loaded_batches, slice.size);
  error_code code = env_file_read(shard->env, slice.file, slice.position, place, slice.size);
  if (code != ERR_NONE)
    return code;
  struct bytes run = {place, slice.size};
  for (const uint8_t *batch; (batch = batch_next(&run));) {
    if (!batch_crc_is_valid(batch))
      return ERR_CORRUPT_MESSAGE;
    if (!replay_batch(shard, batch))
      return ERR_INVALID_RECORD;
    shard->load_offset = batch_next_offset(batch);
  }
  return run.size == 0 ? ERR_NONE : ERR_CORRUPT_MESSAGE;
}

static void load_step(struct shard *shard, bool may_block) {
  struct log *log = shard->status->log;
  struct log_range range = {.from_offset = shard->load_offset,
                            .limit_offset = log_end_offset(log),
                            .max_bytes = LOAD_STEP_BYTES,
                            .at_least_one = true,
                            .may_block = may_block};
  if (ENV_PERTURB(shard->env, "coordinator.short-load-step", 2))
    range.max_bytes = 0;
  struct log_slice found;
  error_code code = log_read(log, &range, &found);
  if (code == ERR_NONE && found.slice.size == 0) {
    finish_load(shard);
    return;
  }
  if (code == ERR_NONE && !found.cached) {
    ENV_PROBE(shard->env, "coordinator-load-not-cached");
    env_file_prefetch(shard->env, found.slice.file, found.slice.position, found.slice.size,
                      &shard->prefetch);
    return;
  }
  if (code == ERR_NONE)
    code = log_report_damage(log, range.from_offset, replay_slice(shard, found.slice));
  if (code != ERR_NONE) {
    fail_load(shard, code);
    return;
  }
  bool is_slow = ENV_PERTURB_MILDLY(shard->env, "coordinator.slow-load", 4);
  env_timer_start(shard->env, &shard->load_timer, is_slow ? SLOW_LOAD_STEP_MS : 0);
}

static void on_load_timer(void *context) {
  struct shard *shard = context;
  if (shard->phase == SHARD_FAILED)
    begin_load(shard);
  else
    load_step(shard, false);
}

static void on_prefetched(void *context, error_code result) {
  if (result == ERR_NONE)
    load_step(context, true);
  else
    fail_load(context, result);
}

/* ---- Writing ---- */

void shard_add(struct shard *shard, struct bytes key, struct bytes value) {
  if (!shard->has_added)
    batch_builder_begin(&shard->builder, (struct batch_options){0});
  shard->has_added = true;
  batch_builder_add(&shard->builder, env_wall_ms(shard->env), key, value);
}

error_code shard_write(struct shard *shard) {
  bool has_added = shard->has_added;
  shard->has_added = false;
  if (shard_availability(shard) != ERR_NONE)
    return ERR_NOT_COORDINATOR;
  if (!has_added)
    return ERR_NONE;
  uint8_t *batch = batch_builder_finish(&shard->builder, NULL);
  size_t size = batch_size(batch);
  if (size > MAX_WRITE_BYTES)
    return ERR_MESSAGE_TOO_LARGE;
  if (ENV_PERTURB(shard->env, "coordinator.write-refused", 20))
    return ERR_COORDINATOR_NOT_AVAILABLE;
  error_code code = partition_append_own(shard->partition, &(struct buffer){batch, size, size});
  if (code == ERR_INVALID_PRODUCER_EPOCH)
    return code;
  if (code != ERR_NONE)
    return code == ERR_NOT_ENOUGH_REPLICAS ? ERR_COORDINATOR_NOT_AVAILABLE : ERR_NOT_COORDINATOR;
  bool is_replayed = replay_batch(shard, batch);
  ASSERT(is_replayed);
  return ERR_NONE;
}

error_code shard_write_in_transaction(struct shard *shard, int64_t producer_id,
                                      int16_t producer_epoch) {
  shard->builder.options = (struct batch_options){.has_producer = true,
                                                  .transactional = true,
                                                  .producer_id = producer_id,
                                                  .producer_epoch = producer_epoch,
                                                  .base_sequence = NO_SEQUENCE};
  return shard_write(shard);
}

/* ---- Waiting ---- */

static void end_first_wait(struct shard *shard, error_code result) {
  struct wait *first = shard->waits;
  struct wait ended = *first;
  DL_DELETE(shard->waits, first);
  free(first);
  ended.done(ended.context, result);
}

/* One commit waiter and one timer, both for the first wait, serve the whole queue. */
static void watch_first_wait(struct shard *shard) {
  commit_waiter_cancel(&shard->commit);
  if (!shard->waits) {
    env_timer_stop(shard->env, &shard->timeout);
    return;
  }
  if (shard_availability(shard) != ERR_NONE) {
    env_timer_start(shard->env, &shard->timeout, shard_lingers(shard) ? LINGER_POLL_MS : 0);
    return;
  }
  partition_await_commit(shard->partition, &shard->commit, shard->waits->offset);
  env_timer_start(shard->env, &shard->timeout, shard->waits->deadline_ms - env_now_ms(shard->env));
}

/* After a demotion the high watermark describes another leader's records (KAFKA-20634). */
static void end_due_waits(void *context) {
  struct shard *shard = context;
  while (shard->waits) {
    if (shard_availability(shard) != ERR_NONE && !shard_lingers(shard)) {
      ENV_PROBE(shard->env, "coordinator-wait-demoted");
      end_first_wait(shard, ERR_NOT_COORDINATOR);
    } else if (shard->waits->offset <= shard->status->high_watermark) {
      end_first_wait(shard, ERR_NONE);
    } else if (shard->waits->deadline_ms <= env_now_ms(shard->env)) {
      ENV_PROBE(shard->env, "coordinator-wait-timed-out");
      end_first_wait(shard, ERR_COORDINATOR_NOT_AVAILABLE);
    } else {
      break;
    }
  }
  watch_first_wait(shard);
}

static void on_commit(void *context, error_code result) {
  struct shard *shard = context;
  if (result != ERR_NONE && !shard_lingers(shard))
    shard->phase = SHARD_CLOSING;
  end_due_waits(shard);
}

void shard_await(struct shard *shard, void (*done)(void *context, error_code result),
                 void *context) {
  struct wait *wait = NEW(struct wait);
  wait->offset = shard_is_current(shard) ? log_end_offset(shard->status->log) : INT64_MAX;
  wait->deadline_ms =
      env_now_ms(shard->env) +
      ENV_PERTURB_WAIT_MS(shard->env, "coordinator.early-timeout", 20, shard->options->timeout_ms);
  wait->done = done;
  wait->context = context;
  DL_APPEND(shard->waits, wait);
  if (shard->waits == wait)
    watch_first_wait(shard);
}

struct held_response {
  struct request *request;
  void *response;
  void (*set_error)(void *response, error_code error);
};

static void release_response(void *context, error_code result) {
  struct held_response *held = context;
  if (result != ERR_NONE)
    held->set_error(held->response, result);
  request_respond(held->request, held->response);
}

void shard_respond(struct shard *shard, struct request *request, void *response,
                   void (*set_error)(void *response, error_code error)) {
  struct held_response *held = ARENA_NEW(&request->arena, struct held_response, 1);
  *held = (struct held_response){request, response, set_error};
  shard_await(shard, release_response, held);
}

/* ---- Life ---- */

struct shard *shard_open(const struct coordinator_options *options, struct partition *partition) {
  struct shard *shard = NEW(struct shard);
  shard->options = options;
  shard->env = options->env;
  shard->partition = partition;
  shard->status = partition_status(partition);
  shard->epoch = shard->status->leader_epoch;
  shard->load_timer = env_timer_of(on_load_timer, shard);
  shard->prefetch = (struct env_job){.done = on_prefetched, .context = shard};
  shard->commit = (struct commit_waiter){.done = on_commit, .context = shard};
  shard->timeout = env_timer_of(end_due_waits, shard);
  begin_load(shard);
  return shard;
}

static void free_shard(struct shard *shard, bool halted) {
  if (shard->state)
    shard->options->operations->free_state(shard->state, halted);
  for (struct wait *wait = shard->waits, *next; wait; wait = next) {
    next = wait->next;
    free(wait);
  }
  commit_waiter_cancel(&shard->commit);
  env_timer_stop(shard->env, &shard->timeout);
  env_timer_stop(shard->env, &shard->load_timer);
  env_job_cancel(shard->env, &shard->prefetch);
  buffer_free(&shard->loaded_batches);
  codecs_free(&shard->codecs);
  batch_builder_free(&shard->builder);
  free(shard);
}

void shard_close(struct shard *shard) {
  if (shard->phase == SHARD_LOADING)
    ENV_PROBE(shard->env, "coordinator-load-interrupted");
  shard->phase = SHARD_CLOSING;
  end_due_waits(shard);
  report(shard, "UNLOADED");
  free_shard(shard, false);
}

void shard_drop(struct shard *shard) {
  free_shard(shard, true);
}

bool shard_is_current(const struct shard *shard) {
  return shard->phase != SHARD_CLOSING && shard->status->is_leader &&
         shard->status->leader_epoch == shard->epoch;
}

bool shard_lingers(const struct shard *shard) {
  return shard->waits && shard->phase == SHARD_ACTIVE && !shard->status->is_leader &&
         env_planted_bug(shard->env, "commit-acked-after-demotion");
}

error_code shard_availability(const struct shard *shard) {
  if (!shard_is_current(shard))
    return ERR_NOT_COORDINATOR;
  if (shard->phase == SHARD_LOADING)
    return ERR_COORDINATOR_LOAD_IN_PROGRESS;
  return shard->phase == SHARD_FAILED ? ERR_COORDINATOR_NOT_AVAILABLE : ERR_NONE;
}

int32_t shard_index(const struct shard *shard) {
  return shard->status->index;
}

void *shard_state(const struct shard *shard) {
  return shard->state;
}

int32_t shard_epoch(const struct shard *shard) {
  return shard->epoch;
}

int64_t shard_end_offset(const struct shard *shard) {
  return log_end_offset(shard->status->log);
}
