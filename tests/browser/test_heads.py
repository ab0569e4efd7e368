"""Choosing a head wherever it is named, and the page's help for the keyboard and the phone."""

import json
import re

import pytest
import torch
from playwright.sync_api import expect

from headscope.model.sites import Head
from headscope.panels.wire import PLOTLY_JS
from headscope.viz import labels
from headscope.viz.axes import Axis
from headscope.viz.charts import Lines, Series
from headscope.viz.heads import HeadScatter, head_maps, head_ranking
from headscope.viz.scripts import WEB, bundle, stylesheet

from driving import PHONE, link, settle, visit


def show_panel(page, links_heads=True, **fields):
    """One panel on a page with no server. The heads that it asks for gather in `window.asked`."""
    panel = {
        "title": "A panel",
        "caption": "",
        "facts": [],
        "copies": [],
        "about": [],
        "labels": labels.PANEL | labels.CHART | labels.HEAD_CHART,
    } | fields
    if not page.evaluate("Boolean(window.Panel)"):
        page.add_style_tag(content=stylesheet(WEB / "panel.css"))
        page.add_script_tag(content=f"{bundle(WEB / 'panel.js')}\nwindow.Panel = Panel;")
        page.evaluate("addEventListener('headscope-head', (event) => asked.push(event.detail.head))")
    if "chart" in fields and not page.evaluate("Boolean(window.Plotly)"):
        page.add_script_tag(path=PLOTLY_JS)
    page.evaluate(
        """([text, linksHeads]) => {
          window.asked = [];
          document.body.replaceChildren();
          new Panel(document.body, { linksHeads }).show(text, "#1c2430", () => {});
        }""",
        [json.dumps(panel, default=lambda values: values.tolist()), links_heads],
    )
    expect(page.locator(".hs-plot[aria-busy=true]")).to_have_count(0)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def chosen(page):
    settle(page)
    return "{layer}.{head}".format(**link(page))


def test_a_panel_links_whole_names_and_only_in_the_app(page):
    fields = {
        "title": "Head 4.2.",
        "caption": "Not 14.2, 4.25, 4.2.1, -4.2, 4.2%, cross 4.2 or 3.3, but <b>cross 1.0</b> and (4.2).",
        "facts": [["Without 4.2", "4.2"]],
        "table": [["head", "value"], [{"head": "5.1"}, "4.2"]],
        "heads": ["4.2", "cross 1.0"],
    }
    show_panel(page, **fields)
    expect(page.locator("button.hs-head")).to_have_text(["4.2", "4.2", "5.1", "cross 1.0", "4.2"])
    expect(page.locator("figcaption")).to_have_text(fields["caption"])
    show_panel(page, links_heads=False, **fields)
    expect(page.locator("button")).to_have_count(0)
    expect(page.locator("td").first).to_have_text("5.1")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["mouse", "touch"])
def test_cells_rows_and_points_pick_their_head_once(device, new_page):
    page = new_page(**device)
    press = page.touchscreen.tap if device else page.mouse.click
    values = torch.arange(6.0).reshape(2, 3)

    def by_keys(*keys):
        page.locator(".hs-plot").focus()
        for key in *keys, "Enter":
            page.keyboard.press(key)
        return page.evaluate("asked")

    show_panel(page, chart=head_maps({"decoder": values, "cross": values}, "size").plotly())
    press(middle(page.locator(".xtick", has_text="cross 1"))[0], middle(page.locator(".ytick", has_text="1"))[1])
    assert by_keys("ArrowUp", "ArrowUp", "ArrowLeft", "ArrowLeft") == ["cross 1.1", "decoder 0.2"]
    expect(page.get_by_role("status")).to_have_text("Head decoder 0.2: 2")

    show_panel(page, chart=head_ranking([(Head(3, 1), 9.0), (Head(0, 2), 0.001), (Head(1, 1), 0)], "size").plotly())
    press(middle(page.locator(".hs-plot"))[0], middle(page.locator(".ytick", has_text="0.2"))[1])
    assert by_keys("ArrowDown") == ["0.2", "1.1"]

    show_panel(page, chart=HeadScatter(values, -values, "x", "y").plotly())
    press(*middle(page.locator(".point").nth(4)))
    assert by_keys("ArrowUp") == ["1.1", "1.0"]


