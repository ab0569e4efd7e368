"""Starting the app and driving it in Chromium. The benchmarks use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from headscope.app_pages.menu import MENU

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
TIMEOUT_MS = 90_000
expect.set_options(timeout=TIMEOUT_MS)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, port, **options):
    """Run a server until the block ends. Yields its process once its port answers."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **{"stdout": subprocess.DEVNULL} | options)
    try:
        for _ in range(6000):
            assert process.poll() is None, f"{command} ended with {process.returncode}"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.03)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def app(*flags, port=None, **options):
    """Yields the app's URL and its process."""
    port = port or free_port()
    with running(
        [sys.executable, "-m", "headscope", "--no-browser", f"--port={port}", *flags], port, **options
    ) as process:
        yield f"http://127.0.0.1:{port}", process


def launch(playwright):
    path = os.environ.get("HEADSCOPE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=["--disable-background-networking", "--disable-quic"])


def settle(page):
    """Wait until the script has stopped and every chart is drawn, and has stayed so for a moment."""
    page.evaluate("window.calmSince = null")
    page.wait_for_function(
        """() => {
          const calm = document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
            && document.querySelector('[data-testid=stMain] :is(textarea, input, button, [role=alert])')
            && !document.querySelector('[data-testid=stSkeleton], [data-stale=true], .hs-plot[aria-busy=true]');
          window.calmSince = calm ? (window.calmSince ?? performance.now()) : null;
          return calm && performance.now() - window.calmSince > 450;
        }""",
        polling=50,
        timeout=TIMEOUT_MS,
    )


def visit(page, url, path="", **parameters):
    page.goto(f"{url}/{path}?{urlencode(parameters)}")
    settle(page)


def menu_entry(page, title):
    """A page's link, with its group opened if it is in one."""
    for group, pages in MENU.items():
        if group and title in [each.title for each in pages]:
            page.get_by_test_id("stTopNavSection").filter(has_text=group).click()
            return page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title)
    return page.get_by_role("link", name=title, exact=True).first


def go_to(page, title):
    menu_entry(page, title).click()
    settle(page)


def link(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def type_sentence(page, text):
    box = page.get_by_label("Sentence", exact=True).first
    box.fill(text)
    box.press("Enter")
    settle(page)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()
    settle(page)
