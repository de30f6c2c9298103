/* DeleteRecords, which is answered once every live replica has raised its log's start. */
#pragma once

#include "broker/net/request.h"
#include "broker/replica/state.h"

void handle_delete_records(void *part, struct request *request);

/* To be called when a follower's start offset, the set of live brokers or the leadership may have
 * changed. No request is answered inside the call. */
void deletions_review(struct partition *partition);
