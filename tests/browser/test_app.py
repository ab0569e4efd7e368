"""The real app in Chromium."""

import re
import shutil
import sys

import plotly.graph_objects as go
import psutil
import pytest
from playwright.sync_api import expect

from headscope.analysis.maps import attention_maps
from headscope.model.native import ASSETS
from headscope.viz.charts import Ranking

import driving
from driving import click, go_to, link, settle, type_sentence, visit

TEXT = "The cat saw the unmistakable cat."
MARKUP = "<b>a</b> <s> $x$ $y$ *z* :red[q] </script>"


def hovered_weights(page, query):
    """Only rows in view exist, so a long text is read while scrolling."""
    page.locator(".sentence span").nth(query).hover()
    return page.locator(".scroller").evaluate(
        """async (scroller) => {
          const weights = [];
          for (let top = 0; top < scroller.scrollHeight; top += scroller.clientHeight) {
            scroller.scrollTop = top;
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            for (const row of scroller.querySelectorAll('.key .token')) weights[row.dataset.at] = Number(row.lastChild.textContent);
          }
          return weights;
        }"""
    )


def upload(page, name, content):
    """Hand a file to the page's upload box, which is in a menu."""
    box = page.locator("input[type=file]")
    if not box.count():
        click(page, re.compile("Your own|Treebank: "))
    box.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def close_to(weights):
    return pytest.approx(weights.tolist(), abs=6e-5)  # four decimals are shown


def test_type_a_sentence_and_visit_every_page(page, url):
    visit(page, url)
    expect(page.locator(".grid canvas")).to_be_visible()
    type_sentence(page, TEXT)
    page.locator(".query .token").nth(2).click()
    settle(page)
    chosen = link(page)
    marks = {
        "Positions": "Position-to-position similarity",
        "Residual stream": "Norm of the sums before LayerNorm",
        "The whole model": "residual path",
        "Predictions": "The phrases that it predicts",
        "Syntax": "Span chart",
        "Experiments": "The heads that matter most",
        "Attention": "After the softmax",
    }
    for title, mark in marks.items():
        go_to(page, title)
        expect(page.get_by_text(mark).first).to_be_visible()
        expect(page.get_by_label("Sentence", exact=True)).to_have_value(TEXT)
        assert link(page) == chosen
    go_to(page, "Learn")
    expect(page.get_by_label("Sentence", exact=True)).not_to_have_value(TEXT)
    go_to(page, "Attention")
    expect(page.locator(".query .token[aria-pressed=true]")).to_have_text("cat")


def test_a_hovered_weight_is_the_traces_and_needs_no_server(page, url, bundled):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    visit(page, url, text=TEXT, layer=2, head=5)
    trace, before = bundled.run(TEXT), len(sent)
    assert hovered_weights(page, 3) == close_to(trace.attention[2, 5, 3])
    page.wait_for_timeout(300)
    assert len(sent) == before

    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hs-title").first).to_have_text("Head 3.6")
    assert hovered_weights(page, 1) == close_to(trace.attention[3, 6, 1])
    click(page, "Layer mean")
    page.get_by_text("Words", exact=True).click()
    settle(page)
    assert hovered_weights(page, 5) == close_to(attention_maps(trace, unit="word").values[3, :, 5].mean(0))


@pytest.mark.parametrize("repeats", [30, 100], ids=["16-bit", "fetched"])
def test_long_texts_keep_exact_weights(repeats, page, url, bundled):
    text = "The dog ran home. " * repeats
    visit(page, url, text=text, layer=1, head=0)
    page.locator(".grid canvas").press("ArrowRight")
    expect(page.locator(".hs-title").first).to_have_text("Head 1.1")
    settle(page)
    assert hovered_weights(page, 60) == close_to(bundled.run(text).attention[1, 1, 60])


