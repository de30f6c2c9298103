"""librdkafka, through confluent-kafka. Its argument is the connection's settings as JSON."""

import json
import sys

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from serving import Member, data, serve, text

ACCESS = json.loads(sys.argv[1])
CLASSIC = {"group.protocol": "classic", "heartbeat.interval.ms": 200}
PROTOCOLS = {
    "eager": {**CLASSIC, "partition.assignment.strategy": "range"},
    "cooperative": {**CLASSIC, "partition.assignment.strategy": "cooperative-sticky"},
    "consumer": {"group.protocol": "consumer"},
}


def code_of(exception):
    return exception.args[0].code() if isinstance(exception, KafkaException) else -1


def open_consumer(group, settings):
    return Consumer({**ACCESS, "group.id": group, "enable.auto.commit": False, "check.crcs": True,
                     "auto.offset.reset": "earliest", "fetch.wait.max.ms": 100, **settings})


def poll(consumer, count):
    messages = consumer.consume(count, 0.1)
    for message in messages:
        if message.error():
            raise KafkaException(message.error())
    return messages


def take(consumer, count):
    messages = []
    while len(messages) < count:
        messages += poll(consumer, count - len(messages))
    return messages


def with_retries(call, *arguments):
    """The library leaves it to the application to repeat a transaction's step."""
    while True:
        try:
            return call(*arguments)
        except KafkaException as exception:
            if not exception.args[0].retriable():
                raise


class GroupMember(Member):
    def __init__(self, group, topic, settings):
        super().__init__(code_of)
        self.consumer = open_consumer(group, settings)
        self.consumer.subscribe([topic], on_assign=lambda _, changed: self.gain(changed),
                                on_revoke=lambda _, changed: self.give_up("revoked", changed),
                                on_lost=lambda _, changed: self.give_up("lost", changed))
        self.start()

    def poll_and_commit(self):
        messages = poll(self.consumer, 1000)
        while messages and not self.commit():
            pass
        return [text(message.value()) for message in messages]

    def commit(self):
        """The library gives up on a commit whose coordinator is away, so it is tried again."""
        try:
            self.consumer.commit(asynchronous=False)
        except KafkaException as exception:
            if exception.args[0].name() in ("NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE",
                                            "COORDINATOR_LOAD_IN_PROGRESS", "_TRANSPORT"):
                return False
            raise
        return True


class Agent:
    def __init__(self):
        self.producers, self.deliveries, self.members = {}, {}, {}

    def open(self, name, codec="none", transactional_id=None, timeout_ms=60000):
        settings = {**ACCESS, "enable.idempotence": True, "compression.type": codec,
                    "batch.size": 16384}
        if transactional_id:
            settings |= {"transactional.id": transactional_id, "transaction.timeout.ms": timeout_ms}
        self.producers[name], self.deliveries[name] = Producer(settings), []
        if transactional_id:
            with_retries(self.producers[name].init_transactions)

    def send(self, name, topic, records):
        for record in records:
            delivery = []
            self.producers[name].produce(
                topic, data(record["value"]), data(record["key"]), record["partition"],
                on_delivery=lambda *outcome, slot=delivery: slot.extend(outcome),
                timestamp=record["timestamp"], headers=list(record["headers"].items()))
            self.deliveries[name].append(delivery)

    def flush(self, name):
        deliveries, self.deliveries[name] = self.deliveries[name], []
        self.producers[name].flush()
        for error, _ in deliveries:
            if error:
                raise KafkaException(error)
        return [message.offset() for _, message in deliveries]

    def begin(self, name):
        self.producers[name].begin_transaction()

    def commit(self, name):
        with_retries(self.producers[name].commit_transaction)

    def abort(self, name):
        with_retries(self.producers[name].abort_transaction)

    def read(self, topic, partition, count, isolation="read_committed", offset=0, since=None):
        consumer = open_consumer("billing", {"isolation.level": isolation,
                                             "auto.offset.reset": "error"})
        try:
            start = [TopicPartition(topic, partition, since or offset)]
            consumer.assign(consumer.offsets_for_times(start) if since else start)
            return [{"partition": partition, "offset": message.offset(), "key": text(message.key()),
                     "value": text(message.value()), "timestamp": message.timestamp()[1],
                     "headers": {key: text(value) for key, value in message.headers() or []}}
                    for message in take(consumer, count)]
        finally:
            consumer.close()

    def copy(self, group, protocol, transactional_id, topic, target, count, commit):
        self.open("copier", transactional_id=transactional_id)
        producer, consumer = self.producers["copier"], open_consumer(group, PROTOCOLS[protocol])
        consumer.subscribe([topic])
        messages = take(consumer, count)
        producer.begin_transaction()
        for message in messages:
            producer.produce(target, message.value())
        producer.flush()
        with_retries(producer.send_offsets_to_transaction, consumer.position(consumer.assignment()),
                     consumer.consumer_group_metadata())
        (self.commit if commit else self.abort)("copier")
        consumer.close()

    def join(self, name, group, protocol, topic, instance=None):
        static = {"group.instance.id": instance} if instance else {}
        self.members[name] = GroupMember(group, topic, {**PROTOCOLS[protocol], **static})

    def observe(self, name):
        return self.members[name].observe()

    def leave(self, name):
        self.members.pop(name).leave()


serve(Agent(), code_of)
