#include "broker/controller/responses.h"

#include "broker/wire/messages/cluster.h"

/* ---- Responses that mirror their request ---- */

static void *for_create_topics(const struct create_topics_request *body, struct arena *arena) {
  struct create_topics_response *response = WIRE_NEW(arena, create_topics_response, 1);
  response->topics = WIRE_NEW(arena, create_topics_response_topic, body->topics_count);
  response->topics_count = body->topics_count;
  for (int32_t i = 0; i < body->topics_count; i++)
    response->topics[i].name = body->topics[i].name;
  return response;
}

/* A request has either names or topics, by its version. */
static void *for_delete_topics(const struct delete_topics_request *body, struct arena *arena) {
  struct delete_topics_response *response = WIRE_NEW(arena, delete_topics_response, 1);
  response->responses_count = max_i32(body->topics_count, body->topic_names_count);
  response->responses = WIRE_NEW(arena, delete_topics_response_topic, response->responses_count);
  for (int32_t i = 0; i < body->topic_names_count; i++)
    response->responses[i].name = body->topic_names[i];
  for (int32_t i = 0; i < body->topics_count; i++) {
    response->responses[i].name = body->topics[i].name;
    response->responses[i].topic_id = body->topics[i].topic_id;
  }
  return response;
}

static void *for_create_partitions(const struct create_partitions_request *body,
                                   struct arena *arena) {
  struct create_partitions_response *response = WIRE_NEW(arena, create_partitions_response, 1);
  response->results = WIRE_NEW(arena, create_partitions_response_result, body->topics_count);
  response->results_count = body->topics_count;
  for (int32_t i = 0; i < body->topics_count; i++)
    response->results[i].name = body->topics[i].name;
  return response;
}

static void *for_elect_leaders(const struct elect_leaders_request *body, struct arena *arena) {
  struct elect_leaders_response *response = WIRE_NEW(arena, elect_leaders_response, 1);
  int32_t count = max_i32(0, body->topic_partitions_count);
  response->replica_election_results = WIRE_NEW(arena, elect_leaders_response_topic, count);
  response->replica_election_results_count = count;
  for (int32_t i = 0; i < count; i++) {
    const struct elect_leaders_request_topic *asked = &body->topic_partitions[i];
    struct elect_leaders_response_partition *results =
        WIRE_NEW(arena, elect_leaders_response_partition, asked->partitions_count);
    for (int32_t j = 0; j < asked->partitions_count; j++)
      results[j].partition_id = asked->partitions[j];
    response->replica_election_results[i] =
        (struct elect_leaders_response_topic){asked->topic, results, asked->partitions_count};
  }
  return response;
}

void *response_for(struct request *request) {
  if (request->api == &create_topics_api)
    return for_create_topics(request->body, &request->arena);
  if (request->api == &delete_topics_api)
    return for_delete_topics(request->body, &request->arena);
  if (request->api == &create_partitions_api)
    return for_create_partitions(request->body, &request->arena);
  if (request->api == &elect_leaders_api)
    return for_elect_leaders(request->body, &request->arena);
  return wire_new(&request->arena, request->api->response, 1);
}

/* ---- Error codes at any depth ---- */

struct field_visitor {
  const char *name;
  void (*visit)(void *value, void *context);
  void *context;
};

static void visit_fields(const struct wire_type *type, const void *message,
                         struct field_visitor visitor) {
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    struct wire_items items = wire_field_items(field, message);
    if (text_equal(field->name, visitor.name))
      visitor.visit(items.first, visitor.context);
    for (int32_t j = 0; field->kind == WIRE_STRUCT && j < items.count; j++)
      visit_fields(field->type, items.first + (size_t)j * field->item_size, visitor);
  }
}

static void set_code(void *value, void *code) {
  *(error_code *)value = *(error_code *)code;
}

static void set_message(void *value, void *message) {
  *(const char **)value = message;
}

void response_fail(const struct wire_api *api, void *response, error_code code,
                   const char *message) {
  visit_fields(api->response, response, (struct field_visitor){"error_code", set_code, &code});
  visit_fields(api->response, response,
               (struct field_visitor){"error_message", set_message, (void *)message});
}

struct code_search {
  error_code code;
  bool found;
};

static void compare_code(void *value, void *context) {
  struct code_search *search = context;
  search->found = search->found || *(error_code *)value == search->code;
}

bool response_has_error(const struct wire_api *api, const void *response, error_code code) {
  struct code_search search = {code, false};
  visit_fields(api->response, response,
               (struct field_visitor){"error_code", compare_code, &search});
  return search.found;
}
