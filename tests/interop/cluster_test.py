"""Three processes, each a broker and a controller, that lose one of their number."""

import re

from harness import InteropTest, main, records, wait_for

TOPIC = "orders"


class ClusterTest(InteropTest):
    def setUp(self):
        super().setUp()
        self.cluster = self.start_cluster()

    def await_full_isr(self):
        return self.cluster.await_leader(TOPIC)

    def active_controller(self):
        def latest_epoch(broker):
            return max(map(int, re.findall(r"controller_active epoch=(\d+)", broker.log())),
                       default=-1)
        return max(self.brokers, key=latest_epoch)

    def test_no_acknowledged_record_is_lost_with_a_leader_or_the_controller(self):
        written = records("first", 100)
        self.cluster.produce(TOPIC, written)
        for role, find in (("leader", self.await_full_isr), ("controller", self.active_controller)):
            victim = find()
            values = records(role, 20000)
            self.cluster.produce_across_the_death_of(victim, TOPIC, values, watched=victim)
            written += values
            self.assertTrue(self.cluster.consume(TOPIC) == written, f"records differ: {role}")
            victim.start()
            self.await_full_isr()
        self.cluster.produce("created-under-the-next-controller", ["one"])
        wait_for("equal replicas", lambda: len(
            {tuple(broker.stored_batches(TOPIC)) for broker in self.brokers}) == 1)

    def test_a_mirror_outlives_its_leader_and_stops_with_a_replica_down(self):
        source = self.broker("source").start()
        written = records("mirrored", 200)
        source.produce(TOPIC, written[:100])
        self.cluster.mirrors("--create", "--mirror", "m", "--mirror-config", source.source_config)
        self.cluster.mirrors("--start", "--mirror", "m")
        self.cluster.await_mirrored("m", [100])
        self.await_full_isr().kill()
        source.produce(TOPIC, written[100:])
        self.cluster.await_mirrored("m", [200])
        source.kill()
        self.cluster.mirrors("--stop", "--mirror", "m")
        self.cluster.produce(TOPIC, ["after"])
        self.assertEqual(self.cluster.consume(TOPIC), written + ["after"])


if __name__ == "__main__":
    main()
