"""Each planted bug has a scenario that passes without it, and trips its checker with it."""
import json
import re
import unittest

from harness import ROOT, CommandTest, cases_of, read_json

# The scenarios of the bugs that have none of their own name in scenarios/bugs/.
ELSEWHERE = {
    "isr-join-stale-broker-epoch": ["controller/stale_broker_epoch"],
    "last-replica-standing": ["controller/eligible_leader"],
    "latest-offset-goes-back": ["replication/latest_offset_holds"],
    "raft-ack-before-flush": ["controller/quorum_power_loss"],
    "retry-rejected-not-deduped": ["clients/idempotent_retries"],
    "assigned-before-revoked": ["groups/incremental_rebalance"],
    "synced-offset-not-clamped": ["mirroring/holes/group_ahead_of_mirror"],
    "mirror-misses-tombstones": ["mirroring/holes/pause_outlasts_tombstones"],
    "mirror-cut-on-leader-only": ["mirroring/hazards/replica_offline_at_failback",
                                  "mirroring/hazards/replica_offline_at_restart"],
    "mirror-joint-not-compared": ["mirroring/hazards/stale_last_mirror_epoch",
                                  "mirroring/hazards/chain_middle_realigns",
                                  "mirroring/hazards/stop_before_alignment"],
    "dry-run-counts-offsets": ["mirroring/dry_runs/start"],
    "mirror-append-before-bump": ["mirroring/hazards/batch_ahead_of_epoch"],
    "mirror-new-leader-no-cut": ["mirroring/hazards/follower_ahead_of_new_leader"],
    "mirror-cut-by-offset-alone": ["mirroring/hazards/stray_batch_below_cut"],
    "sync-reports-log-end": ["mirroring/sync/destination_leader_lost"],
    "sync-duplicate-not-awaited": ["mirroring/sync/retry_of_committed_batch"],
    "sync-commit-before-markers": ["mirroring/sync/commit_outlasts_coordinator"],
}

# The checker and words of the first violation, where they matter or are not the listed checker's.
FIRST_VIOLATION = {
    "diverged-fetch-counts-as-ack": ("replicas-agree", "is in the ISR"),
    "raft-commit-at-epoch-start": ("metadata-safe", "could be elected"),
    "cleaner-forgets-txn-across-segments": ("compaction-keeps-last", "kept records"),
    "compaction-outruns-replica": ("compaction-keeps-last", "has yet to copy"),
    "mirror-epoch-not-bumped": ("epoch-order", "holds a batch of epoch 30"),
    "mirror-misses-tombstones": ("mirror-faithful", "was never copied"),
}

# A power loss can spare what was not synced, so these show on most seeds and not on all.
NEED_LOST_WRITES = {"isr-join-stale-broker-epoch", "last-replica-standing", "raft-ack-before-flush"}


def scenarios_of(name):
    stems = ELSEWHERE.get(name, ["bugs/" + name.replace("-", "_")])
    return [ROOT / "scenarios" / f"{stem}.lua" for stem in stems]


class BugsTest(CommandTest):
    def setUp(self):
        super().setUp()
        bugs = json.loads(self.mirrorsim("bugs", "--json").stdout)
        self.checker_of = {bug["name"]: bug["checker"] for bug in bugs}

    def test_the_listed_bugs_are_the_planted_ones(self):
        source = "".join(path.read_text() for path in (ROOT / "broker").rglob("*.[ch]"))
        planted = set(re.findall(r'env_planted_bug\([^";{]*"([^"]+)"', source))
        self.assertEqual(set(self.checker_of), planted)
        self.assertLessEqual({*ELSEWHERE, *FIRST_VIOLATION, *NEED_LOST_WRITES}, planted)

    def test_no_checker_asks_which_bug_is_planted(self):
        for path in (ROOT / "sim" / "check").glob("*.[ch]"):
            self.assertNotIn("planted_bug", path.read_text(), path)

    def test_each_bug_is_caught_by_its_checker(self):
        for name, checker in self.checker_of.items():
            for scenario in scenarios_of(name):
                with self.subTest(bug=name, scenario=scenario.name):
                    self.assertTrue(scenario.exists(), f"{name} has no scenario")
                    self.expect_caught(scenario, name, checker)

    def violations_with(self, name, scenario, seed):
        """The same seed must pass without the bug."""
        run = ("run", scenario, "--seed", seed)
        self.mirrorsim(*run, "--no-report")
        process = self.start(*run, "--bug", name, "--out", "planted")
        _, stderr = process.communicate()
        self.assertIn(process.returncode, (0, 1), stderr)
        return read_json(self.folder / "planted/result.json")["violations"]

    def expect_caught(self, scenario, name, checker):
        for seed in range(1, 11) if name in NEED_LOST_WRITES else [1]:
            violations = self.violations_with(name, scenario, seed)
            fired = [violation["checker"] for violation in violations]
            if checker in fired:
                break
        self.assertIn(checker, fired)
        first_checker, words = FIRST_VIOLATION.get(name, (checker, ""))
        self.assertEqual(violations[0]["checker"], first_checker)
        self.assertIn(words, violations[0]["message"])
        self.expect_evidence(violations[0]["message"])

    def expect_evidence(self, message):
        """The report reads what a violation is about from its message."""
        case = cases_of(self.folder / "planted")[0]
        self.assertIn(f"{case['cluster']} {case['topic']}-{case['partition']}", message)
        self.assertEqual(case["first"] >= 0, "offset" in message, message)
        self.assertTrue(any(step.get("key") for step in case["steps"]), message)


if __name__ == "__main__":
    unittest.main()
