"""A stateful Kafka Streams job counts exactly once while brokers and the job are killed."""

import random
from collections import Counter, defaultdict

from confluent_kafka.admin import ConfigResource, OffsetSpec

from clients import secure
from clients.agent import java_properties
from clients.base import GROUPS_TOPIC, TRANSACTIONS_TOPIC, ClientTest
from harness import spawn, wait_for
from jvm import java

APPLICATION = "word-count"
REPARTITION, CHANGELOG = f"{APPLICATION}-words-repartition", f"{APPLICATION}-totals-changelog"
WORDS = [f"word{number}" for number in range(20)]


class StreamsTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.totals, self.random = Counter(), random.Random(1)
        self.create_topic("lines", 2)
        self.create_topic("counts", 2)

    def start_job(self):
        with self.client_log.open("a") as log:
            self.job = spawn(java("WordCount", java_properties(self.folder, self.access()),
                                  self.folder / "state"), stdout=log, stderr=log)
        self.addCleanup(self.job.wait)
        self.addCleanup(self.job.kill)

    def feed(self):
        for partition in (0, 1):
            lines = [self.random.choices(WORDS, k=5) for _ in range(300)]
            self.totals.update(word for line in lines for word in line)
            self.write("lines", map(" ".join, lines), partition)

    def feed_and_await_the_first_counts(self):
        before = self.offset("counts")
        self.feed()
        wait_for("the job to be at work", lambda: self.offset("counts") > before + 1)

    def await_exact_counts(self):
        """Each word's counts must be 1, 2, 3 and so on: a repeat or a loss would show."""
        def all_counts():
            self.assertIsNone(self.job.poll(), "the job has failed")
            found = self.stored("counts")
            return len(found) >= self.totals.total() and found
        counts = defaultdict(list)
        for record in wait_for("every count", all_counts):
            counts[record.key].append(int(record.value))
        self.assertEqual(counts, {word: list(range(1, total + 1))
                                  for word, total in self.totals.items()})

    def cleanup_policy(self, topic):
        resource = ConfigResource("topic", topic)
        return self.persistently(f"{topic}'s configs", lambda: self.admin.describe_configs(
            [resource], request_timeout=3))["cleanup.policy"].value

    def test_counts_stay_exact(self):
        self.start_job()
        self.feed()
        self.await_exact_counts()
        self.assertEqual(list(map(self.cleanup_policy, (REPARTITION, CHANGELOG))),
                         ["delete", "compact"])

        for find_victim in (lambda: self.coordinator(GROUPS_TOPIC, APPLICATION),
                            self.transaction_coordinator):
            victim = find_victim()
            self.feed_and_await_the_first_counts()
            victim.kill()
            self.feed()
            self.await_exact_counts()
            victim.start()
            for topic in ("lines", "counts", REPARTITION, CHANGELOG, GROUPS_TOPIC):
                self.await_full_isr(topic)
            self.await_full_isr(TRANSACTIONS_TOPIC)

        # The totals were in memory, so the next job must restore them from the changelog.
        self.feed_and_await_the_first_counts()
        self.job.kill()
        self.job.wait()
        self.start_job()
        self.feed()
        self.await_exact_counts()
        self.assertEqual(self.committed(APPLICATION, "lines"),
                         [self.offset("lines", partition) for partition in (0, 1)])
        wait_for("the job to purge what it has repartitioned",
                 lambda: self.offset(REPARTITION, spec=OffsetSpec.earliest()) > 0)

    def transaction_coordinator(self):
        """The job's transactional id is random, but only its coordinator's log has records."""
        used = [index for index in (0, 1) if self.offset(TRANSACTIONS_TOPIC, index) > 0]
        return self.leader(TRANSACTIONS_TOPIC, used[0])


class SecureStreamsTest(StreamsTest, secure.SecureTest):
    grants = [("TOPIC", "lines", ["READ"]), ("TOPIC", "counts", ["WRITE"]),
              ("TOPIC", APPLICATION, ["ALL"]), ("GROUP", APPLICATION, ["READ"]),
              ("TRANSACTIONAL_ID", APPLICATION, ["WRITE"])]
