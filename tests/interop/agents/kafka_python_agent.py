"""kafka-python. Its argument is the connection's settings as JSON, in librdkafka's keys."""

import json
import logging
import sys

from kafka import (ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata,
                   TopicPartition)
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.assignors.range import RangePartitionAssignor

from serving import Member, data, serve, text

KEYS = {"bootstrap.servers": "bootstrap_servers", "security.protocol": "security_protocol",
        "ssl.ca.location": "ssl_cafile", "sasl.mechanism": "sasl_mechanism",
        "sasl.username": "sasl_plain_username", "sasl.password": "sasl_plain_password"}
ACCESS = {KEYS[key]: value for key, value in json.loads(sys.argv[1]).items()}
ASSIGNORS = {"eager": RangePartitionAssignor, "cooperative": CooperativeStickyAssignor}


def code_of(exception):
    return getattr(exception, "errno", None) or -1


def open_consumer(**settings):
    return KafkaConsumer(**ACCESS, enable_auto_commit=False, fetch_max_wait_ms=100, **settings)


def open_member(group, protocol, **settings):
    return open_consumer(group_id=group, auto_offset_reset="earliest", heartbeat_interval_ms=200,
                         partition_assignment_strategy=[ASSIGNORS[protocol]], **settings)


def subscribe(consumer, topic, listener=None):
    """Learns the topic's partitions before the first join. If they arrived after it, the library
    would join again, and it never completes such a join when a poll's timeout interrupts it."""
    consumer.subscribe([topic], listener=listener)
    consumer.topics()


def poll(consumer, count):
    return [record for batch in consumer.poll(100, count).values() for record in batch]


def take(consumer, count):
    records = []
    while len(records) < count:
        records += poll(consumer, count - len(records))
    return records


class GroupMember(Member, ConsumerRebalanceListener):
    def __init__(self, consumer, topic):
        super().__init__(code_of)
        self.consumer = consumer
        subscribe(consumer, topic, self)
        self.start()

    def on_partitions_assigned(self, assigned):
        self.gain(assigned)

    def on_partitions_revoked(self, revoked):
        self.give_up("revoked", revoked)

    def on_partitions_lost(self, lost):
        self.give_up("lost", lost)

    def poll_and_commit(self):
        records = poll(self.consumer, 1000)
        if records:
            self.consumer.commit()
        return [text(record.value) for record in records]


class Agent:
    def __init__(self):
        self.producers, self.futures, self.members = {}, {}, {}

    def open(self, name, codec="none", transactional_id=None, timeout_ms=60000):
        self.futures[name] = []
        self.producers[name] = KafkaProducer(
            **ACCESS, compression_type=None if codec == "none" else codec, linger_ms=5,
            transactional_id=transactional_id, transaction_timeout_ms=timeout_ms)
        if transactional_id:
            self.producers[name].init_transactions()

    def send(self, name, topic, records):
        for record in records:
            headers = [(key, data(value)) for key, value in record["headers"].items()]
            self.futures[name].append(self.producers[name].send(
                topic, data(record["value"]), data(record["key"]), headers, record["partition"],
                record["timestamp"]))

    def flush(self, name):
        futures, self.futures[name] = self.futures[name], []
        return [future.get().offset for future in futures]

    def begin(self, name):
        self.producers[name].begin_transaction()

    def commit(self, name):
        self.producers[name].commit_transaction()

    def abort(self, name):
        self.producers[name].abort_transaction()

    def read(self, topic, partition, count, isolation="read_committed", offset=0, since=None):
        consumer = open_consumer(isolation_level=isolation, auto_offset_reset="none")
        try:
            place = TopicPartition(topic, partition)
            consumer.assign([place])
            if since:
                offset = consumer.offsets_for_times({place: since})[place].offset
            consumer.seek(place, offset)
            return [{"partition": partition, "offset": record.offset, "key": text(record.key),
                     "value": text(record.value), "timestamp": record.timestamp,
                     "headers": {key: text(value) for key, value in record.headers}}
                    for record in take(consumer, count)]
        finally:
            consumer.close()

    def copy(self, group, protocol, transactional_id, topic, target, count, commit):
        self.open("copier", transactional_id=transactional_id)
        producer, consumer = self.producers["copier"], open_member(group, protocol)
        subscribe(consumer, topic)
        records = take(consumer, count)
        producer.begin_transaction()
        for record in records:
            producer.send(target, record.value)
        producer.flush()
        offsets = {TopicPartition(topic, record.partition):
                   OffsetAndMetadata(record.offset + 1, "", -1) for record in records}
        producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
        (self.commit if commit else self.abort)("copier")
        consumer.close()
        producer.close()

    def join(self, name, group, protocol, topic, instance=None):
        consumer = open_member(group, protocol, group_instance_id=instance)
        self.members[name] = GroupMember(consumer, topic)

    def observe(self, name):
        return self.members[name].observe()

    def leave(self, name):
        self.members.pop(name).leave()


logging.basicConfig(level=logging.WARNING)
serve(Agent(), code_of)
