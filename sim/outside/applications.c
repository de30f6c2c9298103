/* Which application a real client belongs to, and the node that stands for it. */
#include <fnmatch.h>

#include "sim/outside/internal.h"

enum {
  MAX_NAME_LENGTH = 60,
  /* Some programs make up a client.id for each connection. From here on they share one node. */
  MAX_APPLICATIONS = 256,
};

static const char NAME_CHARACTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";

static void drop_connections(void *context) {
  struct application *application = context;
  struct outside *outside = application->outside;
  for (size_t i = 0; i < outside->passages.count; i++) {
    struct passage *passage = outside->passages.items[i];
    if (passage && passage->public.application == &application->public)
      passage_drop(passage);
  }
}

static void *start_process(struct sim_node *node, struct error *error) {
  return node->context;
}

/* The real process outlives a crash of its node, and sees only that its connections end. */
static const struct sim_program PROGRAM = {.start = start_process, .free = drop_connections};

static struct application *find_named(const struct outside *outside, const char *name) {
  for (size_t i = 0; i < outside->applications.count; i++)
    if (text_equal(outside->applications.items[i]->public.name, name))
      return outside->applications.items[i];
  return NULL;
}

static char *numbered(const char *prefix, const char *name, int number) {
  return number == 1 ? text_format("%s%s", prefix, name)
                     : text_format("%s%s-%d", prefix, name, number);
}

static struct application *create(struct outside *outside, const char *name) {
  struct application *application = NEW(struct application);
  struct outside_application *public = &application->public;
  application->outside = outside;
  public->index = outside->applications.count;
  for (int number = 1; !public->name || find_named(outside, public->name); number++) {
    free(public->name);
    public->name = numbered("", name, number);
  }
  for (int number = 1; !public->node; number++) {
    char *node_name = numbered("app-", public->name, number);
    public->node = sim_node_create(
        outside->world,
        &(struct sim_node_spec){.name = node_name, .program = &PROGRAM, .context = application});
    free(node_name);
  }
  *VECTOR_PUSH(&outside->applications) = application;
  sim_node_start(public->node);
  OUTSIDE_NOTIFY(outside, on_application, public);
  return application;
}

static bool matches(const char *pattern, const char *client_id) {
  return fnmatch(pattern, client_id, 0) == 0;
}

struct outside_application *outside_declare(struct outside *outside,
                                            const struct outside_application_spec *spec) {
  struct application *application = find_named(outside, spec->name);
  if (application && application->is_declared)
    return NULL;
  if (!application)
    application = create(outside, spec->name);
  else if (spec->logs_in || spec->at || !matches(spec->client_id, application->client_id))
    drop_connections(application);
  text_replace(&application->client_id, spec->client_id);
  application->is_declared = true;
  application->at = spec->at;
  application->logs_in = spec->logs_in;
  for (size_t i = 0; i < outside->applications.count; i++) {
    struct application *other = outside->applications.items[i];
    if (!other->is_declared && matches(spec->client_id, other->client_id))
      drop_connections(other);
  }
  return &application->public;
}

/* The scenario's come first, in their order. */
static struct application *find_owner(const struct outside *outside, const char *client_id) {
  struct application *own = NULL;
  for (size_t i = 0; i < outside->applications.count; i++) {
    struct application *application = outside->applications.items[i];
    if (application->is_declared && matches(application->client_id, client_id))
      return application;
    if (!application->is_declared && text_equal(application->client_id, client_id))
      own = application;
  }
  return own;
}

static struct application *create_for(struct outside *outside, const char *client_id) {
  char *name = text_format("%.*s", MAX_NAME_LENGTH, *client_id ? client_id : "unnamed");
  for (char *place = name; *place; place++)
    if (!strchr(NAME_CHARACTERS, *place))
      *place = '_';
  struct application *application = create(outside, name);
  application->client_id = text_copy(client_id);
  free(name);
  return application;
}

struct application *application_of_client(struct outside *outside, struct bytes client_id) {
  char *id = text_copy_n(client_id.size ? (const char *)client_id.data : "", client_id.size);
  struct application *application = find_owner(outside, id);
  if (!application && outside->applications.count >= MAX_APPLICATIONS) {
    text_replace(&id, "others");
    application = find_owner(outside, id);
  }
  if (!application)
    application = create_for(outside, id);
  free(id);
  return application;
}

size_t outside_application_count(const struct outside *outside) {
  return outside->applications.count;
}

struct outside_application *outside_application(const struct outside *outside, size_t index) {
  ASSERT(index < outside->applications.count);
  return &outside->applications.items[index]->public;
}

void applications_free(struct outside *outside) {
  for (size_t i = 0; i < outside->applications.count; i++) {
    free(outside->applications.items[i]->public.name);
    free(outside->applications.items[i]->client_id);
    free(outside->applications.items[i]);
  }
  free(outside->applications.items);
}
