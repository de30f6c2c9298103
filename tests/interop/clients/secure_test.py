"""Each client library over SASL_SSL, with no more rights than it needs."""

from clients import secure, workloads
from clients.workloads import (COPIES, GROUP, GROUP_DENIED, TOPIC, TOPIC_DENIED, TRANSACTIONAL_ID,
                               TRANSACTIONAL_ID_DENIED)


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
