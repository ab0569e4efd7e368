"""Chinese on the screen: words that read as words, numbers from an input method, and labels that have room."""

from dataclasses import replace
from itertools import pairwise

import torch
from playwright.sync_api import expect

import headscope
from headscope.panels.panel import Panel, Provenance
from headscope.panels.wire import PLOTLY_JS, panel_json
from headscope.viz import Axis, Heatmap, Lines, Series
from headscope.viz.scripts import WEB, bundle, stylesheet

from driving import click, link, settle, visit

TOKENS = ["[CLS]", *"研究生命起源的老师昨天在食堂吃了两碗牛肉面。", "[SEP]"]
PHONE = {"width": 390, "height": 844}


def boxes(locator):
    return locator.evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().toJSON())")


def x_labels(page, chart, width):
    page.add_style_tag(content=f"{stylesheet(WEB / 'panel.css')} body {{ width: {width}px; }}")
    page.add_script_tag(path=PLOTLY_JS)
    page.add_script_tag(content=f"{bundle(WEB / 'panel.js')}\nwindow.Panel = Panel;")
    sent = panel_json(Panel("", chart, "", Provenance("", "", "")))
    page.evaluate("(sent) => new Panel(document.body, {}).show(sent, '#1c2430')", sent)
    expect(page.locator(".xtick text").first).to_be_visible()
    expect(page.locator(".hs-plot[aria-busy=true]")).to_have_count(0)
    return page.locator(".xtick text")


def test_a_word_s_pieces_are_closed_up_and_its_own_links_aren_t_the_strongest(page, bundled, tmp_path):
    explorer = headscope.figures.explorer(bundled.run("The antidisestablishment cat"), layer=0, head=0)
    later = next(at for at, tick in enumerate(explorer.maps.keys) if tick.continues)
    values = torch.zeros_like(explorer.maps.values)
    values[..., later - 1, later], values[..., later, 1] = 0.9, 0.5
    replace(explorer, maps=replace(explorer.maps, values=values)).save(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator(".text .sought")).to_have_text("The", timeout=3000)
    piece = page.locator(".text span").nth(later)
    expect(piece).to_have_css("border-left-style", "none")
    expect(piece).to_have_css("padding-left", "0px")


def test_a_number_from_a_chinese_input_method_is_read_rightly_or_refused(page, url):
    visit(page, url, "hand")
    box = page.locator("[data-cell='X.0.0'] input").first
    for typed, expected in ("１。５", "1.5"), ("－２．５", "-2.5"), ("1，5", "-2.5"), ("", "-2.5"):
        box.click(click_count=3)
        page.keyboard.press("Delete")
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
        settle(page)
        assert (link(page).get("hand"), box.input_value()) == (f"X.0.0={expected}", expected)
    expect(page.locator(".hs-refused").first).to_contain_text("gone back")
    box.press("ArrowUp")
    settle(page)
    assert link(page)["hand"] == "X.0.0=-1.5"


def test_the_warning_that_a_model_can_t_read_stands_out_on_its_own_line(page, url):
    visit(page, url, text="小猫过了马路。")
    click(page, "Cuts")
    note = page.locator("[class*='st-key-hs-note']", has_text="means little")
    (warning,), (sentence, cuts) = boxes(note), boxes(page.locator("textarea:visible"))
    assert sentence["bottom"] <= warning["top"] < warning["bottom"] <= cuts["top"]
    expect(note).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_named_positions_don_t_overprint_on_a_phone(page):
    named = {at: f"{token} {at}" for at, token in enumerate(TOKENS)} | {31: "31"}
    chart = Lines([Series("0", torch.arange(32.0))], Axis("token", named=named), "value", "dimension")
    labels = boxes(x_labels(page, chart, 358))
    assert len(labels) > 5
    assert all(left["right"] <= right["left"] + 2 for left, right in pairwise(labels))


def test_a_heatmap_names_every_character_that_has_room(page):
    rows = Axis("layer", [f"{layer} 注意力" for layer in range(12)])
    chart = Heatmap(torch.ones(12, len(TOKENS)), Axis("token", TOKENS), rows, "norm")
    assert x_labels(page, chart, 520).all_text_contents() == TOKENS


def test_a_lesson_s_buttons_stay_together_on_a_phone(new_page, url):
    page = new_page(viewport=PHONE)
    visit(page, url, "learn", lesson="attention", text="A cat sat.")
    (back,), (forward,), (said,) = (
        boxes(page.locator(each)) for each in (".st-key-hs-back", ".st-key-hs-next", ".hs-say")
    )
    assert back["top"] == forward["top"]
    assert said["top"] - forward["bottom"] >= 4