def test_the_keyboard_reaches_every_token_of_a_long_text(page, url, bundled):
    text = "The dog ran home. " * 30
    visit(page, url, text=text, layer=1, head=0)
    page.get_by_role("button", name="Save the lines as SVG").focus()
    while not page.locator(".query .token:focus").count():
        page.keyboard.press("Tab")
    for key in "End", "ArrowUp", "ArrowUp", "Enter":
        page.keyboard.press(key)
    settle(page)
    expect(page.locator(".query .token:focus")).to_be_in_viewport()
    assert link(page)["token"] == "149"
    weight = bundled.run(text).attention[1, 0, 149, 148]
    assert float(page.locator(".key [data-at='148'] .value").inner_text()) == close_to(weight)


def test_charts_follow_the_theme_and_the_window(page, url):
    visit(page, url, "residual")
    title, plot = page.locator(".xtitle").first, page.locator(".js-plotly-plot .main-svg").first
    expect(title).to_have_css("fill", "rgb(28, 36, 48)")
    page.emulate_media(color_scheme="dark")
    expect(title).to_have_css("fill", "rgb(232, 236, 242)")
    page.set_viewport_size({"width": 600, "height": 900})
    settle(page)
    assert 500 < plot.bounding_box()["width"] < 600


def test_a_chosen_theme_outlasts_a_reload_on_another_page(page, url):
    visit(page, url)
    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    page.keyboard.press("Escape")
    go_to(page, "Residual stream")
    page.reload()
    settle(page)
    expect(page.locator(".xtitle").first).to_have_css("fill", "rgb(232, 236, 242)", timeout=5000)


def test_a_short_bars_number_stays_off_its_name(page, tmp_path):
    chart = Ranking([("first", 5.0), ("second", -0.2)], "word", "effect")
    page.set_viewport_size({"width": 420, "height": 400})
    go.Figure(chart.plotly()).write_html(tmp_path / "chart.html")
    page.goto((tmp_path / "chart.html").as_uri())
    name, number = (page.locator(f"svg text:has-text('{text}')").first.bounding_box() for text in ("second", "0.200"))
    assert name["x"] + name["width"] <= number["x"]


def test_a_link_restores_the_view_for_another_visitor_and_changes_nobody_else(new_page, url):
    first, second, third = new_page(), new_page(), new_page()
    visit(first, url, text="Tom & Jerry? 100% #1", layer=0, head=0, ablate="1.2", unit="word")
    grid = first.locator(".grid canvas")
    box = grid.bounding_box()
    grid.click(position={"x": box["width"] - 20, "y": box["height"] - 20}, modifiers=["Shift"])
    first.locator(".query .token").nth(1).click()
    settle(first)
    expect(first.locator(".explorer .legend")).to_contain_text("5.7")
    second.goto(first.url)
    settle(second)
    for part in ".explorer .legend", ".readout", ".st-key-hs-banner", ".column.key":
        first.mouse.move(0, 0)
        assert second.locator(part).inner_text() == first.locator(part).inner_text()
    visit(third, url)
    expect(third.locator(".st-key-hs-banner")).to_have_count(0)
    click(second, "Reset")
    assert "ablate" not in link(second)
    assert link(first)["ablate"] == "1.2"


def test_the_back_button_returns_to_the_last_view(page, url):
    visit(page, url)
    type_sentence(page, "First thoughts.")
    type_sentence(page, "Second thoughts.")
    page.go_back()
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("First thoughts.")
    settle(page)
    go_to(page, "Positions")
    go_to(page, "Syntax")
    for move, mark in (
        (page.go_back, "Wavelengths"),
        (page.go_back, "After the softmax"),
        (page.go_forward, "Wavelengths"),
    ):
        move()
        settle(page)
        assert mark in page.locator(".hs-title").all_inner_texts()
        assert link(page)["text"] == "First thoughts."


def test_typing_a_head_switches_off_that_head_alone(page, url, checkpoint, tmp_path):
    visit(page, url, "residual", model=shutil.copytree(checkpoint("t5"), tmp_path / "t5"), target="A")
    click(page, "Load this model")
    click(page, "Switch off")
    page.get_by_role("combobox", name="Switch off heads").click()
    page.keyboard.type("1.3")  # this model also has decoder 1.3 and cross 1.3
    page.keyboard.press("Enter")
    settle(page)
    assert link(page)["ablate"] == "1.3"


