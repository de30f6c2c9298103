"""The applications of recipes/serve live through its failover, and the report says how."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jvm
from harness import BIN, run, spawn, wait_for

EXAMPLES = Path(__file__).resolve().parents[3] / "recipes" / "serve"
CAREFUL = ["java", "librdkafka"]
HASTY = "hasty"
# Each of the scenario's waits has a timeout of its own, but for the one for a connection.
DRILL_SECONDS = 600


class ServedFailoverTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="mirrorsim-serve-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, name, *command):
        with (self.folder / f"{name}.out").open("w") as out, \
                (self.folder / f"{name}.err").open("w") as err:
            process = spawn(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def output(self, name, stream="out"):
        return (self.folder / f"{name}.{stream}").read_text(errors="replace")

    def logs(self):
        return "".join(f"\n--- {path.name}\n{path.read_text(errors='replace')[-3000:]}"
                       for path in [*sorted(self.folder.glob("*.err")), self.folder / "serve.out"])

    def await_switch(self, serve):
        def address():
            self.assertIsNone(serve.poll(), self.logs())
            return [line.split()[1] for line in self.output("serve").splitlines(keepends=True)
                    if line.startswith("Switch:") and line.endswith("\n")]
        return wait_for("the switch's address", address)[0]

    def drill(self):
        serve = self.start("serve", BIN / "mirrorsim", "serve", EXAMPLES / "failover_drill.lua",
                           "--port", 0, "--set", f"applications={','.join([*CAREFUL, HASTY])}",
                           "--out", self.folder / "served")
        switch = self.await_switch(serve)
        python = [sys.executable, "-B", EXAMPLES / "billing.py", switch]
        applications = [
            self.start("java", "java", *jvm.LEAN, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                       "-cp", jvm.JARS, EXAMPLES / "Billing.java", switch, "java"),
            self.start("librdkafka", *python, "librdkafka"),
            self.start(HASTY, *python, HASTY, "--commit-first")]
        self.assertEqual(serve.wait(DRILL_SECONDS), 1, self.logs())
        for application in applications:
            self.assertIsNone(application.poll(), self.logs())
            application.kill()
            application.wait()
        return json.loads((self.folder / "served" / "result.json").read_text())

    def check_against_own_log(self, told):
        """It prints an offset once the receipt is acknowledged. So it may have sent one more
        without printing it each time that it failed, and at the end."""
        offsets = [int(line) for line in self.output(told["name"]).split()]
        doubt = self.output(told["name"], "err").count("starting afresh") + 1
        own = {"processed": len(offsets), "reprocessed": len(offsets) - len(set(offsets)),
               "skipped": max(offsets) - min(offsets) + 1 - len(set(offsets))}
        for measure, count in own.items():
            self.assertAlmostEqual(told[measure], count, delta=doubt, msg=f"{measure} of {told}")

    def test_only_the_application_that_commits_first_skips_records(self):
        result = self.drill()
        told = {application["name"]: application for application in result["applications"]}
        self.assertEqual(list(told), [*CAREFUL, HASTY])
        self.assertEqual(result["warnings"], [])
        self.assertTrue(result["violations"], self.logs())
        for violation in result["violations"]:
            self.assertEqual(violation["checker"], "failover-no-skip", violation)
            self.assertIn(f"its group {HASTY} never processed", violation["message"])
        self.assertGreater(told[HASTY]["skipped"], 0)
        self.assertEqual(told[HASTY]["reprocessed"], 0)
        for name in CAREFUL:
            self.assertEqual(told[name]["skipped"], 0)
            self.check_against_own_log(told[name])
        page = (self.folder / "served" / "report.html").read_text()
        for name, application in told.items():
            self.assertGreater(application["lost"], 0, "the invoices that the mirror lacked")
            self.assertGreaterEqual(application["rto_seconds"], 5, "the scenario's own outage")
            self.assertFalse(application["stranded"])
            self.assertRegex(self.output("serve"), rf"\n{name}: Wrote .* and lost \d")
            self.assertIn(f"<strong>{name}:</strong> Wrote", page)

        run(BIN / "mirrorsim", "replay", self.folder / "served" / "replay.json", "--no-report",
            "--out", self.folder / "replayed", status=1)
        replayed = json.loads((self.folder / "replayed" / "result.json").read_text())
        for key in ["digest", "verdict", "violations", "measures", "applications"]:
            self.assertEqual(replayed[key], result[key], key)
