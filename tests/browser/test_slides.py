"""Presenting, in Chromium."""

import pytest
from playwright.sync_api import expect

from headscope.app_pages.learn.lessons import bundled_lessons
from headscope.model.catalogue import GPT2

from driving import click, settle, type_sentence, visit
from english import english_in_browser

SCREENS = (1280, 720), (1024, 768), (1920, 1080)
_DOWNLOADED = GPT2, "HuggingFaceTB/SmolLM2-135M-Instruct"
LESSONS = [
    pytest.param(name, marks=[pytest.mark.pretrained] if lesson.steps[0].settings.get("model") in _DOWNLOADED else [])
    for name, lesson in bundled_lessons().items()
]
# What is wrong with the slide on screen, once its charts are drawn.
FAULTS = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  do { await frame(); await frame(); } while (document.querySelector('.hs-plot[aria-busy=true]'));
  const roots = [document, ...[...document.querySelectorAll('[class*=st-key-hs] div')].map((each) => each.shadowRoot).filter(Boolean)];
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const faults = [];
  for (const pane of all('[data-testid=stMain], .tiles, .scroller, .text, .hs-table, .hs-drawing, .hs-worksheet')) {
    if (pane.scrollHeight > pane.clientHeight + 2 || pane.scrollWidth > pane.clientWidth + 2) faults.push(`${pane.className} scrolls`);
  }
  const figures = all('.hs-figure:has(*), .board').map((each) => each.getBoundingClientRect());
  const words = document.querySelector('.st-key-hs-lesson').getBoundingClientRect();
  if (!figures.some((box) => box.height > 0.3 * innerHeight)) faults.push('no large figure');
  if (figures.some((box) => box.top < words.bottom || box.bottom > innerHeight || box.right > innerWidth)) faults.push('a figure is cut');
  const least = (selector, pixels) => all(selector).forEach((text) => {
    const size = parseFloat(getComputedStyle(text).fontSize) * (text.getScreenCTM ? Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b) : 1);
    if (size < pixels) faults.push(`${text.textContent} is ${size.toFixed(1)} px`);
  });
  least('.hs-say', 20);
  least('.token .name, .xtick text, .ytick text, .hs-drawing text:not([opacity]), .hs-caption, .hs-line td', 12);
  if (all('.hs-invite:lang(zh)').some((text) => getComputedStyle(text).fontStyle !== 'normal')) faults.push('false italics');
  return [...new Set(faults)];
}"""

# Only a step's words differ between languages, and swapping them in place is far quicker than a second visit.
WORDS = """([lang, ...words]) => ['.hs-say', '.hs-invite'].forEach((part, at) => {
  Object.assign(document.querySelector(part), { lang, textContent: words[at] });
})"""


def at_step(page, number):
    expect(page.locator(".hs-lesson-title")).to_contain_text(f"· {number}/")


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_step_fits_every_screen(lesson, page, url):
    visit(page, url, "learn", lesson=lesson, present=1)
    faults = {}
    for number, step in enumerate(bundled_lessons()[lesson].steps, 1):
        at_step(page, number)
        settle(page)
        for width, height in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            for language in "zh", "en":
                page.evaluate(WORDS, [language, step.say[language], step.invite[language]])
                if found := page.evaluate(FAULTS):
                    faults[number, language, width] = found
        page.keyboard.press("PageDown")
    assert faults == {}


@pytest.mark.pretrained
@pytest.mark.parametrize("lesson", ["attention", "hand", "heads", "block", "residual"])
def test_the_first_lessons_fit_the_screen_and_need_no_english(lesson, page, url):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, url, "learn", lesson=lesson, present=1, language="zh")
    for number in range(1, len(bundled_lessons()[lesson].steps) + 1):
        at_step(page, number)
        settle(page)
        assert (number, page.evaluate(FAULTS), english_in_browser(page)) == (number, [], set())
        page.keyboard.press("PageDown")


def test_the_keys_work_after_any_control(page, url):
    def move(key, to):
        page.keyboard.press(key)
        at_step(page, to)
        settle(page)

    visit(page, url, "learn", lesson="positions")
    click(page, "Present")
    expect(page.get_by_role("link", name="Positions")).to_be_hidden()
    type_sentence(page, "My own words")
    move("ArrowRight", 2)
    page.get_by_role("combobox", name="Dimensions").click()
    page.keyboard.press("Escape")
    settle(page)
    expect(page.get_by_role("button", name="Leave")).to_be_visible()
    move("ArrowRight", 3)
    page.get_by_role("slider").press("Home")
    settle(page)
    move("ArrowRight", 4)
    page.locator(".query .token").nth(2).click()
    move("ArrowDown", 5)
    page.get_by_text("normalisation", exact=True).click()
    move("ArrowLeft", 4)
    page.get_by_label("Sentence", exact=True).click()
    move("PageUp", 3)
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Positions")).to_be_visible()
