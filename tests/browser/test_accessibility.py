"""axe-core on every page, in both themes."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from headscope.app_pages.menu import PAGES

from driving import PHONE, click, go_to, link, settle, visit

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
FAULTS = """async (options) => {
  const { violations } = await axe.run({ resultTypes: ['violations'], ...options });
  return violations.flatMap(({ id, nodes }) => nodes
    .filter(({ impact }) => ['serious', 'critical'].includes(impact))
    .map(({ html, failureSummary }) => `${id}: ${html.slice(0, 300)} ${failureSummary}`));
}"""

pytestmark = pytest.mark.skipif(not AXE.exists() and not os.environ.get("CI"), reason="Run `npm install` for axe-core.")


class Audit:
    def __init__(self, page):
        self.page = page
        self.themes = ["light", "dark"]
        self.faults = {}  # and where each was first found
        page.evaluate(AXE.read_text("utf-8"))

    def __call__(self, place):
        """Check everything in the theme that is showing, and then the colours in the other."""
        found = self.page.evaluate(FAULTS, {})
        self.themes.reverse()
        self.page.emulate_media(color_scheme=self.themes[0])
        expect(self.page.get_by_test_id("stApp")).to_have_css("color-scheme", self.themes[0])
        settle(self.page)
        found += self.page.evaluate(FAULTS, {"runOnly": ["color-contrast", "link-in-text-block"]})
        self.faults = dict.fromkeys(found, place) | self.faults

    def report(self):
        return "\n".join(f"{place}: {fault}" for fault, place in self.faults.items())


def test_no_page_menu_or_slide_has_a_serious_fault(page, url):
    visit(page, url, text="She saw the cat.", token=1, key=3, ablate="1.2")
    audit = Audit(page)
    page.locator(".st-key-hs-banner .hs-head").click()
    settle(page)
    audit("a head's menu")
    page.keyboard.press("Escape")
    for menu in page.locator(".st-key-hs-switch-off"), page.locator(".st-key-hs-save"):
        menu.get_by_role("button").first.click()
        settle(page)
        audit("a popover")
        page.keyboard.press("Escape")
    click(page, "Reset")
    for each in sorted(PAGES.values(), key=lambda each: each.path == "learn")[1:]:
        go_to(page, each.title)
        audit(each.title)
    click(page, "Your own lesson")
    audit("an upload box")
    page.keyboard.press("Escape")
    click(page, "Present")
    audit("a slide")
    assert not audit.faults, audit.report()


def test_a_phone_has_no_serious_fault(new_page, url):
    page = new_page(**PHONE)
    visit(page, url, "syntax", text="She saw the cat.", layer=99)
    audit = Audit(page)
    audit("a page with a notice")
    page.get_by_test_id("stExpandSidebarButton").tap()
    settle(page)
    audit("the menu")
    assert not audit.faults, audit.report()


def test_a_circuit_answers_to_the_mouse_and_the_keyboard_and_has_no_serious_fault(page, url):
    visit(page, url, "experiments", experiment="circuit", corpus="The cat sat.")
    click(page, "Who has the dent?")
    page.locator("[data-pick='4.7']").click()
    settle(page)
    assert link(page)["node"] == "4.7"
    page.locator("[data-pick='1.4>4.7 k']").press("Enter")
    expect(page.get_by_text("From head 1.4 to the keys of head 4.7", exact=True)).to_be_visible()
    settle(page)
    audit = Audit(page)
    audit("a circuit")
    assert not audit.faults, audit.report()
