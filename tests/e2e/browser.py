"""Headless Chromium, driven through ChromeDriver."""

import contextlib
import os
import shutil

import pytest
from harness import TIMEOUT_SECONDS

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1000",
]


@contextlib.contextmanager
def chromium(profile_folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver_program:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Chromium refuses to start as root with its sandbox.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={profile_folder}"]:
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(driver_program)
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def wait_until(driver, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(driver, TIMEOUT_SECONDS, 0.05).until(lambda _: condition())
