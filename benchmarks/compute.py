"""The model alone: a traced run against `transformers`, and a sweep against separate runs."""

from itertools import product
from statistics import median

import torch
import transformers

import headscope
from headscope.model.catalogue import BERT, GPT2

from common import report, seconds, sentence


@torch.inference_mode()
def measure() -> None:
    ours, tokenizer = headscope.load(BERT, device="cpu"), transformers.AutoTokenizer.from_pretrained(BERT)
    theirs = transformers.AutoModel.from_pretrained(BERT, attn_implementation="eager").eval()

    def pair() -> tuple[float, float]:
        text = sentence(128)
        options = {"output_attentions": True, "output_hidden_states": True}
        return seconds(lambda: ours.run(text)), seconds(
            lambda: theirs(**tokenizer(text, return_tensors="pt"), **options)
        )

    traced, reference = map(median, zip(*[pair() for _ in range(16)][1:], strict=True))
    report(
        "traced run, 128 tokens",
        f"{traced:.2f} s",
        f"{traced / reference:.2f} × transformers",
        met=traced <= 1.1 * reference,
    )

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
