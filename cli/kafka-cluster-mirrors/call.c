#include "cli/kafka-cluster-mirrors/call.h"

#include "broker/base/config.h"
#include "broker/base/secret.h"
#include "broker/host/host.h"
#include "broker/host/properties_file.h"
#include "cli/kafka-cluster-mirrors/advice.h"
#include "cli/kafka-cluster-mirrors/print.h"

/* A broker reports what is unfinished when its time is up, and that report has to get here. */
enum { GRACE_MS = 3000 };

/* How long the tool may wait without a word. */
enum { QUIET_MS = 5000 };

/* clang-format off */
#define COMMAND_CONFIG(X) \
  X(TEXT, client_id, "client.id", "kafka-cluster-mirrors", 0) \
  X(I32, request_timeout_ms, "request.timeout.ms", "15000", 1) \
  X(I32, timeout_ms, "default.api.timeout.ms", "30000", 1)
/* clang-format on */

struct command_config {
  COMMAND_CONFIG(CONFIG_FIELD)
  struct credentials *credentials;
};

#define COMMAND_KEY(...) CONFIG_KEY(struct command_config, __VA_ARGS__)
static const struct config_key KEYS[] = {COMMAND_CONFIG(COMMAND_KEY)};
static const struct config_table TABLE = {KEYS, COUNT_OF(KEYS)};

struct running_call {
  const struct call_spec *spec;
  struct host *host;
  struct arena *arena;
  void *response;
  int32_t timeout_ms;
  const char *obstacle; /* why the destination was last out of reach, or NULL */
  struct env_timer notice_timer;
  bool has_ended;
};

static error_code load_config(struct command_config *config, const char *path, bool warns,
                              struct error *error) {
  struct properties properties = {0};
  bool failed = (path && properties_file_load(&properties, path, error)) ||
                config_load(&TABLE, &properties, config, error);
  for (size_t i = 0; i < properties.count && !failed && warns; i++)
    if (!config_find(&TABLE, properties.items[i].key) && !credentials_know(properties.items[i].key))
      print_line(stderr, "Warning: %s: the key %s has no effect.", path,
                 secret_hide_stray_key(properties.items[i].key));
  if (!failed)
    config->credentials = credentials_load(&properties, error);
  properties_free(&properties);
  return config->credentials ? ERR_NONE : ERR_INVALID_CONFIG;
}

static void end(struct running_call *call, const struct reply *reply) {
  if (call->has_ended)
    return;
  call->has_ended = true;
  if (reply->response) {
    call->response = wire_copy(call->spec->api->response, reply->response, call->arena);
  } else if (!call->spec->is_optional) {
    print_error(NULL, reply->error, reply->reason);
    print_advice(advice_for_silence(reply->error, reply->reason));
  }
  host_halt(call->host);
}

static void on_reply(void *context, const struct reply *reply) {
  end(context, reply);
}

/* The client asks for metadata after each attempt that got no answer. */
static void on_metadata(void *context, const char *failure) {
  struct running_call *call = context;
  call->obstacle = arena_text(call->arena, failure);
  if (blames_certificate(failure))
    end(call, &(struct reply){.error = ERR_NETWORK_EXCEPTION, .reason = failure});
}

static void on_long_wait(void *context) {
  const struct running_call *call = context;
  print_line(stderr, "Still waiting, for up to %d s in all%s%s.", call->timeout_ms / 1000,
             call->obstacle ? ": " : "", call->obstacle ? call->obstacle : "");
}

static void run(struct running_call *call, const struct options *options,
                const struct command_config *config) {
  struct env *env = host_env(call->host);
  struct cluster_client *cluster =
      cluster_client_new(env, &(struct cluster_client_options){
                                  .bootstrap_servers = options->values[OPTION_BOOTSTRAP_SERVER],
                                  .client_id = config->client_id,
                                  .credentials = config->credentials,
                                  .request_timeout_ms = config->request_timeout_ms,
                                  .on_metadata = on_metadata,
                                  .context = call});
  call->timeout_ms = options->timeout_ms > 0 ? options->timeout_ms : config->timeout_ms;
  if (call->spec->is_optional)
    call->timeout_ms = min_i32(call->timeout_ms, QUIET_MS);
  struct destination destination = {.kind = TO_ANY_BROKER,
                                    .error_of = call->spec->error_of,
                                    .before_attempt = call->spec->before_attempt,
                                    .attempt_timeout_ms =
                                        call->spec->error_of ? 0 : call->timeout_ms,
                                    .grace_ms = GRACE_MS};
  struct exchange exchange = {.api = call->spec->api,
                              .request = call->spec->request,
                              .timeout_ms = call->timeout_ms,
                              .on_reply = on_reply,
                              .context = call};
  call->notice_timer = env_timer_of(on_long_wait, call);
  if (call->timeout_ms > QUIET_MS)
    env_timer_start(env, &call->notice_timer, QUIET_MS);
  cluster_client_send(cluster, &destination, &exchange, NULL);
  host_run(call->host);
  env_timer_stop(env, &call->notice_timer);
  cluster_client_free(cluster);
}

void *call_cluster(const struct options *options, const struct call_spec *spec,
                   struct arena *arena) {
  struct running_call call = {.spec = spec, .arena = arena};
  struct command_config config = {0};
  struct error error;
  if (!cluster_client_check_bootstrap(options->values[OPTION_BOOTSTRAP_SERVER], &error) &&
      !load_config(&config, options->values[OPTION_COMMAND_CONFIG],
                   !spec->is_optional && !spec->is_repeated, &error))
    call.host = host_new(&(struct host_options){0}, &error);
  if (call.host && (!protocol_has_tls(config.credentials->protocol) ||
                    !env_check_tls(host_env(call.host), &config.credentials->tls, &error)))
    run(&call, options, &config);
  else
    print_failure(ERR_NONE, error.message);
  if (call.host)
    host_free(call.host);
  credentials_release(config.credentials);
  config_free(&TABLE, &config);
  return call.response;
}
