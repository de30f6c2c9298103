"""The runbook for disaster recovery, with kcat as the applications."""

import json

from harness import InteropTest, main, records, wait_for
from runbook import Runbook

GROUP, TOPIC = "billing", "orders"


class RunbookTest(InteropTest):
    def test_failover_and_failback(self):
        # A refreshes only at a start, so the failback's offsets are the stop's own copy.
        a = self.broker("a", {"mirror.metadata.refresh.interval.ms": 3600000}).start()
        b = self.broker("b").start()
        runbook = Runbook("Disaster recovery", self.folder, A=a.address, B=b.address)
        shared, on_b = records("shared", 100), records("on-b", 50)
        a.produce(TOPIC, shared)
        runbook.follow("Protect A")
        self.assertEqual(b.consume(TOPIC), shared)
        self.assertEqual(a.read_as_group(GROUP, TOPIC, 40), shared[:40])
        wait_for("the group's offset", lambda: b.committed(GROUP, TOPIC) == 40)

        b.kill()
        a.produce(TOPIC, records("never-mirrored", 30))
        a.kill()
        b.start()
        wait_for("B to lead again", lambda: b.describe()[0]["destinationOffset"] == 100)
        runbook.follow("Fail over")
        self.assertRegex((self.folder / "before-failover.txt").read_text(), r"orders +0 +\S+ +100 ")
        b.produce(TOPIC, on_b[:20])
        b.produce("born-on-b", ["new"])
        self.assertEqual(b.read_as_group(GROUP, TOPIC, 70), shared[40:] + on_b[:10])

        a.start()
        runbook.follow("Mirror back")
        self.assertEqual(a.consume(TOPIC), shared + on_b[:20])
        salvaged = (self.folder / "never-mirrored.jsonl").read_text().splitlines()
        self.assertEqual([json.loads(line)["value"] for line in salvaged],
                         records("never-mirrored", 30))
        b.produce(TOPIC, on_b[20:])
        self.assertEqual(b.read_as_group(GROUP, TOPIC, 30), on_b[10:40])
        self.assertNotIn("Warning", runbook.follow("Fail back").stderr)
        a.produce(TOPIC, ["home"])
        self.assertEqual(a.read_as_group(GROUP, TOPIC, 11), on_b[40:] + ["home"])

        runbook.follow("Protect A again")
        self.assertEqual(b.consume(TOPIC), shared + on_b + ["home"])
        for topic in (TOPIC, "born-on-b"):
            self.assertEqual(b.stored_batches(topic), a.stored_batches(topic))
        self.assertEqual(runbook.steps_left, [])


if __name__ == "__main__":
    main()
