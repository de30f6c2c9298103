/* The settings that let a scenario have users, ACLs and quotas without configuring anything. */
#pragma once

#include "broker/base/properties.h"

#define SIM_OLD_CLIENTS_LISTENER "CLIENTS"
#define SIM_USERS_LISTENER "USERS"

/* Completes a node's settings: SCRAM on the listener for users and, unless they choose, an
 * authorizer that leaves open whatever has no ACL. */
void cluster_security_add(struct properties *properties);

/* Adds to a node's super users those that a broker logs in as, if the broker's settings load. */
void cluster_security_trust(struct properties *properties, const struct properties *of_broker);

/* Secures the listener for clients of an older release as the brokers' own is secured. */
void cluster_security_add_old_clients(struct properties *properties);
