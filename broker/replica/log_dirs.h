/* DescribeLogDirs and AlterReplicaLogDirs, for a broker with one data folder. */
#pragma once

#include "broker/net/request.h"

void handle_describe_log_dirs(void *part, struct request *request);
void handle_alter_replica_log_dirs(void *part, struct request *request);
