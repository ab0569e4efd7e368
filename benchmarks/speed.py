"""The app in Chromium, beside BertViz and the floor."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers
from playwright.sync_api import Browser, Page, Route, TimeoutError, sync_playwright

from headscope.model.catalogue import BERT
from headscope.model.native import ASSETS

import driving
from common import report, seconds, sentence, typical

HERE = Path(__file__).parent
_SCRIPTS = {"require": "requirejs/require.js", "d3": "d3/dist/d3.min.js", "jquery": "jquery/dist/jquery.min.js"}
_BERTVIZ_LIMIT = 60

# Resolves with the seconds from the next key press or click until the frame after `done` first holds.
_STOPWATCH = """(done) => {
  const holds = new Function(`return ${done}`);
  const deep = (selector) => [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')]
    .map((host) => host.shadowRoot?.querySelector(selector)).find(Boolean);
  window.deep = deep;
  window.stopwatch = new Promise((resolve) => {
    const start = (event) => {
      for (const type of ['keydown', 'pointerdown']) window.removeEventListener(type, start, true);
      const check = () => (holds() ? setTimeout(() => resolve((performance.now() - event.timeStamp) / 1000)) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    };
    for (const type of ['keydown', 'pointerdown']) window.addEventListener(type, start, true);
  });
}"""
_DRAWN = """document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'
  && [...document.querySelectorAll('[data-testid=stPlotlyChart]')].every((chart) => chart.querySelector('.gtitle'))"""


def _enter(page: Page, text: str, done: str) -> float:
    box = page.get_by_label("Sentence", exact=True)
    box.fill(text)
    page.evaluate(_STOPWATCH, done)
    box.press("Enter")
    taken = page.evaluate("window.stopwatch")
    driving.settle(page)
    return taken


def _floors(browser: Browser) -> tuple[float, float]:
    """An empty rerun, and one with a chart, under the app's own Streamlit settings."""
    port, page, floors = driving.free_port(), browser.new_page(), []
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        HERE / "floor_app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    with driving.running(command, port, cwd=ASSETS.parent):
        for parameters, shown in ({}, "[data-testid=stText]"), ({"chart": 1}, ".gtitle"):
            driving.visit(page, f"http://127.0.0.1:{port}", **parameters)
            texts = (sentence(8) for _ in range(9))
            floors.append(
                median(
                    [_enter(page, t, f"document.querySelector('{shown}')?.textContent === '{t}'") for t in texts][2:]
                )
            )
    page.close()
    return floors[0], floors[1]


def _bertviz(browser: Browser, view: str, theirs: Any, tokenizer: Any, tokens: int) -> float:
    """A forward pass, building the HTML, and drawing it."""
    import bertviz

    def local_script(route: Route) -> None:
        name = route.request.url.rsplit("/", 1)[1].split(".")[0]
        route.fulfill(path=HERE / "node_modules" / _SCRIPTS[name]) if name in _SCRIPTS else route.abort()

    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    page.route(re.compile("^http"), local_script)
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        start = time.perf_counter()
        inputs = tokenizer(sentence(tokens), return_tensors="pt")
        attention = theirs(**inputs, output_attentions=True).attentions
        path = Path(folder) / "view.html"
        path.write_text(
            '<!doctype html><meta charset="utf-8">'
            + getattr(bertviz, view)(attention, inputs.tokens(), html_action="return").data,
            encoding="utf-8",
        )
        lines = tokens * tokens * (144 if view == "model_view" else 12)
        try:
            page.goto(path.as_uri(), wait_until="commit")
            page.wait_for_function(
                f"document.getElementsByTagName('line').length >= {lines}", timeout=1000 * _BERTVIZ_LIMIT
            )
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        except TimeoutError:
            print(f"BertViz's {view} was not drawn in {_BERTVIZ_LIMIT} s, so its time is a lower bound.")
        taken = time.perf_counter() - start
    page.close()
    return taken


def _frames(page: Page, action: str) -> float:
    """The milliseconds that an event's handler takes and until its frame is painted, as a median."""
    script = f"""async () => {{
      const times = [];
      for (let turn = 0; turn < 9; turn++) {{
        await new Promise((done) => setTimeout(done, 1500));
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        {action};
        await new Promise((done) => setTimeout(done));
        times.push(performance.now() - start);
      }}
      return times;
    }}"""
    return median(page.evaluate(script.replace("1500", "60") if "mouseover" in action else script))


def _interactions(page: Page, tokens: int, sent: list[Any]) -> None:
    before = len(sent)
    hover = _frames(
        page, "deep('.query').children[turn + 1].dispatchEvent(new MouseEvent('mouseover', {bubbles: true}))"
    )
    report(
        f"hover, {tokens} tokens",
        f"{hover:.0f} ms",
        f"{len(sent) - before} messages",
        met=hover <= 1000 / 60 and len(sent) == before,
    )
    if tokens <= 128:
        page.evaluate("deep('.query').dispatchEvent(new MouseEvent('mouseleave'))")
        pick = _frames(
            page, "deep('.grid canvas').dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown', bubbles: true}))"
        )
        report(f"another head, {tokens} tokens", f"{pick:.0f} ms", met=pick <= 3 * 1000 / 60)
    driving.settle(page)


def _changes(page: Page, floor: float) -> None:
    """Each page and a view option, until every chart on it is drawn."""
    marks = {
        "Positions": "Wavelengths",
        "Residual stream": "The sums through",
        "Inside a block": "X in layer",
        "Predictions": "Logit lens",
    }
    marks |= {"Syntax": "Span chart", "Attention": "After the softmax"}
    has = "[...document.querySelectorAll('.gtitle')].some((title) => title.textContent.startsWith('{}'))"
    clicks = [(name, page.get_by_role("link", name=name, exact=True), has.format(mark)) for name, mark in marks.items()]
    for unit in "Words", "Pieces":
        clicks.append(
            (
                unit,
                page.get_by_text(unit, exact=True),
                f"deep('.help').textContent.includes('summed') === {str(unit == 'Words').lower()}",
            )
        )
    times: dict[str, list[float]] = {}
    for _ in range(4):
        for name, target, done in clicks:
            page.evaluate(_STOPWATCH, f"{done} && {_DRAWN}")
            target.click()
            times.setdefault(name, []).append(page.evaluate("window.stopwatch"))
            driving.settle(page)
    for name, taken in times.items():
        report(
            f"change to {name}",
            f"{median(taken[1:]):.2f} s",
            f"{median(taken[1:]) / floor:.1f} × a rerun with one chart",
            met=median(taken[1:]) <= 3 * floor,
        )


def _cold_start(browser: Browser) -> None:
    def start() -> float:
        page, began = browser.new_page(), time.perf_counter()
        with driving.app() as (url, _):
            page.goto(url)
            page.locator(".explorer[data-tokens]").wait_for(timeout=driving.TIMEOUT_MS)
            taken = time.perf_counter() - began
        page.close()
        return taken

    imports = typical(
        lambda: seconds(lambda: subprocess.run([sys.executable, "-c", "import torch, streamlit"], check=True)), 3
    )
    taken = typical(start, 3)
    report(
        "cold start", f"{taken:.1f} s", f"{taken / imports:.1f} × importing ({imports:.1f} s)", met=taken <= 2 * imports
    )


def measure() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    theirs = transformers.AutoModel.from_pretrained(BERT, attn_implementation="eager").eval()

    @torch.inference_mode()
    def forward(tokens: int) -> float:
        return seconds(lambda: theirs(**tokenizer(sentence(tokens), return_tensors="pt"), output_attentions=True))

    with sync_playwright() as playwright:
        browser = driving.launch(playwright)
        empty, one_chart = _floors(browser)
        report("Streamlit rerun", f"empty {empty:.2f} s", f"with one chart {one_chart:.2f} s")
        peers = {
            tokens: _bertviz(browser, view, theirs, tokenizer, tokens)
            for tokens, view in ((32, "model_view"), (128, "head_view"))
        }
        with driving.app("--device=cpu", "--models", BERT) as (url, _):
            page, sent, received = browser.new_page(viewport={"width": 1440, "height": 1000}), [], []
            page.on("websocket", lambda socket: socket.on("framesent", sent.append))
            driving.visit(page, url, model=BERT)
            for tokens, times_faster in (512, 0), (128, 20), (32, 10):
                floor = empty + typical(lambda tokens=tokens: forward(tokens))
                texts = (sentence(tokens) for _ in range(6))
                taken = median(
                    [_enter(page, t, f"deep('.text').textContent === '[CLS]{t.replace(' ', '')}[SEP]'") for t in texts][
                        1:
                    ]
                )
                peer = (
                    [f"{peers[tokens] / taken:.0f} × faster than BertViz ({peers[tokens]:.1f} s)"]
                    if times_faster
                    else []
                )
                met = taken <= 2 * floor and peers.get(tokens, 0) >= times_faster * taken
                report(
                    f"Enter to painted, {tokens} tokens",
                    f"{taken:.2f} s",
                    f"{taken / floor:.1f} × the floor ({floor:.2f} s)",
                    *peer,
                    met=met,
                )
                _interactions(page, tokens, sent)
            _changes(page, one_chart)
            page.on("websocket", lambda socket: socket.on("framereceived", received.append))
            page.reload()
            driving.settle(page)
            received.clear()
            driving.type_sentence(page, sentence(512))
            size = sum(map(len, received))
            report("sent for 512 tokens", f"{size / 1e6:.1f} MB", met=size <= 5e6)
            page.close()
        _cold_start(browser)
