"""Headless Chromium for the tests of the reports, and for their benchmark."""
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling", "--hide-scrollbars"]


def find_program(*names):
    for name in names:
        if shutil.which(name):
            return shutil.which(name)
    raise FileNotFoundError(f"{names[0]} is not on PATH: install chromium and chromium-driver")


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "chromium-browser", "google-chrome")
    # Chromium refuses to start its sandbox as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(find_program("chromedriver")), options=options)


def set_screen(browser, width=1400, height=900, scheme="light"):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": scheme}]})