def test_a_long_job_goes_on_while_a_menu_is_opened(page, url):
    visit(page, url, "treebank", treebank="heads")
    trees = (ASSETS / "examples.ptb").read_bytes() * 40
    upload(page, "many.ptb", trees)
    page.get_by_role("button", name="Score every head").click()
    expect(page.get_by_role("progressbar").last).to_be_visible()
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_role("combobox", name="Switch off heads")).to_be_visible()
    expect(page.get_by_text("1,600 sentences from many.ptb")).to_be_visible()


def test_a_long_job_says_so_follows_the_visitor_and_can_be_cancelled(page, url):
    visit(page, url, "treebank", treebank="heads")
    trees = (ASSETS / "examples.ptb").read_bytes() * 600
    upload(page, "many.ptb", trees)
    expect(page.get_by_text(re.compile("This takes about .*(seconds|minute)"))).to_be_visible()
    page.get_by_role("button", name="Score every head").click()
    expect(page.get_by_text(re.compile(r"\d+% done, about .* left"))).to_be_visible()
    page.get_by_role("link", name="Positions").click()
    expect(page.get_by_text("Chosen dimensions")).to_be_visible()
    expect(page.get_by_text(re.compile(r"24,000 sentences: [1-9]\d?% done"))).to_be_visible()
    click(page, "Cancel")
    go_to(page, "Treebank")
    expect(page.get_by_role("button", name="Start it again")).to_be_visible()


def test_markup_stays_text(page, url):
    visit(page, url, text=MARKUP, special="hidden", token=1, layer=f"{MARKUP} :smile: a -> b")
    assert "".join(page.locator(".sentence .text span").all_inner_texts()) == MARKUP.replace(" ", "")
    ticks = page.locator(".js-plotly-plot").first.locator(".ytick").all_text_contents()
    assert {"<", ">", "$", "*"} <= set(ticks)
    expect(page.get_by_test_id("stAlert")).to_contain_text("<b>a</b> <s> $x$ $y$ *z* :red[q]")


def test_too_long_a_text_stays_in_the_box(page, url):
    visit(page, url)
    type_sentence(page, "word " * 700)
    expect(page.get_by_test_id("stAlert")).to_contain_text("702 tokens; the limit is 512")
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("word " * 700)


def test_menus_change_the_text_the_model_and_the_experiment(page, url, checkpoint):
    visit(page, url)
    click(page, "Examples")
    page.get_by_text("An ambiguous attachment").click()
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("I saw the man with the telescope.")
    page.get_by_role("combobox", name="Model").click()
    page.keyboard.type("Another")
    page.get_by_role("option", name="Another model").click()
    box = page.get_by_label("Hugging Face name or local folder")
    box.fill("./no-such-folder")
    box.press("Enter")
    expect(page.get_by_test_id("stAlert")).to_contain_text("There is no folder ./no-such-folder")
    expect(box).to_have_value("./no-such-folder")
    box.fill(str(checkpoint("gpt2")))
    box.press("Enter")
    click(page, "Continue")
    expect(page.get_by_label("Sentence", exact=True)).to_have_value(re.compile(r"telescope\..+"))
    click(page, "Switch off")
    page.get_by_text("positional encoding").click()
    expect(page.locator(".st-key-hs-banner")).to_contain_text(
        re.compile("Output before: “.+Output after: “", re.DOTALL)
    )


def test_step_through_a_block_and_pick_a_phrase(page, url):
    visit(page, url, "block", text=TEXT, layer=0)
    click(page, "X_norm_2: LayerNorm")
    expect(page.get_by_text("Largest difference between the two: 0.")).to_be_visible()
    click(page, "Next step")
    expect(page.locator(".hs-title").nth(1)).to_have_text("X in layer 1")
    go_to(page, "Syntax")
    click(page, re.compile("^NP: The cat"))
    expect(page.get_by_text("Heads whose removal costs it most")).to_be_visible()
    click(page, re.compile(r"Switch off \d"))
    expect(page.get_by_text("After the change")).to_be_visible()


