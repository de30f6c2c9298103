"""--pcap, as tshark reads it."""
import shutil
import subprocess
import unittest

from harness import ENVIRONMENT, MIRRORED, CommandTest, read_json

START_SECONDS = 1767225600
PRODUCE, FETCH, METADATA = "0", "1", "3"
STORY = """local faults = require "mirrorsim.faults"
local a = sim.cluster("A", { brokers = 2, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2 } } })
a:produce("orders", 0, { { value = "hello" } })
a:produce("orders", 0, { { value = string.rep("x", 200000) } })
faults.crash(a:broker(2), { duration = "1s" })
sim.sleep "2s" """


class CaptureTest(CommandTest):
    def tshark(self, *fields):
        """A row for each packet. Names come from the file alone."""
        options = ("tcp.check_checksum:TRUE", "ip.check_checksum:TRUE",
                   "nameres.use_external_name_resolver:FALSE")
        words = [word for option in options for word in ("-o", option)]
        words += [word for field in fields for word in ("-e", field)]
        lines = subprocess.run(
            ["tshark", "-r", self.folder / "c/t.pcap", "-N", "n", "-T", "fields", *words],
            env={**ENVIRONMENT, "HOME": str(self.folder)}, capture_output=True, encoding="utf-8",
            check=True).stdout.splitlines()
        return [dict(zip(fields, line.split("\t"))) for line in lines]

    def test_the_capture_and_the_report_leave_the_digest_alone(self):
        bare = self.result_of("run", MIRRORED, "--no-report", out="bare")
        watched = self.result_of("run", MIRRORED, "--pcap", "run.pcap", "--dump-data", "data")
        self.assertTrue((self.folder / "run/report.html").exists())
        self.assertEqual(watched["digest"], bare["digest"])
        self.mirrorsim("replay", "bare/replay.json", "--pcap", "replay.pcap", "--out", "again")
        self.assertTrue(read_json(self.folder / "again/result.json")["replay"]["digest_matches"])
        capture = (self.folder / "run.pcap").read_bytes()
        self.assertGreater(len(capture), 100 * bare["messages"])
        self.assertTrue(capture == (self.folder / "replay.pcap").read_bytes())

    @unittest.skipUnless(shutil.which("tshark"), "needs tshark")
    def test_it_is_sound_tcp_that_carries_every_message_as_kafka(self):
        result = self.result_of("run", self.scenario(STORY), "--pcap", "c/t.pcap")
        rows = self.tshark("kafka.len", "kafka.api_key", "kafka.topic_name", "kafka.message_value",
                           "kafka.replica_id", "_ws.malformed", "tcp.analysis.flags", "tcp.flags",
                           "tcp.checksum.status", "ip.checksum.status", "ip.src", "ip.src_host",
                           "frame.time_epoch")
        self.assertEqual(sum(bool(row["kafka.len"]) for row in rows), result["messages"])
        self.assertEqual({(row["tcp.checksum.status"], row["ip.checksum.status"],
                           row["tcp.analysis.flags"]) for row in rows}, {("1", "1", "")})
        # SYN, SYN with ACK, and RST with ACK.
        self.assertLess({0x02, 0x12, 0x14}, {int(row["tcp.flags"], 16) for row in rows})
        self.assertLess({("10.1.0.1", "A-1"), ("10.1.3.233", "A-1001")},
                        {(row["ip.src"], row["ip.src_host"]) for row in rows})
        times = [float(row["frame.time_epoch"]) - START_SECONDS for row in rows]
        self.assertEqual(times, sorted(times))
        self.assertAlmostEqual(times[-1], result["sim_seconds"], delta=0.6)

        usual = [row for row in rows if row["kafka.api_key"] in (PRODUCE, FETCH, METADATA)]
        self.assertEqual({row["_ws.malformed"] for row in usual}, {""})
        self.assertIn(("orders", "2"), [(row["kafka.topic_name"], row["kafka.replica_id"])
                                        for row in usual])
        hello = [(row["kafka.api_key"], row["kafka.topic_name"]) for row in usual
                 if row["kafka.message_value"] == b"hello".hex()]
        self.assertEqual(hello, [(PRODUCE, "orders"), (FETCH, "orders")])

    @unittest.skipUnless(shutil.which("tshark"), "needs tshark")
    def test_an_exact_capture_has_the_versions_and_events_of_the_trace(self):
        trace = self.mirrorsim("run", self.scenario(STORY), "--pcap", "c/t.pcap", "--pcap-exact",
                               "--trace-level", "messages").stderr
        requests = [row for row in self.tshark("kafka.api_key", "kafka.api_version", "tcp.dstport",
                                               "frame.comment")
                    if row["kafka.api_key"] == FETCH and row["tcp.dstport"] == "9092"]
        self.assertGreater(len(requests), 10)
        for row in requests:
            event = row["frame.comment"].split()[1].rstrip(",")
            self.assertRegex(trace, rf"#{event} .* Fetch v{row['kafka.api_version']} request")

    def test_a_file_that_cannot_be_written_is_an_error(self):
        scenario = self.scenario('sim.cluster("A", { brokers = 1 })')
        for words, message in ((["--pcap", "."], "cannot write ."),
                               (["--pcap", "/dev/full"], "No space left"),
                               (["--pcap", scenario], "would write over"),
                               (["--pcap-exact"], "needs --pcap")):
            self.assertIn(message, self.mirrorsim("run", scenario, *words, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
