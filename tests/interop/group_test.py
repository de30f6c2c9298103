"""librdkafka's consumers share a topic through a real broker's group coordinator."""

import re
import signal

from harness import PATIENCE_SECONDS, InteropTest, main, records, spawn, wait_for

PARTITIONS = 4
REBALANCE = re.compile(r"Group billing rebalanced(.*)")


class Member:
    def __init__(self, test, broker, name, assignor):
        self.output, self.log = test.folder / f"{name}.out", test.folder / f"{name}.log"
        with self.output.open("w") as output, self.log.open("w") as log:
            self.process = spawn(
                ["kcat", "-b", broker.address, "-u", "-G", "billing",
                 "-X", "auto.offset.reset=earliest", "-X", "heartbeat.interval.ms=200",
                 "-X", f"partition.assignment.strategy={assignor}", "orders"],
                stdout=output, stderr=log)
        test.addCleanup(self.process.wait)
        test.addCleanup(self.process.kill)

    def partitions(self):
        held = set()
        for change in REBALANCE.findall(self.log.read_text()):
            named = set(re.findall(r"orders \[(\d+)\]", change))
            held = held - named if "revoke" in change else held | named
        return held

    def values(self):
        return self.output.read_text().splitlines()

    def leave(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(PATIENCE_SECONDS)


class GroupTest(InteropTest):
    def share_and_hand_over(self, assignor):
        broker = self.broker("a", {"num.partitions": PARTITIONS}).start()
        written = ["opening"]

        def write_and_await_reading(prefix, members):
            for partition in range(PARTITIONS):
                values = records(f"{prefix}{partition}", 10)
                broker.produce("orders", values, partition=partition)
                written.extend(values)
            wait_for("the records", lambda: sum(len(m.values()) for m in members) >= len(written))

        broker.produce("orders", written)
        first = Member(self, broker, "first", assignor)
        wait_for("one member to hold all", lambda: len(first.partitions()) == PARTITIONS)
        second = Member(self, broker, "second", assignor)
        wait_for("two to share", lambda: len(first.partitions()) == len(second.partitions()) == 2)
        write_and_await_reading("shared", [first, second])
        self.assertEqual(len([value for value in second.values() if "shared" in value]), 20)
        first.leave()
        wait_for("the other to hold all", lambda: len(second.partitions()) == PARTITIONS)
        write_and_await_reading("alone", [first, second])
        self.assertCountEqual(first.values() + second.values(), written)

    def test_eager_members_read_each_record_once(self):
        self.share_and_hand_over("range")

    def test_cooperative_members_read_each_record_once(self):
        self.share_and_hand_over("cooperative-sticky")


if __name__ == "__main__":
    main()