def test_ticks_of_several_words_slant_before_they_touch(page):
    rows = [f"{layer} {part}" for layer in range(6) for part in ("attn", "ff")]
    page.set_viewport_size({"width": 560, "height": 500})
    show_panel(page, chart=Lines([Series("a", range(12))], Axis("layer", rows), "norm").plotly())
    expect(page.locator(".xtick text").first).to_have_attribute("transform", re.compile(r"rotate\(-45"))


def test_the_menu_outlives_the_choice_and_switches_the_head_off_and_on(page, url):
    page.set_viewport_size({"width": 1366, "height": 500})
    visit(page, url, "residual", residual="writes", layer=0, head=0)
    chart = page.locator(".hs-heads").first
    menu = page.get_by_role("menu")
    chart.scroll_into_view_if_needed()
    chart.press("End")
    chart.press("Enter")
    assert chosen(page) == "5.7"
    expect(menu).to_be_in_viewport(ratio=1)
    expect(menu.get_by_role("menuitem").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(menu).to_have_count(0)
    expect(chart).to_be_focused()

    chart.press("Enter")
    menu.get_by_role("menuitem", name=re.compile(r"\boff\b")).press("Enter")
    settle(page)
    assert link(page)["ablate"] == "5.7"
    expect(page.locator(".st-key-hs-banner")).to_be_in_viewport(ratio=0.5)
    expect(chart.locator(".legend")).to_contain_text("switched off")
    chart.press("Enter")
    menu.get_by_role("menuitem", name="back on").click()
    settle(page)
    assert "ablate" not in link(page)

    page.locator(".hs-caption").last.evaluate(
        """(caption) => caption.append(Object.assign(document.createElement("button"), { className: "hs-head", id: "link" }))"""
    )
    page.locator("#link").evaluate("(link) => (link.textContent = link.dataset.head = '2.3')")
    page.locator("#link").click()
    assert chosen(page) == "2.3"
    expect(menu).to_have_accessible_name(re.compile(r"2\.3"))
    page.mouse.click(3, 300)
    expect(menu).to_have_count(0)


def test_the_keyboard_skips_to_the_answer_and_stays_in_a_popover(page, url):
    visit(page, url, token=2)
    page.keyboard.press("Tab")
    expect(page.locator(".hs-skip")).to_be_focused()
    for key in "Enter", "Tab":
        page.keyboard.press(key)
    expect(page.locator(".text span").first).to_be_focused()

    button = page.get_by_role("button", name="Find heads")
    popover = page.get_by_role("dialog")
    button.press("Enter")
    expect(popover).to_be_focused()
    settle(page)
    for key in "Tab", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    settle(page)
    assert "score" in link(page)
    for _ in range(6):
        expect(popover.locator(":focus")).to_have_count(1)
        page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    expect(popover).to_have_count(0)
    expect(button).to_be_focused()
    settle(page)
    assert link(page)["token"] == "2"


def test_a_phone_names_the_page_and_a_browser_keeps_its_token(new_page, url):
    page = new_page(**PHONE)
    visit(page, url, "positions")
    expect(page.locator(".hs-page-title")).to_have_text("Positions")
    expect(page.locator(".hs-page-title")).to_be_in_viewport()
    tokens = []
    for _ in range(2):
        tokens += [each for each in page.context.cookies() if each["name"] == "headscope_browser"]
        page.reload()
        settle(page)
    assert tokens[0] == tokens[1]
    assert (tokens[0]["sameSite"], tokens[0]["path"], tokens[0]["expires"]) == ("Strict", "/", -1)


def test_a_number_out_of_range_goes_back(page, url):
    visit(page, url, "hand")
    cell = page.locator(".hs-worksheet input").first
    before = cell.input_value()
    for typed in "25", "":
        cell.fill(typed)
        cell.press("Tab")
        expect(cell).to_have_value(before)
        expect(page.locator(".hs-refused").first).to_contain_text("from −20 to 20")
    cell.fill("2")
    cell.press("Tab")
    expect(page.locator(".hs-refused").first).to_be_empty()
