"""mirrorsim dump-log."""

import struct
import unittest
import zlib

from harness import ROOT, CommandTest


def old_message(offset, value, codec=0):
    """Of format 1, without a key."""
    body = struct.pack(">bbqii", 1, codec, 1000, -1, len(value)) + value
    return struct.pack(">qiI", offset, len(body) + 4, zlib.crc32(body)) + body


class LogTest(CommandTest):
    def test_dump_log_counts_old_messages_and_escapes_their_bytes(self):
        squeezer = zlib.compressobj(wbits=31)
        inner = squeezer.compress(old_message(0, b"a") + old_message(1, b"b")) + squeezer.flush()
        whole = old_message(5, b"\x1b[2J") + old_message(7, inner, codec=1)
        output = self.mirrorsim("dump-log", "--records", self.write("set", whole + whole[:20]))
        self.assertIn('offset=5 timestamp=1000 key=null value="\\x1b[2J"', output.stdout)
        self.assertIn("set: records=3 batches=2 offsets=5..7 cut_off_bytes=20", output.stdout)
        output = self.mirrorsim("dump-log", self.write("bad", whole[:-1] + b"!"), status=1)
        self.assertIn("records=1 batches=1 offsets=5..5 damaged at byte 38", output.stdout)
        self.assertIn("No such file", self.mirrorsim("dump-log", "absent", status=2).stderr)

    def test_dump_log_reads_a_compacted_log(self):
        scenario = ROOT / "scenarios/log/reader_reaches_end.lua"
        self.mirrorsim("run", scenario, "--no-report", "--dump-data", "data")
        segments = sorted((self.folder / "data/A/1/table-0").glob("*.log"))
        output = self.mirrorsim("dump-log", "--batches", *segments).stdout
        self.assertIn("batch offsets=0..1 records=1", output)
        self.assertIn("marker=COMMIT", output)
        self.assertIn("batch offsets=5..5 records=0", output)


if __name__ == "__main__":
    unittest.main()
