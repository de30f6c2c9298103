"""Replay files that are older, newer, edited or damaged."""
import json
import unittest

from harness import PRELUDE, CommandTest, read_json


class ReplayFileTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("lib/nap.lua", "return 2")
        self.result_of("run", self.scenario('sim.sleep(require "lib.nap")'), "--no-report")
        self.file = read_json(self.folder / "run/replay.json")

    def replay(self, contents, status=0):
        text = contents if isinstance(contents, (str, bytes)) else json.dumps(contents)
        output = self.mirrorsim("replay", self.write("file.json", text), "--no-report", "--out",
                                "again", status=status)
        return output.stderr if status == 2 else output.stdout

    def comparison(self):
        return read_json(self.folder / "again/result.json")["replay"]

    def test_a_file_from_before_edits_and_checksums_runs(self):
        del self.file["edits"], self.file["checksums"]
        self.assertIn("matches the recorded one", self.replay(self.file))

    def test_reformatting_and_new_fields_are_no_edit(self):
        self.replay(json.dumps(self.file | {"remark": "later"}, sort_keys=True, indent=8))
        self.assertEqual(self.comparison()["differences"], [])

    def test_other_versions_are_named_whether_or_not_the_digest_matches(self):
        self.file["versions"] |= {"mirrorsim": "0.0.1", "zstd": "0.9"}
        self.assertRegex(self.replay(self.file), r"(?s)matches.*mirrorsim 0\.0\.1.*zstd 0\.9, and")
        self.assertRegex(self.replay(self.file | {"digest": "0123"}), r"(?s)DIFFERS.*zstd 0\.9")

    def test_a_fixed_failure_says_what_was_recorded(self):
        output = self.replay(self.file | {"digest": "0123", "verdict": "fail"})
        self.assertRegex(output, r'(?s)DIFFERS.*change in the code.*recorded verdict was "fail"')

    def test_an_edited_part_is_named(self):
        for changes, part in (({"source": PRELUDE + "sim.sleep(3)"}, '"source" was edited'),
                              ({"modules": {"lib.nap": "return 3"}}, '"modules" were edited'),
                              ({"edits": {"settle_at": 1}}, "edits were changed")):
            with self.subTest(part):
                self.assertRegex(self.replay(self.file | changes), "(?s)DIFFERS.*" + part)
                self.assertEqual(len(self.comparison()["differences"]), 1)

    def test_a_run_that_died_has_no_digest_to_differ_from(self):
        output = self.replay(self.file | {"digest": ""})
        self.assertIn("none to compare", output)
        self.assertNotIn("DIFFERS", output)

    def test_a_file_cut_anywhere_says_so(self):
        text = json.dumps(self.file, indent=2)
        self.assertIn("is empty", self.replay("", 2))
        for size in range(1, len(text), 37):
            self.assertIn("cut short", self.replay(text[:size], 2), text[:size][-20:])

    def test_what_is_not_a_replay_file_says_so(self):
        self.assertIn("line 1 is not valid JSON", self.replay(b"\x7fELF\0\xff\n", 2))
        self.assertIn("not a replay file", self.replay("[1]", 2))
        self.assertIn('"format" must be', self.replay(self.file | {"format": "1"}, 2))

    def test_a_missing_field_is_named(self):
        for key in ("scenario", "source", "modules", "seed", "parameters", "bug", "skip_faults",
                    "skip_clients", "versions", "digest", "format"):
            rest = {name: value for name, value in self.file.items() if name != key}
            self.assertIn(f'has no "{key}"', self.replay(rest, 2))

    def test_a_damaged_edit_is_named(self):
        late, early = ({"time": time, "salt": 1, "choices": True} for time in (2, 1))
        for key, value in (("only_faults", [1]), ("only_faults", [{"key": 2**32}]),
                           ("only_faults", [{"key": 1, "heal_after": "1s"}]),
                           ("hurry", [{"from": 2, "to": 1}]), ("hurry", [{"from": 0, "to": 1e300}]),
                           ("partitions", {"t": 0}), ("resalt", [late, early]),
                           ("perturbations", 0), ("settle_at", -1), ("stop_at", None)):
            complaint = self.replay(self.file | {"edits": {key: value}}, 2)
            self.assertIn(f'"{key}" in "edits"', complaint)
        self.assertIn("newer mirrorsim", self.replay(self.file | {"edits": {"warp": 9}}, 2))
        self.assertIn("must be an object", self.replay(self.file | {"edits": []}, 2))


if __name__ == "__main__":
    unittest.main()
