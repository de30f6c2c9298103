/* ReportMirrored and AwaitMirrored. Each takes the replicas as its part. */
#pragma once

#include "broker/net/request.h"
#include "broker/wire/messages/mirror_acks.h"

/* How long a leader holds an AwaitMirrored before it answers. */
enum { AWAIT_MIRRORED_TIMEOUT_MS = 5000 };

void handle_report_mirrored(void *part, struct request *request);
void handle_await_mirrored(void *part, struct request *request);
