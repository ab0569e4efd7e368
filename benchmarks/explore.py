"""Hovering, picking a head, and changing page or option, once BERT has read the text."""

from statistics import median
from typing import Any

from playwright.sync_api import Page, sync_playwright

from headscope.model.catalogue import BERT

import driving
from common import report, sentence
from stopwatch import WINDOW, floor_app, time_click, time_rerun

_FRAME_MS = 1000 / 60
_DRAWN = """document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'
  && !document.querySelector('.hs-plot[aria-busy=true]')"""
_LAST_CHARTS = {
    "Positions": "Wavelengths",
    "Residual stream": "The sums through",
    "The whole model": "Each token's row",
    "Predictions": "Logit lens",
    "Syntax": "Span chart",
    "Attention": "After the softmax",
}

# For each of some events: the frames until the lines change, and the milliseconds until that frame is painted.
_FRAMES = """async (explorer, [action, pause]) => {
  const [act, canvas, results] = [new Function('explorer', 'turn', action), explorer.querySelector('.between canvas'), []];
  const context = canvas.getContext('2d');
  let strokes = 0;
  context.stroke = () => (strokes++, CanvasRenderingContext2D.prototype.stroke.call(context));
  for (let turn = 0; turn < 11; turn++) {
    await new Promise((done) => setTimeout(done, pause));
    await new Promise(requestAnimationFrame);
    const [start, before] = [performance.now(), strokes];
    act(explorer, turn);
    let frames = 1;
    for (; strokes === before; frames++) await new Promise(requestAnimationFrame);
    await new Promise((done) => setTimeout(done));
    results.push([frames, performance.now() - start]);
  }
  return results;
}"""
_HOVER = (
    "explorer.querySelector('.query').children[turn + 1].dispatchEvent(new MouseEvent('mouseover', {bubbles: true}))"
)
_PICK = """const key = turn % 4 < 2 ? 'ArrowRight' : 'ArrowDown';
  explorer.querySelector('.grid canvas').dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"""


def _frames(page: Page, action: str, pause: int) -> tuple[int, float]:
    frames, times = zip(*page.locator(".explorer").evaluate(_FRAMES, [action, pause]), strict=True)
    page.locator(".column.query").dispatch_event("mouseleave")
    return max(frames), median(times)


def _interactions(page: Page, tokens: int, sent: list[Any]) -> None:
    sent.clear()
    frames, taken = _frames(page, _HOVER, 60)
    figures = f"frame {frames}", f"{taken:.0f} ms", f"{len(sent)} messages"
    report(f"hover, {tokens} tokens", *figures, met=frames == 1 and not sent)
    if tokens <= 128:
        frames, taken = _frames(page, _PICK, 1500)
        report(f"another head, {tokens} tokens", f"frame {frames}", f"{taken:.0f} ms", met=taken <= 3 * _FRAME_MS)


def _changes(page: Page, one_chart: Page) -> None:
    """Each page and a view option, until every chart on it is drawn."""
    has = "[...document.querySelectorAll('.hs-title')].some((title) => title.textContent.startsWith(`{}`))"
    clicks = {name: has.format(last) for name, last in _LAST_CHARTS.items()}
    for unit, summed in ("Words", "true"), ("Pieces", "false"):
        clicks[unit] = f"deep('.help').textContent.includes('summed') === {summed}"
    times: dict[str, list[float]] = {name: [] for name in clicks}
    floors = []
    for _ in range(6):
        for name, done in clicks.items():
            target = driving.menu_entry(page, name) if name in _LAST_CHARTS else page.get_by_text(name, exact=True)
            times[name].append(time_click(target, f"{done} && {_DRAWN}"))
        floors += [time_rerun(one_chart), time_rerun(one_chart)]
    floor = median(floors[2:])
    report("a rerun with one chart", f"{floor:.2f} s")
    for name, (_, *samples) in times.items():
        taken = median(samples)
        report(f"change to {name}", f"{taken:.2f} s", f"{taken / floor:.1f} ×", met=taken <= 3 * floor)


def measure() -> None:
    with sync_playwright() as playwright, driving.app("--device=cpu", "--models", BERT) as (url, _):
        browser = driving.launch(playwright)
        page, sent = browser.new_page(viewport=WINDOW), []
        page.on("websocket", lambda socket: socket.on("framesent", sent.append))
        for tokens in 512, 128, 32:
            driving.visit(page, url, model=BERT, text=sentence(tokens))
            _interactions(page, tokens, sent)
        with floor_app(browser, chart=1) as one_chart:
            _changes(page, one_chart)
