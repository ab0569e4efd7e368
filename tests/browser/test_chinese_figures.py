"""Figures in Chinese: what they say, what a click sends back, and that nothing is cut off."""

import re
from xml.etree import ElementTree

import pytest
import torch
from playwright.sync_api import expect

import headscope
from headscope.language import in_language, msg
from headscope.model.sites import Head
from headscope.panels.panel import Panel, Provenance
from headscope.panels.wire import PLOTLY_JS, panel_json
from headscope.viz.heads import head_maps
from headscope.viz.scripts import WEB, bundle, stylesheet

from driving import visit

SVG = "{http://www.w3.org/2000/svg}"
CROSS = Head(1, 1, "cross")
# Gives the texts of an SVG that reach past its edge, and those that lie on another.
MISPLACED = """(svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const covers = (a, b) => a !== b && shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > a.height / 2;
  const isOut = (box) => box.left < frame.left - 1 || box.right > frame.right + 1;
  return texts.filter((_, at) => isOut(boxes[at]) || boxes.some((box) => covers(boxes[at], box))).map((text) => text.textContent);
}"""


def show_heads(page, caption):
    values = torch.arange(6.0).reshape(2, 3)
    chart = head_maps({"decoder": values, "cross": values}, msg("layer"))
    panel = Panel(msg("Head {head}", head=CROSS), chart, caption, Provenance("", "", ""), heads=[CROSS])
    with in_language("zh"):
        sent = panel_json(panel)
    page.add_style_tag(content=stylesheet(WEB / "panel.css"))
    page.add_script_tag(path=PLOTLY_JS)
    page.add_script_tag(content=f"{bundle(WEB / 'panel.js')}\nwindow.Panel = Panel;")
    page.evaluate("addEventListener('headscope-head', (event) => (window.asked = event.detail))")
    page.evaluate("(sent) => new Panel(document.body, { linksHeads: true }).show(sent, '#1c2430')", sent)
    expect(page.locator(".hs-plot[aria-busy=true]")).to_have_count(0)


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text("utf-8")


def misplaced_in_file(page, markup):
    page.set_content(markup)
    return page.locator("svg").first.evaluate(MISPLACED)


def test_a_head_has_a_chinese_name_and_sends_back_its_english_one(page):
    show_heads(page, "不是 1.1，也不是解码器 1.1，而是交叉 1.1。")
    expect(page.locator("button.hs-head")).to_have_text(["交叉 1.1"] * 2)
    expect(page.locator("figcaption button")).to_have_attribute("data-head", "cross 1.1")
    expect(page.locator(".modebar-btn").last).to_have_attribute("data-title", "重置坐标轴")
    expect(page.locator(".ytitle")).to_have_attribute("rotate", "90")  # 层 stays on its feet
    for key in "End", "ArrowLeft", "Enter":
        page.locator(".hs-plot").press(key)
    assert page.evaluate("[asked.head, asked.name]") == ["cross 1.1", "交叉 1.1"]
    expect(page.get_by_role("status")).to_have_text("交叉 1.1 号头：4")


@pytest.mark.parametrize("width", [440, 452, 464])
def test_a_saved_caption_fills_its_lines_and_keeps_marks_with_their_words(width, new_page):
    page, caption = new_page(viewport={"width": width, "height": 600}), "每一行（查询）看向“猫”，越亮越大。" * 12
    show_heads(page, caption)
    markup = saved(page, page.get_by_role("button", name="把“交叉 1.1 号头”保存为 SVG"))
    root = ElementTree.fromstring(markup)
    _title, *lines = (each.text for each in root.findall(f"{SVG}text"))
    assert "".join(lines) == caption
    assert not [line for line in lines if line[0] in "，。）”" or line[-1] in "（“"]
    assert min(map(len, lines[:-1])) > 33
    assert "Noto Sans CJK SC" in root.get("font-family")
    assert not misplaced_in_file(page, markup)


def test_an_offline_page_has_no_english(page, tiny, tmp_path):
    trace = tiny("t5").run("The cat sat", target="The dog ran")
    with in_language("zh"):
        headscope.figures.explorer(trace).save(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("html")).to_have_attribute("lang", "zh")
    page.get_by_role("button", name="交叉注意力").click()
    expect(page.locator(".title")).to_have_text("交叉 0.0 号头")
    page.get_by_role("button", name="整层平均").click()
    expect(page.locator(".title")).to_have_text("交叉注意力第 0 层的平均")
    ours = page.locator(".toolbar, .sides, .scale, .linking, .help, .readout").all_inner_texts()
    ours += page.locator("[aria-label]").evaluate_all("(all) => all.map((each) => each.ariaLabel)")
    assert not re.findall("[a-z]{3,}", re.sub("“.*?”", "", " ".join(ours)))
    files = [saved(page, button) for button in page.get_by_role("button", name="保存为 SVG").all()]
    assert [misplaced_in_file(page, markup) for markup in files] == [[], []]


def test_visitors_in_two_languages_share_an_explorer(new_page, url):
    for language, title, side in ("zh", "1.3 号头", "查询：看的一方"), ("en", "Head 1.3", "query: looking"):
        page = new_page()
        visit(page, url, language=language, layer=1, head=3)
        expect(page.locator(".explorer .title")).to_have_text(title)
        expect(page.locator(".sides span").first).to_have_text(side)


def test_the_models_diagram_has_room_for_its_words(page, url):
    visit(page, url, "block", language="zh")
    diagram = page.locator("[data-drawing=model]")
    expect(diagram).to_contain_text("前馈网络")
    assert not diagram.evaluate(MISPLACED)
