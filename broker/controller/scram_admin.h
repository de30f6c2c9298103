/* The controller's decisions on SCRAM users. */
#pragma once

#include "broker/controller/controller.h"

/* AlterUserScramCredentials: on the controller, and on a broker, whose part is its forwarder. */
extern const struct route controller_scram_routes[];
extern const struct route forwarded_scram_routes[];

/* For the batch that founds the cluster. */
void controller_write_initial_users(struct controller *controller);
