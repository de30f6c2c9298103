"""A migration from Apache Kafka over SASL_SSL. A test that inherits it supplies the source."""

import json

from confluent_kafka import Producer, TopicCollection
from confluent_kafka.admin import (AclBinding, AclBindingFilter, AclOperation, AclPermissionType,
                                   ConfigResource, ResourcePatternType, ResourceType)

from certificates import Authority
from clients.agent import Agent, agent_command, java_properties
from clients.base import QUIET, ClientTest, result_of
from clients.secure import LOGIN
from clients.workloads import GROUP, TOPIC, TRANSACTIONAL_ID, record
from harness import CODECS, PATIENCE_SECONDS, codecs_of, records, wait_for

MIRROR, LEDGER, PRICES = "migration", "ledger", "prices"
PASSWORDS = {"admin": "admin-secret", "mirror": "mirror-secret"}
KEY_PASSWORD = "key-secret"
ORDERS_CONFIG = {"retention.ms": "864000000", "max.message.bytes": "2000000"}
PRICES_CONFIG = {"cleanup.policy": "compact", "segment.ms": "1",
                 "min.cleanable.dirty.ratio": "0.01"}


def allow(user, kind, name, operation):
    return AclBinding(ResourceType[kind], name, ResourcePatternType.LITERAL, f"User:{user}", "*",
                      AclOperation[operation], AclPermissionType.ALLOW)


# All that the mirror's user may do at the source.
MIRROR_ACLS = [allow("mirror", "TOPIC", "*", "READ"), allow("mirror", "GROUP", "*", "DESCRIBE"),
               allow("mirror", "TOPIC", "*", "DESCRIBE_CONFIGS"),
               allow("mirror", "BROKER", "kafka-cluster", "DESCRIBE")]
BILLING_ACLS = [allow("billing", "TOPIC", TOPIC, "READ"), allow("billing", "GROUP", GROUP, "READ")]


