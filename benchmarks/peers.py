"""Recording and patching against TransformerLens, and word attribution against Captum.

They pin their own versions of `transformers`, so this part runs in the environment of peers.txt.
"""

import subprocess
from functools import partial
from pathlib import Path

import torch
import transformers

import headscope
from headscope.analysis.attribution import GAP
from headscope.model.catalogue import GPT2, SENTIMENT

from common import in_turns, report, sentence

_PYTHON = Path(__file__).parent.parent / ".venv-peers" / "bin" / "python"
_PROMPT = "{} Mary and John went to the store, {} gave a drink to"
_CHANGES = {"the second name": ("When", "Mary"), "the first token": ("After", "John")}
_REVIEWS = (
    "The plot is thin, but the acting is wonderful and the last scene stays with you for days.",
    "I wanted to like it, yet two hours of dull talk in grey rooms wore my patience out.",
    "Not a bad film at all, though nobody will remember it a year from now.",
)


@torch.no_grad()
def recording_and_patching() -> None:
    from transformer_lens import patching
    from transformer_lens.model_bridge import TransformerBridge

    ours, theirs = headscope.load(GPT2, device="cpu"), TransformerBridge.boot_transformers(GPT2, device="cpu")
    text = sentence(130)
    ids = torch.tensor([ours.inputs.encode(text).ids])
    mine, reference = in_turns(lambda: ours.run(text).logits, partial(theirs.run_with_cache, ids), 9)
    report("recording a run and its logits, 128 tokens", f"{mine:.2f} s", f"{reference / mine:.1f} × TransformerLens")

    clean = ours.run(_PROMPT.format("When", "John"))
    measure, (mary, john) = headscope.token_measure(clean, "Mary", "John"), ours.inputs.encode(" Mary John").ids
    cache = theirs.run_with_cache(torch.tensor([clean.token_ids]))[1]
    for change, words in _CHANGES.items():
        changed, found = ours.run(_PROMPT.format(*words)), []
        sweep = partial(
            patching.get_act_patch_attn_head_out_all_pos,
            theirs,
            torch.tensor([changed.token_ids]),
            cache,
            lambda logits: logits[0, -1, mary] - logits[0, -1, john],
        )
        patch = partial(headscope.patch_heads, clean, changed, measure)
        mine, reference = in_turns(patch, lambda sweep=sweep, found=found: found.append(sweep()), 3)
        gap = float((patch() + measure(changed) - found[0]).abs().max())
        figures = f"{mine:.2f} s", f"{reference / mine:.1f} × TransformerLens", f"largest difference {gap:.0e}"
        report(f"patching 144 heads, {change} changed", *figures, met=reference >= 12 * mine)


def attributing() -> None:
    from captum.attr import FeatureAblation, LayerIntegratedGradients

    ours = headscope.load(SENTIMENT, device="cpu")
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT).requires_grad_(False)
    mask = transformers.AutoTokenizer.from_pretrained(SENTIMENT).mask_token_id

    def lead(batch: torch.Tensor) -> torch.Tensor:
        return theirs(batch).logits.diff()[:, 0]

    times: dict[str, list[tuple[float, float]]] = {"occlusion": [], "integrated": []}
    for text in _REVIEWS:
        trace = ours.run(text)
        encoding, attribute = (
            ours.inputs.encode(text),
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
    subprocess.run([_PYTHON, __file__], check=True)


if __name__ == "__main__":
    recording_and_patching()
    attributing()
