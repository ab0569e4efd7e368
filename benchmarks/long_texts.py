"""The Attention page on thousands of tokens: its time beside a fused pass of `transformers`, and its memory."""

import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch
import transformers
from playwright.sync_api import Browser, Page, sync_playwright

import driving
from common import gigabytes, report, seconds
from haystack import haystack
from stopwatch import WINDOW, time_click

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODERNBERT = "answerdotai/ModernBERT-base"
_RUNS = 2
_START = '[class*=st-key-hs-strip-message] button[kind="primary"]'


class Visit(NamedTuple):
    page: Page
    process: int
    at_rest: float  # GB, with the model loaded
    received: list[bytes]


def _text(tokenizer: Any, tokens: int, seed: int) -> str:
    text = haystack(seed, tokens).text
    places = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False).offset_mapping
    return text[: places[tokens - tokenizer.num_special_tokens_to_add() - 1][1]].rstrip()


def _visit(browser: Browser, url: str, process: int, model: str) -> Visit:
    page, received = browser.new_page(viewport=WINDOW), []
    page.set_default_timeout(600_000)
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    driving.visit(page, url, model=model)
    Path(f"/proc/{process}/clear_refs").write_text("5")  # forgets the peak of loading
    return Visit(page, process, gigabytes(process, "VmRSS"), received)


def _enter(page: Page, text: str) -> tuple[float, float]:
    """Give the seconds to the chosen head, and to all thumbnails."""
    driving.type_sentence(page, "A short text first.")
    box = page.get_by_label("Sentence", exact=True)
    box.fill(text)
    start = time.perf_counter()
    box.press("Enter")
    document = page.locator(".hs-document-text span")
    page.locator(_START).or_(document).first.wait_for()
    if not document.count():  # a pass that may take a minute waits for a click
        page.locator(_START).first.click()
    document.first.wait_for()
    to_head = time.perf_counter() - start
    page.locator(".explorer.grid-only[data-tokens]").wait_for()
    to_all = time.perf_counter() - start
    driving.settle(page)
    return to_head, to_all


def _peak(visit: Visit) -> float:
    return gigabytes(visit.process, "VmHWM") - visit.at_rest


def _times(browser: Browser) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    theirs = transformers.AutoModel.from_pretrained(SMOL, attn_implementation="sdpa", dtype=torch.float32).eval()
    samples = []
    with driving.app("--device=cpu", "--models", SMOL) as (url, process), torch.inference_mode():
        visit = _visit(browser, url, process.pid, SMOL)
        for seed in range(_RUNS):
            text = _text(tokenizer, 4096, seed)
            inputs = tokenizer(text, return_tensors="pt")
            samples.append(
                (seconds(lambda inputs=inputs: theirs(**inputs, use_cache=False)), *_enter(visit.page, text))
            )
        whole, to_head, to_all = map(median, zip(*samples, strict=True))
        for what, taken, target in ("the chosen head", to_head, 1.3), ("all thumbnails", to_all, 2.2):
            figures = f"{taken:.1f} s", f"{taken / whole:.2f} × the pass ({whole:.1f} s)"
            report(f"SmolLM2, 4,096 tokens: Enter to {what}", *figures, met=taken <= target * whole)

        title = "document.querySelector('.hs-panel strong').textContent"
        before = visit.page.evaluate(title)
        visit.received.clear()
        taken = time_click(visit.page.locator(".explorer canvas").first, f"{title} !== {before!r}")
        sent = sum(map(len, visit.received)) / 1e6
        figures = f"{taken:.2f} s", f"{taken / whole:.2f} × the pass", f"{sent:.2f} MB"
        report("another head", *figures, met=taken < whole / 10 and sent <= 2)
        report("the app's peak over the weights", f"{_peak(visit):.2f} GB", met=_peak(visit) <= 1.5)
        visit.page.close()


def _peak_at(browser: Browser, model: str, tokens: int) -> float:
    with driving.app("--device=cpu", "--models", model) as (url, process):
        visit = _visit(browser, url, process.pid, model)
        _enter(visit.page, _text(transformers.AutoTokenizer.from_pretrained(model), tokens, 0))
        visit.page.close()
        return _peak(visit)


def measure() -> None:
    with sync_playwright() as playwright:
        browser = driving.launch(playwright)
        _times(browser)
        peak = _peak_at(browser, MODERNBERT, 8192)
        report("ModernBERT, 8,192 tokens: the same", f"{peak:.2f} GB", met=peak <= 3)
        short, long = (_peak_at(browser, SMOL, tokens) for tokens in (800, 8000))
        report("SmolLM2's peak at 800 and 8,000 tokens", f"{short:.2f} and {long:.2f} GB", met=long <= 10 * short)
