#include "reports/log_history.h"

#include "broker/base/text.h"
#include "reports/naming.h"
#include "reports/subject.h"
#include "sim/check/model.h"

enum { MAX_LOGGED_PARTITIONS = 5000 };
enum { MIN_POINTS = 60000, POINTS_A_REPLICA = 400, MAX_POINTS = 400000 };

/* A change of kind 0 or more begins a range of that strand at its offset. */
enum { LOG_GREW = -1, LOG_CUT = -2, LOG_START_MOVED = -3, WATERMARK_MOVED = -4 };

struct change {
  int64_t time_us;
  int64_t offset;
  int32_t kind;
};

struct changes {
  struct change *items;
  size_t count, capacity;
};

struct strand {
  const struct sim_node *author;
  struct batch_list batches;
};

/* The logs of one partition, in all clusters. An internal topic has a family in each. */
struct family {
  char *key;
  const struct shadow_partition *first;
  VECTOR(struct strand) strands;
  VECTOR(struct track *) tracks;
  UT_hash_handle hh;
};

struct range {
  int32_t strand;
  int64_t from, to;
};

struct track {
  const struct shadow_replica *replica;
  struct family *family;
  VECTOR(struct range) ranges;
  int64_t start_offset;
  struct changes changes;
  struct changes watermarks;
  UT_hash_handle hh; /* by replica */
};

struct log_history {
  const struct scenario_run *run;
  struct world_observer observer;
  struct env_timer sweep;
  bool is_sweep_due;
  struct family *families;
  struct track *tracks;
  int64_t resolution_us;
  size_t point_count; /* of the changes that thinning can merge */
};

/* ---- Changes ---- */

/* Nothing is merged across a violation, so that the logs are exact at its time. */
static bool can_merge(const struct log_history *history, const struct change *earlier,
                      const struct change *later) {
  if (earlier->kind != later->kind || (later->kind != LOG_GREW && later->kind != WATERMARK_MOVED) ||
      earlier->time_us / history->resolution_us != later->time_us / history->resolution_us)
    return false;
  for (size_t i = 0; i < history->run->violations.count; i++) {
    int64_t violated_us = history->run->violations.items[i].time_us;
    if (earlier->time_us <= violated_us && violated_us < later->time_us)
      return false;
  }
  return true;
}

static void push(struct log_history *history, struct changes *changes, struct change change) {
  if (changes->count > 0 && can_merge(history, &changes->items[changes->count - 1], &change)) {
    changes->items[changes->count - 1] = change;
    return;
  }
  history->point_count += changes->count > 0 &&
                          changes->items[changes->count - 1].kind == change.kind &&
                          (change.kind == LOG_GREW || change.kind == WATERMARK_MOVED);
  *VECTOR_PUSH(changes) = change;
}

static void merge_again(struct log_history *history, struct changes *changes) {
  size_t count = changes->count;
  changes->count = 0;
  for (size_t i = 0; i < count; i++)
    push(history, changes, changes->items[i]);
}

static void thin(struct log_history *history) {
  size_t wanted = (size_t)HASH_COUNT(history->tracks) * POINTS_A_REPLICA;
  size_t budget = min_size(MAX_POINTS, max_size(MIN_POINTS, wanted));
  while (history->point_count > budget && history->resolution_us < FOREVER_US) {
    history->resolution_us = max_i64(MILLISECOND_US, 2 * history->resolution_us);
    history->point_count = 0;
    HASH_EACH (struct track, track, history->tracks) {
      merge_again(history, &track->changes);
      merge_again(history, &track->watermarks);
    }
  }
}

static void note(struct log_history *history, struct changes *changes, int32_t kind,
                 int64_t offset) {
  push(history, changes, (struct change){world_now_us(history->run->world), offset, kind});
  thin(history);
}

/* ---- Following a replica ---- */

static struct range *last_range(const struct track *track) {
  return track->ranges.count ? &track->ranges.items[track->ranges.count - 1] : NULL;
}

static int64_t known_end(const struct track *track) {
  return track->ranges.count ? last_range(track)->to : 0;
}

static bool strand_has(const struct family *family, int32_t strand,
                       const struct stored_batch *batch) {
  const struct batch_list *batches = &family->strands.items[strand].batches;
  return batches->items[0].epoch == batch->epoch && batch_list_match(batches, batch);
}

