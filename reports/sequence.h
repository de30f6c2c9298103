/* Picks the steps that led to one violation, for its sequence diagram: the latest of each weight,
 * so that a long run costs no more than a short one. */
#pragma once

#include "reports/message_fields.h"
#include "reports/subject.h"

struct sequence;

/* `topic_names` is borrowed, and may grow. It lasts as long as the process. */
struct sequence *sequence_create(const struct world *world, const struct subject *subject,
                                 const json_t *topic_names);

/* Tell it everything, in order. */
void sequence_on_step(struct sequence *sequence);
void sequence_on_message(struct sequence *sequence, const struct sim_message *message,
                         const struct decoded_message *decoded);
void sequence_on_event(struct sequence *sequence, const struct sim_node *node,
                       const struct event *event);

/* A fault, its healing, or a node's start or end. `node` may be NULL. */
void sequence_on_mishap(struct sequence *sequence, const struct sim_node *node, const char *type,
                        const char *text);

/* In no order, and some twice; page/sequence.js has the form. */
json_t *sequence_json(struct sequence *sequence);
