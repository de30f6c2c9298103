/* Answers net/access.h from the node's settings and the ACLs in its image. It keeps no decision, so
 * a change takes effect with the next question. */
#pragma once

#include "broker/net/access.h"
#include "broker/quorum/quorum.h"

#define STANDARD_AUTHORIZER "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

/* ERR_INVALID_CONFIG for another class, or for a super user that is no principal. */
error_code authorizer_check_config(const struct broker_config *config, struct error *error);

/* NULL if none is configured. The arguments must outlive it. */
struct authorizer *authorizer_new(struct env *env, const struct broker_config *config,
                                  const struct quorum *quorum);
void authorizer_free(struct authorizer *authorizer);
