#include "broker/replica/fetch_session_client.h"

#include "broker/base/containers.h"
#include "broker/base/text.h"
#include "broker/replica/fetch_key.h"

/* A partition that the session has, or has had and the broker is yet to be told to forget. */
struct fetch_slot {
  struct fetch_session_client *session;
  struct fetch_item *item; /* NULL once removed */
  char *topic;
  struct uuid topic_id;
  int32_t partition;
  bool is_dirty;
  struct fetch_slot *prev, *next; /* among the dirty */
  UT_hash_handle hh;              /* by topic id, while it has an item */
  UT_hash_handle by_name;
  struct fetch_key id_key, name_key;
};

struct fetch_session_client {
  int32_t id;
  int32_t epoch; /* 0 asks for a new session, with a full request */
  struct fetch_slot *slots;
  struct fetch_slot *slots_by_name;
  struct fetch_slot *dirty;
  size_t dirty_count;
  struct arena arena;
};

struct fetch_session_client *fetch_session_client_new(void) {
  return NEW(struct fetch_session_client);
}

static void mark_dirty(struct fetch_slot *slot) {
  if (slot->is_dirty)
    return;
  slot->is_dirty = true;
  slot->session->dirty_count++;
  DL_APPEND(slot->session->dirty, slot);
}

/* Empties the dirty list, which is where removed slots end. */
static void mark_all_clean(struct fetch_session_client *session) {
  for (struct fetch_slot *slot = session->dirty, *next; slot; slot = next) {
    next = slot->next;
    slot->is_dirty = false;
    if (!slot->item) {
      free(slot->topic);
      free(slot);
    }
  }
  session->dirty = NULL;
  session->dirty_count = 0;
}

void fetch_session_client_free(struct fetch_session_client *session) {
  if (!session)
    return;
  for (struct fetch_item *item; (item = fetch_session_client_any(session));)
    fetch_session_client_remove(item);
  mark_all_clean(session);
  arena_free(&session->arena);
  free(session);
}

void fetch_session_client_add(struct fetch_session_client *session, struct fetch_item *item) {
  ASSERT(!item->slot);
  struct fetch_slot *slot = NEW(struct fetch_slot);
  slot->session = session;
  slot->item = item;
  slot->topic = text_copy(item->topic);
  slot->topic_id = item->topic_id;
  slot->partition = item->partition;
  fetch_key_of_id(&slot->id_key, item->topic_id, item->partition);
  fetch_key_of_name(&slot->name_key, item->topic, item->partition);
  HASH_ADD_BYHASHVALUE(hh, session->slots, id_key.bytes, slot->id_key.size, slot->id_key.hash,
                       slot);
  HASH_ADD_BYHASHVALUE(by_name, session->slots_by_name, name_key.bytes, slot->name_key.size,
                       slot->name_key.hash, slot);
  item->slot = slot;
  mark_dirty(slot);
}

void fetch_session_client_remove(struct fetch_item *item) {
  struct fetch_slot *slot = item->slot;
  if (!slot)
    return;
  HASH_DELETE(hh, slot->session->slots, slot);
  HASH_DELETE(by_name, slot->session->slots_by_name, slot);
  item->slot = NULL;
  slot->item = NULL;
  mark_dirty(slot);
}

void fetch_session_client_changed(struct fetch_item *item) {
  mark_dirty(item->slot);
}

bool fetch_session_client_has_changes(const struct fetch_session_client *session) {
  return session->dirty_count > 0;
}

size_t fetch_session_client_count(const struct fetch_session_client *session) {
  return HASH_COUNT(session->slots);
}

struct fetch_item *fetch_session_client_any(const struct fetch_session_client *session) {
  return session->slots ? session->slots->item : NULL;
}

