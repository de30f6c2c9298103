/* The part of loading a node's settings that concerns its listeners' security. */
#pragma once

#include "broker/base/broker_config.h"

/* Needs the listeners and the quorum worked out. */
error_code security_config_load(struct broker_config *config, const struct properties *properties,
                                struct error *error);
void security_config_free(struct broker_config *config);
