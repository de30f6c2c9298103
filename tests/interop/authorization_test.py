"""Authorization and quotas in a real broker: settings, the log, mirrors, and a real client."""

import socket
import struct

from harness import PATIENCE_SECONDS, Endpoint, InteropTest, main, run, write_properties

AUTHORIZER = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


def set_default_quota(broker, key, limit):
    """For every user, by AlterClientQuotas v0: kcat cannot ask."""
    request = (struct.pack(">hhihiih", 49, 0, 0, -1, 1, 1, 4) + b"user"
               + struct.pack(">hih", -1, 1, len(key)) + key.encode()
               + struct.pack(">d??", limit, False, False))
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE_SECONDS) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            return struct.unpack(">iiiih", stream.read(18))[-1]


class AuthorizationTest(InteropTest):
    def test_wrong_settings_name_their_key(self):
        for name, (key, value) in enumerate((("authorizer.class.name", "my.Authorizer"),
                                             ("super.users", "admin"))):
            broker = self.broker(str(name), {key: value})
            self.assertIn(key, run(*broker.command(), status=1).stderr)

    def test_kcat_is_told_to_wait_and_loses_nothing(self):
        broker = self.broker("b", {"quota.window.num": 2}).start()
        for key in ("producer_byte_rate", "consumer_byte_rate"):
            self.assertEqual(set_default_quota(broker, key, 100000), 0)
        values = [str(number).ljust(1000, "x") for number in range(250)]
        # One batch is more than the burst, however slow the machine is.
        writing = broker.produce("t", values, "-v", "-X", "linger.ms=1000")
        self.assertIn("throttled", writing.stderr)
        reading = broker.kcat("-C", "-t", "t", "-p", 0, "-e", "-v", "-X", "check.crcs=true")
        self.assertIn("throttled", reading.stderr)
        self.assertEqual(reading.stdout.splitlines(), values)

    def test_a_right_on_a_mirror_is_granted_and_revoked(self):
        port, users = self.free_port(), Endpoint(f"127.0.0.1:{self.free_port()}")
        broker = self.broker("b", {
            "listeners": f"PLAINTEXT://127.0.0.1:{port},SASL_PLAINTEXT://{users.address}",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{LOGIN} user_alice="secret";',
            "authorizer.class.name": AUTHORIZER,
            "super.users": "User:ANONYMOUS",
        }, port).start()
        alice = self.folder / "alice.properties"
        write_properties(alice, {
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "PLAIN",
            "sasl.jaas.config": f'{LOGIN} username="alice" password="secret";',
        })
        right = "--mirror", "m", "--principal", "User:alice", "--operation", "describe"

        def failure(*arguments):
            return users.mirrors("--command-config", alice, *arguments, status=1).stderr

        self.assertIn("CLUSTER_MIRROR_AUTHORIZATION_FAILED", failure("--describe", "--mirror", "m"))
        self.assertRegex(broker.log(), "access_denied .*User:alice.*ClusterMirror:m")
        self.assertIn("CLUSTER_AUTHORIZATION_FAILED", failure("--grant", *right))
        broker.mirrors("--grant", *right)
        self.assertIn("UNKNOWN_CLUSTER_MIRROR", failure("--describe", "--mirror", "m"))
        self.assertIn("Revoked", broker.mirrors("--revoke", *right).stdout)
        self.assertIn("Did not find", broker.mirrors("--revoke", *right).stdout)
        self.assertIn("CLUSTER_MIRROR_AUTHORIZATION_FAILED", failure("--describe", "--mirror", "m"))
        self.assertIn("not 'fly'", failure("--grant", *right[:-1], "fly"))


if __name__ == "__main__":
    main()
