"""From Enter to all of BERT's heads painted, beside BertViz and the floor."""

import re
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers
from playwright.sync_api import Browser, Page, Route, TimeoutError, sync_playwright

from headscope.model.catalogue import BERT

import driving
from common import report, seconds, sentence
from stopwatch import WINDOW, floor_app, time_enter, time_rerun

HERE = Path(__file__).parent
_SCRIPTS = {"require": "requirejs/require.js", "d3": "d3/dist/d3.min.js", "jquery": "jquery/dist/jquery.min.js"}
_BERTVIZ_LIMIT = 60
_PEERS = {32: ("model_view", 10), 128: ("head_view", 20)}  # the view, and how many times faster to be


def _bertviz(browser: Browser, view: str, theirs: Any, tokenizer: Any, tokens: int) -> float:
    """A forward pass, building the HTML, and drawing it."""
    import bertviz

    def local_script(route: Route) -> None:
        name = route.request.url.rsplit("/", 1)[1].split(".")[0]
        route.fulfill(path=HERE / "node_modules" / _SCRIPTS[name]) if name in _SCRIPTS else route.abort()

    page = browser.new_page(viewport=WINDOW)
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


def _painted(page: Page, tokens: int) -> float:
    text = sentence(tokens)
    return time_enter(page, text, f"deep('.text').textContent === '[CLS]{text.replace(' ', '')}[SEP]'")


def measure() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    theirs = transformers.AutoModel.from_pretrained(BERT, attn_implementation="eager").eval()

    @torch.inference_mode()
    def forward(tokens: int) -> float:
        return seconds(lambda: theirs(**tokenizer(sentence(tokens), return_tensors="pt"), output_attentions=True))

    with sync_playwright() as playwright, driving.app("--device=cpu", "--models", BERT) as (url, _):
        browser = driving.launch(playwright)
        peers = {tokens: _bertviz(browser, view, theirs, tokenizer, tokens) for tokens, (view, _) in _PEERS.items()}
        page, received = browser.new_page(viewport=WINDOW), []
        with floor_app(browser) as empty:
            driving.visit(page, url, model=BERT)
            for tokens, runs, target in (32, 15, 1.6), (128, 11, 1.4), (512, 5, 1.3):
                # Taking turns keeps the ratio steady on a machine whose speed drifts.
                samples = [(time_rerun(empty), forward(tokens), _painted(page, tokens)) for _ in range(runs + 1)]
                rerun, model, taken = map(median, zip(*samples[1:], strict=True))
                figures = [f"{taken:.2f} s", f"{taken / (rerun + model):.2f} × the floor ({model:.2f} + {rerun:.2f} s)"]
                met = taken <= target * (rerun + model)
                if tokens in peers:
                    figures.append(f"{peers[tokens] / taken:.0f} × faster than BertViz ({peers[tokens]:.1f} s)")
                    met &= peers[tokens] >= _PEERS[tokens][1] * taken
                report(f"Enter to painted, {tokens} tokens", *figures, met=met)

        page.on("websocket", lambda socket: socket.on("framereceived", received.append))
        page.reload()
        driving.settle(page)
        received.clear()
        driving.type_sentence(page, sentence(512))
        size = sum(map(len, received))
        report("sent for 512 tokens", f"{size / 1e6:.1f} MB", met=size <= 5e6)
