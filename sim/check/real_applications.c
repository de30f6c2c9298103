/* Keeps what the tap tells of real applications. */
#include <inttypes.h>

#include "sim/check/real_traffic.h"

struct real_application *checks_add_application(struct checks *checks, const char *name) {
  if (!checks->real) {
    checks->real = NEW(struct real_traffic);
    checks->real->ended_us = NEVER_US;
  }
  struct real_application *application =
      ARENA_NEW(&checks->real->arena, struct real_application, 1);
  application->checks = checks;
  application->name = arena_text(&checks->real->arena, name);
  *VECTOR_PUSH(&checks->real->applications) = application;
  return application;
}

static void application_release(struct real_application *application) {
  text_list_free(&(struct text_list){application->warnings.items, application->warnings.count});
  free(application->clients.items);
  free(application->flows.items);
  free(application->moves.items);
  free(application->fetches.items);
}

void real_traffic_free(struct checks *checks) {
  struct real_traffic *real = checks->real;
  if (!real)
    return;
  receipts_free(real);
  for (size_t i = 0; i < real->applications.count; i++)
    application_release(real->applications.items[i]);
  for (size_t i = 0; i < real->groups.count; i++) {
    buffer_free(&real->groups.items[i]->marks);
    free(real->groups.items[i]->applications.items);
  }
  free(real->applications.items);
  free(real->groups.items);
  codecs_free(&real->codecs);
  arena_free(&real->arena);
  free(real);
}

size_t checks_application_count(const struct checks *checks) {
  return checks->real ? checks->real->applications.count : 0;
}

struct real_application *checks_application(const struct checks *checks, size_t index) {
  ASSERT(index < checks_application_count(checks));
  return checks->real->applications.items[index];
}

void checks_end_applications(struct checks *checks) {
  if (checks->real)
    checks->real->ended_us = world_now_us(checks->world);
}

static struct real_group *find_group(const struct real_traffic *real, const char *name) {
  for (size_t i = 0; i < real->groups.count; i++)
    if (text_equal(real->groups.items[i]->name, name))
      return real->groups.items[i];
  return NULL;
}

bool checks_applications_know(const struct checks *checks, const char *name) {
  for (size_t i = 0; i < checks_application_count(checks); i++) {
    const struct real_application *application = checks_application(checks, i);
    for (size_t j = 0; j < application->flows.count; j++)
      if (text_equal(application->flows.items[j].topic, name))
        return true;
  }
  return checks->real && (find_group(checks->real, name) || receipts_go_to(checks, name));
}

void real_application_set_receipts(struct real_application *application, const char *topic) {
  application->receipts_topic = arena_text(&application->checks->real->arena, topic);
}

struct history_client *real_application_client(struct real_application *application,
                                               struct sim_cluster *cluster,
                                               bool is_read_committed) {
  for (size_t i = 0; i < application->clients.count; i++) {
    struct history_client *client = application->clients.items[i];
    if (client->cluster == cluster && client->is_read_committed == is_read_committed)
      return client;
  }
  struct history_client_spec spec = {ROLE_REAL, application->name, .cluster = cluster};
  struct history_client *client = history_client_started(application->checks->history, &spec);
  client->application = application;
  history_set_read_committed(client, is_read_committed);
  *VECTOR_PUSH(&application->clients) = client;
  return client;
}

void real_application_seen(struct real_application *application, enum real_presence presence) {
  application->presence = presence;
  application->seen_us = world_now_us(application->checks->world);
}

static struct real_flow *find_flow(struct real_application *application,
                                   enum real_direction direction, const char *topic) {
  for (size_t i = 0; i < application->flows.count; i++) {
    struct real_flow *flow = &application->flows.items[i];
    if (flow->direction == direction && text_equal(flow->topic, topic))
      return flow;
  }
  return NULL;
}

void real_application_succeeded(struct real_application *application, enum real_direction direction,
                                const struct sim_cluster *cluster, const char *topic) {
  int64_t now_us = world_now_us(application->checks->world);
  struct real_flow *flow = find_flow(application, direction, topic);
  if (!flow) {
    flow = VECTOR_PUSH(&application->flows);
    flow->topic = arena_text(&application->checks->real->arena, topic);
    flow->direction = direction;
  } else if (flow->cluster != cluster) {
    *VECTOR_PUSH(&application->moves) = (struct real_move){*flow, now_us};
  }
  flow->cluster = cluster;
  flow->success_us = now_us;
}

