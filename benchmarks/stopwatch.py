"""Timing inside the page, from a key press or a click to the painted frame."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from headscope.model.native import ASSETS

import driving
from common import sentence

WINDOW = {"width": 1440, "height": 1000}

# Resolves with the seconds from the next key press or click until the frame after `done` first holds.
_STOPWATCH = """(done) => {
  const holds = new Function(`return ${done}`);
  const deep = (selector) => [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')]
    .map((host) => host.shadowRoot?.querySelector(selector)).find(Boolean);
  window.deep = deep;
  window.stopwatch = new Promise((resolve) => {
    const start = (event) => {
      for (const type of ['keydown', 'pointerdown']) window.removeEventListener(type, start, true);
      const check = () => (holds() ? setTimeout(() => resolve((performance.now() - event.timeStamp) / 1000)) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    };
    for (const type of ['keydown', 'pointerdown']) window.addEventListener(type, start, true);
  });
}"""


def time_enter(page: Page, text: str, done: str) -> float:
    box = page.get_by_label("Sentence", exact=True)
    box.fill(text)
    driving.settle(page)
    page.evaluate(_STOPWATCH, done)
    page.keyboard.press("Enter")
    return _read(page)


def time_click(target: Locator, done: str) -> float:
    target.page.evaluate(_STOPWATCH, done)
    target.click()
    return _read(target.page)


def _read(page: Page) -> float:
    taken = page.evaluate("window.stopwatch")
    driving.settle(page)
    return taken


@contextmanager
def floor_app(browser: Browser, **parameters: int) -> Iterator[Page]:
    """floor_app.py, under the app's own Streamlit settings."""
    port, page = driving.free_port(), browser.new_page(viewport=WINDOW)
    script = Path(__file__).parent / "floor_app.py"
    command = [sys.executable, "-m", "streamlit", "run", script, f"--server.port={port}", "--server.headless=true"]
    with driving.running(command, port, cwd=ASSETS.parent):
        driving.visit(page, f"http://127.0.0.1:{port}", **parameters)
        yield page
        page.close()


def time_rerun(floor: Page) -> float:
    text = sentence(8)
    return time_enter(floor, text, f"document.querySelector('[data-testid=stText], .gtitle')?.textContent === '{text}'")
