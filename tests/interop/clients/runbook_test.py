"""The runbook for a migration, from Apache Kafka and with Kafka's own tools."""

import shlex

from harness import InteropTest, records
from jvm import TOOLS, ApacheKafka, java
from runbook import Runbook

GROUP, TOPIC = "billing", "orders"


class MigrationRunbookTest(InteropTest):
    def install_tools(self, *names):
        for name in names:
            script = self.folder / f"kafka-{name}.sh"
            script.write_text(f'#!/bin/sh\nexec {shlex.join(java(TOOLS[name]))} "$@"\n')
            script.chmod(0o755)

    def test_records_and_a_groups_offsets_arrive(self):
        self.install_tools("get-offsets", "consumer-groups")
        old = self.start_cluster("kafka", size=1, kind=ApacheKafka)
        # Without refreshes, all that arrives is the runbook's doing.
        new = self.start_cluster(settings={"mirror.metadata.refresh.interval.ms": 3600000})
        runbook = Runbook("Migration from Apache Kafka", self.folder, OLD=old.address,
                          NEW=new.address)
        written = records("order", 300)
        old.produce(TOPIC, written[:200], "-z", "lz4")
        self.assertEqual(old.read_as_group(GROUP, TOPIC, 50), written[:50])
        runbook.follow("Copy")

        old.produce(TOPIC, written[200:])
        old.produce("late", ["created during the copy"], "-X", "transactional.id=shop")
        self.assertEqual(old.read_as_group(GROUP, TOPIC, 200), written[50:250])
        runbook.follow("Drain")
        self.assertEqual(new.consume(TOPIC), written)
        self.assertEqual(new.consume("late"), ["created during the copy"])

        self.assertNotIn("Warning", runbook.follow("Cut over").stderr)
        self.assertEqual((self.folder / "old-commits.txt").read_text(), f"{GROUP} {TOPIC} 0 250\n")
        new.produce(TOPIC, ["first here"], "-X", "transactional.id=shop")
        self.assertEqual(new.read_as_group(GROUP, TOPIC, 51), written[250:] + ["first here"])

        runbook.follow("Clean up")
        self.assertEqual(new.describe(), [])
        self.assertEqual(new.consume(TOPIC), written + ["first here"])
        self.assertEqual(runbook.steps_left, [])
