/* The application behind a consumer: it takes a fixed time for each record, in order. */
#pragma once

#include "sim/clients/consumer.h"

/* Queues a delivery. Call processing_run() after the last of a fetch. */
void processing_add(struct consumer *consumer, const struct delivery *delivery);

/* Works through the queue, at once or over time. */
void processing_run(struct consumer *consumer);

/* Drops the queue. */
void processing_abort(struct consumer *consumer);
