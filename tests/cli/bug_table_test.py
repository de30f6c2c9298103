"""The command that measures how soon a scenario finds planted bugs."""
import subprocess
import sys
import unittest

from harness import BIN, ENVIRONMENT, ROOT, CommandTest

BUG = "read-committed-includes-lso"
# Only one seed in four plays the bug's story.
STORY = """if sim.random(1, 4) > 1 then return end
local a = sim.cluster("A", { brokers = 1 })
a:create_topic "t"
sim.producer { cluster = a, topic = "t", rate = 10, transactional = { duration = "1s" } }
sim.consumer_group("g", { cluster = a, topic = "t", isolation = "read_committed" })
sim.sleep "8s"
"""


class BugTableTest(CommandTest):
    def table(self, *words, status):
        process = subprocess.run(
            [sys.executable, ROOT / "tests/bench/bug_table.py", "--mirrorsim", BIN / "mirrorsim",
             *map(str, words)], cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True)
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]]
                for line in process.stdout.splitlines() if line.startswith("| `")]
        return rows, process.stderr

    def test_it_gives_the_median_of_the_first_failing_seeds(self):
        scenario = self.scenario(STORY)
        firsts = []
        for start in (1000000, 2000000, 3000000):
            summary = self.summary_of(scenario, "--bug", BUG, "--seeds",
                                      f"{start + 1}..{start + 30}", status=1)
            firsts.append(summary["failures"][0]["seed"] - start)
        rows, _ = self.table(BUG, "--scenario", scenario, "--starts", 3, "--jobs", 1, status=0)
        self.assertEqual(rows[0][:4], [BUG, "txn-atomic", "3 of 3", str(sorted(firsts)[1])])

    def test_a_seed_that_fails_without_the_bug_is_no_find(self):
        scenario = self.scenario('sim.expect(false, "always")')
        rows, log = self.table(BUG, "--scenario", scenario, "--starts", 1, "--max-seeds", 3,
                               "--jobs", 1, "--by-cpu", status=1)
        self.assertEqual(rows, [[BUG, "-", "0 of 1", "-", "-", "-"]])
        self.assertIn("3 other failures", log)

    def test_an_error_in_the_scenario_is_no_find(self):
        # Only under this bug do producer ids count from 0.
        scenario = self.scenario('local a = sim.cluster("A", { brokers = 1 })\n'
                                 'assert(a:transaction "t".producer_id > 0)')
        rows, log = self.table("mirror-pid-collision", "--scenario", scenario, "--starts", 1,
                               "--max-seeds", 1, status=1)
        self.assertIn("1 other failures", log)
        self.assertEqual(rows[0][2], "0 of 1")

    def test_a_search_ends_at_its_limit(self):
        for mode in ([], ["--by-cpu"]):
            rows, _ = self.table(BUG, "--scenario", self.scenario(""), "--starts", 1, "--limit",
                                 0.05, *mode, status=1)
            self.assertEqual(rows[0][2], "0 of 1")

    def test_the_built_in_scenario_is_the_default(self):
        rows, _ = self.table(BUG, "--starts", 1, "--jobs", 1, "--limit", 500, status=0)
        self.assertEqual(rows[0][:3], [BUG, "txn-atomic", "1 of 1"])

    def test_mistakes_are_named(self):
        self.assertIn('unknown bug "nonsense"', self.table("nonsense", status=2)[1])
        self.assertIn("invalid positive int", self.table("--starts", 0, status=2)[1])
        self.assertIn("absent.lua", self.table(BUG, "--scenario", "absent.lua", status=1)[1])


if __name__ == "__main__":
    unittest.main()
