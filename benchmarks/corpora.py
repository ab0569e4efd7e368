"""Scanning a corpus and scoring pairs against `transformers`, and a sweep's estimate against the sweep."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import torch
import transformers
from playwright.sync_api import sync_playwright

import headscope
from headscope.model.batching import by_length
from headscope.model.catalogue import GPT2
from headscope.model.corpus import BATCH_TOKENS
from headscope.model.native import ASSETS
from headscope.pairs.reading import read_pairs
from headscope.pairs.scoring import score_pairs
from headscope.pairs.sheets import read_sheet

import driving
from common import in_turns, report, seconds

_TEXTS = (ASSETS / "corpus.txt").read_text("utf-8").splitlines()
_HERE = Path(__file__).parent
# The child reads its own peak, since the one that the system reports to a parent starts from the parent's.
_SCAN = """import os, sys, common, headscope
headscope.scan(headscope.load(device="cpu"), open(sys.argv[1], encoding="utf-8"))
print(common.gigabytes(os.getpid(), "VmHWM"))"""


@torch.no_grad()
def scanning() -> None:
    ours, tokenizer = headscope.load(GPT2, device="cpu"), transformers.AutoTokenizer.from_pretrained(GPT2)
    theirs = transformers.AutoModel.from_pretrained(GPT2, attn_implementation="eager")
    tokenizer.pad_token = tokenizer.eos_token

    def reference() -> None:
        for batch in by_length(list(map(len, tokenizer(_TEXTS).input_ids)), BATCH_TOKENS):
            inputs = tokenizer([_TEXTS[at] for at in batch], padding=True, return_tensors="pt")
            theirs(**inputs, output_attentions=True, use_cache=False)

    headscope.scan(ours, _TEXTS[:5])
    mine, its = in_turns(partial(headscope.scan, ours, _TEXTS), reference, 3)
    report("GPT-2's atlas", f"{mine:.1f} s", f"{mine / its:.2f} × transformers", met=mine <= 1.3 * its)


def opening() -> None:
    with driving.app("--device=cpu") as (url, _), sync_playwright() as playwright:
        page = driving.launch(playwright).new_page()
        driving.visit(page, url)

        def open_atlas() -> None:
            driving.menu_entry(page, "Heads").click()
            page.locator(".hs-plot .point").first.wait_for()

        took = seconds(open_atlas)
    report("the bundled model's atlas, from the click", f"{took:.1f} s", met=took <= 3)


def memory() -> None:
    peaks = []
    for count in 1000, 10_000:
        with tempfile.TemporaryDirectory() as folder:
            # A number makes each text, and some of its word pairs, new.
            texts = (f"{at} {text}\n" for at, text in enumerate(islice(cycle(_TEXTS), count)))
            (path := Path(folder, "texts.txt")).write_text("".join(texts), "utf-8")
            peaks.append(1e3 * float(subprocess.check_output([sys.executable, "-c", _SCAN, path], cwd=_HERE)))
    report(
        "peak of scanning 1,000 and 10,000 texts", *(f"{peak:.0f} MB" for peak in peaks), met=peaks[1] <= 1.1 * peaks[0]
    )


@torch.no_grad()
def scoring() -> None:
    ours, tokenizer = headscope.load(GPT2, device="cpu"), transformers.AutoTokenizer.from_pretrained(GPT2)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    source = Path(os.environ.get("PAIRS", ASSETS / "pairs" / "agreement.tsv"))
    pairs = list(read_pairs(read_sheet(source.name, source)))

    def one_at_a_time() -> None:
        for text in (text for pair in pairs for text in pair[1:3]):
            ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids]])
            theirs(ids, use_cache=False).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None]).sum()

    mine, its = in_turns(lambda: list(score_pairs(ours, pairs)), one_at_a_time, 1 if len(pairs) > 100 else 3)
    report(
        f"{len(pairs)} pairs on GPT-2",
        f"{mine:.1f} s",
        f"{its / mine:.1f} × as fast as a sentence at a time",
        met=its >= 3 * mine,
    )


def estimating() -> None:
    model, prompt = headscope.load(GPT2, device="cpu"), "{} Mary and John went to the store, {} gave a drink to"
    a = model.run(prompt.format("When", "John"))
    for change, words in ("the first token", ("After", "John")), ("the second name", ("When", "Mary")):
        b = model.run(prompt.format(*words))
        patch = partial(headscope.patch_heads, a, b, headscope.token_measure(a, "Mary", "John"))
        quick, exact = in_turns(partial(patch, estimate=True), patch, 3)
        figures = f"{quick:.2f} s", f"{exact / quick:.0f} × as fast as exactly"
        report(f"estimating 144 heads' patches, {change} changed", *figures, met=exact >= 10 * quick)


def measure() -> None:
    for part in scanning, opening, memory, scoring, estimating:
        part()
