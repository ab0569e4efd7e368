"""Writing against `transformers`."""

from functools import partial

import torch
import transformers

import headscope
from headscope.model.catalogue import GPT2

from common import in_turns, report, sentence

_NEW_TOKENS = 32


def measure() -> None:
    ours, theirs = headscope.load(GPT2, device="cpu"), transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    for tokens in 10, 128, 480:
        text = sentence(tokens + 2)
        ids = torch.tensor([ours.inputs.encode(text).ids])
        options = {"max_new_tokens": _NEW_TOKENS, "attention_mask": torch.ones_like(ids), "pad_token_id": 0}
        assert (
            list(ours.writer.write(ours.inputs.encode(text), _NEW_TOKENS).ids)
            == theirs.generate(ids, **options)[0, tokens:].tolist()
        )
        mine, reference = in_turns(
            partial(ours.generate, text, _NEW_TOKENS), partial(theirs.generate, ids, **options), 3
        )
        figures = f"{mine:.2f} s", f"{mine / reference:.2f} × transformers"
        report(f"{_NEW_TOKENS} tokens after {tokens}", *figures, met=mine <= 1.1 * reference)
