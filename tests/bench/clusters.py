"""Clusters of mirror-broker or of Apache Kafka on loopback, set up as for production."""
import contextlib
import ctypes
import re
import sys
import tempfile
import time
from pathlib import Path

from measuring import MIB, ROOT, Failure

sys.path.append(str(ROOT / "tests" / "interop"))
import harness  # noqa: E402
import jvm  # noqa: E402
from harness import run, spawn, wait_for, write_properties  # noqa: E402, F401

# The heap and the collector that Kafka's own start scripts choose.
SERVER_JVM = ["-server", "-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20",
              "-XX:InitiatingHeapOccupancyPercent=35", "-XX:+ExplicitGCInvokesConcurrent",
              "-XX:MaxInlineLevel=15", "-Djava.awt.headless=true",
              "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.showDateTime=true"]

# All else is at its default. A socket buffer of -1 lets the kernel size it, which is faster than
# Kafka's fixed 100 KiB.
SETTINGS = {"group.initial.rebalance.delay.ms": 0, "socket.send.buffer.bytes": -1,
            "socket.receive.buffer.bytes": -1, "replica.socket.receive.buffer.bytes": -1}


class Ours(harness.Broker):
    NAME = "mirror-broker"
    DEFAULTS = SETTINGS


class Kafka(jvm.ApacheKafka):
    NAME = "Kafka"
    DEFAULTS = SETTINGS
    JVM_OPTIONS = SERVER_JVM


class Site(contextlib.ExitStack, harness.Nodes):
    """A temporary folder for clusters. Leaving it kills their processes and deletes their data.

        with Site() as site:
            cluster = site.start(Kafka, size=3)
    """

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="mirrorsim-")))
        self.brokers = []
        self.tools = None
        self.addCleanup = self.callback
        self.callback(self._kill_brokers)

    def __exit__(self, kind, error, traceback):
        super().__exit__(kind, error, traceback)
        if isinstance(error, (AssertionError, FileNotFoundError)):
            raise Failure(str(error)) from error

    def _kill_brokers(self):
        for broker in self.brokers:
            if broker.process:
                broker.process.kill()
                broker.process.wait()

    def start(self, kind, size=1, settings=None):
        """A harness.Cluster of Ours or Kafka. Its topics have `size` replicas by default."""
        return self.start_cluster(f"{kind.NAME}-{len(self.brokers)}", size, settings, kind)

    def spawn(self, command, **options):
        """Starts a process that ends with the site at the latest."""
        process = self.enter_context(spawn(command, **options))
        self.callback(process.kill)
        return process

    def tool(self, name, cluster, *arguments):
        """Runs kafka-`name`.sh, and returns its output."""
        if not self.tools:
            self.tools = self.enter_context(contextlib.closing(jvm.Tools()))
        return self.tools.run(name, "--bootstrap-server", cluster.address, *arguments).stdout

    def create_topic(self, cluster, topic, partitions, configs=None):
        options = [f"--config={key}={value}" for key, value in (configs or {}).items()]
        self.tool("topics", cluster, "--create", "--topic", topic, "--partitions", partitions,
                  *options)
        cluster.await_leader(topic)

    def warm_free_memory(self, size_bytes):
        """To be called just before a load that writes this much. A virtual machine may give free
        pages back to its host within seconds, and a write to those costs five times the CPU."""
        block = bytes(MIB)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            for _ in range(size_bytes // MIB):
                file.write(block)

    def delete_topic(self, cluster, topic):
        self.tool("topics", cluster, "--delete", "--topic", topic)


def processes_of(cluster):
    return [node.process for node in cluster.nodes.values()]


def cpu_seconds(*processes):
    """User and system time so far, of all their threads."""
    def seconds(process):
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) != 0:
            raise Failure(f"{process.args[0]} has ended")
        return time.clock_gettime(clock.value)
    return sum(map(seconds, processes))


def resident_bytes(*processes, peak=False):
    field = "VmHWM" if peak else "VmRSS"
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return sum(int(re.search(rf"{field}:\s+(\d+) kB", text)[1]) for text in statuses) * 1024
