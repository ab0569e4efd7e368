"""Thirty visitors on one shared server, on loopback."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

from playwright.sync_api import expect, sync_playwright

import driving
from common import report, sentence
from visitor import Visitor

VISITORS, IN_BROWSER, PERIOD, ROUNDS = 30, 1, 10, 8


def _attend(visitor: Visitor, number: int, start: float, period: float, rounds: int) -> tuple[list[float], int]:
    """Each visitor's text holds their number, and every third has their own experiment."""
    times, faults = [], 0
    for turn in range(rounds):
        time.sleep(max(0.0, start + turn * period - time.perf_counter()))
        text = f"{sentence(14)} {number}"
        times.append(visitor.enter(text))
        seen = re.findall(r"changed model: head (\S+) ", re.sub("<[^>]*>", "", visitor.texts))
        faults += (
            bool(visitor.problems)
            or visitor.tokens != text.replace(" ", "")
            or seen != list(_experiment(number).values())
        )
    return times, faults


def _experiment(number: int) -> dict[str, str]:
    return {"ablate": f"{number // 8}.{number % 8}"} if number % 3 == 0 else {}


def measure() -> None:
    with driving.app("--shared", "--device=cpu") as (url, _), sync_playwright() as playwright:
        visitors = [Visitor(url, text="Hello", **_experiment(number)) for number in range(VISITORS - IN_BROWSER)]
        # The same mix of visitors, but one at a time.
        alone = [
            _attend(visitor, number, time.perf_counter() + 0.3, 0, 1)[0][0]
            for number, visitor in [*enumerate(visitors)] * 2
        ]
        page = driving.launch(playwright).new_page()
        driving.visit(page, url)

        phases, start = random.Random(0), time.perf_counter() + 1
        with ThreadPoolExecutor(VISITORS) as pool:
            jobs = [
                pool.submit(_attend, each, number, start + phases.uniform(0, PERIOD), PERIOD, ROUNDS)
                for number, each in enumerate(visitors)
            ]
            faults = 0
            for turn in range(ROUNDS):
                time.sleep(max(0.0, start + turn * PERIOD - time.perf_counter()))
                driving.type_sentence(page, text := sentence(15))
                expect(page.locator(".sentence .text")).to_have_text(f"<s>{text.replace(' ', '')}</s>")
                faults += page.locator(".st-key-hs-banner, [data-testid=stException]").count()
            results = [job.result() for job in jobs]
    together = [taken for times, _ in results for taken in times]
    faults += sum(count for _, count in results)
    lone, crowded = (quantiles(times, n=20)[-1] for times in (alone, together))
    report("one visitor at a time", f"median {median(alone):.2f} s", f"95th percentile {lone:.2f} s")
    figures = f"median {median(together):.2f} s", f"95th percentile {crowded:.2f} s", f"{crowded / lone:.1f} × alone"
    report(f"{VISITORS} visitors", *figures, met=crowded <= 3 * lone)
    report("errors, or another's text or experiment", f"{faults} in {len(together) + ROUNDS} sentences", met=not faults)
