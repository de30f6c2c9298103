/* What the leader of a mirrored partition may ask of the controller. */
#pragma once

#include "broker/net/request.h"

void handle_alter_mirror_partitions(void *part, struct request *request);
void handle_bump_leader_epochs(void *part, struct request *request);
