"""Turns orders into invoices with librdkafka, for failover_drill.lua.

    pip install confluent-kafka
    python3 billing.py BOOTSTRAP NAME [--commit-first]
"""

import argparse
import sys
import time

from confluent_kafka import Consumer, KafkaException, Producer


def write(producer, topic, value):
    """Returns once the record is acknowledged."""
    errors = []
    producer.produce(topic, value, on_delivery=lambda error, _: errors.append(error))
    producer.flush()
    if errors[0]:
        raise KafkaException(errors[0])


def process(producer, group, order):
    if order.error():
        raise KafkaException(order.error())
    time.sleep(0.01)  # the work
    write(producer, "invoices", f"invoice for order {order.offset()}")
    # The receipt tells mirrorsim that this record is done. It goes out before the commit.
    write(producer, "receipts", f"{group} {order.topic()} {order.partition()} {order.offset()}")
    print(order.offset(), flush=True)


def work(bootstrap, name, commit_first):
    common = {"bootstrap.servers": bootstrap, "client.id": name, "reconnect.backoff.max.ms": 1000}
    producer = Producer({**common, "enable.idempotence": True, "linger.ms": 0,
                         "delivery.timeout.ms": 3000})
    consumer = Consumer({**common, "group.id": name, "enable.auto.commit": False,
                         "auto.offset.reset": "earliest", "session.timeout.ms": 6000,
                         "heartbeat.interval.ms": 1000})
    try:
        consumer.subscribe(["orders"])
        while True:
            orders = consumer.consume(50, timeout=1)
            if orders and commit_first:  # the mistake: a failure now drops the rest of these
                consumer.commit(asynchronous=False)
            for order in orders:
                process(producer, name, order)
            if orders and not commit_first:
                consumer.commit(asynchronous=False)
    finally:
        consumer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bootstrap")
    parser.add_argument("name", help="its client.id and its group")
    parser.add_argument("--commit-first", action="store_true", help="commit before processing")
    arguments = parser.parse_args()
    while True:
        try:
            work(arguments.bootstrap, arguments.name, arguments.commit_first)
        except KafkaException as error:
            print(f"starting afresh after: {error}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
