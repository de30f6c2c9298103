"""The timeline of a run report: zoom, the cursor, search and links, by pointer and by keyboard."""
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from pages import SCENARIOS, PageTest, json_beside, output_of, report_of

DRILL = SCENARIOS / "drill.lua"


class DrillTest(PageTest):
    def setUp(self):
        super().setUp()
        self.report = report_of(DRILL)
        self.duration = round(json_beside(self.report)["sim_seconds"], 3)

    def point_at(self, time):
        """Moves the pointer to that time in the first lane, by where the ruler's ticks lie."""
        lane = self.find(".lanes .picture")
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", lane)
        ticks = self.browser.execute_script(
            "return [...document.querySelectorAll('#ruler .tick')]"
            ".map((tick) => [parseFloat(tick.textContent), Number(tick.getAttribute('x'))])")
        (first, first_x), (second, second_x) = ticks[:2]
        x = first_x + (time - first) * (second_x - first_x) / (second - first)
        return lane, round(x - lane.rect["width"] / 2), 0


class ZoomTest(DrillTest):
    def test_buttons(self):
        self.open(self.report, "#cursor=0")
        self.assertEqual(self.range(), (0, self.duration))
        self.click("[aria-label='Zoom in']")
        self.assertAlmostEqual(self.range()[1], self.duration / 2, places=2)
        self.click("[aria-label='Pan right']")
        self.assertAlmostEqual(self.range()[0], self.duration * 0.15, places=2)
        self.click("[aria-label='Show the whole run']")
        self.assertEqual(self.range(), (0, self.duration))

    def test_a_drag_zooms_the_lanes_and_the_charts(self):
        self.open(self.report)
        bar = ".lanes .span.down"
        width = self.find(bar).rect["width"]
        path = self.find(".chart .picture .line").get_attribute("d")
        ActionChains(self.browser, 0).move_to_element_with_offset(*self.point_at(8)) \
            .click_and_hold().move_to_element_with_offset(*self.point_at(16)).release().perform()
        start, end = self.range()
        self.assertAlmostEqual(start, 8, delta=0.2)
        self.assertAlmostEqual(end, 16, delta=0.2)
        self.assertAlmostEqual(self.find(bar).rect["width"] / width, self.duration / 8, delta=0.5)
        self.assertNotEqual(self.find(".chart .picture .line").get_attribute("d"), path)

    def test_the_wheel_zooms_around_the_pointer_with_control(self):
        self.open(self.report)
        origin = ScrollOrigin.from_element(*self.point_at(20))
        ActionChains(self.browser, 0).key_down(Keys.CONTROL).scroll_from_origin(origin, 0, -200) \
            .key_up(Keys.CONTROL).perform()
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: self.range()[0] > 0)
        start, end = self.range()
        self.assertAlmostEqual((20 - start) / (end - start), 20 / self.duration, delta=0.02)

    def test_zoom_has_limits(self):
        self.open(self.report, "#cursor=12")
        self.find("#ruler").send_keys("+" * 20)
        self.assertAlmostEqual(self.range()[1] - self.range()[0], 0.001, delta=0.0006)
        self.find("#ruler").send_keys("-" * 20)
        self.assertEqual(self.range(), (0, self.duration))


class CursorTest(DrillTest):
    def test_a_click_moves_every_view(self):
        self.open(self.report)
        pointer = ActionChains(self.browser, 0)
        pointer.move_to_element_with_offset(*self.point_at(12)).click().perform()
        self.assertAlmostEqual(self.cursor(), 12, delta=0.2)
        self.assertIn("Steady", self.text("#moment-time"))
        self.assertIn("A-3: crashed", self.texts("#topology .node title"))
        self.assertIn("A 2 of 3 up", self.text("#topology"))
        self.assertIn("MIRRORING", self.text("#topology"))
        self.assertEqual(self.texts(".legend li")[0], "A 0/s")  # The ISR still waits for A-3.
        self.assertIn("faults.crash(node)", self.text("#source [aria-current]"))

    def test_cut_links_and_lag(self):
        self.open(self.report, "#cursor=9")
        self.assertRegex(self.texts(".legend li")[0], r"A (3[6-9]|4[0-4])/s")
        self.assertEqual(self.texts("#topology .link.cut, #topology .alarm"), [])
        self.open(self.report, "#cursor=23")
        self.assertEqual(self.texts("#topology .mark title"), ["A-1 cannot send to A-3"])
        self.assertIn("✕ 3 of 3 links cut between A and B", self.texts("#topology .alarm"))
        lag = [text for text in self.texts(".legend li") if text.startswith("mirror a-to-b")]
        # Three seconds of one partition: the other commits nothing while it waits for A-3.
        self.assertAlmostEqual(int(lag[0].split()[-1]), 3 * 20, delta=25)
        self.assertRegex(self.text(".lanes title"), r"partition A from B \(deliveries stalled: \d")

    def test_logs_diverge_after_the_failover(self):
        self.open(self.report, "#cursor=23")
        self.assertEqual([text.split()[0] for text in self.texts("#logs .caption")],
                         ["A-1", "A-2", "A-3", "B-1"])
        self.assertNotIn("≠", self.text("#logs"))
        stopped_at = self.texts("#logs .caption")[3].split("ends at ")[1].split(",")[0]
        self.find("#ruler").send_keys(Keys.END)
        self.assertRegex(self.texts("#logs .caption")[3],
                         f"≠ differs from A-. from offset {stopped_at} on")
        self.assertRegex(self.text("#logs title"), r"epoch \d\d+, first written by B-1")
        self.find("#partition").send_keys("orders-1")
        self.assertIn("first written by A-2", self.texts("#logs title")[0])
        self.assertIn("Leader epoch of orders-1", self.text(".chart h3"))

    def test_the_keyboard_alone(self):
        self.open(self.report, "#cursor=9")
        for _ in range(20):
            if self.browser.switch_to.active_element.get_attribute("id") != "ruler":
                ActionChains(self.browser, 0).send_keys(Keys.TAB).perform()
        ruler = self.browser.switch_to.active_element
        ruler.send_keys("n")
        self.assertEqual(self.cursor(), 10)
        ruler.send_keys(Keys.RIGHT, Keys.RIGHT, Keys.LEFT)
        self.assertAlmostEqual(self.cursor(), 10 + self.duration / 100, places=3)
        ruler.send_keys("++", Keys.END)
        self.assertAlmostEqual(self.cursor(), self.duration, places=2)
        self.assertEqual(self.range()[1], self.duration)
        ruler.send_keys(Keys.HOME, "0")
        self.assertEqual((self.cursor(), self.range()), (0, (0, self.duration)))

    def test_the_address_keeps_the_view(self):
        self.open(self.report, "#cursor=12")
        self.find("#ruler").send_keys("+")
        self.find("#search").send_keys("elects")
        seen = self.range(), self.cursor(), self.text("#event-count")
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: "elects" in self.browser.current_url)
        self.open(self.report, "#" + self.browser.current_url.split("#")[1])
        self.assertEqual((self.range(), self.cursor(), self.text("#event-count")), seen)
        self.open(self.report, "#cursor=soon&from=-5&to=1e99&partition=none&line=none:x&search=(")
        self.assertEqual(self.range(), (0, self.duration))


