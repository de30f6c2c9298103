/* A source's decisions about what other clusters' mirrors ask of it. */
#pragma once

#include "broker/metadata/image.h"
#include "broker/net/request.h"

struct controller;

void handle_hold_topics(void *part, struct request *request);
void handle_list_holds(void *part, struct request *request);

/* The topic is mirrored from that cluster now, which so holds it no more. Any fence ends too: the
 * mirror keeps the topic read-only, and its stop must make it writable. */
void holds_end_for_start(struct controller *controller, const struct image_topic *topic,
                         const char *cluster_id, struct arena *arena);