def test_a_treebank_upload_is_scored_and_stays_with_its_browser(page, new_page, url):
    visit(page, url, "treebank")

    def send(content):
        upload(page, "mine.txt", content)
        settle(page)

    send(b"# mine\n(S (NP (PRP It))\n")
    expect(page.get_by_test_id("stAlert")).to_contain_text("Line 2")
    expect(page.locator(":is([role=dialog], [class*=treebank-menu]):focus-within").first).to_be_visible()
    send(b"1\tDogs\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\t_\t_\t0\troot\t_\t_\n")
    expect(page.get_by_text("Arcs of head")).to_be_visible()
    send(
        b"\r\n".join(
            [*(ASSETS / "examples.ptb").read_bytes().splitlines()[:11], b"(NP (VP (DT The) (NN dog)) (VBD ran))"]
        )
    )
    expect(page.get_by_text("10 sentences from mine.txt")).to_be_visible()
    expect(page.get_by_test_id("stFileUploader").get_by_text("mine.txt")).to_have_count(0)
    page.reload()
    expect(page.get_by_text("10 sentences from mine.txt")).to_be_visible()
    stranger = new_page()
    stranger.goto(page.url)
    expect(stranger.get_by_test_id("stAlert")).to_contain_text("mine.txt")
    expect(stranger.get_by_text("10 sentences from")).to_have_count(0)
    page.locator(".st-key-hs-save button").first.click()
    settle(page)
    with page.expect_download() as saved:
        page.locator(".st-key-hs-save-panel button").click()
    assert saved.value.path().read_text().startswith("type,errors,brackets,")
    page.keyboard.press("Escape")
    click(page, re.compile(r"F1 \d+"))
    expect(page.get_by_text("Scores against the gold tree")).to_be_visible()


def test_a_teacher_loads_a_lesson(page, new_page, url):
    visit(page, url, "learn")
    lesson = 'format_version = 1\ntitle = "Mine"\n[[steps]]\nsay = "<b>*Look*</b>"\nview = "heatmap"\nsettings = {text = "My words", layer = 1, head = 2}\n'
    upload(page, "mine.toml", lesson.encode())
    expect(page.locator(".st-key-hs-lesson")).to_contain_text("<b>*Look*</b>")
    expect(page.locator(".hs-title")).to_have_text("Head 1.2")
    type_sentence(page, "Their words")
    page.reload()
    expect(page.locator(".st-key-hs-lesson")).to_contain_text("<b>*Look*</b>")
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("Their words")
    stranger = new_page()
    stranger.goto(page.url)
    expect(stranger.get_by_test_id("stAlert")).to_contain_text("Choose it again")


def test_streamlit_run_listens_on_loopback_only(page, tmp_path):
    port = driving.free_port()
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        ASSETS.parent / "app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    with driving.running([*command, "--", "--max-tokens=4"], port, cwd=tmp_path) as process:
        listening = {each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        visit(page, f"http://127.0.0.1:{port}")
        expect(page.get_by_test_id("stAlert")).to_contain_text("the limit is 4")


def test_a_pin_in_a_long_text_is_in_sight_and_outlives_a_menu(page, url):
    visit(page, url, text="The dog ran home. " * 60, token=280)
    expect(page.locator(".text .pinned")).to_be_in_viewport(ratio=0.9)
    click(page, "View")
    page.get_by_role("button", name="View").first.blur()
    page.keyboard.press("Escape")
    expect(page.get_by_role("combobox", name="Reading of attention")).to_be_hidden()
    settle(page)
    assert link(page)["token"] == "280"


def test_the_explorer_is_not_rebuilt_for_a_new_sentence_and_the_newest_edit_wins(page, url):
    visit(page, url)
    explorer = page.locator(".explorer").element_handle()
    type_sentence(page, "The cat saw the dog.")
    expect(page.get_by_text("New to this?")).to_be_visible()
    assert explorer.evaluate("(element) => element.isConnected")
    box = page.get_by_label("Sentence", exact=True)
    first, second = (f"{'The old dog ran back home. ' * 55}{end}" for end in ("First.", "Second."))
    for text in first, second:
        box.fill(text)
        box.press("Enter")
        page.wait_for_timeout(100)
    settle(page)
    assert link(page)["text"] == box.input_value() == second
    expect(page.locator(".sentence .text")).to_contain_text("Second")
