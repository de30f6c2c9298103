/* What the leader of a mirrored partition may ask of the controller. */
#pragma once

#include "broker/metadata/records.h"
#include "broker/net/request.h"
#include "broker/wire/messages/mirror.h"

struct controller;

void handle_alter_mirror_partitions(void *part, struct request *request);
void handle_bump_leader_epochs(void *part, struct request *request);

/* Appends a cut, whose leader epoch the same batch must begin. */
void mirror_partition_add_cut(struct mirror_partition_record *record,
                              struct mirror_partition_record_cut cut, struct arena *arena);

/* Has the partition's leader leave the failure, and consents to the cut that it refused. Does
 * nothing for a failure that has been recovered from, or is from before the latest start. */
void mirror_partition_recover(struct controller *controller, const struct image_topic *topic,
                              int32_t index, const struct mirror_state_value *failure,
                              struct arena *arena);
