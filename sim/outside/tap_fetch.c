/* Fetch and ListOffsets. A client may seek where it likes, so each answer is held only against the
 * offset that its own request, or its session, asked for. */
#include "broker/wire/constants.h"
#include "broker/wire/messages/records.h"
#include "broker/wire/record.h"
#include "sim/clients/aborted_list.h"
#include "sim/outside/tap_internal.h"

enum { CONSUMER_REPLICA_ID = -1 };

/* ---- Sessions (KIP-227) ---- */

struct tap_position {
  char *key; /* "PARTITION TOPIC" */
  const char *topic;
  int64_t offset;
  bool has_failed; /* in the present answer */
  UT_hash_handle hh;
};

static void position_free(struct tap_position *position) {
  free(position->key);
  free(position);
}

void tap_session_clear(struct tap_session *session) {
  HASH_RELEASE(struct tap_position, session->positions, position_free);
}

static const char *key_of(const struct tap_call *call, const char *topic, int32_t partition) {
  return arena_format(&call->tap->scratch, "%d %s", partition, topic);
}

/* NULL if it is not known, or `topic` is NULL. */
static struct tap_position *find_position(const struct tap_call *call, const char *topic,
                                          int32_t partition) {
  if (!topic)
    return NULL;
  const char *key = key_of(call, topic, partition);
  struct tap_position *position;
  HASH_FIND_STR(call->line->session.positions, key, position);
  return position;
}

static void set_position(const struct tap_call *call, const char *topic,
                         const struct fetch_request_partition *asked) {
  struct tap_position *position = find_position(call, topic, asked->partition);
  if (!position) {
    position = NEW(struct tap_position);
    position->key = text_copy(key_of(call, topic, asked->partition));
    position->topic = strchr(position->key, ' ') + 1;
    HASH_ADD_KEYPTR(hh, call->line->session.positions, position->key, strlen(position->key),
                    position);
  }
  position->offset = asked->fetch_offset;
}

static void forget_position(struct tap_session *session, struct tap_position *position) {
  if (!position)
    return;
  HASH_DEL(session->positions, position);
  position_free(position);
}

/* If a request of the session went another way, what it changed is not known. */
static void follow_session(const struct tap_call *call, const struct fetch_request *request,
                           const struct fetch_response *response) {
  struct tap_session *session = &call->line->session;
  if (request->session_epoch <= 0 || request->session_id != session->id ||
      request->session_epoch != session->next_epoch)
    tap_session_clear(session);
  session->id = response->session_id;
  session->next_epoch = request->session_epoch == INT32_MAX ? 1 : request->session_epoch + 1;
  TAP_EACH (topic, request, topics) {
    const char *name = tap_topic_name(call, topic->topic, topic->topic_id);
    TAP_EACH (partition, topic, partitions) {
      if (name)
        set_position(call, name, partition);
    }
  }
  TAP_EACH (topic, request, forgotten_topics_data) {
    const char *name = tap_topic_name(call, topic->topic, topic->topic_id);
    TAP_EACH (index, topic, partitions) {
      if (request->session_epoch > 0)
        forget_position(session, find_position(call, name, *index));
    }
  }
}

/* ---- Records ---- */

struct reading {
  const struct tap_call *call;
  struct history_client *client;
  const char *topic;
  int32_t partition;
  int64_t offset; /* what comes next, or -1 while that is not known */
  struct text_list groups;
};

static void deliver_range(const struct reading *reading, struct real_delivery delivery) {
  delivery.from_offset = max_i64(delivery.from_offset, reading->offset);
  if (delivery.from_offset < delivery.to_offset &&
      delivery.to_offset <= delivery.base_offset + delivery.batch->record_count)
    real_application_fetched(reading->call->line->application, reading->groups, &delivery);
}

static void deliver(const struct reading *reading, const uint8_t *bytes) {
  const struct history_batch *batch =
      history_delivered(reading->client, reading->topic, reading->partition, bytes);
  int64_t base_offset = batch_base_offset(bytes);
  if (!batch)
    return;
  if (!batch_was_compacted(bytes)) {
    deliver_range(
        reading, (struct real_delivery){batch, base_offset, base_offset, batch_next_offset(bytes)});
    return;
  }
  struct record_reader reader = record_reader_of(bytes, &reading->call->tap->codecs);
  for (struct record record; record_next(&reader, &record);)
    deliver_range(reading,
                  (struct real_delivery){batch, base_offset, record.offset, record.offset + 1});
}

