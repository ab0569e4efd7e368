"""The main path in Firefox. Playwright can't drive Debian's build, so Mozilla's own driver does."""

import os
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

import driving

TEXT = "The cat saw the dog."
EXPLORER = "[...document.querySelectorAll('.st-key-hs-wide-explorer div')].find((each) => each.shadowRoot)?.shadowRoot"


@pytest.fixture
def firefox(tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path and not os.environ.get("CI"):
        pytest.skip("No Firefox.")
    driver = Marionette(bin=path, port=driving.free_port(), headless=True, gecko_log=str(tmp_path / "firefox.log"))
    driver.start_session()
    driver.set_window_rect(width=1366, height=860)
    yield driver
    driver.quit()
    driver.cleanup()


def test_type_pin_change_page_go_back_and_present(firefox, url, bundled):
    def until(script):
        return Wait(firefox, timeout=driving.TIMEOUT_MS / 1000).until(
            lambda _: firefox.execute_script(f"return {script}"), message=script
        )

    def link():
        return parse_qs(urlsplit(firefox.get_url()).query)

    firefox.navigate(url)
    until(f"{EXPLORER}?.querySelector('[data-tokens]')")
    box = until("document.querySelector('textarea[aria-label=Sentence]')")
    box.send_keys(Keys.CONTROL + "a")
    box.send_keys(TEXT + Keys.ENTER)
    until(f"{EXPLORER}.querySelector('.text').textContent.includes('dog')")
    until(f"{EXPLORER}.querySelectorAll('.query .token')[2]").click()
    until("location.search.includes('token=2')")
    shown = until(f"[...{EXPLORER}.querySelectorAll('.key .value')].map((each) => Number(each.textContent))")
    layer, head = (int(link()[name][0]) for name in ("layer", "head"))
    assert shown == pytest.approx(bundled.run(TEXT).attention[layer, head, 2].tolist(), abs=6e-5)

    until("[...document.querySelectorAll('header a')].find((each) => each.textContent === 'Residual stream')").click()
    until("[...document.querySelectorAll('.xtick')].some((each) => each.textContent === 'dog') && location.search")
    until("document.querySelector('.hs-title')?.textContent === 'Norm of the stream'")
    firefox.go_back()
    until(f"{EXPLORER}?.querySelector('.token[aria-pressed=true]')?.textContent.startsWith('cat')")

    firefox.navigate(f"{url}/learn?present=1")
    until(f"{EXPLORER}?.querySelector('.slide[data-tokens]')")
    until("document.querySelector('.hs-presenting [data-test-script-state=notRunning] .st-key-hs-next button')")
    firefox.actions.sequence("key", "keys").key_down(Keys.PAGE_DOWN).key_up(Keys.PAGE_DOWN).perform()
    until("document.querySelector('.hs-lesson-title').textContent.endsWith('2/6')")
    until("document.querySelector('.hs-plot .xtick')")
    assert until("[document.querySelector('.hs-panel').getBoundingClientRect().bottom - innerHeight]")[0] <= 0
