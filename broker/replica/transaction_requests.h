/* WriteTxnMarkers and DescribeProducers. Each takes the replicas as its part. */
#pragma once

#include "broker/net/request.h"

/* How long a leader waits for its markers to be committed before it answers. */
enum { MARKER_COMMIT_TIMEOUT_MS = 5000 };

void handle_write_txn_markers(void *part, struct request *request);
void handle_describe_producers(void *part, struct request *request);
