"""A cluster of three for each test, and an observer that is independent of the client on trial."""

import os
from collections import namedtuple

from confluent_kafka import (OFFSET_BEGINNING, Consumer, ConsumerGroupTopicPartitions,
                             IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from harness import PATIENCE_SECONDS, Broker, InteropTest, wait_for
from jvm import ApacheKafka, Tools

# The tests must pass against Apache Kafka too, which shows that they expect the right things.
KIND = {"mirror-broker": Broker, "kafka": ApacheKafka}[os.environ.get("INTEROP_BROKER",
                                                                      "mirror-broker")]
GROUPS_TOPIC = "__consumer_offsets"
TRANSACTIONS_TOPIC = "__transaction_state"
SETTINGS = {
    "auto.create.topics.enable": "false",
    "auto.leader.rebalance.enable": "false",
    "controlled.shutdown.enable": "false",  # the last node to stop would wait for a controller
    "group.consumer.heartbeat.interval.ms": 200,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
}
QUIET = {"log_level": 2}

Stored = namedtuple("Stored", "partition offset key value")


def result_of(futures):
    """The result of an admin call about one thing."""
    (future,) = futures.values()
    return future.result(PATIENCE_SECONDS)


def error_of(call, *arguments, **options):
    """The code that a call of confluent-kafka fails with, or 0. It may return futures."""
    try:
        outcome = call(*arguments, **options)
        if isinstance(outcome, dict):
            result_of(outcome)
    except KafkaException as exception:
        return exception.args[0].code()
    return 0


class ClientTest(InteropTest):
    def setUp(self):
        super().setUp()
        self.cluster = self.create_cluster(SETTINGS)
        self.observers = {}
        self.client_log = self.folder / "client.log"
        self.client_log.touch()

    def tearDown(self):
        self.observers.clear()
        super().tearDown()
        self.logs += f"\n---- {self.client_log}\n{self.client_log.read_text()[-20000:]}"

    def create_cluster(self, settings):
        return self.start_cluster(settings=settings, kind=KIND)

    def observer_access(self):
        """How to connect with every right, in librdkafka's keys."""
        return {"bootstrap.servers": self.cluster.address}

    def access(self):
        """How the client on trial connects, in librdkafka's keys."""
        return self.observer_access()

    def observer(self, kind, settings=None):
        """A client that is replaced as nodes come and go, which spares it their timeouts."""
        running = ",".join(node.address for node in self.cluster.nodes.values() if node.process)
        if self.observers.get(kind, [None])[0] != running:
            self.observers[kind] = running, kind({**self.observer_access(), **QUIET,
                                                  "bootstrap.servers": running, **(settings or {})})
        return self.observers[kind][1]

    @property
    def admin(self):
        return self.observer(AdminClient)

    def persistently(self, what, call, is_answer=lambda result: True):
        """Repeats an admin call about one thing while leaders or coordinators are moving."""
        def attempt():
            try:
                if is_answer(result := result_of(call())):
                    return [result]
            except KafkaException as exception:
                with self.client_log.open("a") as log:
                    print(f"asking for {what}: {exception}", file=log)
            self.observers.pop(AdminClient)  # it would go on trying a dead leader or coordinator
            return None
        return wait_for(what, attempt)[0]

    @classmethod
    def start_tools(cls):
        tools = Tools()
        cls.addClassCleanup(tools.close)
        return tools

    def create_topic(self, name, count=1, **options):
        result_of(self.admin.create_topics([NewTopic(name, count, **options)]))
        self.await_full_isr(name)

    def partitions(self, topic):
        """The topic's partitions in order, once it is known."""
        def ask():
            try:
                return self.admin.list_topics(topic, timeout=3).topics[topic].partitions
            except KafkaException:
                return None
        return [row for _, row in sorted(wait_for(f"{topic} to exist", ask).items())]

    def await_full_isr(self, topic):
        """Returns the partitions."""
        def settled():
            rows = self.partitions(topic)
            return all(len(row.isrs) == len(row.replicas) and row.leader > 0
                       for row in rows) and rows
        return wait_for(f"a full ISR in {topic}", settled)

    def await_leaders(self, *topics):
        """Waits until running nodes lead these topics."""
        running = [number for number, node in self.cluster.nodes.items() if node.process]
        wait_for(f"leaders of {topics}", lambda: all(
            row.leader in running for topic in topics for row in self.partitions(topic)))

    def leader(self, topic, partition=0):
        return self.cluster.nodes[self.await_full_isr(topic)[partition].leader]

    def coordinator(self, topic, key):
        """The topic has two partitions, and Java's hash of a string has its bytes' parity."""
        return self.leader(topic, sum(key.encode()) % 2)

    def write(self, topic, values, partition=0):
        failures = []
        producer = self.observer(Producer, {"enable.idempotence": True})
        for value in values:
            producer.produce(topic, value, partition=partition,
                             on_delivery=lambda error, _: error and failures.append(error))
        self.assertEqual((producer.flush(PATIENCE_SECONDS), failures), (0, []))

    def stored(self, topic, isolation="read_committed"):
        """Every record that can be read now, by partition and offset."""
        consumer = Consumer({**self.observer_access(), **QUIET, "group.id": "observer",
                             "enable.auto.commit": False, "enable.partition.eof": True,
                             "isolation.level": isolation, "check.crcs": True,
                             "fetch.wait.max.ms": 50})
        unfinished, found = set(range(len(self.partitions(topic)))), []

        def reaches_the_end():
            for message in consumer.consume(10000, 0):
                if not message.error():
                    found.append(Stored(message.partition(), message.offset(),
                                        (message.key() or b"").decode(), message.value()))
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
            return not unfinished
        try:
            consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING)
                             for index in unfinished])
            wait_for(f"the end of {topic}", reaches_the_end)
        finally:
            consumer.close()
        return sorted(found)

    def values(self, topic, isolation="read_committed"):
        return [record.value.decode() for record in self.stored(topic, isolation)]

    def offset(self, topic, partition=0, spec=OffsetSpec.latest(), stable=False):
        isolation = IsolationLevel.READ_COMMITTED if stable else IsolationLevel.READ_UNCOMMITTED
        return self.persistently(f"an offset of {topic}", lambda: self.admin.list_offsets(
            {TopicPartition(topic, partition): spec}, isolation_level=isolation,
            request_timeout=3), lambda found: found.offset >= 0).offset

    def await_no_open_transaction(self, topic):
        for partition in range(len(self.partitions(topic))):
            wait_for(f"the markers of {topic}", lambda: self.offset(topic, partition)
                     == self.offset(topic, partition, stable=True))

    def committed(self, group, topic):
        """The group's offsets in the order of their partitions, once no transaction holds them."""
        found = self.persistently(f"the offsets of {group}", lambda: (
            self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)],
                                                   require_stable=True, request_timeout=3)))
        return [offset for _, offset in sorted((entry.partition, entry.offset) for entry
                                               in found.topic_partitions if entry.topic == topic)]

    def describe_group(self, group):
        return self.persistently(f"a description of {group}", lambda: (
            self.admin.describe_consumer_groups([group], request_timeout=3)))
