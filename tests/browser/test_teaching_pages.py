"""The example by hand, training and offline slides, in Chromium."""

from playwright.sync_api import expect

from headscope.cli.main import main

from driving import LAPTOP, click, go_to, link, settle, visit

LESSON = """format_version = 2
title = "</script><b>Mine"
[[steps]]
say = "One </script> <i>two"
panels = ["hand_weights"]
[[steps]]
say = "Explore"
panels = ["explorer"]
settings = { text = "The <b>cat</b> sat.", ablate = "0.1" }
[[steps]]
say = "A chart"
panels = ["block_equation", "block_matrix"]
settings = { step = "X_mha" }
"""


def cell(page, name):
    return page.locator(f"[data-cell='{name}']").first


def test_edits_flow_on_and_pointing_shows_the_arithmetic(page, url):
    visit(page, url, "hand")
    last = cell(page, "X_norm_2.0.0").inner_text()
    cell(page, "X.0.0").locator("input").click(click_count=3)
    for key in "3", "Tab", "-", "2", "Tab":  # the second edit comes before the first is back
        page.keyboard.press(key)
    settle(page)
    assert link(page)["hand"] == "X.0.0=3,X.0.1=-2"
    cell(page, "Q0.0.0").hover()
    expect(page.locator(".hs-working").first).to_have_text("3 × 1 + (−2) × 0 + 1 × 1 + 0 × 0 = 4")
    assert page.locator(".hs-worksheet").first.locator(".hs-source").count() == 8
    assert cell(page, "X_norm_2.0.0").inner_text() != last
    click(page, "Reset")
    assert [cell(page, f"X.0.{at}").locator("input").input_value() for at in range(3)] == ["1", "0", "1"]


def test_the_curve_grows_while_it_trains_and_each_result_is_beside_its_control(new_page, url):
    page = new_page(**LAPTOP)
    visit(page, url, "train", seed=1)
    page.get_by_role("button", name="Train").last.click()
    expect(page.locator(".hs-panel", has_text="Training…").locator(".point").first).to_be_visible()
    expect(page.get_by_role("slider", name="Training step")).to_be_attached()
    settle(page)
    alignment = page.locator(".hs-panel", has_text="more weight than any other").locator(".hs-plot")
    for part in page.get_by_test_id("stSlider"), alignment:
        expect(part).to_be_in_viewport(ratio=0.99)
    click(page, "Open this snapshot on every page")
    assert link(page)["model"].startswith("toy:translate,seed=1,step=")
    target = page.get_by_role("textbox", name="Target")
    assert "".join(target.input_value().split()) == "我们今天在学校吃面条。"
    click(page, "Remove")
    expect(page.get_by_text("The model wrote: “我们今天在学校吃面条。”")).to_be_visible()
    go_to(page, "The whole model")
    click(page, "X_cross: ")
    expect(page.locator(".katex-display")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".hs-plot").first).to_be_in_viewport(ratio=0.2)
    page.locator(".st-key-hs-top").get_by_role("button", name="Target").click()
    expect(target).to_be_empty()


def test_slides_work_with_no_server(page, tmp_path):
    (tmp_path / "mine.toml").write_text(LESSON)
    assert main(["slides", str(tmp_path / "mine.toml"), "--output", str(tmp_path / "mine.html")]) == 0
    page.goto((tmp_path / "mine.html").as_uri())
    expect(page.locator(".hs-say")).to_have_text("One </script> <i>two")
    cell(page, "scores0.0.1").hover()
    expect(page.locator(".hs-working")).to_have_text("2 × 2 + 0 × 1 = 4")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".hs-changed")).to_contain_text("head 0.1 zeroed")
    page.locator(".query .token").nth(1).hover()
    expect(page.locator(".key .token .value").first).to_contain_text("0.")
    page.keyboard.press("PageDown")
    page.reload()
    expect(page.locator("nav strong")).to_have_text("</script><b>Mine · 3/3")
    expect(page.locator("math")).to_contain_text("softmax")
    expect(page.locator(".hs-plot .heatmaplayer image")).to_be_in_viewport()


def test_the_button_gives_the_slides(page, url):
    visit(page, url, "learn", lesson="hand", language="zh")
    click(page, "幻灯片")
    with page.expect_download() as download:
        page.get_by_role("button", name="下载").click()
    assert "<title>动手算注意力</title>" in download.value.path().read_text("utf-8")
