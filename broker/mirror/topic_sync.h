/* Brings a source's topics to the controller: their ids, partition counts and configs. */
#pragma once

#include "broker/mirror/source.h"
#include "broker/wire/messages/mirror.h"

struct topic_sync_options {
  struct source *source;
  /* For an operator's start: what to select, in place of the mirror's own filter, and the configs
   * to store. Borrowed until the sync ends. Without a filter it is a refresh. */
  const struct name_filter *filter;
  const struct properties *configs;
  struct uuid request_id; /* the mirror's, when the start was planned or the refresh began */
  int32_t timeout_ms;
  /* Runs once, never inside the start, with an outcome for each topic. The task is freed after. */
  void (*done)(void *context, const struct alter_mirror_response *outcome);
  void *context;
  bool needs_fence; /* as in StartMirrorTopics */
  bool only_checks; /* with a filter: the outcome is what a start would get, and nothing changes */
};

/* Cancel it with task_free(). */
struct task *topic_sync_start(const struct topic_sync_options *options);

/* What outlasts a refresh. */
struct topic_sync_history {
  struct properties skipped_keys; /* of configs that have been warned of */
  int64_t metadata_failures;
  int64_t config_failures;
};

/* The same, and adds to `history`. */
struct task *topic_sync_refresh(const struct topic_sync_options *options,
                                struct topic_sync_history *history);

/* Sets the configs of an AlterMirror request. They borrow from `configs`. */
void alter_mirror_set_configs(struct alter_mirror_request *request,
                              const struct properties *configs, struct arena *arena);
