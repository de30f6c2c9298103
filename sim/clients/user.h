/* Someone that simulated clients log in as, with SCRAM, on a cluster's listener for users. Where a
 * user is taken, NULL stands for the cluster's operator, who logs in as the brokers do. */
#pragma once

#include "broker/base/credentials.h"
#include "sim/world/cluster.h"

#define SIM_USER_MECHANISM SASL_SCRAM_SHA_256

struct sim_user;

/* It must outlive its clients. */
struct sim_user *sim_user_new(const char *name, const char *password);
void sim_user_free(struct sim_user *user);

const char *sim_user_name(const struct sim_user *user);

/* For later logins to that cluster, by running clients too. Elsewhere it tries its first one. */
void sim_user_set_password(struct sim_user *user, const struct sim_cluster *cluster,
                           const char *password);

/* Borrowed. */
struct credentials *sim_user_credentials(struct sim_user *user, const struct sim_cluster *cluster);

static inline const char *sim_user_bootstrap(const struct sim_user *user,
                                             const struct sim_cluster *cluster) {
  return user ? cluster->users_bootstrap : cluster->bootstrap;
}
