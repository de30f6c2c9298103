/* The requests that replicas serve. Each takes the replicas as its part. */
#pragma once

#include "broker/net/request.h"

void handle_produce(void *part, struct request *request);
void handle_fetch(void *part, struct request *request);
void handle_list_offsets(void *part, struct request *request);
void handle_offset_for_leader_epoch(void *part, struct request *request);
