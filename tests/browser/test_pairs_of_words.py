"""The explorer's sentence: its strongest link, a pair by two clicks, and the heads that link the pair."""

from dataclasses import replace

import pytest
import torch
from playwright.sync_api import expect

import headscope
from headscope.analysis.heads import rank_heads, strongest_link

from driving import link, settle, visit

TEXT = "The little girl who found the ball opened the door."


@pytest.fixture
def offline(page, tmp_path):
    def offline(explorer):
        explorer.save(tmp_path / "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page.locator(".text span")

    return offline


def chips(weights):
    return [f"{head} ({weight:.2f})" for head, weight in rank_heads(weights, 4) if weight >= 0.05]


def places(locator):
    return tuple(int(each.get_attribute("data-at")) for each in locator.all())


def test_the_strongest_link_shows_unpinned_for_each_head(page, offline, bundled):
    explorer = headscope.figures.explorer(bundled.run(TEXT), layer=4, head=0)
    offline(explorer)
    for head in range(8):
        shown = places(page.locator(".text .followed")) + places(page.locator(".text .sought"))
        assert shown == strongest_link(explorer.maps, 4, head)
        expect(page.locator(".readout")).to_contain_text(f"{explorer.maps.values[4, head][shown]:.2f}")
        page.locator(".grid canvas").press("ArrowRight")
    expect(page.locator(".pinned, .actions button")).to_have_count(0)


def test_two_clicks_or_the_keyboard_choose_a_pair_and_nothing_moves(page, offline, bundled):
    trace = bundled.run(TEXT)
    words = offline(replace(headscope.figures.explorer(trace), off=frozenset({(0, 1)})))
    before = page.locator(".grid canvas").bounding_box()
    words.nth(3).click()
    words.nth(8).click()
    expect(page.locator(".chips button")).to_have_text(chips(trace.attention[:, :, 3, 8]))
    assert page.locator(".grid canvas").bounding_box() == before
    page.locator(".chips button").first.press("Enter")
    expect(page.locator(".title")).to_have_text(f"Head {rank_heads(trace.attention[:, :, 3, 8])[0][0]}")
    expect(page.locator(".chips [aria-pressed=true]")).to_be_focused()

    page.keyboard.press("Shift+Tab")
    for key in "Home", "ArrowRight", "ArrowRight", "Enter":
        page.keyboard.press(key)
    assert places(page.locator(".pinned")) == (2,)
    for key in "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(page.locator(".chips button")).to_have_text(chips(trace.attention[:, :, 2, 3]))
    expect(page.locator(".text [tabindex='0']")).to_have_count(1)

    expect(page.locator(".off-key")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save the grid of heads as SVG").click()
    assert saved.value.path().read_text().count('class="off"') == 2  # the head, and the key


def test_the_later_word_looks_and_a_masked_or_unlinked_pair_says_so(page, offline, tiny):
    words = offline(headscope.figures.explorer(tiny("gpt2").run("The cat sat")))
    words.nth(0).click()
    words.nth(2).click()
    assert places(page.locator(".query [aria-pressed=true], .key [aria-pressed=true]")) == (2, 0)
    page.locator(".query .token").nth(1).click()
    page.locator(".key .token").nth(2).click()
    expect(page.locator(".linking")).to_contain_text("masked")

    words = offline(headscope.show(torch.eye(2).expand(2, 3, 2, 2), ["x", "y"]))
    words.nth(0).click()
    words.nth(1).click()
    expect(page.locator(".linking")).to_contain_text("No head links")


def test_the_app_ranks_heads_for_a_long_text_and_its_toolbar_switches_one_off(page, url, bundled):
    text = "The dog ran home. " * 60  # too long for every head to be sent
    visit(page, url, text=text, layer=0, head=0)
    page.locator(".text span").nth(2).click()
    page.locator(".text span").nth(3).click()
    weights = bundled.run(text).attention[:, :, 2, 3]
    expect(page.locator(".chips button")).to_have_text(chips(weights))
    page.locator(".chips button").nth(1).click()
    page.locator(".actions").get_by_role("button", name="off").click()
    expect(page.locator(".off-key")).to_be_attached()
    settle(page)
    head = rank_heads(weights)[1][0]
    assert [link(page)[name] for name in ("ablate", "token", "key")] == [str(head), "2", "3"]
    expect(page.locator(".actions").get_by_role("button", name="on")).to_be_focused()
