"""What is in sight, and in reach, on a laptop, a tablet and a phone."""

import re

import pytest
from playwright.sync_api import expect

from driving import LAPTOP, PHONE, click, link, settle, visit


def in_sight(locator):
    expect(locator).to_be_in_viewport(ratio=0.99, timeout=10_000)


def test_the_first_screen_has_all_that_a_newcomer_needs(new_page, url):
    page = new_page(**LAPTOP)
    visit(page, url)
    for part in ".hs-lead", ".grid canvas", ".scale", ".sentence", ".key .token:last-child":
        in_sight(page.locator(part))
    box = page.get_by_label("Sentence", exact=True)
    assert box.evaluate("(box) => box.scrollHeight <= box.clientHeight + 1")
    page.set_viewport_size({"width": 1280, "height": 720})
    settle(page)
    entries = page.get_by_test_id("stHeader").locator("[data-testid=stTopNavLink], [data-testid=stTopNavSection]")
    assert entries.all_inner_texts()[:4] == ["Attention", "Positions", "Residual stream", "Syntax"]
    assert entries.count() <= 8
    for entry in entries.all():
        in_sight(entry)
    click(page, "Take the first lesson")
    expect(page.locator(".hs-lesson-title")).to_contain_text("What attention computes")


def test_enter_runs_and_shift_enter_breaks_the_line(page, url):
    visit(page, url)
    box = page.get_by_label("Sentence", exact=True)
    box.fill("One")
    height = box.bounding_box()["height"]
    for word in "two", "three", "four":
        box.press("Shift+Enter")
        page.keyboard.type(word)
    settle(page)
    assert link(page)["text"].startswith("The little")
    box.press("Enter")
    settle(page)
    assert link(page)["text"] == "One\ntwo\nthree\nfour"
    assert box.bounding_box()["height"] > 2 * height


def test_a_phrases_heads_and_the_changed_tree_are_beside_the_click(new_page, url):
    page = new_page(**LAPTOP)
    visit(page, url, "syntax")
    click(page, re.compile("^NP: the ball"))
    switch_off = page.get_by_role("button", name=re.compile(r"Switch off \d"))
    for part in page.get_by_label("Heads that look inside the phrase", exact=True), *switch_off.all():
        in_sight(part)
    switch_off.last.click()
    settle(page)
    for title in "Before the change", "After the change":
        in_sight(page.locator(".hs-panel", has_text=title).locator(".hs-drawing"))


def test_on_a_phone_the_text_shows_a_swipe_scrolls_and_the_menu_closes(new_page, url):
    page = new_page(**PHONE)
    visit(page, url)
    box = page.get_by_label("Sentence", exact=True)
    assert box.evaluate("(box) => box.scrollHeight <= box.clientHeight + 1 && box.clientWidth > 330")
    page.get_by_test_id("stExpandSidebarButton").tap()
    page.get_by_role("link", name="Residual stream").tap()
    settle(page)
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    plot = page.locator(".hs-plot").first
    plot.scroll_into_view_if_needed()
    before, touch = plot.bounding_box(), page.context.new_cdp_session(page)
    for kind, lift in ("touchStart", 0), *(("touchMove", 15 * step) for step in range(1, 8)):
        point = {"x": 200, "y": before["y"] + before["height"] / 2 - lift}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settle(page)
    assert plot.bounding_box()["y"] < before["y"] - 50


@pytest.mark.parametrize("text", ["The dog that I saw ran home.", "The dog ran home. " * 40], ids=["short", "long"])
def test_nothing_overlaps_or_spills_on_a_tablet(text, new_page, url):
    page = new_page(viewport={"width": 800, "height": 1100}, color_scheme="dark")
    for path in "", "residual", "syntax":
        visit(page, url, path, text=text)
        faults = page.evaluate(
            """() => {
              const main = document.querySelector('[data-testid=stMain]');
              const faults = main.scrollWidth > main.clientWidth ? ['the page scrolls sideways'] : [];
              for (const plot of document.querySelectorAll('.js-plotly-plot')) {
                const frame = plot.getBoundingClientRect();
                for (const text of plot.querySelectorAll('.xtick text, .ytick text, .g-xtitle text, .g-ytitle text, .cbtitle text')) {
                  const box = text.getBoundingClientRect();
                  if (box.width && (box.left < frame.left - 2 || box.right > frame.right + 2 || box.bottom > frame.bottom + 2)) faults.push(text.textContent);
                }
                const rows = [...plot.querySelectorAll('.ytick text')].map((text) => text.getBoundingClientRect().top);
                if (rows.some((top, at) => at && Math.abs(top - rows[at - 1]) < 10)) faults.push('crowded rows');
                for (const text of plot.querySelectorAll('.heatmap-label text')) {
                  const cell = plot.querySelector('.hm image').getBoundingClientRect().width / plot.data[0].text[0].length;
                  if (text.getBoundingClientRect().width > cell) faults.push(`${text.textContent} spills`);
                }
              }
              return faults;
            }"""
        )
        assert not faults, path


def test_the_menu_and_the_tab_say_which_page_is_open(page, url):
    marked = page.locator('button[aria-current="true"]')
    visit(page, url, "hand")
    expect(page).to_have_title("A block by hand · Headscope")
    expect(marked).to_have_text("How is it built?")
    page.get_by_role("link", name="Positions").click()
    expect(page).to_have_title("Positions · Headscope")
    expect(marked).to_have_count(0)
