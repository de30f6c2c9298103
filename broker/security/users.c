#include "broker/security/users.h"

#include "broker/metadata/scram_users.h"

struct users {
  struct scram_directory directory;
  struct env *env;
  const struct credentials *own;
  const struct quorum *quorum;
  struct scram_credential_record own_record; /* made when it is first needed */
  struct arena arena;
};

struct scram_credential_record
scram_record_of(const struct alter_user_scram_credentials_request_upsertion *upsertion,
                struct arena *arena) {
  struct scram_keys keys =
      scram_keys_of((enum sasl_mechanism)upsertion->mechanism, upsertion->salted_password);
  return (struct scram_credential_record){
      .name = upsertion->name,
      .mechanism = upsertion->mechanism,
      .iterations = upsertion->iterations,
      .salt = arena_bytes(arena, upsertion->salt),
      .stored_key = arena_bytes(arena, scram_key_bytes(&keys.stored)),
      .server_key = arena_bytes(arena, scram_key_bytes(&keys.server)),
  };
}

struct scram_credential_record initial_user_record(struct env *env, const struct initial_user *user,
                                                   struct arena *arena) {
  struct scram_nonce nonce = scram_nonce_new(env);
  struct bytes salt = bytes_of_text(nonce.text);
  struct scram_key salted =
      scram_salt_password(user->mechanism, user->password, salt, user->iterations);
  return scram_record_of(
      &(struct alter_user_scram_credentials_request_upsertion){
          user->name, (int8_t)user->mechanism, user->iterations, salt, scram_key_bytes(&salted)},
      arena);
}

/* ---- Logins ---- */

static const struct scram_credential_record *own_record(struct users *users) {
  const struct credentials *own = users->own;
  struct initial_user user = {own->mechanism, SCRAM_MIN_ITERATIONS, own->user, own->password};
  if (!users->own_record.name)
    users->own_record = initial_user_record(users->env, &user, &users->arena);
  return &users->own_record;
}

static bool find(struct scram_directory *directory, enum sasl_mechanism mechanism, const char *name,
                 struct scram_verifier *verifier) {
  struct users *users = CONTAINER_OF(directory, struct users, directory);
  const struct image *image = quorum_image(users->quorum);
  const struct image_scram_user *user = image_scram_user(image, name);
  const struct scram_credential_record *record = user ? user->credentials[mechanism] : NULL;
  bool is_own = users->own->mechanism == mechanism && text_equal(users->own->user, name);
  if (is_own && !(image->cluster_id && quorum_has_caught_up(users->quorum)))
    record = own_record(users);
  if (record)
    *verifier = (struct scram_verifier){record->iterations, record->salt, record->stored_key,
                                        record->server_key};
  return record != NULL;
}

struct users *users_new(struct env *env, const struct broker_config *config,
                        const struct quorum *quorum) {
  struct users *users = NEW(struct users);
  *users = (struct users){{find}, env, config->controller_credentials, .quorum = quorum};
  return users;
}

void users_free(struct users *users) {
  if (users)
    arena_free(&users->arena);
  free(users);
}

struct scram_directory *users_directory(struct users *users) {
  return &users->directory;
}

/* ---- DescribeUserScramCredentials ---- */

typedef struct describe_user_scram_credentials_response_result description;

static description describe(const struct image *image, const char *name, struct arena *arena) {
  const struct image_scram_user *user = image_scram_user(image, name);
  description result = {.user = name};
  if (!user) {
    result.error_code = ERR_RESOURCE_NOT_FOUND;
    result.error_message =
        arena_format(arena, "Attempt to describe a user credential that does not exist: %s", name);
    return result;
  }
  result.credential_infos =
      WIRE_NEW(arena, describe_user_scram_credentials_response_info, SASL_MECHANISM_COUNT);
  for (int i = 0; i < SASL_MECHANISM_COUNT; i++)
    if (user->credentials[i])
      result.credential_infos[result.credential_infos_count++] =
          (struct describe_user_scram_credentials_response_info){(int8_t)i,
                                                                 user->credentials[i]->iterations};
  return result;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const struct describe_user_scram_credentials_request_user *)a)->name,
                ((const struct describe_user_scram_credentials_request_user *)b)->name);
}

static void describe_named(const struct image *image, struct request *request,
                           struct describe_user_scram_credentials_response *response) {
  struct describe_user_scram_credentials_request *body = request->body;
  qsort(body->users, (size_t)body->users_count, sizeof *body->users, compare_names);
  description *last = NULL;
  for (int32_t i = 0; i < body->users_count; i++) {
    const char *name = body->users[i].name;
    if (!last || !text_equal(last->user, name)) {
      last = &response->results[response->results_count++];
      *last = describe(image, name, &request->arena);
    } else if (last->error_code != ERR_DUPLICATE_RESOURCE) {
      *last = (description){.user = name, .error_code = ERR_DUPLICATE_RESOURCE};
      last->error_message = arena_format(
          &request->arena,
          "Cannot describe SCRAM credentials for the same user twice in a single request: %s",
          name);
    }
  }
}

static void handle_describe(void *part, struct request *request) {
  const struct image *image = quorum_image(((const struct users *)part)->quorum);
  const struct describe_user_scram_credentials_request *body = request->body;
  struct describe_user_scram_credentials_response response = {0};
  size_t count = body->users_count > 0 ? (size_t)body->users_count : HASH_COUNT(image->scram_users);
  response.results = ARENA_NEW(&request->arena, description, count);
  if (body->users_count > 0)
    describe_named(image, request, &response);
  else
    HASH_EACH (struct image_scram_user, user, image->scram_users)
      response.results[response.results_count++] = describe(image, user->name, &request->arena);
  request_respond(request, &response);
}

const struct route users_routes[] = {
    {&describe_user_scram_credentials_api, handle_describe, NEEDS_CLUSTER_DESCRIBE},
    {0},
};
