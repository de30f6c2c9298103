"""Three nodes mirror three, through the deaths of leaders on both sides, a pause and a failback."""

from harness import InteropTest, main, records, wait_for, write_properties

TOPIC = "orders"
PARTITIONS = range(2)
SETTINGS = {"num.partitions": len(PARTITIONS), "log.segment.bytes": 1 << 20,
            "auto.leader.rebalance.enable": "false", "controlled.shutdown.enable": "false"}


class MirrorClustersTest(InteropTest):
    def setUp(self):
        super().setUp()
        self.written = [[] for _ in PARTITIONS]

    def write(self, cluster, prefix):
        for partition in PARTITIONS:
            values = records(prefix, 100)
            cluster.produce(TOPIC, values, "-E", "-z", "zstd", "-X", "enable.idempotence=true",
                            partition=partition)
            self.written[partition] += values

    def await_copied(self, cluster, mirror, resets):
        """Each stop so far has taken one offset, for its producer reset."""
        cluster.await_mirrored(mirror, [len(values) + resets for values in self.written])

    def mirror(self, name, source, destination):
        destination.mirrors("--create", "--mirror", name, "--mirror-config", write_properties(
            self.folder / "mirror.properties", {"bootstrap.servers": source.address}))
        destination.mirrors("--start", "--mirror", name)

    def test_all_six_logs_end_identical(self):
        a, b = (self.start_cluster(name, settings=SETTINGS) for name in "ab")
        self.write(a, "first")
        self.mirror("a-to-b", a, b)
        self.await_copied(b, "a-to-b", resets=0)
        for side in (a, b):
            victim = side.await_leader(TOPIC)
            values = records(victim.port, 6000)
            a.produce_across_the_death_of(victim, TOPIC, values, watched=b.await_leader(TOPIC))
            self.written[0] += values
            self.await_copied(b, "a-to-b", resets=0)
            victim.start()

        b.mirrors("--pause", "--mirror", "a-to-b")
        held = [len(values) for values in self.written]
        victims = [a.await_leader(TOPIC), b.await_leader(TOPIC)]
        for victim in victims:
            victim.kill()
        self.write(a, "during-the-pause")
        for victim in victims:
            victim.start()
        wait_for("the pause to outlive its leader", lambda: [
            (row["state"], row["destinationOffset"]) for row in b.describe()]
            == [("PAUSED", offset) for offset in held])
        a.await_leader(TOPIC)
        b.mirrors("--resume", "--mirror", "a-to-b")
        self.await_copied(b, "a-to-b", resets=0)

        b.mirrors("--pause", "--mirror", "a-to-b")
        a.produce(TOPIC, records("never-mirrored", 30))
        for node in a.nodes.values():
            node.kill()
        b.mirrors("--stop", "--mirror", "a-to-b")
        self.write(b, "after-the-failover")

        for node in a.nodes.values():
            node.launch()
        for node in a.nodes.values():
            node.await_ready()
        a.await_leader(TOPIC)
        self.mirror("b-to-a", b, a)
        self.await_copied(a, "b-to-a", resets=1)
        joint = len(self.written[0]) - 100
        self.assertRegex("".join(node.log() for node in a.nodes.values()),
                         rf"log_cut topic={TOPIC} .* offset={joint} previous={joint + 30}")
        a.mirrors("--stop", "--mirror", "b-to-a")
        self.write(a, "after-the-failback")
        b.mirrors("--start", "--mirror", "a-to-b")
        self.await_copied(b, "a-to-b", resets=2)

        for partition in PARTITIONS:
            wait_for("identical logs", lambda: len(
                {b"".join(node.stored_batches(TOPIC, partition)) for node in self.brokers}) == 1)
            for side in (a, b):
                self.assertTrue(side.consume(TOPIC, partition) == self.written[partition])
        for node in self.brokers:
            self.assertGreater(len(list((node.data / f"{TOPIC}-0").glob("*.log"))), 1)


if __name__ == "__main__":
    main()
