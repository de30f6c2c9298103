#include "broker/mirror/offset_sync.h"

#include "broker/mirror/offset_steps.h"

static void release(void *task) {
  struct offset_sync *sync = task;
  cluster_client_free(sync->local);
  HASH_CLEAR(hh, sync->groups);
  offset_sync_forget_bounds(sync);
}

static struct cluster_client *connect_to_own_cluster(const struct mirror_context *context) {
  const struct address *own = &context->config->inter_broker_listener->advertised;
  char *bootstrap = text_format("[%s]:%d", own->host, own->port);
  struct cluster_client *cluster = cluster_client_new(
      context->env,
      &(struct cluster_client_options){.bootstrap_servers = bootstrap,
                                       .client_id = "mirror-offset-sync",
                                       .credentials = context->config->inter_broker_credentials,
                                       .request_timeout_ms = context->config->request_timeout_ms});
  free(bootstrap);
  return cluster;
}

struct task *offset_sync_start(const struct offset_sync_options *options) {
  struct mirror_context *context = options->source->context;
  struct offset_sync *sync = task_new(context, sizeof *sync, options->timeout_ms);
  sync->task.release = release;
  sync->options = *options;
  sync->local = connect_to_own_cluster(context);
  offset_sync_read(sync);
  return &sync->task;
}