static void add_wanted(struct fetch_request *request, const struct fetch_item *item,
                       struct fetch_request_partition *partition) {
  *partition = (struct fetch_request_partition){
      .partition = item->partition,
      .current_leader_epoch = item->leader_epoch,
      .fetch_offset = item->offset,
      .last_fetched_epoch = item->last_fetched_epoch,
      .log_start_offset = item->log_start_offset,
      .cleaned_offset = item->cleaned_offset,
      .partition_max_bytes = item->max_bytes,
  };
  struct fetch_request_topic *last =
      request->topics_count > 0 ? &request->topics[request->topics_count - 1] : NULL;
  if (last && (last->topic == item->topic || strcmp(last->topic, item->topic) == 0))
    last->partitions_count++;
  else
    request->topics[request->topics_count++] =
        (struct fetch_request_topic){item->topic, item->topic_id, partition, 1};
}

/* A broker forgets after it adds, so a partition that came back must not be listed. */
static void add_forgotten(struct fetch_session_client *session, struct fetch_request *request,
                          const struct fetch_slot *slot) {
  struct fetch_slot *again;
  FETCH_KEY_FIND(by_name, session->slots_by_name, &slot->name_key, again);
  if (again && uuid_equal(again->topic_id, slot->topic_id))
    return;
  int32_t *partition = ARENA_NEW(&session->arena, int32_t, 1);
  *partition = slot->partition;
  request->forgotten_topics_data[request->forgotten_topics_data_count++] =
      (struct fetch_request_forgotten_topic){arena_text(&session->arena, slot->topic),
                                             slot->topic_id, partition, 1};
}

void fetch_session_client_prepare(struct fetch_session_client *session,
                                  struct fetch_request *request) {
  bool is_full = session->epoch == 0;
  if (is_full)
    HASH_EACH (struct fetch_slot, slot, session->slots)
      mark_dirty(slot);
  struct arena *arena = &session->arena;
  size_t most = session->dirty_count;
  arena_reset(arena);
  request->session_id = session->id;
  request->session_epoch = session->epoch;
  request->topics = arena_allocate(arena, most * sizeof *request->topics);
  request->topics_count = 0;
  request->forgotten_topics_data =
      arena_allocate(arena, most * sizeof *request->forgotten_topics_data);
  request->forgotten_topics_data_count = 0;
  struct fetch_request_partition *partitions = arena_allocate(arena, most * sizeof *partitions);
  for (const struct fetch_slot *slot = session->dirty; slot; slot = slot->next) {
    if (slot->item)
      add_wanted(request, slot->item, partitions++);
    else if (!is_full)
      add_forgotten(session, request, slot);
  }
  mark_all_clean(session);
}

bool fetch_session_client_accept(struct fetch_session_client *session,
                                 const struct fetch_response *response) {
  if (!response || response->error_code) {
    if (response && response->error_code == ERR_FETCH_SESSION_ID_NOT_FOUND)
      session->id = 0;
    session->epoch = 0;
    return false;
  }
  session->id = response->session_id;
  if (session->id == 0)
    session->epoch = 0;
  else
    session->epoch = session->epoch == INT32_MAX ? 1 : session->epoch + 1;
  return true;
}

struct fetch_item *fetch_session_client_find(const struct fetch_session_client *session,
                                             const struct fetch_response_topic *topic,
                                             int32_t partition) {
  struct fetch_key key;
  struct fetch_slot *slot;
  if (uuid_is_zero(topic->topic_id)) {
    fetch_key_of_name(&key, topic->topic, partition);
    FETCH_KEY_FIND(by_name, session->slots_by_name, &key, slot);
  } else {
    fetch_key_of_id(&key, topic->topic_id, partition);
    FETCH_KEY_FIND(hh, session->slots, &key, slot);
  }
  return slot && !slot->is_dirty ? slot->item : NULL;
}

bool fetch_answers_next(struct fetch_answers *answers) {
  for (; answers->topic_index < answers->response->responses_count; answers->topic_index++) {
    const struct fetch_response_topic *topic = &answers->response->responses[answers->topic_index];
    while (answers->partition_index < topic->partitions_count) {
      answers->answer = &topic->partitions[answers->partition_index++];
      answers->item =
          fetch_session_client_find(answers->session, topic, answers->answer->partition_index);
      if (answers->item)
        return true;
    }
    answers->partition_index = 0;
  }
  return false;
}
