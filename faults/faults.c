/* The table of faults, their handles and the schedule. */
#include "faults/internal.h"

static const struct fault_info KINDS[FAULT_KIND_COUNT] = {
    [FAULT_CRASH] = {"crash", "Kills the process. Connections are reset, and the page cache stays.",
                     true},
    [FAULT_POWER_LOSS] = {"power_loss",
                          "Cuts the power. The machine falls silent, and what was not durable is "
                          "dropped or torn.",
                          true},
    [FAULT_SHUTDOWN] = {"shutdown",
                        "Has the broker hand its partitions over, and ends the process cleanly.",
                        true},
    [FAULT_RESTART] = {"restart", "Starts a node, after a clean shutdown if it is up.", false},
    [FAULT_PAUSE] = {"pause", "Freezes the process while its clocks go on. Nothing is closed.",
                     false},
    [FAULT_PARTITION] = {"partition",
                         "Stalls the traffic between two sets of nodes, one way or both.", true},
    [FAULT_ISOLATE] = {"isolate", "Stalls the traffic between a set of nodes and all others.",
                       true},
    [FAULT_HOLD_MESSAGE] =
        {"hold_message",
         "Stalls the requests of one API, and what follows them on their connections.", false},
    [FAULT_DELAY_MESSAGE] = {"delay_message",
                             "Makes each request of one API arrive later by a fixed time.", false},
    [FAULT_DROP_RESPONSE] =
        {"drop_response", "Resets the connection in place of the response to a request of one API.",
         false},
    [FAULT_ELECT] = {"elect", "Makes a replica in the ISR the preferred one, and the leader.",
                     false},
    [FAULT_STALL_REPLICA] = {"stall_replica", "Keeps a follower from copying one partition.",
                             false},
    [FAULT_UNCLEAN_ELECTION] = {"unclean_election",
                                "Makes a replica lag, has the others fenced, and asks the "
                                "controller to elect it.",
                                true},
    [FAULT_SLOW_DISK] = {"slow_disk", "Delays each sync, and each read of what is not cached.",
                         false},
    [FAULT_DISK_FULL] = {"disk_full", "Refuses every write that needs room.", false},
    [FAULT_DISK_ERRORS] = {"disk_errors", "Fails a share of all reads, writes and syncs.", false},
    [FAULT_CORRUPT] = {"corrupt", "Flips a bit in one stored batch of a partition.", false},
    [FAULT_WIPE] = {"wipe", "Cuts the power, and leaves the data folder empty.", false},
    [FAULT_TORN_WRITE] = {"torn_write",
                          "Cuts the power, and tears every write that is not durable.", false},
    [FAULT_FAILING_SYNC] = {"failing_sync", "Fails a share of all syncs, and nothing else.", false},
    [FAULT_SLOW_LINK] = {"slow_link",
                         "Adds latency, a limit on bandwidth or loss between two sets of nodes.",
                         false},
    [FAULT_FLAP] = {"flap", "Partitions two sets of nodes for half of each period.", false},
    [FAULT_RESET_CONNECTIONS] = {"reset_connections",
                                 "Resets the open connections of a node, at both ends.", false},
    [FAULT_BRIDGE] = {"bridge", "Splits nodes into two halves, which both reach the middle node.",
                      false},
    [FAULT_RING] = {"ring", "Lets each node reach only its two neighbours.", false},
    [FAULT_CLOCK_JUMP] = {"clock_jump", "Steps the wall clock forward or back.", false},
    [FAULT_CLOCK_DRIFT] = {"clock_drift", "Makes clocks and timers run fast or slow.", false},
};

/* What a kind counts as its hits. NULL for those that count the nodes that they changed. */
static const char *const HIT_UNITS[FAULT_KIND_COUNT] = {
    [FAULT_POWER_LOSS] = "files damaged",
    [FAULT_TORN_WRITE] = "files damaged",
    [FAULT_WIPE] = "files erased",
    [FAULT_PARTITION] = "deliveries stalled",
    [FAULT_ISOLATE] = "deliveries stalled",
    [FAULT_BRIDGE] = "deliveries stalled",
    [FAULT_RING] = "deliveries stalled",
    [FAULT_FLAP] = "deliveries stalled",
    [FAULT_HOLD_MESSAGE] = "deliveries stalled",
    [FAULT_DELAY_MESSAGE] = "requests delayed",
    [FAULT_DROP_RESPONSE] = "responses dropped",
    [FAULT_SLOW_LINK] = "segments slowed",
    [FAULT_RESET_CONNECTIONS] = "connections reset",
    [FAULT_SLOW_DISK] = "calls delayed",
    [FAULT_DISK_FULL] = "calls failed",
    [FAULT_DISK_ERRORS] = "calls failed",
    [FAULT_FAILING_SYNC] = "syncs failed",
    [FAULT_CORRUPT] = "batches damaged",
};

