"""Migration from Apache Kafka 2.1, which has ZooKeeper, no topic ids and older message formats."""

import socket
import ssl
import struct

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import ConfigResource

from clients import migration
from clients.base import result_of
from harness import PATIENCE_SECONDS, Cluster, records, run, wait_for
from old_kafka import OldKafka, ZooKeeper

MAGIC = 16  # its position in a batch, and in an old message
FORMAT = "message.format.version"
# Each topic's first format, and the formats that its log ends up with.
OLD_TOPICS = {"format-0": ("0.9.0", {0}), "format-1": ("0.10.2", {1}),
              "upgraded": ("0.10.2", {1, 2})}
# A ZooKeeper controller's requests, WriteTxnMarkers v0, and delegation tokens.
NEVER_SERVED = {4, 5, 6, 7, 27, 38, 39, 40, 41}
OLD_GROUP, OLD_POSITION = "archive", 7
OLD_CODECS = ["none", "gzip", "snappy", "lz4"]


def highest_versions(connection):
    """By API key, from ApiVersions v0."""
    with connection, connection.makefile("rb") as stream:
        connection.sendall(struct.pack(">ihhih", 10, 18, 0, 0, -1))
        response = stream.read(struct.unpack(">i", stream.read(4))[0])
    return {key: highest for key, _, highest in struct.iter_unpack(">hhh", response[10:])}


class OldMigrationTest(migration.Migration):
    def start_source(self, settings):
        zookeeper = self.broker("zookeeper", kind=ZooKeeper)
        zookeeper.launch()
        trusted = self.folder / "trusted.p12"
        run("keytool", "-importcert", "-noprompt", "-file", self.authority.certificate,
            "-keystore", trusted, "-storepass", migration.KEY_PASSWORD)
        port = self.free_port()
        kafka = self.broker("source", port=port, kind=OldKafka, settings={
            **settings,
            "listeners": f"SASL_SSL://127.0.0.1:{port}",
            "zookeeper.connect": zookeeper.address,
            "zookeeper.session.timeout.ms": 60000,
            "authorizer.class.name": "kafka.security.auth.SimpleAclAuthorizer",
            "ssl.endpoint.identification.algorithm": "",  # it would look for its address's name
            "ssl.truststore.type": "PKCS12",
            "ssl.truststore.location": trusted,
            "ssl.truststore.password": migration.KEY_PASSWORD,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        })
        zookeeper.await_ready()
        return Cluster({1: kafka.start()})

    def setUp(self):
        super().setUp()
        wait_for("the broker to hear of its controller",
                 lambda: self.admin.list_topics(timeout=PATIENCE_SECONDS).controller_id == 1)

    def create_topic(self, name, count=1, **options):
        """The release has no default for a request to fall back on."""
        super().create_topic(name, count, replication_factor=1, **options)

    def formats(self, topic):
        return {batch[MAGIC] for batch in self.source.nodes[1].stored_batches(topic)}

    def write_in_each_codec(self, topic):
        for codec in OLD_CODECS:
            self.write_plainly(topic, [(codec, value) for value in records(codec, 3)], codec)

    def fill_source(self, java):
        for topic, (first_format, _) in OLD_TOPICS.items():
            self.create_topic(topic, config={FORMAT: first_format})
            self.write_in_each_codec(topic)
        identical = super().fill_source(java)
        result_of(self.admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(
            OLD_GROUP, [TopicPartition(topic, 0, OLD_POSITION) for topic in OLD_TOPICS])]))
        return identical

    def start_mirror(self):
        """Logs without epochs grow while they are mirrored, and are compared once more."""
        super().start_mirror()
        result_of(self.admin.alter_configs([ConfigResource("topic", "upgraded", {FORMAT: "2.1"})]))
        wait_for("format 2", lambda: self.write_in_each_codec("upgraded")
                 or 2 in self.formats("upgraded"))
        self.destination.mirrors("--pause", "--mirror", migration.MIRROR)
        for topic, (_, formats) in OLD_TOPICS.items():
            self.write_in_each_codec(topic)
            self.assertEqual(self.formats(topic), formats)
        self.destination.mirrors("--resume", "--mirror", migration.MIRROR)

    def assert_imitation_serves_the_same_versions(self):
        own, clients = self.free_port(), self.free_port()
        self.broker("imitation", port=own, settings={
            "listeners": f"PLAINTEXT://127.0.0.1:{own},OLD://127.0.0.1:{clients}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,OLD:PLAINTEXT",
            "served.kafka.release": "2.1"}).start()
        trust = ssl.create_default_context(cafile=self.authority.certificate)
        plain = socket.create_connection(("127.0.0.1", self.source.nodes[1].port), PATIENCE_SECONDS)
        real = highest_versions(trust.wrap_socket(plain, server_hostname="127.0.0.1"))
        self.assertEqual(
            highest_versions(socket.create_connection(("127.0.0.1", clients), PATIENCE_SECONDS)),
            {key: highest for key, highest in real.items() if key not in NEVER_SERVED})

    def test_migration_keeps_batches_and_converts_old_messages(self):
        self.assert_imitation_serves_the_same_versions()
        _, java = self.migrate()
        values = [value for codec in OLD_CODECS for value in records(codec, 3)] * 2
        for topic in OLD_TOPICS:
            self.assertEqual(self.committed(OLD_GROUP, topic), [OLD_POSITION])
            self.write(topic, ["new"])
            read = java.read(topic=topic, partition=0, count=len(values))
            self.assertEqual([(row["offset"], row["value"]) for row in read],
                             list(enumerate(values)))
