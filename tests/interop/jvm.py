"""The Java programs in java/, Apache Kafka's command-line tools, and Apache Kafka itself."""

import base64
import fcntl
import functools
import hashlib
import json
import select
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

from harness import PATIENCE_SECONDS, QUICK, Broker, run, spawn

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "interop"
JARS = CACHE / "jars" / "*"
SOURCES = Path(__file__).resolve().parent / "java"

# Many short-lived JVMs share few cores.
LEAN = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms32m", "-Xmx384m",
        "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.showDateTime=true"]
SMALL_BROKER = {"log.cleaner.dedupe.buffer.size": 4 << 20, "num.network.threads": 1,
                "num.io.threads": 2, "background.threads": 2}

TOOLS = {
    "acls": "org.apache.kafka.tools.AclCommand",
    "cluster": "org.apache.kafka.tools.ClusterTool",
    "configs": "kafka.admin.ConfigCommand",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "delete-records": "org.apache.kafka.tools.DeleteRecordsCommand",
    "dump-log": "kafka.tools.DumpLogSegments",
    "features": "org.apache.kafka.tools.FeatureCommand",
    "get-offsets": "org.apache.kafka.tools.GetOffsetShell",
    "groups": "org.apache.kafka.tools.GroupsCommand",
    "leader-election": "org.apache.kafka.tools.LeaderElectionCommand",
    "log-dirs": "org.apache.kafka.tools.LogDirsCommand",
    "metadata-quorum": "org.apache.kafka.tools.MetadataQuorumCommand",
    "producer-perf-test": "org.apache.kafka.tools.ProducerPerformance",
    "reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
    "topics": "org.apache.kafka.tools.TopicCommand",
    "transactions": "org.apache.kafka.tools.TransactionsCommand",
}


@functools.cache
def class_path():
    """Kafka's jars and the classes of java/, which are compiled once their sources change."""
    assert JARS.parent.is_dir(), "Kafka's jars are missing: run tests/interop/install.sh"
    sources = sorted(SOURCES.glob("*.java"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    classes = CACHE / "classes"
    with (CACHE / "classes.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (classes / digest).exists():
            shutil.rmtree(classes, ignore_errors=True)
            run("javac", *(f"-J{option}" for option in LEAN), "-proc:none", "-cp", JARS,
                "-d", classes, *sources)
            (classes / digest).touch()
    return f"{classes}:{JARS}"


def java(main_class, *arguments, log_level="warn", options=LEAN):
    """The command that runs a class, for `run` or `spawn`. Its log goes to stderr."""
    return ["java", *options, f"-Dorg.slf4j.simpleLogger.defaultLogLevel={log_level}",
            "-cp", class_path(), main_class, *arguments]


class Tools:
    """Runs Kafka's tools one after another in a single JVM. It must be closed."""

    def __init__(self):
        self.process = spawn(java("ToolRunner"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run(self, tool, *arguments, status=0):
        """Like harness.run, for kafka-`tool`.sh."""
        words = [TOOLS[tool], *map(str, arguments)]
        print(json.dumps(words), file=self.process.stdin, flush=True)
        assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], f"{words} hangs"
        result = subprocess.CompletedProcess(words, **json.loads(self.process.stdout.readline()))
        assert status in (None, result.returncode), (
            f"{words} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
        return result

    def close(self):
        with self.process:
            self.process.kill()


class ApacheKafka(Broker):
    """The real thing, as the `kind` of InteropTest.start_cluster."""

    READY = "Kafka Server started"
    CLEAN_EXIT = -signal.SIGKILL
    DEFAULTS = {**QUICK, **SMALL_BROKER}
    JVM_OPTIONS = LEAN

    def __init__(self, folder, port, settings):
        super().__init__(folder, port, settings)
        identity = uuid.uuid5(uuid.NAMESPACE_URL, settings["controller.quorum.voters"])
        self.cluster_id = base64.urlsafe_b64encode(identity.bytes).decode().rstrip("=")

    def command(self):
        return java("KafkaNode", self.properties, self.cluster_id, log_level="info",
                    options=self.JVM_OPTIONS)

    def stop(self, number=signal.SIGKILL):
        """Kills it by default: without a quorum, its orderly shutdown takes minutes."""
        return super().stop(number)
