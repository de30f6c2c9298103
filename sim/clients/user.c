#include "sim/clients/user.h"

struct sim_user {
  char *name;
  char *first_password;
  VECTOR(struct credentials *) by_cluster; /* shared, so that a password is salted once a run */
};

struct sim_user *sim_user_new(const char *name, const char *password) {
  struct sim_user *user = NEW(struct sim_user);
  user->name = text_copy(name);
  user->first_password = text_copy(password);
  return user;
}

void sim_user_free(struct sim_user *user) {
  for (size_t i = 0; i < user->by_cluster.count; i++)
    credentials_release(user->by_cluster.items[i]);
  free(user->by_cluster.items);
  free(user->first_password);
  free(user->name);
  free(user);
}

const char *sim_user_name(const struct sim_user *user) {
  return user->name;
}

struct credentials *sim_user_credentials(struct sim_user *user, const struct sim_cluster *cluster) {
  if (!user)
    return cluster->credentials;
  while (user->by_cluster.count <= cluster->index)
    *VECTOR_PUSH(&user->by_cluster) =
        credentials_of_user(SIM_USER_MECHANISM, user->name, user->first_password);
  return user->by_cluster.items[cluster->index];
}

void sim_user_set_password(struct sim_user *user, const struct sim_cluster *cluster,
                           const char *password) {
  credentials_update(sim_user_credentials(user, cluster),
                     credentials_of_user(SIM_USER_MECHANISM, user->name, password));
}
