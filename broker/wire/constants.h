/* Values of message fields to which Kafka gives a meaning. */
#pragma once

enum isolation_level { READ_UNCOMMITTED, READ_COMMITTED };

/* What ListOffsets takes in place of a timestamp. */
enum { TIMESTAMP_LATEST = -1, TIMESTAMP_EARLIEST = -2, TIMESTAMP_MAX = -3 };
