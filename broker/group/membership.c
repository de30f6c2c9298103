/* JoinGroup, SyncGroup, Heartbeat and LeaveGroup: what Kafka checks, in its order. */
#include "broker/group/handlers.h"
#include "broker/group/rebalance.h"

enum { FIRST_JOIN_VERSION_WITH_INVITATION = 4, FIRST_LEAVE_VERSION_WITH_LIST = 3 };

/* A member id holds the client id, and must still fit a string of the protocol. */
enum { MAX_CLIENT_ID_IN_MEMBER_ID = 1024 };

static error_code find_shard(struct groups *service, const char *group_id,
                             struct group_shard **shard) {
  return group_id[0] ? group_shard_find(service, group_id, shard) : ERR_INVALID_GROUP_ID;
}

error_code find_current_member(struct group *group, const char *member_id, int32_t generation,
                               struct member **member) {
  *member = group ? member_find(group->members, member_id) : NULL;
  if (!*member)
    return ERR_UNKNOWN_MEMBER_ID;
  return generation == group->generation ? ERR_NONE : ERR_ILLEGAL_GENERATION;
}

/* ---- JoinGroup ---- */

static bool accepts_protocols(const struct group *group, const struct join_group_request *body) {
  if (!group || !group->members)
    return body->protocol_type[0] && body->protocols_count > 0;
  if (!text_equal(group->protocol_type, body->protocol_type))
    return false;
  for (int32_t i = 0; i < body->protocols_count; i++)
    if (group_supports(group, body->protocols[i].name))
      return true;
  return false;
}

static error_code check_join(const struct broker_config *config, const struct group *group,
                             const struct join_group_request *body) {
  if (body->session_timeout_ms < config->group_min_session_timeout_ms ||
      body->session_timeout_ms > config->group_max_session_timeout_ms)
    return ERR_INVALID_SESSION_TIMEOUT;
  /* What Kafka answers a static member (KIP-345) where that feature is off. */
  if (body->group_instance_id)
    return ERR_UNSUPPORTED_VERSION;
  bool is_member = group && member_find(group->members, body->member_id);
  bool is_invited = group && member_find(group->invited, body->member_id);
  if (group && !is_member && HASH_COUNT(group->members) >= (unsigned)config->group_max_size)
    return ERR_GROUP_MAX_SIZE_REACHED;
  if (!accepts_protocols(group, body))
    return ERR_INCONSISTENT_GROUP_PROTOCOL;
  return !body->member_id[0] || is_member || is_invited ? ERR_NONE : ERR_UNKNOWN_MEMBER_ID;
}

static void join_without_id(struct group *group, struct request *request) {
  struct join_group_request *body = request->body;
  bool fits = strlen(request->client_id) <= MAX_CLIENT_ID_IN_MEMBER_ID;
  const char *member_id = arena_format(&request->arena, "%s-%s", fits ? request->client_id : "",
                                       uuid_format(env_random_uuid(group->env)).text);
  if (request->version < FIRST_JOIN_VERSION_WITH_INVITATION) {
    rebalance_join_newcomer(group, member_id, request);
    return;
  }
  rebalance_invite(group, member_id, body->session_timeout_ms);
  body->member_id = member_id;
  respond_join_error(request, ERR_MEMBER_ID_REQUIRED);
}

void handle_join_group(void *part, struct request *request) {
  struct groups *service = part;
  const struct join_group_request *body = request->body;
  struct group_shard *shard = NULL;
  error_code code = find_shard(service, body->group_id, &shard);
  if (code == ERR_NONE)
    code = check_join(service->config, group_find(shard, body->group_id), body);
  if (code != ERR_NONE) {
    respond_join_error(request, code);
    return;
  }
  struct group *group = group_find_or_add(shard, body->group_id);
  struct member *member = member_find(group->members, body->member_id);
  if (member)
    rebalance_rejoin(member, request);
  else if (body->member_id[0])
    rebalance_join_newcomer(group, body->member_id, request);
  else
    join_without_id(group, request);
}

/* ---- SyncGroup ---- */

