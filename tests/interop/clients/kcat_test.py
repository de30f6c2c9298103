"""Debian's kcat, whose librdkafka is years older than confluent-kafka's."""

from clients.base import TRANSACTIONS_TOPIC, ClientTest
from harness import records

TOPIC = "orders"


class KcatTest(ClientTest):
    def test_transactions_reach_a_group_across_the_coordinators_death(self):
        def commit(values):
            result = self.cluster.produce(TOPIC, values, "-E", "-m", 60,
                                          "-X", "transactional.id=payments")
            self.assertIn("Transaction successfully committed", result.stderr)

        def read_as_group(count):
            result = self.cluster.kcat("-G", "billing", "-E", "-X", "auto.offset.reset=earliest",
                                       "-c", count, "-q", "-f", r"%o %s\n", TOPIC)
            return [(int(offset), value)
                    for offset, value in map(str.split, result.stdout.splitlines())]
        # It reads whole transactions: stopped within one, it may commit the marker's offset.
        self.create_topic(TOPIC)
        first, second = records("first", 100), records("second", 100)
        commit(first)
        self.assertEqual(read_as_group(100), list(enumerate(first)))
        self.coordinator(TRANSACTIONS_TOPIC, "payments").kill()
        commit(second)
        self.assertEqual(read_as_group(100), list(enumerate(second, 101)))
