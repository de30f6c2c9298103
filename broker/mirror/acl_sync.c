/* A broker answers DescribeAcls from its own metadata, which can be behind. So every broker of the
 * source is asked: an ACL is added if all have it, and removed if none has. */
#include "broker/mirror/acl_sync.h"

#include "broker/controller/access_admin.h"
#include "broker/controller/errand.h"
#include "broker/controller/mirror_sync.h"
#include "broker/mirror/task.h"
#include "broker/wire/messages/access.h"

enum { SOURCE_STEP_MS = 5000, MAX_CHANGE_BYTES = 1024 * 1024 };

struct acl_sync {
  struct task task;
  struct acl_sync_options options;
  struct uuid request_id;
  struct acl_table anywhere;
  struct acl_table everywhere;
  bool has_answer;
  struct acl_sync_outcome outcome;
  VECTOR(struct acl) added, removed;
  size_t change_bytes;
};

static void release(void *task) {
  struct acl_sync *sync = task;
  acl_table_free(&sync->anywhere);
  acl_table_free(&sync->everywhere);
  free(sync->added.items);
  free(sync->removed.items);
}

static void finish(struct acl_sync *sync) {
  sync->options.done(sync->options.context, &sync->outcome);
  task_free(sync);
}

static void note_failure(struct acl_sync *sync, bool may_pass, const char *reason) {
  sync->outcome = (struct acl_sync_outcome){true, may_pass, arena_text(&sync->task.arena, reason)};
}

static const struct image_mirror *mirror_of(const struct acl_sync *sync) {
  return image_mirror(sync->task.context->image, sync->options.source->mirror_name);
}

static bool has_own_authorizer(const struct acl_sync *sync) {
  return *sync->task.context->config->authorizer_class_name;
}

/* ---- Last: the controller ---- */

static void on_altered(void *context, const struct reply *reply) {
  struct acl_sync *sync = ((struct task_call *)context)->task;
  const struct alter_mirror_acls_response *response = reply->response;
  if (!response)
    note_failure(sync, true, "The cluster's controller does not answer.");
  else if (response->error_code == ERR_FENCED_STATE_EPOCH)
    sync->outcome.is_unfinished = true;
  else if (response->error_code)
    note_failure(sync, true, error_name(response->error_code));
  finish(sync);
}

static bool take_room(struct acl_sync *sync, const struct acl *acl) {
  bool is_full = sync->added.count + sync->removed.count >= MAX_ACCESS_CHANGES ||
                 sync->change_bytes >= MAX_CHANGE_BYTES;
  sync->change_bytes += strlen(acl->resource_name) + strlen(acl->principal) + strlen(acl->host);
  sync->outcome.is_unfinished |= is_full;
  return !is_full;
}

/* The first ACL on the cluster would shut out its own brokers, and leave nobody to remove it. */
static bool would_lock_out(const struct acl_sync *sync, const struct acl *acl) {
  const struct mirror_context *context = sync->task.context;
  return acl->resource_type == ACL_CLUSTER && !*context->config->super_users &&
         !context->image->acls.literals[ACL_CLUSTER];
}

static void add_if_missing(void *context, const struct acl *acl) {
  struct acl_sync *sync = context;
  if (would_lock_out(sync, acl))
    sync->outcome.warning = "Those on the cluster itself are left out until super.users is set.";
  else if (mirror_may_copy_acl(sync->task.context->image, mirror_of(sync), acl) &&
           take_room(sync, acl))
    *VECTOR_PUSH(&sync->added) = *acl;
}

static void remove_if_gone(void *context, const struct acl *acl) {
  struct acl_sync *sync = context;
  if (!acl_table_has(&sync->anywhere, acl) && take_room(sync, acl))
    *VECTOR_PUSH(&sync->removed) = *acl;
}

/* What takes rights away comes first, in case that not all changes fit into one request. */
static void find_changes(struct acl_sync *sync) {
  struct acl denials = {.resource_type = ACL_RESOURCE_ANY,
                        .pattern_type = ACL_PATTERN_ANY,
                        .operation = ACL_OPERATION_ANY,
                        .permission_type = ACL_DENY};
  struct acl grants = denials;
  grants.permission_type = ACL_ALLOW;
  acl_table_visit(&sync->everywhere, &denials, add_if_missing, sync);
  acl_table_visit(&mirror_of(sync)->acls, &grants, remove_if_gone, sync);
  acl_table_visit(&sync->everywhere, &grants, add_if_missing, sync);
  acl_table_visit(&mirror_of(sync)->acls, &denials, remove_if_gone, sync);
}

