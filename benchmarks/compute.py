"""The model alone: a traced run against `transformers`, and a sweep against separate runs."""

from collections.abc import Collection
from itertools import product
from statistics import median

import torch
import transformers

import headscope
from headscope.model.catalogue import BERT, GPT2

from common import in_turns, report, seconds, sentence


@torch.inference_mode()
def measure() -> None:
    ours, tokenizer = headscope.load(BERT, device="cpu"), transformers.AutoTokenizer.from_pretrained(BERT)
    theirs = transformers.AutoModel.from_pretrained(BERT, attn_implementation="eager").eval()

    def against_theirs(keep: Collection[str] | None) -> tuple[float, float]:
        text, options = sentence(128), {"output_attentions": True, "output_hidden_states": True}
        ours.run(text, keep=keep)
        return in_turns(
            lambda: ours.run(text, keep=keep), lambda: theirs(**tokenizer(text, return_tensors="pt"), **options), 25
        )

    for what, keep, target in ("what the Attention page needs", [], 1.0), ("every activation", None, 1.1):
        traced, reference = against_theirs(keep)
        figures = f"{traced:.2f} s", f"{traced / reference:.2f} × transformers"
        report(f"BERT at 128 tokens, keeping {what}", *figures, met=traced <= target * reference)

    gpt2, text = headscope.load(GPT2, device="cpu"), sentence(17)
    trace = gpt2.run(text)
    watched = headscope.token_measure(trace, "dog")
    swept, separate = headscope.head_effects(trace, watched), []

    def both() -> tuple[float, float]:
        runs = (watched(gpt2.run(text, ablate=[head])) for head in product(range(12), repeat=2))
        separate.clear()
        return seconds(lambda: headscope.head_effects(trace, watched)), seconds(lambda: separate.extend(runs))

    sweep, one_by_one = map(median, zip(*[both() for _ in range(3)], strict=True))
    gap = float((swept.flatten() + watched(trace) - torch.tensor(separate)).abs().max())
    figures = f"{sweep:.1f} s", f"{one_by_one / sweep:.1f} × faster than 144 runs", f"largest difference {gap:.0e}"
    report(f"every head of GPT-2, {len(trace.tokens)} tokens", *figures, met=one_by_one >= 4 * sweep)
