"""Kafka's tools manage ACLs and users over SASL_SSL."""

import re

from confluent_kafka import Producer

from clients import secure
from clients.agent import java_properties
from clients.base import QUIET
from clients.workloads import TOPIC, TOPIC_DENIED
from harness import wait_for


class ToolsTest(secure.SecureTest):
    @classmethod
    def setUpClass(cls):
        cls.tools = cls.start_tools()

    def tool(self, access, name, *arguments, status=0):
        result = self.tools.run(name, "--bootstrap-server", self.cluster.address,
                                "--command-config", java_properties(self.folder, access),
                                *arguments, status=status)
        return result.stdout + result.stderr

    def acls(self, *arguments):
        return self.tool(self.observer_access(), "acls", *arguments)

    def await_writing(self, code):
        def attempt():
            outcome = []
            producer = Producer({**self.access(), **QUIET, "message.timeout.ms": 5000,
                                 "topic.metadata.propagation.max.ms": 100})
            producer.produce(TOPIC, "value", on_delivery=lambda error, _: outcome.append(error))
            producer.flush()
            return outcome[0].code() if outcome[0] else 0
        wait_for(f"a write to end with code {code}", lambda: attempt() == code)

    def test_acls_take_effect_and_outlive_a_broker(self):
        def await_listed(*expected):
            wait_for(f"{expected} to be listed", lambda: sorted(re.findall(
                r"operation=(\w+), permissionType=(\w+)", self.acls("--list", "--topic", TOPIC)))
                == list(expected))
        user = f"User:{secure.USER}"
        allowed = [("CREATE", "ALLOW"), ("DESCRIBE", "ALLOW"), ("WRITE", "ALLOW")]
        deny = ["--deny-principal", user, "--operation", "Write", "--topic", TOPIC]
        self.create_topic(TOPIC)
        self.await_writing(TOPIC_DENIED)
        self.assertIn("ClusterAuthorizationException",
                      self.tool(self.access(), "acls", "--list", status=1))
        self.acls("--add", "--allow-principal", user, "--producer", "--topic", TOPIC)
        await_listed(*allowed)
        self.await_writing(0)

        self.acls("--add", *deny)
        await_listed(*allowed, ("WRITE", "DENY"))
        leader = self.leader(TOPIC)
        leader.kill()
        leader.start()
        self.await_full_isr(TOPIC)
        self.await_writing(TOPIC_DENIED)
        self.acls("--remove", "--force", *deny)
        await_listed(*allowed)
        self.await_writing(0)

    def test_configs_manages_users_and_shows_no_secret(self):
        def configs(*arguments):
            return self.tool(self.observer_access(), "configs", *arguments)

        def await_login(password, status):
            access = self.login("SCRAM-SHA-512", "alice", password)
            wait_for(f"status {status} with {password}", lambda: (
                "SaslAuthenticationException" in self.tool(access, "topics", "--list", status=None))
                == bool(status))
        alice = ["--entity-type", "users", "--entity-name", "alice"]
        configs(*alice, "--alter", "--add-config", "SCRAM-SHA-512=[iterations=5000,password=right]")
        await_login("right", 0)
        await_login("wrong", 1)
        wait_for("the credential", lambda: "SCRAM-SHA-512=iterations=5000"
                 in configs(*alice, "--describe"))
        configs(*alice, "--alter", "--delete-config", "SCRAM-SHA-512")
        await_login("right", 1)

        everything = configs("--entity-type", "brokers", "--entity-name", 1, "--describe", "--all")
        self.assertIn("sasl.jaas.config=null sensitive=true", everything)
        self.assertNotIn(secure.ADMIN_PASSWORD, everything)
