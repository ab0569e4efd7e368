import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, sync_playwright

import driving


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            browser = driving.launch(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("No browser. Install Chromium, or run `playwright install chromium`.")
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    with driving.app("--device=cpu", cwd=tmp_path_factory.mktemp("elsewhere")) as (url, _):
        yield url


@pytest.fixture
def new_page(browser):
    """Opens pages as separate visitors. A script error, a traceback or a request to another host fails the test."""
    pages, faults = [], []

    def local_only(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    def new_page(**options):
        page = browser.new_page(**{"viewport": {"width": 1440, "height": 1000}} | options)
        page.set_default_timeout(driving.TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.route(lambda address: urlsplit(address).hostname not in (None, "127.0.0.1"), local_only)
        pages.append(page)
        return page

    yield new_page
    for page in pages:
        faults += page.get_by_test_id("stException").all_inner_texts()
        page.context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
