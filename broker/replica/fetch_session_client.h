/* The client's side of an incremental fetch session (KIP-227): each request names only the
 * partitions whose position changed. One request may be in flight at a time. */
#pragma once

#include "broker/wire/messages/records.h"

/* A partition to fetch, in its owner's memory. Remove it before that memory goes. */
struct fetch_item {
  const char *topic; /* borrowed; it and the two fields below stay fixed while it is added */
  struct uuid topic_id;
  int32_t partition;
  int32_t leader_epoch;
  int32_t last_fetched_epoch;
  int32_t max_bytes;
  int64_t offset;
  int64_t log_start_offset;
  int64_t cleaned_offset;
  struct fetch_slot *slot; /* belongs to the session; NULL unless added */
};

struct fetch_session_client;

struct fetch_session_client *fetch_session_client_new(void);
void fetch_session_client_free(struct fetch_session_client *session);

void fetch_session_client_add(struct fetch_session_client *session, struct fetch_item *item);

/* Does nothing if the item is not added. */
void fetch_session_client_remove(struct fetch_item *item);

/* Call it after changing an added item's position, epochs or limit. */
void fetch_session_client_changed(struct fetch_item *item);

/* Whether an item was added, changed or removed since the last request was prepared. */
bool fetch_session_client_has_changes(const struct fetch_session_client *session);

size_t fetch_session_client_count(const struct fetch_session_client *session);

/* Any one of its items, or NULL. */
struct fetch_item *fetch_session_client_any(const struct fetch_session_client *session);

/* Sets the request's session fields and topics. They last until the session is next used. */
void fetch_session_client_prepare(struct fetch_session_client *session,
                                  struct fetch_request *request);

/* Takes the outcome of the prepared request: its response, or NULL if there was none. Returns
 * whether the response's partitions are to be read. If not, the next request is a full one. */
bool fetch_session_client_accept(struct fetch_session_client *session,
                                 const struct fetch_response *response);

/* The item that a part of the response answers. NULL if it has been removed or changed since the
 * request was prepared, so that the answer is to another question. */
struct fetch_item *fetch_session_client_find(const struct fetch_session_client *session,
                                             const struct fetch_response_topic *topic,
                                             int32_t partition);

/* A walk through a response. Set `session` and `response`, and zero the rest. */
struct fetch_answers {
  const struct fetch_session_client *session;
  const struct fetch_response *response;
  int32_t topic_index, partition_index;
  struct fetch_item *item;
  const struct fetch_response_partition *answer;
};

/* Moves `item` and `answer` to the next part that answers an item. False at the end. */
bool fetch_answers_next(struct fetch_answers *answers);
