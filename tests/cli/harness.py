"""What the tests of the command line share."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("MIRRORSIM_BIN", ROOT / "build" / "bin"))
SCENARIOS = Path(__file__).resolve().parent / "scenarios"
MIRRORED = SCENARIOS / "mirrored.lua"
PRELUDE = 'local sim = require "mirrorsim"\n'
# One call of string.find that backtracks for years, out of the reach of Lua's own limits.
STUCK = 'print "stuck"\nstring.rep("a", 200):find(string.rep("a*", 20) .. "b")'


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


class CommandTest(unittest.TestCase):
    """Each test works in an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="mirrorsim-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *words, programs=BIN):
        process = subprocess.Popen(
            [programs / "mirrorsim", *map(str, words)], cwd=self.folder, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", errors="replace")
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status):
        stdout, stderr = process.communicate()
        self.assertEqual(process.returncode, status, f"{process.args}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def mirrorsim(self, *words, status=0, programs=BIN):
        return self.finish(self.start(*words, programs=programs), status)

    def result_of(self, *words, out="run", **options):
        self.mirrorsim(*words, "--out", out, **options)
        return read_json(self.folder / out / "result.json")

    def summary_of(self, *words, out="sweep", **options):
        self.mirrorsim("chaos", *words, "--out", out, **options)
        return read_json(self.folder / out / "summary.json")

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    def scenario(self, body, name="scenario.lua"):
        """The body begins on line 2."""
        return self.write(name, PRELUDE + body)
