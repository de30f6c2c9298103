"""--dump-data, read by Kafka's format alone and with none of the project's code."""
import struct
import unittest
from collections import namedtuple

from bare_client import crc32c
from harness import MIRRORED, CommandTest

HEADER = struct.Struct(">qiibIhiqqqhii")
LENGTH_ENDS, CRC_ENDS = 12, 21
Batch = namedtuple("Batch", "offset epoch codec records data")


class DumpDataTest(CommandTest):
    def parse(self, log):
        batches = []
        while log:
            offset, length, epoch, magic, crc, attributes, *_, records = HEADER.unpack_from(log)
            data, log = log[:LENGTH_ENDS + length], log[LENGTH_ENDS + length:]
            self.assertEqual((magic, crc), (2, crc32c(data[CRC_ENDS:])))
            self.assertEqual(offset, sum(batch.records for batch in batches))
            batches.append(Batch(offset, epoch, attributes & 7, records, data))
        return batches

    def log_of(self, cluster, node, partition):
        segments = (self.folder / f"data/{cluster}/{node}/orders-{partition}").glob("*.log")
        return b"".join(segment.read_bytes() for segment in sorted(segments))

    def test_all_replicas_of_both_clusters_hold_the_same_bytes(self):
        result = self.result_of("run", MIRRORED, "--dump-data", "data")
        batches = []
        for partition in (0, 1):
            first = self.log_of("A", 1, partition)
            for cluster, node in ((cluster, node) for cluster in "AB" for node in (1, 2, 3)):
                self.assertTrue(self.log_of(cluster, node, partition) == first,
                                f"orders-{partition} differs on {cluster}-{node}")
            batches += self.parse(first)
        self.assertGreater(result["measures"]["acked"], 300)
        self.assertEqual(sum(batch.records for batch in batches), result["measures"]["acked"])
        self.assertEqual({batch.codec for batch in batches}, {0, 1, 2, 3, 4})
        self.assertGreater(len({batch.epoch for batch in batches}), 1)

    def test_two_dumps_never_mix(self):
        run = ("run", self.scenario('sim.cluster("A", { brokers = 1 })'), "--dump-data", "data")
        self.mirrorsim(*run)
        self.assertIn("data/A/1 exists already", self.mirrorsim(*run, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
