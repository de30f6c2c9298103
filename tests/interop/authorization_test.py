"""The authorizer in a real broker: its settings, its log, and rights on mirrors."""

from harness import Endpoint, InteropTest, main, run, write_properties

AUTHORIZER = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


class AuthorizationTest(InteropTest):
    def test_wrong_settings_name_their_key(self):
        for name, (key, value) in enumerate((("authorizer.class.name", "my.Authorizer"),
                                             ("super.users", "admin"))):
            broker = self.broker(str(name), {key: value})
            self.assertIn(key, run(*broker.command(), status=1).stderr)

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
