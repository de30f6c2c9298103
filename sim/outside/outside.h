/* Real applications in the simulated world. Each is a client node, and each of its real connections
 * is a simulated socket of that node, so faults hit it like any client. Nothing here touches a real
 * socket: it acts on timed inputs, which `mirrorsim serve` adds as they come and a replay has from
 * the start. */
#pragma once

#include "broker/wire/codec.h"
#include "sim/outside/inputs.h"
#include "sim/world/cluster.h"

struct outside;

/* The real clients whose client.id matches a pattern. Read-only, and it lasts as long as the run.
 */
struct outside_application {
  size_t index; /* in the order of their creation */
  char *name;
  struct sim_node *node;
  uint32_t open_connections;
  uint64_t request_count;
  uint64_t response_count;
};

/* Read-only but for `tap`. It lasts until on_close has been told. */
struct outside_connection {
  uint32_t id;
  struct outside_address address;
  /* These three are NULL in the on_close of one that led nowhere, and sent no request. */
  struct outside_application *application;
  struct sim_cluster *cluster;
  struct sim_node *broker;
  void *tap; /* for the tap's own state; NULL at first */
};

/* Its bytes last as long as the run. They are the application's, and may be malformed. */
struct outside_request {
  size_t number;              /* on its connection, from 0 */
  const struct wire_api *api; /* NULL if the key is unknown or the header is malformed */
  int16_t version;            /* which the schema may lack */
  int32_t correlation_id;
  struct bytes client_id;
  struct bytes frame; /* with its size prefix */
  struct bytes body;  /* after the header, for wire_decode() */
};

/* Borrowed for the call. It holds the simulated addresses. */
struct outside_response {
  struct bytes frame;
  struct bytes body; /* empty if the request has no `api` */
};

/* Told inside the world's events, alike in a served run and its replay. Any callback may be NULL.
 */
struct outside_observer {
  void *context;
  /* The scenario has named one, or a client has come that belongs to none. */
  void (*on_application)(void *context, struct outside_application *application);
  /* It has come from the application, and may never reach the broker. */
  void (*on_request)(void *context, struct outside_connection *connection,
                     const struct outside_request *request);
  /* It is handed to the application. Earlier requests without an answer will get none. */
  void (*on_response)(void *context, struct outside_connection *connection,
                      const struct outside_request *request,
                      const struct outside_response *response);
  /* By either side or a fault. Nothing more is told of it, but its requests may still arrive. */
  void (*on_close)(void *context, struct outside_connection *connection);
  void (*on_switch)(void *context, const struct sim_cluster *cluster);
  /* The script is over and every connection is closed. The last settling follows. */
  void (*on_end)(void *context);
};

/* `inputs` is borrowed, and NULL for a run that is not served. */
struct outside *outside_create(struct world *world, const struct outside_inputs *inputs);

/* Before world_free(). It tells no observer. */
void outside_halt(struct outside *outside);

/* After world_free(). */
void outside_free(struct outside *outside);

/* The observer is copied. */
void outside_observe(struct outside *outside, const struct outside_observer *observer);

/* Reads a frame's header. False, with `api` NULL, if that fails. */
bool outside_request_parse(struct bytes frame, struct outside_request *request);

/* ---- For the scenario ---- */

bool outside_is_served(const struct outside *outside);

struct outside_application_spec {
  const char *name;
  const char *client_id;        /* a pattern in which '*' stands for any text */
  const struct sim_cluster *at; /* NULL: beside the cluster that each connection goes to */
  bool logs_in;                 /* whether it reaches the brokers' listener for users */
};

/* NULL if the scenario has used the name already. Clients that came before it and match are
 * disconnected, so that they come back as its own, unless they went by the same name. */
struct outside_application *outside_declare(struct outside *outside,
                                            const struct outside_application_spec *spec);

size_t outside_application_count(const struct outside *outside);
struct outside_application *outside_application(const struct outside *outside, size_t index);

struct outside_switch {
  struct sim_cluster *cluster;
  bool is_bootstrap_only; /* clients learn the cluster's own addresses, and not the switch's */
  bool keeps_connections; /* that went through it to another cluster */
};

/* Until it is set, the switch points at the first cluster. */
void outside_set_switch(struct outside *outside, struct outside_switch setting);

/* Who is called at an OUTSIDE_INTERRUPT. */
void outside_on_interrupt(struct outside *outside, void (*callback)(void *context), void *context);

/* Closes every connection, and takes no more inputs. */
void outside_end(struct outside *outside);

/* ---- For whoever has the real sockets ---- */

bool outside_has_ended(const struct outside *outside);

/* Whether the next microsecond is free of events. Only then may inputs be added for it, since their
 * place among its events would otherwise differ in the replay. */
bool outside_can_take_inputs(const struct outside *outside);

/* Call it between events, after adding inputs for the next microsecond. */
void outside_take_inputs(struct outside *outside);

/* Whether a broker is up behind the address. */
bool outside_is_up(const struct outside *outside, struct outside_address address);

/* Where a response on this connection should send its client for that broker. */
struct outside_address outside_address_of(const struct outside *outside,
                                          const struct outside_connection *connection,
                                          const struct sim_node *broker);

/* How much of its requests the simulated network has yet to take. */
size_t outside_backlog_bytes(const struct outside *outside, uint32_t connection);
