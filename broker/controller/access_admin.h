/* CreateAcls, DeleteAcls and AlterClientQuotas. */
#pragma once

#include "broker/net/request.h"

/* Their part is the controller. */
extern const struct route controller_access_routes[];

/* Their part is the forwarder. */
extern const struct route forwarder_access_routes[];

/* quota_admin.c */
void handle_alter_client_quotas(void *part, struct request *request);

/* Kafka's limit on the records of one request. */
enum { MAX_ACCESS_CHANGES = 10000 };