class Migration(ClientTest):
    """`cluster`, which the observer looks at, is the source until the cutover."""

    def start_source(self, settings):
        """Returns a cluster of one, with a listener named SASL_SSL and an authorizer."""
        raise NotImplementedError

    def create_cluster(self, settings):
        self.authority = Authority(self.folder, "authority")
        users = " ".join(f'user_{user}="{password}"' for user, password in PASSWORDS.items())
        self.destination = self.start_cluster("destination", settings={
            **settings, "super.users": "User:ANONYMOUS",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"})
        self.source = self.start_source({
            **settings,
            "inter.broker.listener.name": "SASL_SSL",
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": self.authority.issue("broker").pkcs12(KEY_PASSWORD),
            "ssl.keystore.password": KEY_PASSWORD,
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN.format(
                "plain.Plain", f'username="admin" password="{PASSWORDS["admin"]}" {users}'),
            "super.users": "User:admin;User:ANONYMOUS",  # the second is its controller's listener
            "log.cleaner.backoff.ms": 100,
        })
        return self.source

    def login(self, user):
        return {"bootstrap.servers": self.source.address, "security.protocol": "SASL_SSL",
                "ssl.ca.location": str(self.authority.certificate), "sasl.mechanism": "PLAIN",
                "sasl.username": user, "sasl.password": PASSWORDS[user]}

    def observer_access(self):
        return self.login("admin") if self.cluster is self.source else super().observer_access()

    def start_java(self, access):
        agent = Agent(agent_command("java", self.folder, access), self.client_log)
        self.addCleanup(agent.kill)
        return agent

    def write_plainly(self, topic, pairs, codec="none"):
        """One batch of keys and values, without a producer id."""
        failures = []
        producer = Producer({**self.observer_access(), **QUIET, "compression.type": codec,
                             "linger.ms": 1000})
        producer.list_topics(topic, PATIENCE_SECONDS)
        for key, value in pairs:
            producer.produce(topic, value, key, partition=0,
                             on_delivery=lambda error, _: error and failures.append(error))
        self.assertEqual((producer.flush(PATIENCE_SECONDS), failures), (0, []))

    @staticmethod
    def send(java, producer, topic, values):
        java.send(name=producer, topic=topic, records=[record(value) for value in values])
        return java.flush(name=producer)

    @staticmethod
    def consume_as_group(java, count):
        """Returns what a member processes and commits."""
        java.join(name="member", group=GROUP, protocol="eager", topic=TOPIC)
        wait_for(f"{count} records", lambda: len(java.observe(name="member")["values"]) >= count)
        values = java.observe(name="member")["values"]
        java.leave(name="member")
        return values

    # ---- The source's life before the migration ----

    def fill_orders(self, java):
        """Every codec. The group reads all that is there."""
        self.create_topic(TOPIC, config=ORDERS_CONFIG)
        for codec in CODECS:
            java.open(name=codec, codec=codec)
            self.send(java, codec, TOPIC, records(codec, 20))
        self.assertEqual(len(self.consume_as_group(java, 100)), 100)

    def fill_ledger(self, java):
        """A committed transaction, an aborted one, and one that is left open."""
        self.create_topic(LEDGER)
        java.open(name="payer", transactional_id=TRANSACTIONAL_ID, timeout_ms=600000)
        for value, end in (("committed", java.commit), ("aborted", java.abort), ("open", None)):
            java.begin(name="payer")
            self.send(java, "payer", LEDGER, [value])
            if end:
                end(name="payer")

    def fill_prices(self):
        """Compaction leaves a gap before the log's first record, and one inside a batch."""
        self.create_topic(PRICES, config=PRICES_CONFIG)
        self.write_plainly(PRICES, [("tea", "1"), ("milk", "1")])
        self.write_plainly(PRICES, [("milk", "2"), ("tea", "2"), ("rice", "2")])
        self.write_plainly(PRICES, [("tea", "3")])
        self.write_plainly(PRICES, [("salt", "4")])
        wait_for("compaction", lambda: [row.offset for row in self.stored(PRICES)] == [2, 4, 5, 6])

    def fill_source(self, java):
        """Returns the topics whose batches are copied byte for byte."""
        for future in self.admin.create_acls(MIRROR_ACLS + BILLING_ACLS).values():
            future.result(PATIENCE_SECONDS)
        self.fill_orders(java)
        self.fill_ledger(java)
        self.fill_prices()
        return [TOPIC, LEDGER, PRICES]

    # ---- The migration ----

    def topics(self):
        listed = self.admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return sorted(name for name in listed if not name.startswith("__"))

    def topic_ids(self):
        return [str(result_of(self.admin.describe_topics(TopicCollection([name]))).topic_id)
                for name in self.topics()]

    def await_caught_up(self):
        self.destination.await_mirrored(MIRROR, [self.offset(name) for name in self.topics()])

    def start_mirror(self):
        self.destination.mirrors("--create", "--mirror", MIRROR, "--mirror-config",
                                 java_properties(self.folder, self.login("mirror")))
        self.destination.mirrors("--start", "--mirror", MIRROR, "--topics", ".*")
        self.await_caught_up()

    def assert_identical(self, topics):
        original = self.source.nodes[1]
        self.assertEqual(codecs_of(original.stored_batches(TOPIC)), set(CODECS))
        for topic in topics:
            for node in self.destination.nodes.values():
                wait_for(f"the batches of {topic} on {node.address}",
                         lambda: node.stored_batches(topic) == original.stored_batches(topic))

    def verify(self, mirror=MIRROR, status=0):
        """Each topic's verdict, the end of its same offsets, and the offset that differs."""
        result = self.destination.mirrors("--verify", "--mirror", mirror, "--json", status=status)
        return {row["topic"]: (row["verdict"], row["toOffset"], row["differingOffset"])
                for row in json.loads(result.stdout)}

    def assert_settings_came_along(self):
        for topic, wanted in ((TOPIC, ORDERS_CONFIG), (PRICES, PRICES_CONFIG)):
            found = result_of(self.admin.describe_configs([ConfigResource("topic", topic)]))
            self.assertEqual({key: found[key].value for key in wanted}, wanted)

    def await_acls(self):
        theirs = AclBindingFilter(ResourceType.ANY, None, ResourcePatternType.ANY, "User:billing",
                                  None, AclOperation.ANY, AclPermissionType.ANY)
        wait_for("the ACLs", lambda: sorted(self.admin.describe_acls(theirs).result(
            PATIENCE_SECONDS)) == sorted(BILLING_ACLS))

    def assert_applications_go_on(self, java, unread):
        self.write(TOPIC, ["after the cutover"])
        self.assertEqual(self.consume_as_group(java, len(unread) + 1),
                         [*unread, "after the cutover"])
        java.open(name="payer", transactional_id=TRANSACTIONAL_ID)
        java.begin(name="payer")
        self.send(java, "payer", LEDGER, ["paid here"])
        java.commit(name="payer")
        self.assertEqual([row["value"] for row in java.read(topic=LEDGER, partition=0, count=2)],
                         ["committed", "paid here"])

    def migrate(self):
        """Returns the topics' ids at the source, and a Java client of the destination."""
        old_java = self.start_java(self.login("admin"))
        identical = self.fill_source(old_java)
        new_java = self.start_java({"bootstrap.servers": self.destination.address})
        self.start_mirror()
        unread = records("unread", 10)
        self.send(old_java, "zstd", TOPIC, unread)
        self.await_caught_up()
        self.assert_identical(identical)
        all_the_same = {name: ("SAME", self.offset(name), -1) for name in self.topics()}
        self.assertEqual(self.verify(), all_the_same)
        contents = {name: self.stored(name, "read_uncommitted") for name in self.topics()}
        source_ids = self.topic_ids()

        self.cluster = self.destination
        self.await_acls()
        self.destination.mirrors("--stop", "--mirror", MIRROR)
        self.assertEqual({name: self.stored(name, "read_uncommitted") for name in self.topics()},
                         contents)
        self.assert_settings_came_along()
        self.assert_applications_go_on(new_java, unread)
        self.assertEqual(self.verify(), all_the_same)
        return source_ids, new_java
