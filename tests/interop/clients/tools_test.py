"""Kafka's own command-line tools. The one for ACLs is in secure_tools_test.py."""

import json
import re

from confluent_kafka import Consumer, KafkaError, Producer

from clients.base import QUIET, ClientTest, error_of
from harness import PATIENCE_SECONDS, records, wait_for

TOPIC = "orders"


def table(text):
    """The rows under a line of headings, as dictionaries. No cell but the last holds a space."""
    headings, *rows = [line.split() for line in text.splitlines() if line.strip()]
    return [dict(zip(headings, row)) for row in rows]


def columns(text, *names):
    return sorted(tuple(row[name] for name in names) for row in table(text))


class ToolsTest(ClientTest):
    @classmethod
    def setUpClass(cls):
        cls.tools = cls.start_tools()

    def tool(self, name, *arguments, status=0):
        """Returns what it printed."""
        result = self.tools.run(name, "--bootstrap-server", self.cluster.address, *arguments,
                                status=status)
        return result.stdout + (result.stderr if status else "")

    def await_output(self, pattern, *command):
        """A change reaches the brokers a moment after the controller has answered."""
        return wait_for(f"{pattern} from {command}",
                        lambda: re.search(pattern, self.tool(*command, status=None))).string

    def json_file(self, content):
        path = self.folder / "input.json"
        path.write_text(json.dumps(content))
        return path

    def create_on(self, assignment):
        self.tool("topics", "--create", "--topic", TOPIC, "--replica-assignment", assignment)
        self.await_full_isr(TOPIC)

    def test_topics(self):
        create = ["topics", "--create", "--topic", TOPIC, "--partitions", 2]
        describe = ["topics", "--describe", "--topic", TOPIC]
        self.assertIn("InvalidReplicationFactorException",
                      self.tool(*create, "--replication-factor", 4, status=1))
        self.assertIn("InvalidConfigurationException",
                      self.tool(*create, "--config", "a=b", status=1))
        self.assertIn("Created topic orders.", self.tool(*create, "--config", "retention.ms=9999"))
        self.assertIn("TopicExistsException", self.tool(*create, status=1))
        self.await_output(r"PartitionCount: 2\sReplicationFactor: 3\sConfigs: .*retention.ms=9999",
                          *describe)
        self.tool("topics", "--alter", "--topic", TOPIC, "--partitions", 3)
        described = self.await_output("PartitionCount: 3", *describe)
        healthy = r"Partition: (\d)\sLeader: (\d)\sReplicas: \2,\d,\d\sIsr: \d,\d,\d"
        self.assertEqual(re.findall(healthy, described),
                         [(str(row.id), str(row.leader)) for row in self.await_full_isr(TOPIC)])
        self.tool("topics", "--alter", "--topic", TOPIC, "--partitions", 2, status=1)
        self.assertEqual(self.tool("topics", "--list").split(), [TOPIC])

        self.assertEqual(self.tool(*describe, "--under-replicated-partitions"), "")
        self.cluster.nodes[3].kill()
        self.await_output(r"(.*Isr: [12],[12]\s.*\n){3}", *describe,
                          "--under-replicated-partitions")
        self.tool("topics", "--delete", "--topic", TOPIC)
        self.await_output(r"\A\s*\Z", "topics", "--list")

    def test_configs(self):
        self.create_on("1:2:3")
        topic = ["configs", "--entity-type", "topics", "--entity-name", TOPIC]
        self.tool(*topic, "--alter", "--add-config",
                  "max.message.bytes=500,cleanup.policy=[compact,delete]")
        self.await_output(r"cleanup.policy=compact,delete .*\n *max.message.bytes=500 "
                          r".*DYNAMIC_TOPIC_CONFIG:max.message.bytes=500", *topic, "--describe")
        self.assertIn("InvalidConfigurationException",
                      self.tool(*topic, "--alter", "--add-config", "retention.ms=soon", status=1))
        self.await_limit(refuses=True)
        self.tool(*topic, "--alter", "--delete-config", "max.message.bytes")
        self.await_limit(refuses=False)

        brokers = ["configs", "--entity-type", "brokers"]
        self.tool(*brokers, "--entity-default", "--alter", "--add-config", "message.max.bytes=600")
        self.await_limit(refuses=True)
        self.cluster.nodes[1].kill()
        self.cluster.nodes[1].start()
        self.await_output("DYNAMIC_DEFAULT_BROKER_CONFIG:message.max.bytes=600",
                          *brokers, "--entity-name", 1, "--describe", "--all")

        client = ["configs", "--entity-type", "clients", "--entity-name", "greedy"]
        self.tool(*client, "--alter", "--add-config", "producer_byte_rate=1024")
        self.await_output("'greedy' are producer_byte_rate=1024.0", *client, "--describe")

    def await_limit(self, refuses):
        wait_for(f"a large record to be refused: {refuses}", lambda: refuses == (
            "Message size too large" in self.cluster.produce(TOPIC, ["x" * 1000], "-k", "key",
                                                             status=None).stderr))

    def test_consumer_groups(self):
        self.create_topic(TOPIC)
        self.write(TOPIC, records("order", 10))
        for protocol in ("classic", "consumer"):
            group = ["consumer-groups", "--group", protocol]
            consumer = Consumer({**self.access(), **QUIET, "group.id": protocol,
                                 "group.protocol": protocol, "client.id": "reader",
                                 "auto.offset.reset": "earliest", "enable.auto.commit": False})
            self.addCleanup(consumer.close)
            consumer.subscribe([TOPIC])
            consumer.commit(consumer.consume(4, PATIENCE_SECONDS)[3], asynchronous=False)
            self.assertEqual(columns(self.tool(*group, "--describe"), "TOPIC", "CURRENT-OFFSET",
                                     "LOG-END-OFFSET", "LAG", "CLIENT-ID"),
                             [(TOPIC, "4", "10", "6", "reader")])
            self.assertEqual(columns(self.tool(*group, "--describe", "--members"), "#PARTITIONS"),
                             [("1",)])
            self.await_output(rf"{protocol} +{protocol.title()} +Stable",
                              "consumer-groups", "--list", "--type", "--state")
            self.assertIn("GroupNotEmptyException", self.tool(*group, "--delete"))
            consumer.close()

            self.await_output("Empty", *group, "--describe", "--state")
            self.tool(*group, "--reset-offsets", "--topic", TOPIC, "--shift-by", 3, "--execute")
            self.assertEqual(self.committed(protocol, TOPIC), [7])
            self.assertIn("Successful", self.tool(*group, "--delete-offsets", "--topic", TOPIC))
            self.assertEqual(self.committed(protocol, TOPIC), [])
            self.assertIn("was successful", self.tool(*group, "--delete"))
            self.assertEqual(self.tool("consumer-groups", "--list").split(), [])

    def test_reassign_partitions_and_log_dirs(self):
        def plan(*replicas):
            return ["reassign-partitions", "--reassignment-json-file", self.json_file(
                {"version": 1,
                 "partitions": [{"topic": TOPIC, "partition": 0, "replicas": replicas}]})]

        def sizes():
            output = self.tool("log-dirs", "--describe", "--topic-list", TOPIC)
            return {broker["broker"]: row["size"]
                    for broker in json.loads(output.splitlines()[-1])["brokers"]
                    for row in broker["logDirs"][0]["partitions"]}
        self.create_on("1:2")
        written = records("order", 2000)
        self.write(TOPIC, written)
        size = sum(map(len, self.cluster.nodes[1].stored_batches(TOPIC)))
        self.assertEqual(sizes(), {1: size, 2: size})

        self.cluster.nodes[3].kill()
        self.tool(*plan(3, 2), "--execute")
        self.await_output(r"orders-0: replicas: [123,]{5}\. adding: 3\. removing: 1\.",
                          "reassign-partitions", "--list")
        self.assertIn("Successfully cancelled", self.tool(*plan(3, 2), "--cancel",
                                                          "--preserve-throttles"))
        self.await_output("No partition reassignments", "reassign-partitions", "--list")
        self.cluster.nodes[3].start()

        self.tool(*plan(3, 2), "--execute", "--throttle", 10_000_000)
        self.await_output("orders-0 is completed(?s:.*)Clearing topic-level throttles",
                          *plan(3, 2), "--verify")
        wait_for("the replicas to have moved", lambda: sizes() == {2: size, 3: size})
        self.cluster.nodes[2].kill()
        self.await_leaders(TOPIC)
        self.assertEqual(self.values(TOPIC), written)

    def test_leader_election(self):
        def elect(kind):
            return ["leader-election", "--election-type", kind, "--topic", TOPIC, "--partition", 0]
        self.create_on("1:2:3")
        self.write(TOPIC, ["kept"])
        self.assertIn("Valid replica already elected", self.tool(*elect("preferred")))
        self.assertIn("Valid replica already elected", self.tool(*elect("unclean")))
        self.cluster.nodes[1].kill()
        self.await_leaders(TOPIC)
        self.assertIn("PreferredLeaderNotAvailable", self.tool(*elect("preferred"), status=1))
        self.cluster.nodes[1].start()
        self.assertIsNot(self.leader(TOPIC), self.cluster.nodes[1])
        self.assertIn("Successfully completed leader election", self.tool(*elect("preferred")))
        wait_for("the preferred leader", lambda: self.leader(TOPIC) is self.cluster.nodes[1])
        self.assertEqual(self.values(TOPIC), ["kept"])

    def test_get_offsets_and_delete_records(self):
        def offset(time):
            return self.tool("get-offsets", "--topic", TOPIC, "--time", time).strip()

        def delete_before(first):
            return self.tool("delete-records", "--offset-json-file", self.json_file(
                {"version": 1, "partitions": [{"topic": TOPIC, "partition": 0, "offset": first}]}))
        self.create_topic(TOPIC, config={"retention.ms": "-1"})
        producer = Producer(self.access())
        for timestamp in (1000, 2000, 3000, 9000, 4000):
            producer.produce(TOPIC, str(timestamp), timestamp=timestamp)
        self.assertEqual(producer.flush(PATIENCE_SECONDS), 0)
        self.assertEqual(list(map(offset, ("earliest", "latest", "max-timestamp", 2500, 9001))),
                         ["orders:0:0", "orders:0:5", "orders:0:3", "orders:0:2", ""])
        self.assertIn("OffsetOutOfRangeException", delete_before(6))
        self.assertIn("low_watermark: 3", delete_before(3))
        self.leader(TOPIC).kill()
        self.await_leaders(TOPIC)
        self.assertEqual(self.values(TOPIC), ["9000", "4000"])
        self.assertEqual(offset("earliest"), "orders:0:3")

    def test_transactions_and_dump_log(self):
        self.create_on("1:2:3")
        producer = Producer({**self.access(), **QUIET, "transactional.id": "payments",
                             "compression.type": "zstd"})
        producer.init_transactions(PATIENCE_SECONDS)
        for value, end in (("kept", producer.commit_transaction), ("open", producer.flush)):
            producer.begin_transaction()
            producer.produce(TOPIC, value * 50, "key", headers={"trace": "1"})
            end(PATIENCE_SECONDS)
        self.assertEqual(columns(self.tool("transactions", "list"), "TransactionalId",
                                 "TransactionState"), [("payments", "Ongoing")])
        (described,) = table(self.tool("transactions", "describe",
                                       "--transactional-id", "payments"))
        self.assertEqual(described["TopicPartitions"], "orders-0")
        producers = self.tool("transactions", "describe-producers", "--topic", TOPIC,
                              "--partition", 0)
        self.assertEqual(columns(producers, "ProducerId", "LastSequence",
                                 "CurrentTransactionStartOffset"),
                         [(described["ProducerId"], "1", "2")])
        self.assertEqual(table(self.tool("transactions", "find-hanging", "--broker-id", 1)), [])
        self.tool("transactions", "forceTerminateTransaction", "--transactionalId", "payments")
        self.await_no_open_transaction(TOPIC)
        self.assertEqual(error_of(producer.commit_transaction, PATIENCE_SECONDS),
                         KafkaError._FENCED)

        (segment,) = (self.cluster.nodes[1].data / f"{TOPIC}-0").glob("*.log")
        dump = self.tools.run("dump-log", "--files", segment, "--print-data-log").stdout
        self.assertEqual(re.findall(r"compresscodec: (\w+) crc: \d+ isvalid: (\w+)", dump),
                         [("zstd", "true"), ("none", "true")] * 2)
        self.assertEqual(re.findall(r"\| offset: (\d).* (?:payload|endTxnMarker): (\w+)", dump),
                         [("0", "kept" * 50), ("1", "COMMIT"), ("2", "open" * 50), ("3", "ABORT")])
        self.assertIn("headerKeys: [trace] key: key", dump)

    def test_metadata_quorum_and_cluster(self):
        def status():
            output = self.tool("metadata-quorum", "describe", "--status", status=None)
            return dict(re.findall(r"(?m)^(\w+): +(.*)$", output))

        def endpoints(*arguments):
            return self.tools.run("cluster", "list-endpoints", *bootstrap, *arguments).stdout
        bootstrap = ["--bootstrap-server", self.cluster.address]
        before = status()
        self.assertEqual([voter["id"] for voter in json.loads(before["CurrentVoters"])], [1, 2, 3])
        self.assertEqual(self.tools.run("cluster", "cluster-id", *bootstrap).stdout.strip(),
                         f"Cluster ID: {before['ClusterId']}")
        self.assertEqual(columns(endpoints(), "ID", "PORT"),
                         [(str(number), str(node.port))
                          for number, node in self.cluster.nodes.items()])
        self.assertEqual(columns(self.tool("metadata-quorum", "describe", "--replication"),
                                 "Status"), [("Follower",), ("Follower",), ("Leader",)])

        victim = before["LeaderId"]
        self.cluster.nodes[int(victim)].kill()
        wait_for("another leader", lambda: status().get("LeaderId", victim) != victim)
        self.assertGreater(int(status()["LeaderEpoch"]), int(before["LeaderEpoch"]))
        wait_for("the node to be fenced", lambda: re.search(
            rf"(?m)^{victim} .* fenced ", endpoints("--include-fenced-brokers")))
        self.tools.run("cluster", "unregister", *bootstrap, "--id", victim)
        wait_for("the node to be gone",
                 lambda: len(table(endpoints("--include-fenced-brokers"))) == 2)
