"""What copies a topic from Apache Kafka: a mirror, MirrorMaker 2, and a plain copy of its files."""
import dataclasses
import filecmp
import json
import signal
import socket
import struct
import time

from clusters import (SERVER_JVM, Kafka, Ours, cpu_seconds, harness, jvm, processes_of, wait_for,
                      write_properties)
from measuring import BIN, Failure, measure

TOPIC = "copied"
PARTITIONS = 8
MIRROR_MAKER_JARS = jvm.CACHE / "mirror-maker-jars"
FROZEN_AT_MOST_MS = 120_000

# Deleted records leave the disk at once, so that a benchmark's data stays bounded.
PROMPT_DELETION = {"log.retention.check.interval.ms": 500, "log.initial.task.delay.ms": 0,
                   "log.segment.delete.delay.ms": 0}

# It only copies records, with a task a core, large batches, and five requests in flight.
MIRROR_MAKER = {
    "clusters": "from,to",
    "from->to.enabled": "true",
    "from->to.topics": TOPIC,
    "replication.policy.class": "org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
    "tasks.max": 2,
    "dedicated.mode.enable.internal.rest": "false",
    **{f"{chore}.enabled": "false" for chore in (
        "emit.heartbeats", "emit.checkpoints", "emit.offset-syncs", "sync.topic.acls",
        "sync.topic.configs")},
    **{f"{kind}replication.factor": 1 for kind in (
        "", "config.storage.", "offset.storage.", "status.storage.", "heartbeats.topic.")},
    "offset.storage.partitions": 1,
    "status.storage.partitions": 1,
    **{f"{prefix}plugin.discovery": "service_load" for prefix in ("", "to.")},
    "to.session.timeout.ms": FROZEN_AT_MOST_MS,
    "from.consumer.max.poll.records": 5000,
    "from.consumer.max.partition.fetch.bytes": 4 << 20,
    "from.consumer.receive.buffer.bytes": -1,
    "to.producer.send.buffer.bytes": -1,
    "to.producer.batch.size": 512 << 10,
    "to.producer.max.request.size": 8 << 20,
    "to.producer.buffer.memory": 64 << 20,
    "to.producer.enable.idempotence": "true",
    "to.producer.max.in.flight.requests.per.connection": 5,
}


@dataclasses.dataclass
class CatchUp:
    seconds: float
    cpu_seconds: float


def segments(cluster):
    """The files that hold the topic's records, by partition and offset."""
    return sorted(cluster.nodes[1].data.glob(f"{TOPIC}-*/*.log"))


def size_of(paths):
    return sum(path.stat().st_size for path in paths)


class EndOffsets:
    """Asks one broker by ListOffsets v1. Starting kcat each time would disturb the measurement."""

    ANSWER = struct.Struct(">ihqq")  # partition, error, timestamp, offset

    def __init__(self, site, cluster):
        self.connection = site.enter_context(
            socket.create_connection(("127.0.0.1", cluster.nodes[1].port)))
        self.connection.settimeout(harness.PATIENCE_SECONDS)
        self.stream = site.enter_context(self.connection.makefile("rb"))
        body = (struct.pack(">hhihiih", 2, 1, 0, -1, -1, 1, len(TOPIC)) + TOPIC.encode()
                + struct.pack(">i", PARTITIONS)
                + b"".join(struct.pack(">iq", index, -1) for index in range(PARTITIONS)))
        self.request = struct.pack(">i", len(body)) + body

    def __call__(self):
        """In the order of the partitions, with -1 for one that is not served."""
        self.connection.sendall(self.request)
        response = self.stream.read(struct.unpack(">i", self.stream.read(4))[0])
        answers = self.ANSWER.iter_unpack(response[-PARTITIONS * self.ANSWER.size:])
        return [offset for *_, offset in sorted(answers)]


class Copier:
    """Keeps running, and so warm. It is frozen with SIGSTOP while a backlog builds up."""

    def __init__(self, site, destination, process):
        self.destination = destination
        self.process = process
        self.end_offsets = EndOffsets(site, destination)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def catch_up(self, end_offsets):
        """Thaws it, and waits until the destination's partitions end exactly there."""
        processes = {self.process, *processes_of(self.destination)}
        cpu_before, began = cpu_seconds(*processes), time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        while (reached := self.end_offsets()) != end_offsets:
            waited = time.monotonic() - began
            if waited > harness.PATIENCE_SECONDS or self.process.poll() is not None:
                raise Failure(f"{self.NAME} reached {reached}, not {end_offsets}:\n{self.log()}")
            time.sleep(max(0.004, waited / 100))
        return CatchUp(time.monotonic() - began, cpu_seconds(*processes) - cpu_before)


class Mirror(Copier):
    """With every setting of the mirror at its default."""

    NAME = "mirror"

    def __init__(self, site, source):
        destination = site.start(Ours, settings={
            **PROMPT_DELETION, "broker.session.timeout.ms": FROZEN_AT_MOST_MS,
            "mirror.state.topic.replication.factor": 1})
        self.source = source
        self.node = destination.nodes[1]
        self.log = self.node.log
        self.node.mirror_from(source.nodes[1], "bench", "--topics", TOPIC)
        super().__init__(site, destination, self.node.process)

    def check_copy(self):
        originals, copies = ([path for path in segments(cluster) if path.stat().st_size > 0]
                             for cluster in (self.source, self.destination))
        if len(originals) != len(copies) or not all(
                filecmp.cmp(*pair, shallow=False) for pair in zip(originals, copies)):
            raise Failure("the mirror's segments differ from the source's")


class MirrorMaker(Copier):
    """A worker in dedicated mode, which listens on no port, and its destination broker."""

    NAME = "MirrorMaker"

    def __init__(self, site, source, codec, linger_ms):
        if not MIRROR_MAKER_JARS.is_dir():
            raise Failure("MirrorMaker is missing: run tests/interop/install.sh mirror-maker")
        destination = site.start(Kafka, settings=PROMPT_DELETION)
        properties = write_properties(site.folder / "mirror-maker.properties", {
            **MIRROR_MAKER, "from.bootstrap.servers": source.address,
            "to.bootstrap.servers": destination.address,
            "to.producer.compression.type": codec, "to.producer.linger.ms": linger_ms})
        self.log_path = site.folder / "mirror-maker.log"
        with self.log_path.open("w") as log:
            worker = site.spawn(["java", *SERVER_JVM, "-cp", MIRROR_MAKER_JARS / "*",
                                 "org.apache.kafka.connect.mirror.MirrorMaker", properties],
                                stdout=log, stderr=log)
        super().__init__(site, destination, worker)

    def log(self):
        return self.log_path.read_text(errors="replace")[-5000:]


def copy_plainly(site, source):
    """Sends the source's segments through a socket and a CRC to a file."""
    inputs, output = segments(source), site.folder / "plain-copy"
    result = json.loads(measure(BIN / "plain-copy", output, *inputs).output)
    copied_bytes = size_of([output])
    output.unlink()
    if copied_bytes != size_of(inputs):
        raise Failure("the plain copy is incomplete")
    return CatchUp(result["seconds"], result["cpu_seconds"])


def set_retention(site, cluster, size_bytes):
    site.tool("configs", cluster, "--alter", "--topic", TOPIC, "--add-config",
              f"retention.bytes={size_bytes}")


def await_empty(cluster):
    def is_empty():
        try:
            return size_of(cluster.nodes[1].data.glob(f"{TOPIC}-*/*.log*")) == 0
        except FileNotFoundError:
            return False
    wait_for(f"the deleted records to leave {cluster.address}", is_empty)
