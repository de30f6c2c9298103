"""A seed gives one digest, however the run is made and watched."""
import os
import unittest
from pathlib import Path

from harness import MIRRORED, ROOT, CommandTest, read_json

OTHER_BIN = os.environ.get("MIRRORSIM_OTHER_BIN")


def essence(result):
    return {key: result[key] for key in
            ("digest", "verdict", "sim_seconds", "events", "messages", "faults", "measures")}


class DeterminismTest(CommandTest):
    def test_watching_and_replaying_change_nothing(self):
        run = ("run", MIRRORED, "--seed", 7)
        first = self.result_of(*run, out="first")
        self.assertGreater(first["messages"], 1000)
        self.assertEqual(first["faults"], 2)
        for words in (run, (*run, "--no-report"), (*run, "--trace-level", "messages"),
                      (*run, "--dump-data", "data"), ("replay", "first/replay.json")):
            with self.subTest(words):
                self.assertEqual(essence(self.result_of(*words)), essence(first))

    def test_another_seed_is_another_run(self):
        digests = {self.result_of("run", MIRRORED, "--seed", seed, "--no-report")["digest"]
                   for seed in (1, 2, 1 + 2**32)}
        self.assertEqual(len(digests), 3)

    def test_a_sweep_makes_the_same_runs(self):
        summary = self.summary_of(MIRRORED, "--seeds", "3..4", "--jobs", 1)
        results = [self.result_of("run", MIRRORED, "--seed", seed) for seed in (3, 4)]
        self.assertEqual(summary["messages"], sum(result["messages"] for result in results))

    def test_skipping_a_fault_leaves_the_other(self):
        self.result_of("run", MIRRORED, out="first")
        text = (self.folder / "first/replay.json").read_text()
        self.write("edited.json", text.replace('"skip_faults": []', '"skip_faults": [1]'))
        self.assertFalse(self.result_of("replay", "edited.json")["replay"]["digest_matches"])
        schedule = read_json(self.folder / "run/replay.json")["fault_schedule"]
        self.assertEqual([fault["id"] for fault in schedule], [2])

    @unittest.skipUnless(OTHER_BIN, "MIRRORSIM_OTHER_BIN names no second build")
    def test_debug_and_release_builds_agree(self):
        for scenario in (MIRRORED, ROOT / "scenarios/failover.lua",
                         ROOT / "scenarios/chaos/random.lua"):
            with self.subTest(scenario.name):
                here = self.result_of("run", scenario, "--seed", 5)
                there = self.result_of("run", scenario, "--seed", 5, programs=Path(OTHER_BIN))
                self.assertEqual(essence(here), essence(there))


if __name__ == "__main__":
    unittest.main()
