"""The page of a sweep, also when it is merged from shards."""
from pages import SCENARIOS, PageTest, json_beside, output_of

SWEEP = ("chaos", SCENARIOS / "dicey.lua", "--seeds", "1..6", "--jobs", "1")


class SweepTest(PageTest):
    def setUp(self):
        super().setUp()
        self.page = output_of(*SWEEP, status=1) / "index.html"
        self.summary = json_beside(self.page, "summary.json")

    def test_a_failure_leads_to_its_report(self):
        self.open(self.page)
        [failure] = self.summary["failures"]
        self.click("a[href$='report.html']")
        self.assertIn(f"dicey.lua, seed {failure['seed']}", self.text("h1"))
        self.assertIn("bad luck", self.text(".verdict"))

    def test_each_run_is_in_each_distribution(self):
        self.open(self.page, width=360)
        for measure in ("rpo_seconds", "rto_seconds"):
            rows = [row.split() for row in self.texts(f"#{measure} tr")]
            self.assertEqual(sum(int(row[-2]) for row in rows), 6)
            above, up_to = float(rows[-1][0]), float(rows[-1][2])
            self.assertTrue(above < self.summary["measures"][measure]["max"] <= up_to, rows)
        self.assertEqual(self.browser.execute_script("return document.body.scrollWidth"), 360)

    def test_faults_and_probes(self):
        self.open(self.page)
        kinds = self.summary["fault_kinds"]
        self.assertEqual(sum(kind["injected"] for kind in kinds.values()), self.summary["faults"])
        self.assertIn(f"partition 6 0 deliveries stalled: {kinds['partition']['hits']:,}",
                      self.texts("tr"))
        self.assertIn("hold_message 6 6 deliveries stalled: 0", self.texts("tr"))
        never = self.summary["probes_never_reached"]
        self.assertIn(f"{len(never)} probes never reached", self.texts("summary"))

    def test_merged_shards_give_the_same_page(self):
        shards = [output_of(*SWEEP, "--shard", f"{index}/2", status=1) for index in (1, 0)]
        shown = []
        for page in (self.page, output_of("merge", *shards, status=1) / "index.html"):
            self.open(page)
            shown.append(self.texts(".verdict, tr, figure, summary"))
        self.assertEqual(*shown)
        self.click("a[href$='report.html']")
        self.assertIn("bad luck", self.text(".verdict"))
