"""Dry runs of a mirror whose source is Apache Kafka."""

import json

from harness import InteropTest, records
from jvm import ApacheKafka


class DryRunTest(InteropTest):
    def test_each_command_is_foreseen(self):
        def foresee(action):
            result = json.loads(new.mirrors(action, "--mirror", "m", "--dry-run", "--json").stdout)
            (row,) = result["partitions"]
            return result, row

        old = self.start_cluster("kafka", size=1, kind=ApacheKafka)
        new = self.broker("new", {"mirror.metadata.refresh.interval.ms": 3600000}).start()
        old.produce("orders", records("order", 20))
        new.mirror_from(old.nodes[1], "m")
        new.await_mirrored("m", [20])
        result, row = foresee("--promote")
        self.assertEqual((result["canFence"], result["missingUsers"], result["missingQuotas"]),
                         (False, [], []))
        self.assertEqual((row["offsetsToCopy"], row["awaitedTransactions"]), (0, 0))

        new.mirrors("--pause", "--mirror", "m")
        old.produce("orders", records("late", 5))
        old.read_as_group("billing", "orders", 22)
        result, row = foresee("--stop")
        self.assertEqual(row["lostOffsets"], 5)
        self.assertEqual([(group["sourceOffset"], group["resumeOffset"])
                          for group in result["groups"]], [(22, 20)])

        new.mirrors("--stop", "--mirror", "m")
        new.produce("orders", records("stray", 3))
        _, row = foresee("--start")
        self.assertEqual((row["sharedOffset"], row["cutRecords"], row["offsetsToCopy"]), (20, 3, 5))