static bool differs(const char *claimed, const char *actual) {
  return claimed && !text_equal(claimed, actual);
}

void handle_sync_group(void *part, struct request *request) {
  const struct sync_group_request *body = request->body;
  struct group_shard *shard = NULL;
  struct member *member = NULL;
  error_code code = find_shard(part, body->group_id, &shard);
  if (code == ERR_NONE)
    code = find_current_member(group_find(shard, body->group_id), body->member_id,
                               body->generation_id, &member);
  if (code == ERR_NONE && (differs(body->protocol_type, member->group->protocol_type) ||
                           differs(body->protocol_name, member->group->protocol_name)))
    code = ERR_INCONSISTENT_GROUP_PROTOCOL;
  if (code == ERR_NONE)
    rebalance_sync(member, request);
  else if (code == ERR_COORDINATOR_LOAD_IN_PROGRESS) /* the rebalance died with its coordinator */
    respond_sync_error(request, ERR_REBALANCE_IN_PROGRESS);
  else
    respond_sync_error(request, code);
}

/* ---- Heartbeat ---- */

static void set_heartbeat_error(void *response, error_code error) {
  ((struct heartbeat_response *)response)->error_code = error;
}

static error_code beat(struct group *group, const struct heartbeat_request *body) {
  struct member *member;
  error_code code = find_current_member(group, body->member_id, body->generation_id, &member);
  if (code != ERR_NONE)
    return code;
  rebalance_note_alive(member);
  return group->state == GROUP_PREPARING ? ERR_REBALANCE_IN_PROGRESS : ERR_NONE;
}

void handle_heartbeat(void *part, struct request *request) {
  const struct heartbeat_request *body = request->body;
  struct heartbeat_response *response = WIRE_NEW(&request->arena, heartbeat_response, 1);
  struct group_shard *shard = NULL;
  error_code code = find_shard(part, body->group_id, &shard);
  if (code != ERR_NONE) {
    /* Sessions start anew when the load ends, so the member has nothing to do about one. */
    response->error_code = code == ERR_COORDINATOR_LOAD_IN_PROGRESS ? ERR_NONE : code;
    request_respond(request, response);
    return;
  }
  response->error_code = beat(group_find(shard, body->group_id), body);
  shard_respond(shard->shard, request, response, set_heartbeat_error);
}

/* ---- LeaveGroup ---- */

static void set_leave_error(void *response, error_code error) {
  *(struct leave_group_response *)response = (struct leave_group_response){.error_code = error};
}

static error_code leave(struct group *group, const char *member_id) {
  struct member *member = member_find(group->members, member_id);
  if (!member)
    member = member_find(group->invited, member_id);
  if (!member)
    return ERR_UNKNOWN_MEMBER_ID;
  rebalance_expel(member, "a member left");
  return ERR_NONE;
}

static void leave_all(struct group *group, struct request *request,
                      struct leave_group_response *response) {
  const struct leave_group_request *body = request->body;
  response->members = WIRE_NEW(&request->arena, leave_group_response_member, body->members_count);
  response->members_count = body->members_count;
  for (int32_t i = 0; i < body->members_count; i++) {
    response->members[i].member_id = body->members[i].member_id;
    response->members[i].group_instance_id = body->members[i].group_instance_id;
    response->members[i].error_code = leave(group, body->members[i].member_id);
  }
}

void handle_leave_group(void *part, struct request *request) {
  const struct leave_group_request *body = request->body;
  struct leave_group_response *response = WIRE_NEW(&request->arena, leave_group_response, 1);
  struct group_shard *shard = NULL;
  response->error_code = find_shard(part, body->group_id, &shard);
  if (response->error_code != ERR_NONE) {
    request_respond(request, response);
    return;
  }
  struct group *group = group_find(shard, body->group_id);
  if (!group)
    response->error_code = ERR_UNKNOWN_MEMBER_ID;
  else if (request->version < FIRST_LEAVE_VERSION_WITH_LIST)
    response->error_code = leave(group, body->member_id);
  else
    leave_all(group, request, response);
  shard_respond(shard->shard, request, response, set_leave_error);
}
