"""Loading, and a model of Llama 3.2 1B's sizes with random weights. Linux only."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import torch
import transformers
from playwright.sync_api import Page, sync_playwright

import headscope
from headscope.model.catalogue import BERT, GPT2

import driving
from common import gigabytes, report, seconds, sentence
from stopwatch import WINDOW, time_key

_LLAMA = {"vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16}
_LLAMA |= {"num_attention_heads": 32, "num_key_value_heads": 8, "tie_word_embeddings": True}
_TEXT = "The old lighthouse keeper, who didn't like visitors, painted the door red in 1987."


def save_random_llama(folder: Path, **sizes: int) -> Path:
    config = transformers.LlamaConfig(**_LLAMA | sizes)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(GPT2).save_pretrained(folder)
    return folder


def _load(name: str, dtype: str) -> None:
    """In a process of its own, whose peak is this load's."""
    headscope.load(device="cpu")
    before = gigabytes(os.getpid(), "VmRSS")
    network = headscope.load(name, device="cpu", dtype=getattr(torch, dtype)).network
    weights = sum({each.data_ptr(): each.nbytes for each in network.parameters()}.values()) / 1e9
    peak = gigabytes(os.getpid(), "VmHWM") - before
    figures = f"{weights:.2f} GB", f"peak {peak / weights:.2f} × that"
    report(f"loading {Path(name).name} as {dtype}", *figures, met=peak <= 1.3 * weights)


def _rounding(name: str) -> None:
    wide, narrow = (
        headscope.load(name, device="cpu", dtype=each).run(_TEXT) for each in (torch.float32, torch.bfloat16)
    )
    gaps = (wide.attention - narrow.attention).abs()
    chances = (wide.logits.softmax(-1) - narrow.logits.softmax(-1)).abs().max()
    figures = f"attention {gaps.max():.0e} at most, {gaps.mean():.0e} on average", f"probabilities {chances:.0e}"
    report(f"{name} in bfloat16", *figures)


def _picking(page: Page, grid: str) -> None:
    times = []
    for key in ["ArrowRight", "ArrowLeft"] * 3:
        before = page.locator(".chosen .title").inner_text()
        drawn = f"deep('.title').textContent !== '{before}' && !deep('.readout').textContent.startsWith('Fetching')"
        page.locator(".grid canvas").focus()
        times.append(time_key(page, key, drawn))
    report(f"picking another of {grid} heads, 128 tokens", f"{median(times):.2f} s")


def measure() -> None:
    for name in BERT, GPT2, "answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct":
        _rounding(name)
    with tempfile.TemporaryDirectory() as temporary:
        llama = str(save_random_llama(Path(temporary) / "random-llama"))
        for name in BERT, GPT2, llama:
            for dtype in "float32", "bfloat16":
                subprocess.run([sys.executable, __file__, name, dtype], check=True)
        weights = (Path(llama) / "model.safetensors").stat().st_size / 1e9
        flags = "--device=cpu", "--dtype=bfloat16", "--models", llama
        thin = {"num_hidden_layers": 32, "hidden_size": 256, "intermediate_size": 256, "vocab_size": 50257}
        square = str(save_random_llama(Path(temporary) / "random-32-by-32", **thin))
        with driving.app(*flags) as (url, process), sync_playwright() as playwright:
            page = driving.launch(playwright).new_page(viewport=WINDOW)
            driving.visit(page, url, model=llama, layer=3, head=3)
            taken = seconds(lambda: driving.type_sentence(page, sentence(130)))
            more = gigabytes(process.pid, "VmHWM") - weights
            figures = f"{taken:.1f} s", f"peak {more:.2f} GB over the weights"
            report("its Attention page, 128 tokens", *figures, met=more <= 1.5)
            _picking(page, "16 × 32")
        with driving.app("--device=cpu", "--models", square) as (url, _), sync_playwright() as playwright:
            page = driving.launch(playwright).new_page(viewport=WINDOW)
            driving.visit(page, url, model=square, layer=3, head=3, text=sentence(130))
            _picking(page, "32 × 32")


if __name__ == "__main__":
    _load(*sys.argv[1:])
