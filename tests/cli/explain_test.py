"""`mirrorsim explain`."""
import unittest

from harness import CommandTest, read_json

# A draw at 10 s decides a failure at 30 s, for one seed in four.
FATED = """local faults = require "mirrorsim.faults"
local a = sim.cluster("A", { brokers = 1 })
sim.sleep(10 - sim.now())
local is_doomed = sim.random(1, 4) == 1
sim.note "<b>the die</b> is cast"
sim.sleep "5s"
faults.slow_disk(a, { duration = "1s" })
sim.sleep "15s"
sim.expect(not is_doomed, "<i>spared</i>")"""


class ExplainTest(CommandTest):
    def setUp(self):
        super().setUp()
        [failure] = self.summary_of(self.scenario(FATED), "--seeds", "1..30", status=1)["failures"]
        self.replay = "sweep/" + failure["replay"]

    def explain(self, *words):
        output = self.mirrorsim("explain", self.replay, "--for", "9m", "--out", "why", *words)
        return output.stdout, read_json(self.folder / "why/explain.json")

    def test_it_finds_the_draw_that_decided(self):
        text, explanation = self.explain()
        certain = explanation["certain"]
        self.assertTrue(explanation["complete"])
        self.assertTrue(9.99 < certain["from"]["time"] < 10 <= certain["to"]["time"] < 10.01)
        self.assertEqual((certain["to"]["runs"], certain["to"]["failed"]), (30, 30))
        earlier = [point for point in explanation["points"] if point["time"] < 10]
        share = sum(point["failed"] for point in earlier) / sum(point["runs"] for point in earlier)
        self.assertTrue(0.1 < share < 0.4, share)
        self.assertRegex(text, r"became certain between 9\.99\d s and 10\.00\d s")
        self.assertRegex(text, r"within +10\.000 s  note: <b>the die</b> is cast\n"
                               r" +after +15\.000 s  FAULT slow_disk A")
        page = (self.folder / "why/explain.html").read_text()
        self.assertIn("certain by 10.00", page)
        self.assertEqual(page.count("<circle"), len(explanation["points"]) - 1)
        for markup in ("<b>the die", "<i>spared"):
            self.assertNotIn(markup, page)
            self.assertIn(markup.replace("<", "&lt;").replace(">", "&gt;"), page)

    def test_with_the_same_faults_timing_plays_no_part(self):
        text, explanation = self.explain("--same-faults", "--samples", 2)
        self.assertIn("certain from the start", text)
        self.assertEqual({point["probability"] for point in explanation["points"]}, {1})

    def test_a_spent_budget_claims_nothing(self):
        text, explanation = self.explain("--cpu", "0.001ms")
        self.assertFalse(explanation["complete"])
        self.assertIn("nothing is known", text)
        self.assertNotIn("certain by", (self.folder / "why/explain.html").read_text())

    def test_what_cannot_be_explained_is_status_2(self):
        self.result_of("run", self.scenario(""))
        self.assertIn("no failure", self.mirrorsim("explain", "run/replay.json", status=2).stderr)
        output = self.mirrorsim("explain", self.replay, "--samples", 0, status=2)
        self.assertIn("--samples", output.stderr)


if __name__ == "__main__":
    unittest.main()