static void read_batches(struct reading *reading, const struct fetch_response_partition *answer) {
  struct aborted_list aborted = aborted_list_of(answer, reading->client->is_read_committed);
  struct bytes run = answer->records.bytes;
  bool is_sound = true;
  for (const uint8_t *batch;
       (batch = batch_next(&run)) && (is_sound = batch_crc_is_valid(batch));) {
    if (reading->offset >= 0)
      history_polled(reading->client, reading->topic, reading->partition, reading->offset, batch);
    if (aborted_list_hides(&aborted, batch))
      history_withheld(reading->client, reading->topic, reading->partition, batch);
    else
      deliver(reading, batch);
    reading->offset = max_i64(reading->offset, batch_next_offset(batch));
  }
  if (!is_sound || batch_run_error(run, NULL) != ERR_NONE)
    history_damaged(reading->client, reading->topic, reading->partition, reading->offset);
  aborted_list_free(&aborted);
}

static void read_partition(const struct tap_call *call, struct history_client *client,
                           const char *topic, const struct fetch_response_partition *answer) {
  struct tap_position *position = find_position(call, topic, answer->partition_index);
  if (position)
    position->has_failed = answer->error_code != ERR_NONE;
  if (!topic || answer->error_code != ERR_NONE || answer->records.bytes.size == 0)
    return;
  struct reading reading = {call,
                            client,
                            topic,
                            answer->partition_index,
                            position ? position->offset : -1,
                            tap_groups_reading(call, topic)};
  read_batches(&reading, answer);
}

/* A session's answer leaves out the partitions that have no news, and those have succeeded too. */
static void note_successes(const struct tap_line *line) {
  const char *last = NULL;
  HASH_EACH (struct tap_position, position, line->session.positions) {
    if (!position->has_failed && !text_equal(last, position->topic)) {
      real_application_succeeded(line->application, REAL_READING, line->cluster, position->topic);
      last = position->topic;
    }
    position->has_failed = false;
  }
}

static void on_fetched(struct tap_call *call, const void *asked, const void *answered) {
  const struct fetch_request *request = asked;
  const struct fetch_response *response = answered;
  /* Who poses as a replica is given what is not committed. */
  if (response->error_code != ERR_NONE || request->replica_id != CONSUMER_REPLICA_ID ||
      request->replica_state.replica_id != CONSUMER_REPLICA_ID) {
    tap_session_clear(&call->line->session);
    return;
  }
  follow_session(call, request, response);
  struct history_client *client = real_application_client(
      call->line->application, call->line->cluster, request->isolation_level == READ_COMMITTED);
  TAP_EACH (topic, response, responses) {
    const char *name = tap_topic_name(call, topic->topic, topic->topic_id);
    TAP_EACH (partition, topic, partitions) {
      read_partition(call, client, name, partition);
    }
  }
  note_successes(call->line);
}

/* ---- ListOffsets ---- */

static bool asks_for_latest(const struct list_offsets_request *request, const char *name,
                            int32_t index) {
  TAP_EACH (topic, request, topics) {
    TAP_EACH (partition, topic, partitions) {
      if (partition->partition_index == index && partition->timestamp != TIMESTAMP_LATEST &&
          text_equal(topic->name, name))
        return false;
    }
  }
  return request->isolation_level == READ_UNCOMMITTED && request->replica_id == CONSUMER_REPLICA_ID;
}

static void on_offsets_listed(struct tap_call *call, const void *request, const void *answered) {
  const struct list_offsets_response *response = answered;
  TAP_EACH (topic, response, topics) {
    TAP_EACH (partition, topic, partitions) {
      struct history_offset latest =
          tap_offset(call, NULL, topic->name, partition->partition_index, partition->offset);
      if (partition->error_code == ERR_NONE &&
          asks_for_latest(request, latest.topic, latest.partition))
        history_latest_offset(tap_client(call), &latest);
    }
  }
}

const struct tap_api TAP_FETCH_APIS[] = {
    {&fetch_api, .on_response = on_fetched},
    {&list_offsets_api, .on_response = on_offsets_listed},
    {0},
};
