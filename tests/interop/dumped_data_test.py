"""Real brokers on the data folders of a simulated run."""
import os
import shutil
import socket
import tempfile
import unittest
from pathlib import Path

from harness import BIN, Endpoint, main, run, spawn, wait_for

SCENARIO = """local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local quick = { ["broker.heartbeat.interval.ms"] = 300, ["broker.session.timeout.ms"] = 2000,
  ["log.retention.check.interval.ms"] = 100, ["log.retention.ms"] = 600000 }
local a, b = sim.cluster("A", { config = quick }), sim.cluster("B", { brokers = 1, config = quick })
a:create_topic("orders")
b:create_mirror("a-to-b", { source = a }):start()
for number = 1, 6 do
  a:produce("orders", 0, { { value = "simulated-" .. number } })
  if number == 3 then
    faults.crash(a:leader("orders", 0), { duration = "5s" })
  end
end
"""
SIMULATED = [f"simulated-{number}" for number in range(1, 7)]


class DumpedDataTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="mirrorsim-test- a\\b=")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "s.lua").write_text(SCENARIO)
        run(BIN / "mirrorsim", "run", self.folder / "s.lua", "--out", self.folder / "run",
            "--dump-data", self.folder / "data")
        self.second_byte = str(10 + os.getpid() % 240)

    def address(self, cluster, node):
        return f"127.{self.second_byte}.{'AB'.index(cluster)}.{node}"

    def start(self, cluster, node, *overrides):
        """On loopback addresses of this test's own, since a dump's are the same for everyone."""
        path = self.folder / f"data/{cluster}/{node}/server.properties"
        settings = path.read_text()
        self.assertIn(f"=PLAINTEXT://127.{'AB'.index(cluster) + 1}.0.{node}:9092", settings)
        self.assertIn("host.aliases=A-1=127.1.0.1,A-2=127.1.0.2,A-3=127.1.0.3,B-1=127.2.0.1,*=\n",
                      settings)
        path.write_text(settings.replace("127.1.0.", self.address("A", ""))
                        .replace("127.2.0.", self.address("B", "")))
        log = self.folder / f"{cluster}-{node}.log"
        with log.open("w") as stream:
            process = spawn([BIN / "mirror-broker", path, *overrides], stderr=stream)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, log

    def await_ready(self, *brokers):
        for process, log in brokers:
            wait_for(log.name, lambda: process.poll() or "broker_ready" in log.read_text())
            self.assertIsNone(process.poll(), log.read_text())
            self.assertNotIn("is not known", log.read_text())

    def endpoint(self, cluster):
        """Waits until it names no broker by its simulated name, which kcat would look up."""
        def names_only_addresses():
            with socket.create_connection((self.address(cluster, 1), 9092)) as connection:
                # Metadata, version 1, for no topics.
                connection.sendall(bytes.fromhex("0000000e 0003 0001 00000001 0000 00000000"))
                stream = connection.makefile("rb")
                response = stream.read(int.from_bytes(stream.read(4), "big"))
                return f"{cluster}-".encode() not in response
        wait_for(f"the brokers of {cluster} to register anew", names_only_addresses)
        return Endpoint(f"{self.address(cluster, 1)}:9092")

    def test_the_clusters_serve_the_records_and_go_on_mirroring(self):
        self.await_ready(*[self.start("A", node) for node in (1, 2, 3)], self.start("B", 1))
        source, destination = self.endpoint("A"), self.endpoint("B")
        for cluster in (source, destination):
            wait_for("the simulated records", lambda: cluster.consume("orders") == SIMULATED)
        source.produce("orders", ["real"])
        wait_for("the new record", lambda: destination.consume("orders") == SIMULATED + ["real"])

    def test_a_destination_starts_without_its_source(self):
        self.await_ready(self.start("B", 1))
        wait_for("the records", lambda: self.endpoint("B").consume("orders") == SIMULATED)

    def test_a_wiped_node_starts_afresh(self):
        for entry in (self.folder / "data/B/1").iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name != "server.properties":
                entry.unlink()
        self.await_ready(self.start("B", 1))

    def test_a_wrong_alias_is_refused(self):
        process, log = self.start("B", 1, "--override", "host.aliases=A-1=elsewhere")
        self.assertEqual(process.wait(), 1)
        self.assertIn('not "A-1=elsewhere"', log.read_text())


if __name__ == "__main__":
    main()
