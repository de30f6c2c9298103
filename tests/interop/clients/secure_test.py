"""The clients, Kafka Streams and the tools over SASL_SSL, with no more rights than they need."""

import re

from clients import secure, streams_test, workloads
from clients.agent import java_properties
from clients.workloads import COPIES, GROUP, TOPIC, TRANSACTIONAL_ID
from harness import wait_for

TOPIC_DENIED, GROUP_DENIED, TRANSACTIONAL_ID_DENIED = 29, 30, 53


class SecureWorkloads(workloads.ExactlyOnce):
    grants = [("TOPIC", TOPIC, ["READ"]), ("TOPIC", COPIES, ["WRITE"]), ("GROUP", GROUP, ["READ"]),
              ("TRANSACTIONAL_ID", TRANSACTIONAL_ID, ["WRITE"])]

    def test_what_no_acl_allows_is_denied(self):
        for topic in (TOPIC, COPIES):
            self.create_topic(topic)
            self.write(topic, ["present"])
        self.client.open(name="writer")
        self.assertEqual(self.send("writer", ["allowed"], topic=COPIES), [1])
        self.assertEqual(self.read(1), [(0, "present")])
        self.assert_fails(TOPIC_DENIED, self.send, "writer", ["denied"])
        self.assert_fails(TOPIC_DENIED, self.read, 1, topic=COPIES)
        self.assert_fails(TRANSACTIONAL_ID_DENIED, self.client.open, name="intruder",
                          transactional_id="other")
        self.client.join(name="intruder", group="other", protocol="eager", topic=TOPIC)
        self.assertEqual(self.await_failure("intruder"), GROUP_DENIED)
        self.assertEqual(self.values(TOPIC), ["present"])


class LibrdkafkaTest(SecureWorkloads, secure.SecureTest):
    library = "librdkafka"


class KafkaPythonTest(SecureWorkloads, secure.SecureTest):
    library = "kafka_python"
    newest_protocol = "cooperative"


class JavaTest(SecureWorkloads, secure.SecureTest):
    library = "java"


class FranzGoTest(SecureWorkloads, secure.SecureTest):
    library = "franz_go"


class StreamsTest(streams_test.StreamsTest, secure.SecureTest):
    grants = [("TOPIC", "lines", ["READ"]), ("TOPIC", "counts", ["WRITE"]),
              ("TOPIC", streams_test.APPLICATION, ["ALL"]),
              ("GROUP", streams_test.APPLICATION, ["READ"]),
              ("TRANSACTIONAL_ID", streams_test.APPLICATION, ["WRITE"])]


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

    def await_writing(self, access, outcome):
        """`outcome` is what kcat must complain of, or nothing."""
        def matches():
            result = self.kcat(access, "-P", "-t", TOPIC, "-X", "message.timeout.ms=5000",
                               stdin="value\n")
            return outcome in result.stderr if outcome else result.returncode == 0
        wait_for(f"a write to end with '{outcome}'", matches)

    def test_acls_take_effect_and_outlive_a_broker(self):
        def await_listed(*expected):
            wait_for(f"{expected} to be listed", lambda: sorted(re.findall(
                r"operation=(\w+), permissionType=(\w+)", self.acls("--list", "--topic", TOPIC)))
                == list(expected))
        user, denied = f"User:{secure.USER}", "Topic authorization failed"
        allowed = [("CREATE", "ALLOW"), ("DESCRIBE", "ALLOW"), ("WRITE", "ALLOW")]
        deny = ["--deny-principal", user, "--operation", "Write", "--topic", TOPIC]
        self.create_topic(TOPIC)
        self.await_writing(self.access(), denied)
        self.assertIn("ClusterAuthorizationException",
                      self.tool(self.access(), "acls", "--list", status=1))
        self.acls("--add", "--allow-principal", user, "--producer", "--topic", TOPIC)
        await_listed(*allowed)
        self.await_writing(self.access(), "")

        self.acls("--add", *deny)
        await_listed(*allowed, ("WRITE", "DENY"))
        leader = self.leader(TOPIC)
        leader.kill()
        leader.start()
        self.await_full_isr(TOPIC)
        self.await_writing(self.access(), denied)
        self.acls("--remove", "--force", *deny)
        await_listed(*allowed)
        self.await_writing(self.access(), "")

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
