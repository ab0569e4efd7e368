"""From a question to its answer, by mouse, by touch and by keyboard. No head's number is typed."""

import re

import pytest
from playwright.sync_api import expect

from driving import LAPTOP, PHONE, link, menu_entry, settle, type_sentence, visit

TEXT = "The farmer sold the horse."


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["mouse", "touch"])
def test_from_a_ranking_to_its_heads_arcs_and_to_the_output_without_its_heads(device, new_page, url):
    page = new_page(**device)

    def press(locator, **where):
        (locator.tap if device is PHONE else locator.click)(**where)
        settle(page)

    def open_page(title):
        if device is PHONE:
            press(page.get_by_test_id("stExpandSidebarButton"))
            if (more := page.get_by_test_id("stSidebarNavViewButton").filter(has_text="more")).count():
                press(more)
        press(page.get_by_role("link", name=title) if device is PHONE else menu_entry(page, title))
        expect(page.locator(".hs-title").first).to_be_in_viewport()

    visit(page, url)
    type_sentence(page, TEXT)
    open_page("Treebank")
    press(page.get_by_text("The heads' scores"))
    press(page.get_by_text("Subjects, objects and other relations"))
    press(page.get_by_role("combobox", name="Relation"))
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("obj")
    press(page.get_by_role("option", name=re.compile("^obj:")))
    ranking = page.locator(".hs-panel", has_text="The best heads").locator(".hs-plot")
    ranking.scroll_into_view_if_needed()
    best = min(ranking.locator(".ytick").all(), key=lambda tick: tick.bounding_box()["y"])
    head, row, frame = best.text_content(), best.bounding_box(), ranking.bounding_box()
    press(ranking, position={"x": frame["width"] / 2, "y": row["y"] + row["height"] / 2 - frame["y"]})
    press(page.get_by_role("menuitem", name="See its arcs on your sentence"))
    arcs = page.locator(".hs-panel").first
    expect(arcs.locator(".hs-title")).to_contain_text(head)
    expect(arcs.locator(".hs-drawing")).to_contain_text("farmer")
    expect(arcs.locator(".hs-drawing")).to_be_in_viewport(ratio=0.9)

    open_page("Why that output?")
    before = page.locator(".hs-facts dd").first.inner_text()
    press(page.get_by_role("button", name=re.compile(r"Switch off \d")))
    assert len(link(page)["ablate"].split(",")) == 3
    change = page.locator(".st-key-hs-banner").get_by_text(re.compile("goes from"))
    expect(change).to_be_in_viewport(ratio=0.99)
    after = page.locator(".hs-facts dd").first.inner_text()
    expect(change).to_contain_text(f"from {before} to {after}.")
    assert float(after) < float(before)


def test_the_keyboard_does_the_same_in_a_few_presses_and_keeps_its_place(new_page, url):
    page = new_page(**LAPTOP)
    focused = page.locator(":focus")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        settle(page)

    def reach(locator, key="Tab", most=8):
        for _ in range(most):
            page.keyboard.press(key)
            if locator.and_(focused).count():
                return
        pytest.fail(f"{locator} is more than {most} presses away")

    visit(page, url, "positions", text=TEXT)
    reach(page.get_by_role("button", name="What do heads do?"), most=9)
    keys("Enter")
    keys("ArrowDown", "Enter")
    expect(page).to_have_title("Treebank · Headscope")
    keys("Enter")
    reach(page.get_by_role("radio", name="The heads' scores"), "Shift+Tab")
    keys("Space")
    reach(page.get_by_role("button", name=re.compile(r"Switch off \d")), most=12)
    keys("Enter")
    expect(focused).to_contain_text("back on")
    keys("Enter")
    assert "ablate" not in link(page)
    reach(page.locator(".hs-heads"), "Shift+Tab")
    keys("Enter")
    keys("ArrowDown", "ArrowDown", "Enter")
    expect(page.locator(".hs-title").first).to_contain_text("{layer}.{head}".format(**link(page)))
    expect(page).to_have_title("Syntax · Headscope")
    keys("Enter")
    reach(page.locator(".st-key-hs-save button"), "Shift+Tab", most=10)
    keys("Enter")
    reach(page.get_by_role("button", name="NPZ"))
    with page.expect_download():
        keys("Enter")
    keys("Escape")
    reach(page.get_by_role("combobox", name="Model"), "Shift+Tab", most=2)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("Another")
    keys("ArrowDown", "Enter")
    reach(page.get_by_label("Hugging Face name or local folder"), most=3)
