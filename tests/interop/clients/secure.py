"""A cluster whose every listener is SASL_SSL, and which denies whatever no ACL allows."""

from confluent_kafka.admin import (AclBinding, AclOperation, AclPermissionType, AdminClient,
                                   ResourcePatternType, ResourceType, ScramCredentialInfo,
                                   ScramMechanism, UserScramCredentialUpsertion)

from certificates import Authority
from clients.base import KIND, QUIET, ClientTest, error_of, result_of
from harness import wait_for

USER, PASSWORD, ADMIN_PASSWORD = "application", "application-secret", "admin-secret"
LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"
ADMIN_LOGIN = LOGIN.format("plain.Plain", f'username="admin" password="{ADMIN_PASSWORD}" '
                                          f'user_admin="{ADMIN_PASSWORD}"')


class SecureTest(ClientTest):
    """Brokers and the observer are a super user, by PLAIN. The client on trial uses SCRAM."""

    # Its rights: resource type, prefix of the name, and operations.
    grants = []

    def create_cluster(self, settings):
        self.authority = Authority(self.folder, "authority")
        return self.start_cluster(kind=KIND, listener="SASL_SSL", settings={
            **settings,
            "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:SASL_SSL",
            "inter.broker.listener.name": "SASL_SSL",
            **self.authority.settings(self.authority.issue("broker")),
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": ADMIN_LOGIN,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config":
                LOGIN.format("scram.Scram", ""),
            "listener.name.controller.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.controller.plain.sasl.jaas.config": ADMIN_LOGIN,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:admin",
        })

    def login(self, mechanism, user, password):
        return {"bootstrap.servers": self.cluster.address, "security.protocol": "SASL_SSL",
                "ssl.ca.location": str(self.authority.certificate), "sasl.mechanism": mechanism,
                "sasl.username": user, "sasl.password": password}

    def observer_access(self):
        return self.login("PLAIN", "admin", ADMIN_PASSWORD)

    def access(self):
        return self.login("SCRAM-SHA-512", USER, PASSWORD)

    def setUp(self):
        super().setUp()
        for kind, prefix, operations in self.grants:
            for operation in operations:
                result_of(self.admin.create_acls([AclBinding(
                    ResourceType[kind], prefix, ResourcePatternType.PREFIXED, f"User:{USER}", "*",
                    AclOperation[operation], AclPermissionType.ALLOW)]))
        result_of(self.admin.alter_user_scram_credentials([UserScramCredentialUpsertion(
            USER, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), PASSWORD.encode())]))
        # A broker that knows the user has also applied the ACLs, which came first.
        for node in self.cluster.nodes.values():
            client = AdminClient({**self.access(), **QUIET, "bootstrap.servers": node.address})
            wait_for("the user", lambda: error_of(client.list_topics, timeout=2) == 0)

    def tearDown(self):
        super().tearDown()
        for password in (PASSWORD, ADMIN_PASSWORD):
            self.assertFalse(any(password in node.log() for node in self.brokers))
