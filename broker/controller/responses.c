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

const struct wire_field *field_named(const struct wire_type *type, const char *name) {
  for (size_t i = 0; i < type->field_count; i++)
    if (text_equal(type->fields[i].name, name))
      return &type->fields[i];
  return NULL;
}

static bool lists_entries(const struct wire_field *field) {
  return field->is_array && field->kind == WIRE_STRUCT;
}

static int32_t count_entries(const struct wire_field *field, const void *owner) {
  return lists_entries(field) ? max_i32(0, wire_field_items(field, owner).count) : 0;
}

/* Appends to `echoes`, which has room, an entry for each of the field's. */
static void echo_items(const struct wire_field *asked, const void *from,
                       const struct wire_field *answered, struct wire_items *echoes,
                       struct arena *arena) {
  for (int32_t i = 0; i < count_entries(asked, from); i++)
    echo_fields(asked->type, wire_field_items(asked, from).first + (size_t)i * asked->item_size,
                answered->type, echoes->first + (size_t)echoes->count++ * answered->item_size,
                arena);
}

void echo_fields(const struct wire_type *from_type, const void *from,
                 const struct wire_type *to_type, void *to, struct arena *arena) {
  for (size_t i = 0; i < to_type->field_count; i++) {
    const struct wire_field *answered = &to_type->fields[i];
    const struct wire_field *asked = field_named(from_type, answered->name);
    if (asked && lists_entries(asked) && lists_entries(answered)) {
      struct wire_items echoes = {
          wire_new(arena, answered->type, (size_t)count_entries(asked, from)), 0};
      echo_items(asked, from, answered, &echoes, arena);
      wire_field_set_items(answered, to, echoes);
    } else if (asked && asked->kind == answered->kind && asked->kind != WIRE_STRUCT &&
               !asked->is_array && !answered->is_array) {
      memcpy(wire_field_items(answered, to).first, wire_field_items(asked, from).first,
             asked->item_size);
    }
  }
}

static void echo_entries(const struct wire_type *from_type, const void *from,
                         const struct wire_type *to_type, void *to, struct arena *arena) {
  size_t place = 0, count = 0;
  while (place < to_type->field_count && !lists_entries(&to_type->fields[place]))
    place++;
  if (place == to_type->field_count)
    return;
  const struct wire_field *answered = &to_type->fields[place];
  for (size_t i = 0; i < from_type->field_count; i++)
    count += (size_t)count_entries(&from_type->fields[i], from);
  struct wire_items echoes = {wire_new(arena, answered->type, count), 0};
  for (size_t i = 0; i < from_type->field_count; i++)
    echo_items(&from_type->fields[i], from, answered, &echoes, arena);
  wire_field_set_items(answered, to, echoes);
}

void *response_for(struct request *request) {
  if (request->api == &create_topics_api)
    return for_create_topics(request->body, &request->arena);
  if (request->api == &delete_topics_api)
    return for_delete_topics(request->body, &request->arena);
  if (request->api == &elect_leaders_api)
    return for_elect_leaders(request->body, &request->arena);
  void *response = wire_new(&request->arena, request->api->response, 1);
  if (!request->api->is_internal)
    echo_entries(request->api->request, request->body, request->api->response, response,
                 &request->arena);
  return response;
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

const char *message_of(error_code code, const struct error *error, struct arena *arena) {
  return code == ERR_NONE ? NULL : arena_text(arena, error->message);
}

void response_fail_unauthorized(const struct wire_api *api, void *response) {
  response_fail(api, response, ERR_CLUSTER_AUTHORIZATION_FAILED, "Cluster authorization failed.");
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