/* ---- Groups ---- */

struct real_group *real_group_of(const struct real_application *application, const char *name) {
  struct real_traffic *real = application->checks->real;
  struct real_group *group = find_group(real, name);
  if (!group) {
    group = ARENA_NEW(&real->arena, struct real_group, 1);
    group->name = arena_text(&real->arena, name);
    *VECTOR_PUSH(&real->groups) = group;
  }
  for (size_t i = 0; i < group->applications.count; i++)
    if (group->applications.items[i] == application)
      return group;
  *VECTOR_PUSH(&group->applications) = application;
  return group;
}

uint8_t *real_marks(struct real_group *group, const struct history_batch *batch) {
  size_t needed = (size_t)(batch->first_record + batch->record_count);
  if (group->marks.size < needed) {
    size_t extra = needed - group->marks.size;
    memset(buffer_extend(&group->marks, extra), 0, extra);
  }
  return group->marks.data + batch->first_record;
}

/* Several groups may read one topic under one client.id, and each may have each record once. */
static struct real_group *likely_reader(const struct real_application *application,
                                        struct text_list names,
                                        const struct real_delivery *delivery) {
  int64_t first = delivery->from_offset - delivery->base_offset;
  for (size_t i = 0; i < names.count; i++) {
    struct real_group *group = real_group_of(application, names.items[i]);
    if (!(real_marks(group, delivery->batch)[first] & REAL_FETCHED))
      return group;
  }
  return real_group_of(application, names.items[0]);
}

void real_application_fetched(struct real_application *application, struct text_list groups,
                              const struct real_delivery *delivery) {
  ASSERT(groups.count > 0 && delivery->base_offset <= delivery->from_offset &&
         delivery->from_offset < delivery->to_offset &&
         delivery->to_offset <= delivery->base_offset + delivery->batch->record_count);
  struct real_group *group = likely_reader(application, groups, delivery);
  struct real_fetch fetch = {group, delivery->batch->stream->topic,
                             .time_us = world_now_us(application->checks->world)};
  uint8_t *marks = real_marks(group, delivery->batch);
  for (int64_t offset = delivery->from_offset; offset < delivery->to_offset; offset++) {
    uint8_t *mark = &marks[offset - delivery->base_offset];
    fetch.count++;
    fetch.repeat_count += (*mark & REAL_FETCHED) != 0;
    *mark |= REAL_FETCHED;
  }
  *VECTOR_PUSH(&application->fetches) = fetch;
  receipts_note_delivery(application, delivery);
}

/* ---- Warnings ---- */

void real_application_warn(struct real_application *application, const char *format, ...) {
  struct buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  for (size_t i = 0; i < application->warnings.count; i++) {
    if (text_equal(application->warnings.items[i], buffer_text(&text))) {
      buffer_free(&text);
      return;
    }
  }
  *VECTOR_PUSH(&application->warnings) = buffer_text(&text);
}

struct text_list real_application_warnings(const struct real_application *application) {
  const char *name = application->name;
  VECTOR(char *) all = {0};
  for (size_t i = 0; i < application->warnings.count; i++)
    *VECTOR_PUSH(&all) = text_format("%s %s", name, application->warnings.items[i]);
  if (application->malformed.count > 0)
    *VECTOR_PUSH(&all) =
        text_format("%s wrote receipts that are not \"GROUP TOPIC PARTITION OFFSET\": %" PRId64
                    ", and the first is \"%s\"",
                    name, application->malformed.count, application->malformed.first);
  if (application->unmatched.count > 0)
    *VECTOR_PUSH(&all) =
        text_format("%s wrote receipts for records that it had not fetched: %" PRId64
                    ", and the first is \"%s\". A receipt has the record's own offset",
                    name, application->unmatched.count, application->unmatched.first);
  if (application->receipts_topic && application->receipt_count == 0 &&
      application->fetches.count > 0)
    *VECTOR_PUSH(&all) =
        text_format("%s fetched records but wrote no receipt for any to '%s', so its skips were "
                    "not checked",
                    name, application->receipts_topic);
  return (struct text_list){all.items, all.count};
}
