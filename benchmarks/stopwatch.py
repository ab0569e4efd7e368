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
# It waits for changes to the page, since asking at every frame would take a core from the model.
_STOPWATCH = """(done) => {
  const holds = new Function(`return ${done}`);
  const roots = () => [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')].map((host) => host.shadowRoot).filter(Boolean);
  window.deep = (selector) => roots().map((root) => root.querySelector(selector)).find(Boolean);
  window.stopwatch = new Promise((resolve) => {
    const start = (event) => {
      for (const type of ['keydown', 'pointerdown']) window.removeEventListener(type, start, true);
      const stop = () => resolve((performance.now() - event.timeStamp) / 1000);
      const check = () => {
        for (const root of [document.body, ...roots()]) observer.observe(root, {subtree: true, childList: true, attributes: true, characterData: true});
        if (!holds()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(stop));
      };
      const observer = new MutationObserver(check);
      check();
    };
    for (const type of ['keydown', 'pointerdown']) window.addEventListener(type, start, true);
  });
}"""


def time_enter(page: Page, text: str, done: str) -> float:
    box = page.get_by_label("Sentence", exact=True)
    box.fill(text)
    driving.settle(page)
    return time_key(page, "Enter", done)


def time_key(page: Page, key: str, done: str) -> float:
    page.evaluate(_STOPWATCH, done)
    page.keyboard.press(key)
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
