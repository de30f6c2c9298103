"""Apache Kafka 2.1, the oldest release that a mirror supports, and the ZooKeeper that it needs."""

import signal

from harness import Broker, write_properties
from jvm import CACHE, LEAN, SMALL_BROKER

OLD_JARS = CACHE / "old-jars"
ZOOKEEPER_OPTIONS = ["-Dzookeeper.admin.enableServer=false", "-Dzookeeper.jmx.log4j.disable=true"]


class OldServer(Broker):
    """A `kind` for InteropTest.broker. It has no JMX port and no admin server."""

    CLEAN_EXIT = -signal.SIGKILL
    MAIN_CLASS = None

    def command(self):
        assert OLD_JARS.is_dir(), "Kafka 2.1's jars are missing: run tests/interop/install.sh"
        return ["java", *LEAN, *ZOOKEEPER_OPTIONS, "-cp", OLD_JARS / "*", self.MAIN_CLASS,
                self.properties]

    def stop(self, number=signal.SIGKILL):
        return super().stop(number)


class ZooKeeper(OldServer):
    READY = "binding to port /127.0.0.1:"
    MAIN_CLASS = "org.apache.zookeeper.server.ZooKeeperServerMain"

    def __init__(self, folder, port, settings):
        super().__init__(folder, port, {})
        write_properties(self.properties, {
            "clientPortAddress": "127.0.0.1", "clientPort": port, "dataDir": self.data,
            "tickTime": 3000, "forceSync": "no", "preAllocSize": 1024, **settings})


class OldKafka(OldServer):
    READY = "[KafkaServer id=1] started"
    MAIN_CLASS = "kafka.Kafka"

    def __init__(self, folder, port, settings):
        super().__init__(folder, port, {**SMALL_BROKER, "broker.id": 1, **settings})
