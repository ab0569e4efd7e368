"""Choosing the next token and replying in a chat, in Chromium."""

import json

from playwright.sync_api import expect

from driving import LAPTOP, click, link, settle, visit


def open_model(page, url, folder, **parameters):
    visit(page, url, "predictions", text="The cat sat", **parameters)
    page.get_by_role("combobox", name="Model").click()
    page.keyboard.type("Another")
    page.get_by_role("option", name="Another model").click()
    box = page.get_by_label("Hugging Face name or local folder")
    box.fill(str(folder))
    box.press("Enter")
    expect(page.get_by_role("button", name="Draw a token")).to_be_visible()
    settle(page)


def test_a_click_beside_a_bar_takes_its_token_and_a_reply_makes_a_turn(new_page, url, checkpoint, tiny):
    page = new_page(**LAPTOP)
    open_model(page, url, checkpoint("chat"), top_k=2)
    plot = page.locator(".hs-panel", has_text="Next token after").locator(".hs-plot")
    row = sorted((tick.bounding_box() for tick in plot.locator(".ytick").all()), key=lambda box: box["y"])[4]
    whole = plot.bounding_box()
    place = whole["x"] + 0.7 * whole["width"], row["y"] + row["height"] / 2
    page.mouse.move(*place)
    page.mouse.click(*place)
    expect(page.get_by_text("1 token was chosen by hand.")).to_be_visible()
    settle(page)
    assert link(page)["written"] == str(int(tiny("chat").run("The cat sat").logits[-1].topk(5).indices[4]))
    click(page, "Undo")
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("The cat sat")

    page.get_by_text("Chat", exact=True).click()
    reply = page.get_by_label("Reply", exact=True)
    reply.fill("Who sat?")
    reply.press("Enter")
    expect(page.get_by_label("Sentence", exact=True)).to_have_value("Who sat?")
    settle(page)
    expect(reply).to_have_value("")
    asked, _answer = json.loads(link(page)["turns"])
    assert asked == "The cat sat"