static void tell_controller(struct acl_sync *sync) {
  const struct image_mirror *mirror = mirror_of(sync);
  if (has_own_authorizer(sync) && mirror && mirror->copies_acls)
    find_changes(sync);
  else if (has_own_authorizer(sync) && mirror && sync->anywhere.count + mirror->acls.count > 0)
    sync->outcome.warning = WHY_NO_ACLS;
  else if (sync->anywhere.count > 0)
    sync->outcome.warning = "The source has ACLs, but authorizer.class.name is not set here.";
  if (sync->added.count + sync->removed.count == 0) {
    finish(sync);
    return;
  }
  struct alter_mirror_acls_request request = {.mirror_name = sync->options.source->mirror_name,
                                              .request_id = sync->request_id,
                                              .added = sync->added.items,
                                              .added_count = (int32_t)sync->added.count,
                                              .removed = sync->removed.items,
                                              .removed_count = (int32_t)sync->removed.count};
  struct exchange exchange =
      task_exchange(&sync->task, &alter_mirror_acls_api, &request, on_altered, NULL);
  errand_send(sync->task.context->env, sync->task.context->quorum, &exchange,
              task_handle(&exchange));
}

/* ---- Second: each broker's ACLs ---- */

/* Rights on mirrors are about one cluster's own mirrors, whatever their names. */
static bool is_wanted(const struct mirror_config *config, const struct acl *acl) {
  return !acl_check(acl, NULL) && acl->resource_type != ACL_MIRROR &&
         acl_rules_match(&config->included_acls, acl) &&
         !acl_rules_match(&config->excluded_acls, acl);
}

static void take_acls(struct acl_sync *sync, const struct describe_acls_response *response) {
  struct acl_table common = {0};
  for (int32_t r = 0; r < response->resources_count; r++) {
    const struct describe_acls_response_resource *resource = &response->resources[r];
    for (int32_t i = 0; i < resource->acls_count; i++) {
      const struct describe_acls_response_entry *entry = &resource->acls[i];
      struct acl acl = {resource->resource_type,
                        resource->resource_name,
                        resource->pattern_type,
                        entry->principal,
                        entry->host,
                        entry->operation,
                        entry->permission_type};
      if (!is_wanted(&sync->options.source->config, &acl))
        continue;
      acl_table_add(&sync->anywhere, &acl);
      if (!sync->has_answer || acl_table_has(&sync->everywhere, &acl))
        acl_table_add(&common, &acl);
    }
  }
  acl_table_free(&sync->everywhere);
  sync->everywhere = common;
  sync->has_answer = true;
}

static void on_acls(void *context, const struct reply *reply) {
  struct acl_sync *sync = ((struct task_call *)context)->task;
  const struct describe_acls_response *response = reply->response;
  error_code code = response ? response->error_code : reply->error;
  if (response && !code) {
    take_acls(sync, response);
    if (!task_call_ended(&sync->task))
      return;
    if (sync->everywhere.count < sync->anywhere.count) {
      ENV_PROBE(sync->task.context->env, "mirror.source-brokers-differ-on-acls");
      sync->outcome.is_unfinished = true;
    }
    tell_controller(sync);
    return;
  }
  if (code == ERR_SECURITY_DISABLED)
    sync->outcome.warning = has_own_authorizer(sync) ? "The source has no authorizer." : NULL;
  else if (code == ERR_CLUSTER_AUTHORIZATION_FAILED)
    note_failure(sync, false,
                 "Its login lacks Describe on the source cluster. Grant that, or set acls.include "
                 "to nothing.");
  else
    note_failure(sync, true, response ? error_name(code) : "A broker of the source is silent.");
  finish(sync);
}

static void ask_source(struct acl_sync *sync, struct destination destination,
                       struct exchange exchange) {
  exchange.timeout_ms = min_i32(exchange.timeout_ms, SOURCE_STEP_MS);
  cluster_client_send(sync->options.source->cluster, &destination, &exchange,
                      task_handle(&exchange));
}

/* ---- First: the source's brokers ---- */

static void on_brokers(void *context, const struct reply *reply) {
  struct acl_sync *sync = ((struct task_call *)context)->task;
  const struct metadata_response *response = reply->response;
  struct error error = {.message = "The source does not answer."};
  if (!response || source_check_cluster(sync->options.source, response, &error) ||
      response->brokers_count <= 0) {
    note_failure(sync, true, error.message);
    finish(sync);
    return;
  }
  if (sync->options.source->config.included_acls.selectors.count == 0) {
    tell_controller(sync);
    return;
  }
  struct describe_acls_request request = {.resource_type = ACL_RESOURCE_ANY,
                                          .pattern_type = ACL_PATTERN_ANY,
                                          .operation = ACL_OPERATION_ANY,
                                          .permission_type = ACL_PERMISSION_ANY,
                                          .destination_id = sync->task.context->image->cluster_id};
  sync->task.running_count = response->brokers_count;
  for (int32_t i = 0; i < response->brokers_count; i++)
    ask_source(sync,
               (struct destination){.kind = TO_BROKER, .number = response->brokers[i].node_id},
               task_exchange(&sync->task, &describe_acls_api, &request, on_acls, NULL));
}

struct task *acl_sync_start(const struct acl_sync_options *options) {
  struct acl_sync *sync = task_new(options->source->context, sizeof *sync, options->timeout_ms);
  sync->task.release = release;
  sync->options = *options;
  sync->request_id = mirror_of(sync)->request_id;
  ask_source(
      sync, (struct destination){.kind = TO_ANY_BROKER},
      task_exchange(&sync->task, &metadata_api, &metadata_request_default, on_brokers, NULL));
  return &sync->task;
}
