"""From starting the app to its first picture, with the bundled model."""

import subprocess
import sys
import time
from statistics import median

from playwright.sync_api import Browser, sync_playwright

import driving
from common import report, seconds


def _first_picture(browser: Browser) -> float:
    page = browser.new_page()
    began = time.perf_counter()
    with driving.app() as (url, _):
        page.goto(url, wait_until="commit")
        page.wait_for_function(
            "[...document.querySelectorAll('.st-key-hs-wide-explorer div')].some((host) => host.shadowRoot?.querySelector('[data-tokens]'))",
            timeout=driving.TIMEOUT_MS,
        )
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        taken = time.perf_counter() - began
        page.close()
    return taken


def _imports() -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", "import torch, streamlit"], check=True))


def measure() -> None:
    with sync_playwright() as playwright:
        browser = driving.launch(playwright)
        samples = [(_imports(), _first_picture(browser)) for _ in range(6)]
    imports, taken = map(median, zip(*samples[1:], strict=True))
    figures = f"{taken:.1f} s", f"{taken / imports:.2f} × importing ({imports:.1f} s)"
    report("cold start", *figures, met=taken <= 2 * imports)
