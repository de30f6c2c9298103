"""Without the rule that it is about, each scripted hazard of mirroring trips a checker."""
import json
import unittest

from harness import ROOT, CommandTest

HAZARDS = ROOT / "scenarios" / "mirroring" / "hazards"
CAUGHT_BY = {
    "mirror-cut-on-leader-only": ["replica_offline_at_failback", "replica_offline_at_restart"],
    "mirror-joint-not-compared":
        ["stale_last_mirror_epoch", "chain_middle_realigns", "stop_before_alignment"],
    "mirror-epoch-not-bumped": ["batch_ahead_of_epoch"],
    "mirror-new-leader-no-cut": ["follower_ahead_of_new_leader"],
    "mirror-cut-by-offset-alone": ["stray_batch_below_cut"],
}


class MirrorHazardsTest(CommandTest):
    def test_each_rule_is_needed(self):
        bugs = json.loads(self.mirrorsim("bugs", "--json").stdout)
        checker_of = {bug["name"]: bug["checker"] for bug in bugs}
        for bug, names in CAUGHT_BY.items():
            for name in names:
                with self.subTest(bug=bug, scenario=name):
                    result = self.result_of("run", HAZARDS / f"{name}.lua", "--bug", bug,
                                            "--no-report", status=1)
                    self.assertEqual(result["violations"][0]["checker"], checker_of[bug])


if __name__ == "__main__":
    unittest.main()
