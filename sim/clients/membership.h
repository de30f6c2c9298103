/* A consumer's dealings with its group's coordinator: finding it, committing, giving partitions up
 * and leaving. group_protocol.h has what differs between the protocols. */
#pragma once

#include "sim/clients/consumer.h"

struct membership;

struct membership_spec {
  struct sim_node *node;
  const struct consumer_group_options *options; /* borrowed, as all these are */
  struct history_client *history;
  struct consumer_status *status;
  /* It has left the group. It runs from a timer, and may free the membership. */
  void (*on_left)(void *context);
  void *context;
};

struct membership *membership_start(const struct membership_spec *spec);
void membership_free(struct membership *membership);

/* Commits, leaves the group and calls on_left, or gives up and calls it after 30 s. */
void membership_leave(struct membership *membership);
