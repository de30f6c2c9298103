"""Migration from Apache Kafka 4."""

from clients import migration
from clients.agent import java_properties
from harness import records, wait_for
from jvm import ApacheKafka
from tampering import tamper

CHECKED, JOURNAL, STOCK = "checked", "journal", "stock"


class MigrationTest(migration.Migration):
    def start_source(self, settings):
        return self.start_cluster("source", 1, kind=ApacheKafka, listener="SASL_SSL", settings={
            **settings, **self.authority.settings(),
            "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"})

    def restock(self, pairs, offsets_left):
        """Writes a batch for each pair, and waits for Kafka's cleaner."""
        for pair in pairs:
            self.write_plainly(STOCK, [pair])
        wait_for("compaction", lambda: [row.offset for row in self.stored(STOCK)] == offsets_left)

    def start_second_mirror(self):
        self.cluster = self.source
        self.create_topic(JOURNAL)
        self.write_plainly(JOURNAL, [(None, value) for value in records("entry", 20)])
        self.create_topic(STOCK, config=migration.PRICES_CONFIG)
        self.write_plainly(STOCK, [("tea", "1"), ("milk", "1"), ("tea", "2"), ("rice", "1")])
        self.restock([("salt", "1")], [1, 2, 3, 4])
        self.destination.mirrors("--create", "--mirror", CHECKED, "--mirror-config",
                                 java_properties(self.folder, self.login("mirror")))
        self.destination.mirrors("--start", "--mirror", CHECKED, "--topics", f"{JOURNAL},{STOCK}")
        self.destination.await_mirrored(CHECKED, [20, 5])

    def assert_verified_after_kafka_compacts(self):
        """The mirror holds values that Kafka has since removed, from a batch that both have."""
        self.destination.mirrors("--pause", "--mirror", CHECKED)
        self.restock([("milk", "2"), ("tea", None), ("oil", "olive")], [3, 4, 5, 6, 7])
        self.assertEqual(self.verify(CHECKED), {JOURNAL: ("SAME", 20, -1), STOCK: ("SAME", 5, -1)})
        self.destination.mirrors("--resume", "--mirror", CHECKED)
        self.destination.await_mirrored(CHECKED, [20, 8])
        self.assertEqual(self.verify(CHECKED), {JOURNAL: ("SAME", 20, -1), STOCK: ("SAME", 8, -1)})

    def assert_planted_differences_are_named(self):
        for node in self.destination.nodes.values():
            wait_for("each replica", lambda: b"entry-13-" in b"".join(node.stored_batches(JOURNAL)))
            tamper(node, JOURNAL, b"entry-13-", b"ENTRY-13-")
        tamper(self.source.nodes[1], STOCK, b"olive", b"OLIVE")
        self.assertEqual(self.verify(CHECKED, status=2),
                         {JOURNAL: ("DIFFERENT", 13, 13), STOCK: ("DIFFERENT", 7, 7)})
        tamper(self.source.nodes[1], STOCK, b"OLIVE", b"olive", mends_crc=False)
        self.assertEqual(self.verify(CHECKED, status=2)[STOCK][0], "UNKNOWN")

    def test_migration_keeps_batches_and_topic_ids_and_can_be_verified(self):
        source_ids, _ = self.migrate()
        self.assertEqual(self.topic_ids(), source_ids)
        self.start_second_mirror()
        self.assert_verified_after_kafka_compacts()
        self.assert_planted_differences_are_named()
