"""The cosine between two texts' vectors: as a measure, and as a sum over pairs of tokens."""

import warnings
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..language import msg
from ..model.embedding import TOKEN_VECTORS, kept_tokens, unpooled_tokens
from ..model.trace import Trace
from ..model.words import Span
from .measures import Measure

_LONGEST_NAME = 24
_RESOLUTION = 1e-5


def similarity_measure(trace: Trace, other: str, prompt_name: str | None = None) -> Measure:
    """The cosine between the vector of the trace's text and `model.embed(other, prompt_name)`.

    The unchanged model reads `other`, so an experiment or a sweep changes only the trace's side.
    """
    embedder = trace.model.embedder
    vector = trace.model.embed(other, prompt_name)
    read = _squeezed("".join(trace.words))
    opening = (each for each in embedder.prompts.values() if read.startswith(_squeezed(each)))
    prompt = max(opening, key=len, default="")
    for reason in _differences(trace, prompt):
        warnings.warn(f"The trace's vector isn't the one that embed() gives: {reason}.", stacklevel=2)  # English: API
    return cosine_measure(trace, prompt, vector, other)


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _differences(trace: Trace, prompt: str) -> list[str]:
    """A trace reads exactly the text that it was given, while `embed` first prepares it."""
    model, source = trace.model, trace.encodings["blocks"]
    embedder, reasons = model.embedder, []
    if embedder.prompt() and not prompt:
        reasons.append(f"its text doesn't start with the model's prompt, {embedder.prompt()!r}")  # English: API
    if len(kept_tokens(source, embedder)) < len(source):
        reasons.append(f"embed() reads only {embedder.most_tokens} of its {len(source)} tokens")  # English: API
    if embedder.lower_case and any(
        not each.special and each.spelling != each.spelling.lower() for each in source.pieces
    ):
        reasons.append("the model's files ask for lower case")  # English: API
    return reasons


def _skipped(trace: Trace, prompt: str) -> int:
    trace.model.embedder.require()
    return unpooled_tokens(trace.model, prompt)


def text_vector(trace: Trace, prompt: str) -> Tensor:
    """Give the vector of a trace whose text starts with `prompt`."""
    return trace.model.embedder(trace[TOKEN_VECTORS], _skipped(trace, prompt))


def cosine_measure(trace: Trace, prompt: str, vector: Tensor, text: str) -> Measure:
    """The cosine with a fixed `vector`, which is that of `text`."""
    embedder, skipped = trace.model.embedder, _skipped(trace, prompt)

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        own = embedder(activations[TOKEN_VECTORS], skipped)
        return torch.cosine_similarity(own, vector.to(own), dim=-1)

    positions: tuple[int, ...] = ()
    if embedder.reads_one_token and not trace.config.decoder:
        positions = (skipped if embedder.poolings == ("cls",) else len(trace.encodings["blocks"]) - 1,)
    text = " ".join(text.split())
    start_of_text = text[:_LONGEST_NAME].rsplit(" ", 1)[0]  # whole words, in a script that has spaces
    name = msg("cosine with “{text}”", text=text if len(text) <= _LONGEST_NAME else f"{start_of_text}…")
    source = trace.encodings["blocks"]
    own_words = source.words[len(trace.model.tokenizer.words_of(prompt)) :]
    first = own_words[0].start if own_words else len(source)
    return Measure(name, (TOKEN_VECTORS,), compute, _RESOLUTION, positions=positions, pooled_from=first)


def _summed(rows: Tensor, spans: Sequence[Span]) -> Tensor:
    return torch.stack([rows[start:end].sum(0) for start, end in spans])


def cosine_parts(trace: Trace, prompt: str, spans: Sequence[Span]) -> Tensor:
    """[span + 1, width]: what each run of tokens, and then the biases, add to the text's vector at length 1.

    The products of two texts' parts sum to their cosine, if the spans hold every token.
    """
    parts = trace.model.embedder.parts(trace[TOKEN_VECTORS].double(), _skipped(trace, prompt))
    return torch.cat([_summed(parts, spans), parts[-1:]]) / parts.sum(0).norm().clamp(min=1e-12)


def directions(trace: Trace, spans: Sequence[Span]) -> Tensor:
    """[span, d_model]: the mean output vector of each run of tokens, at length 1."""
    return functional.normalize(_summed(trace[TOKEN_VECTORS].double(), spans), dim=-1)
