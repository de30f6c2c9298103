"""Migration from Apache Kafka 4."""

from clients import migration
from jvm import ApacheKafka


class MigrationTest(migration.Migration):
    def start_source(self, settings):
        return self.start_cluster("source", 1, kind=ApacheKafka, listener="SASL_SSL", settings={
            **settings, **self.authority.settings(),
            "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"})

    def test_migration_keeps_batches_and_topic_ids(self):
        source_ids, _ = self.migrate()
        self.assertEqual(self.topic_ids(), source_ids)
