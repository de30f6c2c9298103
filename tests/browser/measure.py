"""Prints a report's size, and how long Chromium takes over it. Usage: measure.py REPORT.html"""
import statistics
import sys
from pathlib import Path

from browser import set_screen, start_browser

KEY = ("document.getElementById('ruler')"
       ".dispatchEvent(new KeyboardEvent('keydown', {key: '%s', bubbles: true}))")
SEARCH = ("const search = document.getElementById('search'); search.value = '%s';"
          "search.dispatchEvent(new Event('input'))")
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(arguments[0]))"
ACTIONS = {
    "zoom": [KEY % key for key in "+++---"],
    "cursor": [KEY % "PageDown"] * 6,
    "first search": [SEARCH % "elects"],
    "later searches": [SEARCH % words for words in ("orders-7", "fault", "A-1 isr")],
}


def cpu_ms(browser):
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def main(report):
    print(f"size: {report.stat().st_size / 1e6:.1f} MB")
    with start_browser() as browser:
        set_screen(browser)
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.get(report.resolve().as_uri())
        print(f"load: {cpu_ms(browser):.0f} ms of the page's CPU")
        for name, scripts in ACTIONS.items():
            times = []
            for script in scripts:
                before = cpu_ms(browser)
                browser.execute_script(script)
                browser.execute_async_script(AFTER_PAINT)
                times.append(cpu_ms(browser) - before)
            print(f"{name}: median {statistics.median(times):.0f} ms, at most {max(times):.0f} ms")
        print("console:", browser.get_log("browser") or "silent")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
