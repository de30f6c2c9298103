"""The cases in which a mirror leaves ACLs out: it warns, and copies the records all the same."""

import socket
import struct

from harness import PATIENCE_SECONDS, InteropTest, main, wait_for

OPEN = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true"}
GUARDED = {**OPEN, "super.users": "User:ANONYMOUS"}
CLUSTER, LITERAL, DESCRIBE, ALLOW = 4, 3, 8, 3


def string(text):
    return struct.pack(">h", len(text)) + text.encode()


def grant_on_cluster(broker):
    """By CreateAcls v1, which kcat cannot send."""
    request = (struct.pack(">hhi", 30, 1, 0) + string("test") + struct.pack(">ib", 1, CLUSTER)
               + string("kafka-cluster") + bytes([LITERAL]) + string("User:alice") + string("*")
               + bytes([DESCRIBE, ALLOW]))
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE_SECONDS) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        connection.recv(1)


class MirrorAclsTest(InteropTest):
    def expect_warning(self, source, settings, text):
        broker = self.broker("b", {"mirror.metadata.refresh.interval.ms": 100, **settings}).start()
        source.produce("orders", ["one"])
        broker.mirror_from(source, "m")
        wait_for("the warning", lambda: text in broker.log())
        source.produce("orders", ["two"])
        broker.await_mirrored("m", [2])
        broker.mirrors("--stop", "--mirror", "m")
        self.assertEqual(broker.log().count("cannot copy ACLs"), 1)

    def source_with_an_acl(self):
        source = self.broker("a", GUARDED).start()
        grant_on_cluster(source)
        return source

    def test_a_source_without_an_authorizer(self):
        self.expect_warning(self.broker("a").start(), GUARDED, "The source has no authorizer")

    def test_a_destination_without_an_authorizer(self):
        self.expect_warning(self.source_with_an_acl(), {}, "authorizer.class.name is not set here")

    def test_a_destination_without_super_users_is_not_locked_out(self):
        self.expect_warning(self.source_with_an_acl(), OPEN, "until super.users is set")


if __name__ == "__main__":
    main()
