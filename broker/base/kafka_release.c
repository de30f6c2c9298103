#include "broker/base/kafka_release.h"

#include "broker/base/text.h"

static const char *const NAMES[] = {"2.0", "2.1", "2.8", "3.9"};

/* In the order of NAMES. KIP-848 is left out of 3.9, which had it only as a preview. */
static const struct {
  int16_t key;
  int16_t max_versions[COUNT_OF(NAMES)];
} APIS[] = {
    {0, {6, 7, 9, 11}},    /* Produce */
    {1, {8, 10, 12, 17}},  /* Fetch */
    {2, {3, 4, 6, 9}},     /* ListOffsets */
    {3, {6, 7, 11, 12}},   /* Metadata */
    {8, {4, 6, 8, 9}},     /* OffsetCommit */
    {9, {4, 5, 7, 9}},     /* OffsetFetch */
    {10, {2, 2, 3, 6}},    /* FindCoordinator */
    {11, {3, 3, 7, 9}},    /* JoinGroup */
    {12, {2, 2, 4, 4}},    /* Heartbeat */
    {13, {2, 2, 4, 5}},    /* LeaveGroup */
    {14, {2, 2, 5, 5}},    /* SyncGroup */
    {15, {2, 2, 5, 5}},    /* DescribeGroups */
    {16, {2, 2, 4, 5}},    /* ListGroups */
    {17, {1, 1, 1, 1}},    /* SaslHandshake */
    {18, {2, 2, 3, 4}},    /* ApiVersions */
    {19, {3, 3, 7, 7}},    /* CreateTopics */
    {20, {2, 3, 6, 6}},    /* DeleteTopics */
    {21, {1, 1, 2, 2}},    /* DeleteRecords */
    {22, {1, 1, 4, 5}},    /* InitProducerId */
    {23, {1, 2, 4, 4}},    /* OffsetForLeaderEpoch */
    {24, {1, 1, 3, 5}},    /* AddPartitionsToTxn */
    {25, {1, 1, 3, 4}},    /* AddOffsetsToTxn */
    {26, {1, 1, 3, 4}},    /* EndTxn */
    {27, {0, 0, 1, 1}},    /* WriteTxnMarkers */
    {28, {1, 2, 3, 4}},    /* TxnOffsetCommit */
    {29, {1, 1, 2, 3}},    /* DescribeAcls */
    {30, {1, 1, 2, 3}},    /* CreateAcls */
    {31, {1, 1, 2, 3}},    /* DeleteAcls */
    {32, {2, 2, 4, 4}},    /* DescribeConfigs */
    {33, {1, 1, 2, 2}},    /* AlterConfigs */
    {34, {1, 1, 2, 2}},    /* AlterReplicaLogDirs */
    {35, {1, 1, 2, 4}},    /* DescribeLogDirs */
    {36, {0, 0, 2, 2}},    /* SaslAuthenticate */
    {37, {1, 1, 3, 3}},    /* CreatePartitions */
    {42, {1, 1, 2, 2}},    /* DeleteGroups */
    {43, {-1, -1, 2, 2}},  /* ElectLeaders */
    {44, {-1, -1, 1, 1}},  /* IncrementalAlterConfigs */
    {45, {-1, -1, 0, 0}},  /* AlterPartitionReassignments */
    {46, {-1, -1, 0, 0}},  /* ListPartitionReassignments */
    {47, {-1, -1, 0, 0}},  /* OffsetDelete */
    {48, {-1, -1, 1, 1}},  /* DescribeClientQuotas */
    {49, {-1, -1, 1, 1}},  /* AlterClientQuotas */
    {50, {-1, -1, 0, 0}},  /* DescribeUserScramCredentials */
    {51, {-1, -1, 0, 0}},  /* AlterUserScramCredentials */
    {55, {-1, -1, -1, 2}}, /* DescribeQuorum */
    {60, {-1, -1, 0, 1}},  /* DescribeCluster */
    {61, {-1, -1, 0, 0}},  /* DescribeProducers */
    {64, {-1, -1, -1, 0}}, /* UnregisterBroker */
    {65, {-1, -1, -1, 0}}, /* DescribeTransactions */
    {66, {-1, -1, -1, 1}}, /* ListTransactions */
    {74, {-1, -1, -1, 0}}, /* ListConfigResources */
    {75, {-1, -1, -1, 0}}, /* DescribeTopicPartitions */
};

bool kafka_release_parse(const char *name, enum kafka_release *release) {
  *release = KAFKA_CURRENT;
  for (size_t i = 0; name && i < COUNT_OF(NAMES); i++)
    if (text_equal(name, NAMES[i]))
      *release = (enum kafka_release)(KAFKA_2_0 + i);
  return !name || *release != KAFKA_CURRENT;
}

int16_t kafka_release_max_version(enum kafka_release release, int16_t api_key) {
  if (release == KAFKA_CURRENT)
    return INT16_MAX;
  for (size_t i = 0; i < COUNT_OF(APIS); i++)
    if (APIS[i].key == api_key)
      return APIS[i].max_versions[release - KAFKA_2_0];
  return -1;
}
