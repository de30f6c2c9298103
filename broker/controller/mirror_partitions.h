/* What the leader of a mirrored partition may ask of the controller. */
#pragma once

#include "broker/metadata/records.h"
#include "broker/net/request.h"

void handle_alter_mirror_partitions(void *part, struct request *request);
void handle_bump_leader_epochs(void *part, struct request *request);

/* Appends a cut, whose leader epoch the same batch must begin. */
void mirror_partition_add_cut(struct mirror_partition_record *record,
                              struct mirror_partition_record_cut cut, struct arena *arena);