class EventsTest(DrillTest):
    def search(self, words):
        self.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, words)
        return self.texts("#event-list tbody tr")

    def test_search(self):
        self.open(self.report)
        self.assertEqual(len(self.search("FAULT partition -one")), 1)
        self.assertIn("partition A from B", self.text("#event-list tbody"))
        self.assertEqual((self.search("[.*"), self.text("#event-count")), ([], "No event matches."))

    def test_paging(self):
        self.open(self.report, "#cursor=0")
        first = self.texts("#event-list tbody tr")
        self.assertRegex(self.text("#event-count"), "^1–100 of ")
        self.click("#events .controls button:nth-of-type(2)")
        self.assertNotEqual(self.texts("#event-list tbody tr")[0], first[0])

    def test_an_event_leads_to_its_time_and_its_line_in_a_module(self):
        self.open(self.report)
        self.search("fault crash")
        self.click("#event-list .place button")
        self.assertEqual(self.find("#file").get_attribute("value"), "lib/outage.lua")
        self.assertIn("faults.crash(node)", self.text("#source [aria-current]"))
        self.click("#event-list .time")
        self.assertEqual(self.cursor(), 10)

    def test_a_line_leads_to_its_events(self):
        self.open(self.report, "#line=drill.lua:21")
        self.assertIn("faults.partition(a, b)", self.text("#source [aria-current]"))
        self.click("#source [aria-current] button")
        [row] = self.texts("#event-list tbody tr")
        self.assertIn("partition A from B", row)
        self.assertEqual(self.cursor(), 20)


class WholePageTest(DrillTest):
    def test_a_report_leaves_the_digest_alone(self):
        plain = output_of("run", DRILL, "--no-report", status=0) / "result.json"
        self.assertEqual(json_beside(plain)["digest"], json_beside(self.report)["digest"])

    def test_the_first_screen_of_the_failover(self):
        report = report_of("scenarios/failover.lua")
        self.assertLess(report.stat().st_size, 3_000_000)
        self.open(report, height=700)
        self.assertLess(self.find(".command").rect["y"], 600)
        result = json_beside(report)
        self.assertEqual(self.text(".command code"), result["command"])
        self.assertIn(f"{result['measures']['reprocessed']:,}", self.texts(".measures .value"))
        self.assertEqual(self.browser.execute_script(
            "return performance.getEntriesByType('resource').length"), 0)

    def test_light_and_dark(self):
        colours = []
        for scheme in ("light", "dark"):
            self.open(self.report, scheme=scheme)
            colours.append(self.find("body").value_of_css_property("background-color"))
        self.assertNotEqual(*colours)

    def test_thinning_is_said(self):
        self.open(self.report)
        self.assertEqual(self.texts("#thinning"), [])
        self.open(report_of(SCENARIOS / "chatty.lua", status=1))
        self.assertRegex(self.text("#thinning"), r"[\d,]+ of 3,001 notes are kept")
        self.assertIn("logs grow in steps of", self.text("#thinning"))
        # The second run, which is not thinned, saw the leader's log end at the same offset.
        last_offset = int(self.texts(".records th[scope=row]")[-1])
        self.assertRegex(self.text("#logs"), f"A-1 .*ends at {last_offset + 1},")
        self.assertIn("the last word", self.text("#event-list"))

    def test_partitions_are_dropped_but_not_that_of_the_violation(self):
        report = report_of(SCENARIOS / "wide.lua", status=1)
        self.assertLess(report.stat().st_size, 20e6)
        self.open(report, "#search=leader_elected+orders-5098")
        self.assertRegex(self.text("#thinning"), r"5,00\d of 5,10\d partitions' logs")
        self.assertRegex(self.text("#thinning"), r"one partition in \d has its leaders")
        self.assertRegex(self.text("#logs"), r"(?s)A-1 .*ends at 1.*A-2 .*ends at 1")
        self.assertIn("kept", self.text(".records"))
        self.assertIn("elects", self.text("#event-list"))