const struct fault_info *fault_info(enum fault_kind kind) {
  ASSERT(kind < FAULT_KIND_COUNT);
  return &KINDS[kind];
}

bool fault_kind_named(const char *name, enum fault_kind *kind) {
  for (*kind = 0; *kind < FAULT_KIND_COUNT; (*kind)++)
    if (text_equal(KINDS[*kind].name, name))
      return true;
  return false;
}

/* ---- Nodes ---- */

void node_set_add(struct node_set *set, struct sim_node *node) {
  if (!sim_nodes_have(nodes_of(set), node))
    *VECTOR_PUSH(set) = node;
}

void node_set_add_all(struct node_set *set, struct sim_nodes nodes) {
  for (size_t i = 0; i < nodes.count; i++)
    node_set_add(set, nodes.items[i]);
}

static bool has_whole_cluster(struct sim_nodes nodes, const struct sim_cluster *cluster) {
  for (size_t i = 0; i < cluster->nodes.count; i++)
    if (!sim_nodes_have(nodes, cluster->nodes.items[i]))
      return false;
  return true;
}

char *describe_nodes(struct sim_nodes nodes) {
  struct buffer text = {0};
  for (size_t i = 0; i < nodes.count; i++) {
    const struct sim_node *node = nodes.items[i];
    bool is_whole = node->cluster && has_whole_cluster(nodes, node->cluster);
    if (!is_whole || node == node->cluster->nodes.items[0])
      buffer_printf(&text, "%s%s", text.size > 0 ? ", " : "",
                    is_whole ? node->cluster->name : node->name);
  }
  return buffer_text(&text);
}

/* ---- The faults of a run ---- */

struct faults *faults_create(struct world *world, const uint32_t *skipped, size_t skipped_count) {
  struct faults *faults = NEW(struct faults);
  static const struct fault_selection EVERYTHING;
  faults->world = world;
  faults->selection = &EVERYTHING;
  if (skipped_count > 0)
    faults->skipped = memory_duplicate(skipped, skipped_count * sizeof *skipped);
  faults->skipped_count = skipped_count;
  return faults;
}

void faults_select(struct faults *faults, const struct fault_selection *selection) {
  faults->selection = selection;
}

void faults_set_next_key(struct faults *faults, uint32_t key, uint32_t family) {
  faults->next_key = key;
  faults->next_family = family;
}

int64_t faults_delay_us(const struct faults *faults, int64_t scenario_us) {
  if (faults->selection->hurried.count == 0 || scenario_us <= 0)
    return scenario_us;
  int64_t now_us = world_now_us(faults->world);
  int64_t due_us =
      selection_scenario_time_us(faults->selection, now_us) + min_i64(scenario_us, FOREVER_US);
  return max_i64(1, selection_world_time_us(faults->selection, due_us) - now_us);
}

void faults_set_improvising(struct faults *faults, bool is_improvising) {
  faults->is_improvising = is_improvising;
}

static void release_state(struct fault *fault) {
  if (fault->family && fault->family->release && fault->state)
    fault->family->release(fault->state);
  fault->state = NULL;
}

static void fault_free(struct fault *fault) {
  release_state(fault);
  world_timer_stop(fault->faults->world, &fault->heal_timer);
  world_timer_stop(fault->faults->world, &fault->limit_timer);
  world_timer_stop(fault->faults->world, &fault->completion_timer);
  free((void *)fault->report.description);
  free((void *)fault->report.topic);
  free(fault->nodes.items);
  free(fault->others.items);
  free(fault->failure);
  free(fault);
}

void faults_free(struct faults *faults) {
  for (size_t i = 0; i < faults->all.count; i++)
    fault_free(faults->all.items[i]);
  routes_free(faults);
  free(faults->all.items);
  free(faults->granted.items);
  free(faults->schedule.items);
  free(faults->skipped);
  free(faults);
}

size_t faults_count(const struct faults *faults) {
  return faults->schedule.count;
}

