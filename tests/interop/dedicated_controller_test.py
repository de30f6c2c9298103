"""A process that is only a controller, and two that are only brokers."""

import re
import signal

from harness import Cluster, InteropTest, main, records, wait_for

TOPIC = "orders"


class DedicatedControllerTest(InteropTest):
    def setUp(self):
        super().setUp()
        port = self.free_port()
        # So long that only a handover can move a leader before the test's patience ends.
        shared = {"controller.quorum.voters": f"100@127.0.0.1:{port}",
                  "broker.session.timeout.ms": 600000}
        self.controller = self.broker("controller", port=port, settings={
            **shared, "node.id": 100, "process.roles": "controller",
            "listeners": f"CONTROLLER://127.0.0.1:{port}",
            "default.replication.factor": 2, "num.partitions": 2})
        self.controller.launch()
        self.cluster = Cluster({number: self.broker(f"broker-{number}", {
            **shared, "node.id": number, "process.roles": "broker", "min.insync.replicas": 2,
        }).start() for number in (1, 2)})

    def test_a_broker_hands_over_before_it_stops(self):
        written = records("before", 10)
        self.cluster.produce(TOPIC, written)
        self.assertIn("the cluster's dynamic default of 1 is in force", self.cluster.nodes[1].log())
        leader = re.search(rf"topic={TOPIC} partition=0 .*leader=(\d)", self.controller.log())[1]

        self.assertEqual(self.cluster.nodes[int(leader)].stop(), 0)
        self.assertRegex(self.controller.log(),
                         rf"leader_elected topic={TOPIC} partition=0 .*leader={3 - int(leader)}")
        self.cluster.produce(TOPIC, ["after"])
        self.assertEqual(self.cluster.consume(TOPIC), written + ["after"])
        self.assertEqual(list(self.controller.data.glob(f"{TOPIC}-*")), [])

    def test_a_second_signal_ends_the_wait_for_a_dead_broker(self):
        self.cluster.nodes[2].kill()
        leaving = self.cluster.nodes[1]
        leaving.process.send_signal(signal.SIGTERM)
        wait_for("the handover", lambda: "broker_fenced broker=1" in self.controller.log())
        self.assertIsNone(leaving.process.poll())
        self.assertEqual(leaving.stop(), 0)
        self.assertTrue((leaving.data / ".clean_shutdown").exists())


if __name__ == "__main__":
    main()
