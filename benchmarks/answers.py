"""Writing against `transformers`, and word attribution against Captum."""

from functools import partial

import torch
import transformers
from captum.attr import FeatureAblation, LayerIntegratedGradients

import headscope
from headscope.analysis.attribution import GAP
from headscope.model.catalogue import GPT2, SENTIMENT

from common import in_turns, report, sentence

_NEW_TOKENS = 32
_REVIEWS = (
    "The plot is thin, but the acting is wonderful and the last scene stays with you for days.",
    "I wanted to like it, yet two hours of dull talk in grey rooms wore my patience out.",
    "Not a bad film at all, though nobody will remember it a year from now.",
)


def writing() -> None:
    ours, theirs = headscope.load(GPT2, device="cpu"), transformers.AutoModelForCausalLM.from_pretrained(GPT2)
    for tokens in 10, 128, 480:
        text = sentence(tokens + 2)
        ids = torch.tensor([ours.encode(text).ids])
        options = {"max_new_tokens": _NEW_TOKENS, "attention_mask": torch.ones_like(ids), "pad_token_id": 0}
        assert (
            list(ours.write(ours.encode(text), _NEW_TOKENS).ids) == theirs.generate(ids, **options)[0, tokens:].tolist()
        )
        mine, reference = in_turns(
            partial(ours.generate, text, _NEW_TOKENS), partial(theirs.generate, ids, **options), 3
        )
        figures = f"{mine:.2f} s", f"{mine / reference:.2f} × transformers"
        report(f"{_NEW_TOKENS} tokens after {tokens}", *figures, met=mine <= 1.1 * reference)


def attributing() -> None:
    ours = headscope.load(SENTIMENT, device="cpu")
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT).requires_grad_(False)
    mask = transformers.AutoTokenizer.from_pretrained(SENTIMENT).mask_token_id

    def lead(batch: torch.Tensor) -> torch.Tensor:
        return theirs(batch).logits.diff()[:, 0]

    times: dict[str, list[tuple[float, float]]] = {"occlusion": [], "integrated": []}
    for text in _REVIEWS:
        trace = ours.run(text)
        encoding, attribute = (
            ours.encode(text),
            partial(headscope.attribute, trace, headscope.label_measure(trace, 1, 0)),
        )
        ids, groups = torch.tensor([encoding.ids]), torch.zeros(1, len(encoding), dtype=torch.long)
        masked = ids.index_fill(1, torch.arange(1, len(encoding) - 1), mask)
        for number, word in enumerate(encoding.words, 1):
            groups[0, word.start : word.end] = number
        # Captum is given its best settings for nothing: one batch, and the fewest steps that close the gap.
        integrate = partial(LayerIntegratedGradients(lead, theirs.get_input_embeddings()).attribute, ids, masked)
        change = float(lead(ids) - lead(masked))
        enough = (n for n in (16, 24, 32, 48, 64, 96) if abs(integrate(n_steps=n).sum() - change) <= GAP * abs(change))
        captums = {
            "occlusion": partial(
                FeatureAblation(lead).attribute, ids, masked, feature_mask=groups, perturbations_per_eval=64
            ),
            "integrated": partial(integrate, n_steps=next(enough, 128)),
        }
        for method, captum in captums.items():
            times[method].append(in_turns(partial(attribute, method), captum, 3))
    for method, pairs in times.items():
        mine, reference = (sum(each) / len(pairs) for each in zip(*pairs, strict=True))
        report(f"{method}, one review", f"{mine:.2f} s", f"{mine / reference:.2f} × Captum", met=mine <= reference)


def measure() -> None:
    writing()
    attributing()
