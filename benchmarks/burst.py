"""A class that acts at the same instant, and one visitor whose job takes an hour. Linux only."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from headscope.model.catalogue import GPT2
from headscope.model.native import ASSETS

import driving
from common import gigabytes, report, sentence, typical
from visitor import Visitor

_SMALL_BUDGET = 0.3  # GB: less than thirty visitors' results, so that it is put to the test


@contextmanager
def _server(*flags: str) -> Iterator[tuple[str, int]]:
    with driving.app("--shared", "--device=cpu", "--models", GPT2, *flags) as (url, process):
        Visitor(url, model=GPT2, text="Warm up").socket.close()
        yield url, process.pid


def _at_once(visitors: Sequence[Visitor], act: Callable[[Visitor], float]) -> list[float]:
    with ThreadPoolExecutor(len(visitors)) as pool:
        waits = list(pool.map(act, visitors))
    assert not any(each.problems for each in visitors), [each.problems for each in visitors]
    return waits


def _send_own(visitor: Visitor, tokens: int) -> float:
    wait = visitor.enter(text := sentence(tokens))
    assert visitor.tokens == text.replace(" ", ""), "another visitor's text"
    return wait


def same_text(count: int, most_gigabytes: float) -> None:
    with _server() as (url, process):
        lone, text = typical(lambda: Visitor(url).open(model=GPT2, text=sentence(202)), 3), sentence(202)
        last = max(_at_once([Visitor(url) for _ in range(count)], lambda each: each.open(model=GPT2, text=text)))
        peak = gigabytes(process, "VmHWM")
    figures = f"{peak:.2f} GB", f"the last waits {last:.1f} s, {last / lone:.1f} × a lone visitor"
    report(
        f"{count} open the same 200 tokens", *figures, met=peak < most_gigabytes and (count > 30 or last <= 15 * lone)
    )


def different_texts() -> None:
    with _server(f"--memory={_SMALL_BUDGET}") as (url, process):
        visitors = [Visitor(url, model=GPT2, text="Hello") for _ in range(30)]
        before = gigabytes(process, "VmRSS")
        Path(f"/proc/{process}/clear_refs").write_text("5")  # forgets the peak of loading
        waits = _at_once(visitors, lambda each: _send_own(each, 127))
        peak = gigabytes(process, "VmHWM")
    figures = f"{peak:.2f} GB, {peak - before:.2f} over idle", f"median {median(waits):.1f} s, last {max(waits):.1f} s"
    met = peak - before <= _SMALL_BUDGET and median(waits) <= 0.6 * max(waits)
    report(f"30 send their own 125 tokens, with --memory {_SMALL_BUDGET}", *figures, met=met)


def short_sentences() -> None:
    with driving.app("--shared", "--device=cpu") as (url, _):
        visitors = [Visitor(url, text="Hello") for _ in range(100)]
        last = median(max(_at_once(visitors, lambda each: _send_own(each, 14))) for _ in range(3))
    report("100 send short sentences", f"the last waits {last:.1f} s")


def _others(url: str) -> dict[str, float]:
    def write_on() -> float:
        return Visitor(url, model=GPT2, text=sentence(12)).click("Continue")

    def lesson() -> float:
        """Each step once, on a sentence that no cache has."""
        text, other = (f"{sentence(7)} {name} gave a drink to" for name in ("John", "Mary"))
        visitor = Visitor(url)
        steps = [visitor.open("learn", lesson="explanation", slide=str(step)) for step in range(6)]
        return sum(steps) + visitor.open("experiments", model=GPT2, experiment="patch", text=text, other=other)

    return {"Continue": typical(write_on, 3), "a lesson": typical(lesson, 2)}


def beside_a_long_job() -> None:
    def compare(job: str) -> None:
        time.sleep(5)
        ratios = {name: wait / alone[name] for name, wait in _others(url).items()}
        report(job, *(f"{name}: {ratio:.1f} × alone" for name, ratio in ratios.items()), met=max(ratios.values()) <= 3)

    with _server() as (url, _), sync_playwright() as playwright:
        alone, text = _others(url), sentence(501)
        patcher = Visitor(url, "experiments", model=GPT2, experiment="patch", text=f"the {text}", other=f"a {text}")
        report("before patching 500 tokens", *patcher.problems)
        patcher.click("Patch each head and each position")
        compare("while one patches 500 tokens")
        patcher.socket.close()

        page, trees = driving.launch(playwright).new_page(), (ASSETS / "examples.ptb").read_bytes()
        driving.visit(page, url, "treebank", model=GPT2, treebank="heads")
        upload = {"name": "big.ptb", "mimeType": "text/plain", "buffer": trees * (9_900_000 // len(trees))}
        driving.click(page, "Your own treebank")
        page.locator("input[type=file]").set_input_files(upload)
        page.get_by_role("button", name="Score every head").click(timeout=driving.TIMEOUT_MS)
        compare("while one scores 10 MB of trees")


def another_head() -> None:
    with _server() as (url, process):
        texts = {Visitor(url): sentence(502) for _ in range(10)}

        def pick(layer: int) -> Callable[[Visitor], float]:
            return lambda each: each.open(model=GPT2, text=texts[each], layer=str(layer), head="3")

        _at_once(list(texts), pick(0))
        alone = pick(1)(next(iter(texts)))
        last = median(max(_at_once(list(texts), pick(layer))) for layer in (4, 7, 10))
        figures = f"the last waits {last:.2f} s", f"alone {alone:.2f} s", f"{gigabytes(process, 'VmHWM'):.2f} GB"
    report("10 with 500 tokens pick another head", *figures, met=last < 2)


def measure() -> None:
    same_text(30, 2.5)
    same_text(100, 3.0)
    different_texts()
    short_sentences()
    beside_a_long_job()
    another_head()
