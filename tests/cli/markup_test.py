"""A scenario's text stays text in every report, and the pages need no network."""
import json
import unittest
from html.parser import HTMLParser
from xml.etree import ElementTree

from harness import CommandTest, read_json

MARKUP = "</script><!--<blink id='x'>&amp;\"]]>%s"
SCENARIO = f"""local text = [==[{MARKUP}]==]
sim.phase(text)
sim.note(text .. "\\1\\27[31m\\255")
sim.param("word", text)
sim.sleep(1)
sim.expect(false, text .. "\\1\\27[31m\\255\\u{{FFFF}}")"""
NAME = "<blink>&'\".lua"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text, self.data = [], [], "", ""
        self.attributes = {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes = dict(attrs)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_endtag(self, tag):
        self.attributes = {}

    def handle_data(self, data):
        if self.attributes.get("id") == "data":
            self.data += data
        else:
            self.text += data


class MarkupTest(CommandTest):
    def test_a_run(self):
        output = self.mirrorsim("run", self.scenario(SCENARIO, NAME), "--out", "run", "--trace",
                                status=1)
        self.assertNotIn("\033", output.stdout + output.stderr)
        [violation] = read_json(self.folder / "run/result.json")["violations"]
        self.assertIn(MARKUP, violation["message"])
        page = Page(self.folder / "run/report.html")
        self.assertNotIn("blink", page.tags)
        elsewhere = [address for address in page.addresses if not address.startswith("#")]
        self.assertEqual((page.tags.count("script"), elsewhere), (2, ["data:,"]))
        self.assertIn(MARKUP, page.text)
        self.assertIn(NAME, page.text)
        self.assertNotIn("<", page.data)
        texts = {row[3]: row[4]["text"] for row in json.loads(page.data)["recording"]["rows"]}
        self.assertEqual((texts["phase"], texts["note"]), (MARKUP, MARKUP + "\1\033[31m\ufffd"))

    def test_a_sweep(self):
        self.summary_of(self.scenario(SCENARIO, NAME), "--seeds", "1..2", status=1)
        page = Page(self.folder / "sweep/index.html")
        self.assertFalse({"blink", "script"} & set(page.tags))
        self.assertIn(MARKUP, page.text)
        self.assertEqual([(self.folder / "sweep" / link).is_file() for link in page.addresses[1:]],
                         [True, True])
        suite = ElementTree.parse(self.folder / "sweep/junit.xml").find("testsuite")
        self.assertEqual((suite.get("name"), suite.get("failures")), (NAME, "2"))
        self.assertIn(MARKUP, suite.find("testcase/failure").get("message"))


if __name__ == "__main__":
    unittest.main()
