/* The first node of a cluster with an authorizer, whose broker and controller listeners both ask
 * for a login: "admin" is a super user, and "alice" has what ACLs give her. */
#pragma once

#include "broker/net/client.h"
#include "broker/wire/messages/access.h"
#include "sim/world/cluster.h"

enum door { AT_BROKER, AT_CONTROLLER, DOOR_COUNT };

struct secured_node {
  struct world *world;
  struct sim_cluster *cluster;
  struct client *admin;
  struct client *alice[DOOR_COUNT];
  struct arena arena;
};

/* For cmocka: alone in its cluster, or as one of three. */
int secured_node_setup(void **state);
int secured_node_setup_with_peers(void **state);
int secured_node_teardown(void **state);

#define SECURED_TEST(test)                                                                         \
  cmocka_unit_test_setup_teardown(test, secured_node_setup, secured_node_teardown)

/* Runs the world until the response comes, which lasts as the node does. NULL if none does. */
const void *secured_node_ask(struct secured_node *node, struct client *client,
                             const struct wire_api *api, int16_t version, const void *request);

/* Replaces all ACLs. */
void secured_node_set_acls(struct secured_node *node, struct acl *acls, int32_t count);

/* A request about the topic "t", the group "g", the transactional id "tx" and the mirror "m", with
 * one item in each array. Other fields are null if they can be, and else have their defaults.
 * `settings` is "FIELD=VALUE ...", where "-" is null for a string, zero for an id, and no items. */
void *secured_node_request(struct secured_node *node, const struct wire_api *api, int16_t version,
                           const char *settings);
