"""The admin clients of librdkafka and kafka-python. Kafka's tools exercise Java's."""

import kafka
from confluent_kafka import (ConsumerGroupTopicPartitions, KafkaError, TopicCollection,
                             TopicPartition)
from confluent_kafka.admin import (AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions,
                                   NewTopic, OffsetSpec)

from clients.base import ClientTest, error_of, result_of
from harness import PATIENCE_SECONDS, records, wait_for

TOPIC, GROUP = "orders", "billing"


class AdminTest(ClientTest):
    def await_retention(self, value):
        resource = ConfigResource("topic", TOPIC)
        wait_for(f"retention.ms={value}", lambda: result_of(
            self.admin.describe_configs([resource]))["retention.ms"].value == value)

    def await_partition_count(self, count):
        wait_for(f"{count} partitions", lambda: len(self.await_full_isr(TOPIC)) == count)

    def await_deletion(self):
        wait_for("the topic to be gone",
                 lambda: TOPIC not in self.admin.list_topics(timeout=PATIENCE_SECONDS).topics)

    def test_librdkafka_manages_topics(self):
        admin = self.admin
        self.create_topic(TOPIC, 2, config={"retention.ms": "7000000"})
        for topic, code in ((NewTopic(TOPIC), KafkaError.TOPIC_ALREADY_EXISTS),
                            (NewTopic("no spaces"), KafkaError.TOPIC_EXCEPTION),
                            (NewTopic("wide", 1, 4), KafkaError.INVALID_REPLICATION_FACTOR),
                            (NewTopic("odd", config={"a": "b"}), KafkaError.INVALID_CONFIG)):
            self.assertEqual(error_of(admin.create_topics, [topic]), code, topic)
        result_of(admin.create_topics([NewTopic("unborn")], validate_only=True))
        self.assertEqual(error_of(admin.describe_topics, TopicCollection(["unborn"])),
                         KafkaError.UNKNOWN_TOPIC_OR_PART)

        result_of(admin.create_partitions([NewPartitions(TOPIC, 4)]))
        self.assertEqual(error_of(admin.create_partitions, [NewPartitions(TOPIC, 3)]),
                         KafkaError.INVALID_PARTITIONS)
        self.await_partition_count(4)
        self.await_retention("7000000")
        change = ConfigEntry("retention.ms", "8000000", incremental_operation=AlterConfigOpType.SET)
        result_of(admin.incremental_alter_configs(
            [ConfigResource("topic", TOPIC, incremental_configs=[change])]))
        self.await_retention("8000000")

        self.write(TOPIC, records("order", 10), partition=3)
        deleted = result_of(admin.delete_records([TopicPartition(TOPIC, 3, 6)]))
        self.assertEqual(deleted.low_watermark, 6)
        self.assertEqual(self.offset(TOPIC, 3, OffsetSpec.earliest()), 6)
        self.assertEqual({node.id: node.port for node in admin.describe_cluster().result().nodes},
                         {number: node.port for number, node in self.cluster.nodes.items()})
        result_of(admin.delete_topics([TOPIC]))
        self.await_deletion()
        self.assertEqual(error_of(admin.delete_topics, [TOPIC]), KafkaError.UNKNOWN_TOPIC_OR_PART)

    def test_librdkafka_manages_groups(self):
        def groups():
            return [group.group_id for group in self.admin.list_consumer_groups().result().valid]
        self.create_topic(TOPIC, 2)
        offsets = [TopicPartition(TOPIC, 0, 5), TopicPartition(TOPIC, 1, 7)]
        self.persistently("the commit", lambda: self.admin.alter_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(GROUP, offsets)]))
        self.assertEqual((groups(), self.committed(GROUP, TOPIC)), ([GROUP], [5, 7]))
        result_of(self.admin.delete_consumer_groups([GROUP]))
        self.assertEqual((groups(), self.committed(GROUP, TOPIC)), ([], []))
        self.assertEqual(error_of(self.admin.delete_consumer_groups, [GROUP]),
                         KafkaError.GROUP_ID_NOT_FOUND)

    def test_kafka_python_manages_topics_and_groups(self):
        admin = kafka.KafkaAdminClient(bootstrap_servers=self.cluster.address)
        self.addCleanup(admin.close)
        admin.create_topics({TOPIC: {"num_partitions": 2, "configs": {"retention.ms": "7000000"}}})
        with self.assertRaises(kafka.errors.TopicAlreadyExistsError):
            admin.create_topics([TOPIC])
        admin.create_partitions({TOPIC: 3})
        self.await_partition_count(3)
        self.await_retention("7000000")
        admin.alter_configs(
            [kafka.admin.ConfigResource("topic", TOPIC, {"retention.ms": "8000000"})])
        self.await_retention("8000000")

        place = kafka.TopicPartition(TOPIC, 0)
        self.write(TOPIC, records("order", 10))
        self.assertEqual(admin.delete_records({place: 6})[place]["low_watermark"], 6)
        self.assertEqual(self.committed(GROUP, TOPIC), [])
        admin.alter_group_offsets(GROUP, {place: kafka.OffsetAndMetadata(8, "note", -1)})
        self.assertEqual(admin.list_group_offsets(GROUP),
                         {GROUP: {place: kafka.OffsetAndMetadata(8, "note", -1)}})
        self.assertEqual([group["group_id"] for group in admin.list_groups()], [GROUP])
        admin.delete_groups([GROUP])
        self.assertEqual(admin.list_groups(), [])
        admin.delete_topics([TOPIC])
        self.await_deletion()
