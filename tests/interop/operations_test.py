"""What an operator relies on: metrics, connection limits, and Kafka's own server.properties."""

import http.client
import re
import socket
import unittest
import struct

from harness import PATIENCE_SECONDS, InteropTest, main, records, run, wait_for

SAMPLE = re.compile(r'mirror_broker_(\w+(?:\{\w+="[^"]*"(?:,\w+="[^"]*")*\})?) (-?\d+)')
API_VERSIONS = struct.pack(">ihhih", 10, 18, 0, 1, 0)

# The keys of the file that Kafka 4 ships, but for its addresses and folder.
SHIPPED = {
    "process.roles": "broker,controller", "node.id": 1,
    "inter.broker.listener.name": "PLAINTEXT", "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,"
                                      "SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
    "num.network.threads": 3, "num.io.threads": 8, "socket.send.buffer.bytes": 102400,
    "socket.receive.buffer.bytes": 102400, "socket.request.max.bytes": 104857600,
    "num.partitions": 1, "num.recovery.threads.per.data.dir": 2,
    "offsets.topic.replication.factor": 1, "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1, "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1, "log.retention.hours": 168,
    "log.segment.bytes": 1073741824, "log.retention.check.interval.ms": 300000,
}


def get(port, path="/metrics", method="GET", headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def scrape(port):
    """Each sample's value, by its name and labels. Every line must be well formed."""
    lines = [line for line in get(port)[1].splitlines() if not line.startswith("# ")]
    samples = {found[1]: int(found[2]) for found in map(SAMPLE.fullmatch, lines)}
    assert len(samples) == len(lines), "a sample is repeated"
    return samples


class OperationsTest(InteropTest):
    def connect(self, port):
        return self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS))

    @staticmethod
    def is_served(connection):
        try:
            connection.sendall(API_VERSIONS)
            return bool(connection.recv(1 << 16))
        except ConnectionError:
            return False

    def test_metrics_follow_traffic_errors_and_groups(self):
        port = self.free_port()
        broker = self.broker("a", {"metrics.address": port, "message.max.bytes": 50000}).start()
        broker.produce("orders", records("counted", 100))
        broker.produce("orders", ["x" * 60000], status=1)
        broker.kcat("-G", "billing", "-X", "auto.offset.reset=earliest", "-e", "-q", "orders")
        samples = scrape(port)
        produce = 'listener="PLAINTEXT",api="Produce"'
        self.assertGreaterEqual(samples[f"requests_total{{{produce}}}"], 2)
        self.assertGreater(samples[f"request_bytes_total{{{produce}}}"], 70000)
        self.assertEqual(samples[f'errors_total{{{produce},error="MESSAGE_TOO_LARGE"}}'], 1)
        self.assertGreater(samples['response_bytes_total{listener="PLAINTEXT",api="Fetch"}'], 10000)
        self.assertEqual(samples['log_size_bytes{topic="orders"}'],
                         sum(map(len, broker.stored_batches("orders"))))
        self.assertEqual(samples['groups{protocol="classic",state="Empty"}'], 1)
        self.assertEqual((samples["active_controller"], samples["leader_partitions"]), (1, 3))

    def test_metrics_show_a_lost_broker(self):
        cluster = self.start_cluster()
        cluster.produce("orders", ["one"])
        ports = {node: self.free_port() for node in cluster.nodes.values()}
        for node, port in ports.items():
            node.stop()
            node.start("--override", f"metrics.address=127.0.0.1:{port}")

        def total(name):
            return sum(scrape(port)[name] for node, port in ports.items() if node.process)
        wait_for("a full ISR", lambda: (total("leader_partitions"),
                                        total("under_replicated_partitions")) == (1, 0))
        cluster.nodes[1].kill()
        wait_for("a short ISR", lambda: total("under_replicated_partitions") == 1)
        wait_for("the fencing", lambda: total('cluster_brokers{state="fenced"}') == 2)
        self.assertGreater(total('events_total{event="isr_shrank"}'), 0)
        self.assertEqual((total("active_controller"), total("under_min_isr_partitions")), (1, 0))

    def test_the_endpoint_refuses_other_requests_and_outlasts_idle_ones(self):
        port = self.free_port()
        broker = self.broker("a", {"metrics.address": port}).start()
        self.assertEqual(get(port, "/metricsx")[0], 404)
        self.assertEqual(get(port, method="DELETE")[0], 405)
        self.assertEqual(get(port, method="HEAD"), (200, ""))
        self.assertEqual(get(port, headers={"X-Padding": "x" * 9000})[0], 431)
        idle = [self.connect(port) for _ in range(40)]
        self.assertEqual(get(port, "/metrics?x=1")[0], 200)
        self.assertEqual(idle[0].recv(1), b"")
        for address, text in ((port, f"127.0.0.1:{port}: Address already"), ("x", "HOST:PORT")):
            self.assertIn(text, run(*broker.command(), "--override", f"metrics.address={address}",
                                    status=1).stderr)

    def limited_broker(self, name, settings, host="127.0.0.1"):
        """Its own connections go to a controller listener, which is not limited."""
        port, own = self.free_port(), self.free_port()
        listeners = f"PLAINTEXT://{host}:{port},CONTROLLER://127.0.0.1:{own}"
        return self.broker(name, {"listeners": listeners, **settings}, port).start()

    def test_connections_beyond_a_limit_are_closed(self):
        for name, settings in (("max.connections", {"max.connections": 2}),
                               ("max.connections.per.ip", {
                                   "max.connections.per.ip": 0,
                                   "max.connections.per.ip.overrides": "[::1]:9,127.0.0.1:2"})):
            broker = self.limited_broker(name, settings)
            connections = [self.connect(broker.port) for _ in range(3)]
            self.assertEqual(list(map(self.is_served, connections)), [True, True, False])
            self.assertIn(f"as {name} allows", broker.log())
            connections[0].close()
            wait_for("room", lambda: self.is_served(self.connect(broker.port)))

    @unittest.skipUnless(socket.has_dualstack_ipv6(), "needs IPv6 sockets")
    def test_an_ipv4_peer_keeps_its_address_on_an_ipv6_socket(self):
        broker = self.limited_broker("a", {"max.connections.per.ip.overrides": "127.0.0.1:0"},
                                     host="[::ffff:127.0.0.1]")
        self.assertFalse(self.is_served(self.connect(broker.port)))

    def test_an_idle_connection_is_closed(self):
        broker = self.limited_broker("a", {"connections.max.idle.ms": 1000})
        self.assertEqual(self.connect(broker.port).recv(1), b"")

    def test_the_settings_that_kafka_ships_start_a_broker(self):
        port, own = self.free_port(), self.free_port()
        broker = self.broker("a", port=port, settings={
            **SHIPPED, "controller.quorum.bootstrap.servers": f"localhost:{own}",
            "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{own}",
            "advertised.listeners": f"PLAINTEXT://localhost:{port},CONTROLLER://localhost:{own}",
        }).start()
        broker.produce("orders", ["hello"])
        self.assertEqual(broker.consume("orders"), ["hello"])
        self.assertRegex(broker.log(), r"WARN .*num\.io\.threads .*no effect")


if __name__ == "__main__":
    main()
