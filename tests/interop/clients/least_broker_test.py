"""Brokers that hold only ClusterAction, under a controller that is a super user."""

from confluent_kafka import Consumer, Producer, TopicPartition

from clients.base import QUIET, ClientTest
from harness import PATIENCE_SECONDS, Cluster, wait_for, write_properties

TOPIC = "orders"


def login(user):
    return ("org.apache.kafka.common.security.plain.PlainLoginModule required "
            f'username="{user}" password="{user}" user_admin="admin" user_broker="broker";')


class LeastBrokerTest(ClientTest):
    def create_cluster(self, settings):
        port = self.free_port()
        shared = {**settings, "controller.quorum.voters": f"100@127.0.0.1:{port}",
                  "listener.security.protocol.map":
                      "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
                  "sasl.enabled.mechanisms": "PLAIN", "super.users": "User:admin",
                  "authorizer.class.name":
                      "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                  "default.replication.factor": 3, "auto.create.topics.enable": "true",
                  "transaction.state.log.num.partitions": 2}
        self.broker("controller", port=port, settings={
            **shared, "node.id": 100, "process.roles": "controller",
            "listeners": f"CONTROLLER://127.0.0.1:{port}", "sasl.jaas.config": login("admin"),
        }).launch()
        access = write_properties(self.folder / "admin.properties", {
            "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN",
            "sasl.jaas.config": login("admin")})
        self.start_tools().run("acls", "--bootstrap-controller", f"127.0.0.1:{port}",
                               "--command-config", access, "--add", "--cluster",
                               "--allow-principal", "User:broker", "--operation", "ClusterAction")
        return Cluster({number: self.broker(f"broker-{number}", {
            **shared, "node.id": number, "process.roles": "broker",
            "sasl.jaas.config": login("broker")}).start() for number in (1, 2, 3)})

    def observer_access(self):
        return {"bootstrap.servers": self.cluster.address, "security.protocol": "SASL_PLAINTEXT",
                "sasl.mechanism": "PLAIN", "sasl.username": "admin", "sasl.password": "admin"}

    def test_transactions_groups_and_a_failover_meet_no_denial(self):
        self.write(TOPIC, ["first"])
        self.create_topic("forwarded")
        consumer = Consumer({**self.access(), **QUIET, "group.id": "billing"})
        self.addCleanup(consumer.close)
        producer = Producer({**self.access(), **QUIET, "transactional.id": "payments"})
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        producer.produce(TOPIC, "second")
        producer.send_offsets_to_transaction([TopicPartition(TOPIC, 0, 1)],
                                             consumer.consumer_group_metadata(), PATIENCE_SECONDS)
        producer.commit_transaction(PATIENCE_SECONDS)
        leader = self.leader(TOPIC)
        leader.kill()
        leader.start()
        self.await_full_isr(TOPIC)
        wait_for("both records", lambda: self.values(TOPIC) == ["first", "second"])
        self.assertEqual(self.committed("billing", TOPIC), [1])
        for node in self.brokers:
            self.assertNotIn("access_denied", node.log())