static bool continues(const struct strand *strand, const struct sim_node *node,
                      const struct stored_batch *batch) {
  return strand->author == node && strand->batches.items[0].epoch == batch->epoch &&
         batch_list_end(&strand->batches) == batch->base_offset;
}

/* A batch that no log has had is this node's own. */
static int32_t strand_of(struct track *track, const struct stored_batch *batch) {
  struct family *family = track->family;
  int32_t latest = track->ranges.count ? last_range(track)->strand : -1;
  if (latest >= 0 && strand_has(family, latest, batch))
    return latest;
  for (int32_t i = (int32_t)family->strands.count - 1; i >= 0; i--)
    if (strand_has(family, i, batch))
      return i;
  if (latest < 0 || !continues(&family->strands.items[latest], track->replica->node, batch)) {
    latest = (int32_t)family->strands.count;
    *VECTOR_PUSH(&family->strands) = (struct strand){.author = track->replica->node};
  }
  *VECTOR_PUSH(&family->strands.items[latest].batches) = *batch;
  return latest;
}

static void add_batch(struct log_history *history, struct track *track,
                      const struct stored_batch *batch) {
  int32_t strand = strand_of(track, batch);
  if (!track->ranges.count || last_range(track)->strand != strand ||
      known_end(track) != batch->base_offset) {
    *VECTOR_PUSH(&track->ranges) = (struct range){strand, batch->base_offset, 0};
    note(history, &track->changes, strand, batch->base_offset);
  }
  last_range(track)->to = stored_end(batch);
  note(history, &track->changes, LOG_GREW, stored_end(batch));
}

/* Shortens the ranges until they end in a batch that the replica still holds. */
static void drop_what_is_gone(struct track *track) {
  const struct folded_list *held = &track->replica->batches;
  for (struct range *range; (range = last_range(track)); track->ranges.count--) {
    range->to = min_i64(range->to, folded_list_end(held));
    while (range->to > range->from) {
      const struct stored_batch *batch = folded_list_at(held, range->to - 1);
      if (batch && strand_has(track->family, range->strand, batch))
        return;
      const struct batch_list *own = &track->family->strands.items[range->strand].batches;
      range->to = batch_list_at(own, range->to - 1)->base_offset;
    }
  }
}

static void follow(struct log_history *history, struct track *track) {
  const struct shadow_replica *replica = track->replica;
  int64_t end_before = known_end(track);
  drop_what_is_gone(track);
  if (known_end(track) < end_before)
    note(history, &track->changes, LOG_CUT, known_end(track));
  for (size_t i = folded_list_find(&replica->batches, known_end(track));
       i < folded_list_count(&replica->batches); i++)
    add_batch(history, track, folded_list_item(&replica->batches, i));
  if (replica->start_offset != track->start_offset)
    note(history, &track->changes, LOG_START_MOVED, replica->start_offset);
  track->start_offset = replica->start_offset;
}

static struct family *family_of(struct log_history *history,
                                const struct shadow_partition *partition) {
  const struct shadow_topic *topic = partition->topic;
  char *key =
      text_format("%s %s-%d", topic_is_own_to_cluster(topic->name) ? topic->cluster->name : "",
                  topic->name, partition->index);
  struct family *family;
  HASH_FIND_STR(history->families, key, family);
  if (family) {
    free(key);
    return family;
  }
  family = NEW(struct family);
  *family = (struct family){key, .first = partition};
  HASH_ADD_KEYPTR(hh, history->families, key, strlen(key), family);
  return family;
}

/* NULL for a folder that its node has not taken up as a log. */
static struct track *track_of(struct log_history *history, const struct shadow_replica *replica) {
  struct track *track;
  HASH_FIND_PTR(history->tracks, &replica, track);
  if (track || !replica || !replica->partition)
    return track;
  track = NEW(struct track);
  *track = (struct track){replica, .family = family_of(history, replica->partition)};
  HASH_ADD_PTR(history->tracks, replica, track);
  *VECTOR_PUSH(&track->family->tracks) = track;
  return track;
}

/* ---- Observing ---- */

static void sweep(void *context) {
  struct log_history *history = context;
  history->is_sweep_due = false;
  HASH_EACH (struct track, track, history->tracks)
    follow(history, track);
}

