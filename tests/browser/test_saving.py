"""Saved figures, the offline page and notebooks, in Chromium."""

import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import headscope

import driving
from driving import visit

SVG = "{http://www.w3.org/2000/svg}"
TEXT = "The 図 cat </script> <b>sat</b>"


def save(page, button):
    with page.expect_download() as saved:
        button.click()
    return saved.value.path()


@pytest.mark.parametrize(("path", "figures"), [("", 9), ("syntax", 3), ("block", 2)])
def test_every_figure_saves_as_png_and_as_vector_svg(path, figures, page, url):
    visit(page, url, path, text=TEXT, layer=1, head=3, token=1, ablate="0.2")
    buttons = page.get_by_role("button", name="as SVG").all()
    assert len(buttons) == figures
    written = []
    for button in buttons:
        root = ElementTree.parse(save(page, button)).getroot()
        assert not list(root.iter(f"{SVG}image"))
        assert len(list(root.iter(f"{SVG}path"))) > 5
        written.append(" ".join(root.itertext()))
    assert all("Model: bundled" in text and "図" in text and "Experiment: " in text for text in written)
    assert sum("head 0.2 zeroed" not in text for text in written) == (path == "syntax")  # the tree before the change
    assert path or sum("Head 1.3" in text for text in written) == 2
    for button in page.get_by_role("button", name="as PNG").all():
        with Image.open(save(page, button)) as image:
            assert image.width > 1000
            assert np.asarray(image.convert("L")).std() > 5


def test_the_save_menu_gives_numbers_and_an_offline_page(new_page, url, bundled, tmp_path):
    page, offline, trace = new_page(), new_page(offline=True), bundled.run(TEXT)
    visit(page, url, text=TEXT, layer=2, head=1, score="next")
    page.locator(".st-key-hs-save button").first.click()
    np.testing.assert_allclose(
        np.load(save(page, page.get_by_role("button", name="NPZ")))["attention"], trace.attention, atol=1e-6
    )
    (tmp_path / "page.html").write_bytes(save(page, page.get_by_role("button", name="Offline page")).read_bytes())

    requests = []
    offline.on("request", lambda request: requests.append(request.url))
    offline.goto((tmp_path / "page.html").as_uri())
    expect(offline.locator(".title")).to_have_text("Head 2.1")
    expect(offline.locator(".heads strong")).to_contain_text("Heads by next token")
    expect(offline.locator(".about")).to_contain_text(TEXT)
    assert [name.lstrip("·") for name in offline.locator(".key .name").all_inner_texts()] == trace.tokens
    offline.locator(".grid canvas").press("ArrowDown")
    layer, head = map(int, offline.locator(".title").inner_text().split()[1].split("."))
    assert (layer, head) != (2, 1)
    offline.locator(".query .token").nth(1).hover()
    shown = [float(text) for text in offline.locator(".key .value").all_inner_texts()]
    assert shown == pytest.approx(trace.attention[layer, head, 1].tolist(), abs=6e-5)
    assert len(requests) == 1
    assert save(offline, offline.get_by_role("button", name="Save the lines as PNG")).stat().st_size > 1000


def test_an_encoder_decoder_page_has_all_three_attentions(page, tiny, tmp_path):
    trace = tiny("t5").run("The cat sat", target="The dog ran home and sat on the mat")
    headscope.figures.explorer(trace).save(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    page.get_by_role("button", name="Decoder").click()
    page.locator(".query .token").first.hover()
    assert set(page.locator(".key .value").all_inner_texts()[1:]) == {"masked"}
    page.get_by_role("button", name="Cross-attention").click()
    expect(page.locator(".query .token")).to_have_count(len(trace.target_tokens))
    expect(page.locator(".key .token")).to_have_count(len(trace.tokens))


def test_several_explorers_share_a_notebook_in_jupyterlab(page, tmp_path):
    cells = [
        "import headscope, torch\nheadscope.load().run('The cat sat.')",
        "headscope.show(torch.eye(2).expand(2, 3, 2, 2), ['<b>', 'y'])",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel),
        tmp_path / "test.ipynb",
    )
    port = driving.free_port()
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"]
    options += ["--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    home = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with driving.running([sys.executable, "-m", "jupyterlab", *options], port, cwd=tmp_path, env=os.environ | home):
        page.set_viewport_size({"width": 1440, "height": 1800})
        page.goto(f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token=test")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        first, second = page.locator(".explorer").first, page.locator(".explorer").nth(1)
        expect(second.locator(".key .name")).to_have_text(["<b>", "y"])
        first.locator(".grid canvas").click(position={"x": 60, "y": 60})
        page.keyboard.press("ArrowDown")
        expect(first.locator(".title")).to_have_text("Head 1.0")
        expect(second.locator(".title")).to_have_text("Head 0.0")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.goto("about:blank")


def test_a_page_saved_by_the_first_release_still_works(page):
    stored = Path(__file__).parent.parent / "release" / "stored"
    page.goto((stored / "export.html").as_uri())
    page.locator(".query .token").nth(2).hover()
    shown = [float(text) for text in page.locator(".key .value").all_inner_texts()]
    assert shown == pytest.approx(np.load(stored / "export.npz")["attention"][0, 0, 2].tolist(), abs=6e-5)


def test_a_dark_page_saves_dark_on_white_with_its_whole_legend(new_page, url, bundled):
    text = "The old man painted the small door red."
    tokens = bundled.run(text).tokens
    page = new_page(color_scheme="dark")
    visit(page, url, "residual", text=text)
    panel = page.locator(".hs-panel").filter(has=page.locator(".legendtext")).first

    def saved():
        root = ElementTree.parse(save(page, panel.get_by_role("button", name="as SVG"))).getroot()
        return root, [each for each in root.iter(f"{SVG}text") if each.get("class") == "legendtext"]

    root, entries = saved()
    assert root[0].get("fill") == "#ffffff"
    assert len(entries) == len(tokens)
    assert all("fill: rgb(28, 36, 48)" in entry.get("style") for entry in entries)
    assert all(each.get("height") == "0" for each in root.iter(f"{SVG}rect") if each.get("class") == "scrollbar")

    page.evaluate("document.documentElement.toggleAttribute('data-hs-save-in-theme')")
    root, entries = saved()
    assert root[0].get("fill") == "rgb(17, 21, 28)"
    assert "fill: rgb(232, 236, 242)" in entries[0].get("style")

    page.add_style_tag(content=".hs-plot { height: 220px !important; }")  # as on a crowded slide
    driving.settle(page)
    expect(panel.locator(".scrollbar")).to_have_attribute("height", "0")