const struct fault_report *faults_report(const struct faults *faults, size_t index) {
  ASSERT(index < faults->schedule.count);
  return faults->schedule.items[index];
}

size_t faults_granted_count(const struct faults *faults) {
  return faults->granted.count;
}

struct granted_fault faults_granted(const struct faults *faults, size_t index) {
  ASSERT(index < faults->granted.count);
  const struct fault *fault = faults->granted.items[index];
  return (struct granted_fault){fault->key, fault->key_family, &fault->report};
}

/* ---- Handles ---- */

static void on_heal_timer(void *context) {
  fault_heal(context);
}

static void on_completion_timer(void *context) {
  struct fault *fault = context;
  fault->completion.done(fault->completion.context, fault->failure);
}

struct fault *fault_create_handle(struct faults *faults) {
  struct fault *fault = NEW(struct fault);
  fault->faults = faults;
  fault->is_active = true;
  fault->heal_timer = env_timer_of(on_heal_timer, fault);
  fault->limit_timer = env_timer_of(on_heal_timer, fault);
  fault->completion_timer = env_timer_of(on_completion_timer, fault);
  *VECTOR_PUSH(&faults->all) = fault;
  return fault;
}

static void apply_selection(struct faults *faults, struct fault *fault) {
  fault->key = faults->next_key++;
  fault->key_family = faults->next_family ? faults->next_family : fault->key;
  const struct kept_fault *kept = selection_find(faults->selection, fault->key);
  fault->is_active &= kept || !faults->selection->is_exclusive;
  if (!fault->is_active)
    return;
  fault->report.injected_us = world_now_us(faults->world);
  *VECTOR_PUSH(&faults->granted) = fault;
  if (kept && kept->limit_us > 0)
    world_timer_start(faults->world, &fault->limit_timer, kept->limit_us);
}

struct fault *fault_create(struct faults *faults, enum fault_kind kind) {
  struct fault *fault = fault_create_handle(faults);
  fault->report = (struct fault_report){.kind = kind, .name = KINDS[kind].name, .healed_us = -1};
  if (faults->is_improvising) {
    fault->report.id = UINT32_MAX - faults->improvised_count++;
    return fault;
  }
  fault->report.id = ++faults->last_id;
  for (size_t i = 0; i < faults->skipped_count; i++)
    fault->is_active &= faults->skipped[i] != fault->report.id;
  apply_selection(faults, fault);
  return fault;
}

void fault_announce(struct fault *fault, char *description) {
  struct fault_report *report = &fault->report;
  report->description = text_format("%s %s", report->name, description);
  free(description);
  report->injected_us = world_now_us(fault->faults->world);
  report->nodes = nodes_of(&fault->nodes);
  report->others = nodes_of(&fault->others);
  report->hit_unit = HIT_UNITS[report->kind] ? HIT_UNITS[report->kind] : "nodes";
  if (!HIT_UNITS[report->kind])
    report->hits = fault->nodes.count;
  fault->is_reported = true;
  *VECTOR_PUSH(&fault->faults->schedule) = report;
  world_report_fault(fault->faults->world, report);
}

void fault_complete(struct fault *fault, const struct error *failure) {
  if (failure)
    fault->failure = memory_duplicate(failure, sizeof *failure);
  if (fault->completion.done)
    world_timer_start(fault->faults->world, &fault->completion_timer, 0);
}

void fault_heal(struct fault *fault) {
  struct world *world = fault->faults->world;
  if (!fault->is_active)
    return;
  fault->is_active = false;
  world_timer_stop(world, &fault->heal_timer);
  world_timer_stop(world, &fault->limit_timer);
  fault->report.healed_us = world_now_us(world);
  if (fault->is_reported)
    world_report_fault(world, &fault->report);
  if (fault->family)
    fault->family->heal(fault);
  release_state(fault);
}

bool fault_is_active(const struct fault *fault) {
  return fault->is_active;
}

uint64_t fault_hits(const struct fault *fault) {
  return fault->report.hits;
}

void fault_heal_after(struct fault *fault, int64_t duration_us) {
  if (fault->is_active)
    world_timer_start(fault->faults->world, &fault->heal_timer,
                      faults_delay_us(fault->faults, duration_us));
}

void faults_heal_all(struct faults *faults) {
  for (size_t i = 0, count = faults->all.count; i < count; i++)
    fault_heal(faults->all.items[i]);
}