/* A file that is gone no longer says whose it was, so then every log is looked at. */
static void on_disk(void *context, struct sim_node *node, const struct disk_change *change) {
  struct log_history *history = context;
  bool is_segment = text_ends_with(change->file->name, ".log");
  const struct shadow_segment *segment = is_segment ? change->file->user : NULL;
  struct track *track = segment ? track_of(history, segment->replica) : NULL;
  if (track) {
    follow(history, track);
  } else if (!history->is_sweep_due && change->kind != DISK_APPENDED &&
             (is_segment ? change->kind != DISK_CREATED
                         : text_ends_with(change->file->name, ".start"))) {
    history->is_sweep_due = true;
    world_watch_start(history->run->world, &history->sweep, 1);
  }
}

static void on_event(void *context, struct sim_node *node, const struct event *event) {
  struct log_history *history = context;
  if (event->type != EVENT_HIGH_WATERMARK && event->type != EVENT_REPLICA_ROLE)
    return;
  const struct shadow_partition *partition =
      model_partition_named(history->run->checks, node->cluster, event->topic, event->partition);
  struct track *track = partition ? track_of(history, model_replica_on(partition, node->id)) : NULL;
  if (track && event->type == EVENT_HIGH_WATERMARK)
    note(history, &track->watermarks, WATERMARK_MOVED, event->offset);
  else if (track)
    follow(history, track);
}

struct log_history *log_history_start(const struct scenario_run *run) {
  struct log_history *history = NEW(struct log_history);
  *history = (struct log_history){
      .run = run,
      .observer = {.context = history, .on_event = on_event, .on_disk = on_disk},
      .sweep = env_timer_of(sweep, history),
      .resolution_us = 1,
  };
  world_observe(run->world, &history->observer);
  return history;
}

static void track_free(struct track *track) {
  free(track->ranges.items);
  free(track->changes.items);
  free(track->watermarks.items);
  free(track);
}

static void family_free(struct family *family) {
  for (size_t i = 0; i < family->strands.count; i++)
    free(family->strands.items[i].batches.items);
  free(family->strands.items);
  free(family->tracks.items);
  free(family->key);
  free(family);
}

void log_history_free(struct log_history *history) {
  world_unobserve(history->run->world, &history->observer);
  world_watch_stop(history->run->world, &history->sweep);
  HASH_RELEASE(struct track, history->tracks, track_free);
  HASH_RELEASE(struct family, history->families, family_free);
  free(history);
}

/* ---- As JSON ---- */

/* Three numbers a change. Times and offsets are differences, which are shorter. */
static json_t *json_of_changes(const struct changes *changes) {
  json_t *numbers = json_array();
  struct change before = {0};
  for (size_t i = 0; i < changes->count; before = changes->items[i++]) {
    const struct change *change = &changes->items[i];
    json_array_append_new(numbers, json_integer(change->time_us - before.time_us));
    json_array_append_new(numbers, json_integer(change->kind));
    json_array_append_new(numbers, json_integer(change->offset - before.offset));
  }
  return numbers;
}

static json_t *json_of_family(const struct family *family) {
  json_t *strands = json_array(), *replicas = json_array();
  for (size_t i = 0; i < family->strands.count; i++) {
    const struct strand *strand = &family->strands.items[i];
    json_array_append_new(strands, json_pack("[i, I]", strand->batches.items[0].epoch,
                                             (json_int_t)strand->author->index));
  }
  for (size_t i = 0; i < family->tracks.count; i++) {
    const struct track *track = family->tracks.items[i];
    json_array_append_new(replicas, json_pack("[I, o, o]", (json_int_t)track->replica->node->index,
                                              json_of_changes(&track->changes),
                                              json_of_changes(&track->watermarks)));
  }
  return json_pack("{s:o, s:i, s:o, s:o}", "topic", json_of_text(family->first->topic->name),
                   "partition", family->first->index, "strands", strands, "replicas", replicas);
}

json_t *log_history_json(struct log_history *history) {
  sweep(history);
  json_t *families = json_array();
  HASH_EACH (struct family, family, history->families)
    if (json_array_size(families) < MAX_LOGGED_PARTITIONS ||
        subject_is_of_violation(history->run, family->first->topic->name, family->first->index))
      json_array_append_new(families, json_of_family(family));
  return json_pack("{s:o, s:i, s:o}", "resolution",
                   json_of_time(history->resolution_us > 1 ? history->resolution_us : 0), "total",
                   (int)HASH_COUNT(history->families), "partitions", families);
}
