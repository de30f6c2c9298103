"""Sweeps: counts, shards, groups of failures, and workers that die."""
import os
import signal
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness import MIRRORED, SCENARIOS, STUCK, CommandTest, read_json

# Fails on two different lines, each for about a third of the seeds.
DICE = """local roll = sim.random(1, 3)
sim.sleep(roll)
sim.expect(roll ~= 1, "rolled one at " .. sim.random(1, 1000))
sim.expect(roll ~= 2, "rolled two")"""


def first_worker(process):
    while process.poll() is None:
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                parent = int(stat.read_text().rpartition(")")[2].split()[1])
            except OSError:
                continue
            if parent == process.pid:
                return int(stat.parent.name)
        time.sleep(0.01)
    raise AssertionError("the sweep ended without a worker")


class ChaosTest(CommandTest):
    def cases(self, out="sweep"):
        return ElementTree.parse(self.folder / out / "junit.xml").findall(".//testcase")

    def seeds(self, out="sweep"):
        return [int(case.get("name").split()[1]) for case in self.cases(out)]

    def test_a_passing_sweep(self):
        summary = self.summary_of(MIRRORED, "--seeds", "1..3")
        self.assertEqual(
            [summary[key] for key in ("format", "runs", "failed", "faults", "failures")],
            [1, 3, 0, 6, []])
        acked = summary["measures"]["acked"]
        self.assertTrue(0 < acked["p50"] <= acked["p95"] == acked["max"])
        self.assertIn(0, summary["probes"].values())
        self.assertGreater(max(summary["probes"].values()), 0)
        self.assertEqual(self.seeds(), [1, 2, 3])
        self.assertIn("3 runs passed", (self.folder / "sweep/index.html").read_text())

    def test_a_planted_bug_gives_a_folder_that_replays(self):
        sweep = (SCENARIOS / "high_epoch.lua", "--seeds", "1..3")
        self.summary_of(*sweep)
        summary = self.summary_of(*sweep, "--bug", "mirror-epoch-not-bumped", status=1)
        [failure] = summary["failures"]
        self.assertEqual((failure["checker"], failure["reproduced"]), ("epoch-order", True))
        replay = self.folder / "sweep" / failure["replay"]
        self.assertTrue(replay.with_name("report.html").exists())
        again = self.result_of("replay", replay, status=1)
        self.assertTrue(again["replay"]["digest_matches"])
        self.assertEqual(again["violations"],
                         read_json(replay.with_name("result.json"))["violations"])

    def test_failures_are_grouped_alike_by_any_number_of_jobs(self):
        sweep = (self.scenario(DICE), "--seeds", "1..24")
        summary = self.summary_of(*sweep, "--jobs", 1, status=1)
        self.assertEqual(len(summary["failures"]), 2)
        self.assertEqual(sum(group["count"] for group in summary["failures"]), summary["failed"])
        self.assertEqual(sum(len(case) for case in self.cases()), summary["failed"])
        self.assertEqual(self.summary_of(*sweep, "--jobs", 5, status=1)["failures"],
                         summary["failures"])
        self.summary_of(self.scenario(""), "--seeds", "1..1")
        self.assertFalse((self.folder / "sweep/failures").exists())

    def test_shards_share_the_seeds_out_up_to_the_last(self):
        last = 2**64 - 1
        seeds = []
        for shard in range(3):
            self.summary_of(self.scenario(""), "--seeds", f"{last - 6}..{last}",
                            "--shard", f"{shard}/3")
            seeds += self.seeds()
        self.assertEqual(sorted(seeds), list(range(last - 6, last + 1)))
        self.assertEqual(self.summary_of("scenario.lua", "--seeds=1..2", "--shard=5/8")["runs"], 0)

    def test_a_folder_gives_its_scenarios_but_not_its_modules(self):
        for name in ("all/one.lua", "all/deep/one.lua", "all/lib/module.lua"):
            self.scenario("", name)
        summary = self.summary_of("all", "--seeds", "1..2")
        self.assertEqual([(item["name"], item["runs"]) for item in summary["scenarios"]],
                         [("all/deep/one.lua", 2), ("all/one.lua", 2)])

    def test_fail_fast_and_a_time_limit_end_a_sweep(self):
        summary = self.summary_of(self.scenario(DICE), "--fail-fast", "--jobs", 1, status=1)
        self.assertEqual((summary["failed"], summary["failures"][0]["seed"]), (1, summary["runs"]))
        self.assertGreater(self.summary_of(self.scenario(""), "--for", "500ms")["runs"], 0)

    def test_a_broken_scenario_is_status_2_without_using_up_the_time(self):
        summary = self.summary_of(self.scenario("local = 1"), "--for", "1h", status=2)
        self.assertEqual([group["checker"] for group in summary["failures"]], ["scenario-error"])

    def test_hangs_are_findings(self):
        summary = self.summary_of(self.scenario(STUCK), "--seeds", "1..3", "--hang-after", "100ms",
                                  status=1)
        self.assertEqual([(group["checker"], group["count"]) for group in summary["failures"]],
                         [("hang", 3)])

    def test_a_killed_worker_is_a_finding_and_the_sweep_goes_on(self):
        process = self.start("chaos", MIRRORED, "--seeds", "1..6", "--jobs", 1, "--out", "sweep")
        os.kill(first_worker(process), signal.SIGKILL)
        self.finish(process, 1)
        summary = read_json(self.folder / "sweep/summary.json")
        [failure] = summary["failures"]
        self.assertEqual((summary["runs"], failure["checker"], failure["reproduced"]),
                         (6, "crash", False))
        self.mirrorsim("replay", self.folder / "sweep" / failure["replay"])

    def test_an_interrupt_leaves_a_summary(self):
        process = self.start("chaos", self.scenario(""), "--for", "1m", "--out", "sweep")
        first_worker(process)
        process.send_signal(signal.SIGINT)
        self.finish(process, 130)
        summary = read_json(self.folder / "sweep/summary.json")
        self.assertEqual((summary["interrupted"], summary["runs"]), (True, len(self.cases())))


if __name__ == "__main__":
    unittest.main()
