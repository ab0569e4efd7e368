"""One number about a model's output, which sweeps and attribution can watch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import joined, msg, sentences
from ..model.errors import InputError
from ..model.hooks import MATRICES
from ..model.model import Model
from ..model.network import stack_hook
from ..model.segmentation import closed_up, is_unspaced
from ..model.sites import check_index
from ..model.trace import Trace
from .predictions import predicted_positions
from .spelling import JOINER, not_one_token, spelt_ids

_LONGEST_NAME = 36


class Readout(NamedTuple):
    """A logit, a lead or a sum of logits, as a linear function of the final vectors at some positions."""

    name: str
    positions: tuple[int, ...]
    directions: Tensor  # [position, d_model]
    bias: float
    is_token_logit: bool = False  # adding one number to all of those changes no prediction

    @staticmethod
    def of(name: str, weight: Tensor, bias: Tensor | None, terms: Sequence[tuple[int, int, list[int]]]) -> "Readout":
        """Each term is a position, a row of the head to add, and rows to take away."""

        def lead(table: Tensor) -> Tensor:
            rows = (table[[row, *rivals]].cpu().double() for _, row, rivals in terms)  # Apple's GPUs have no float64
            return torch.stack([each[0] - each[1:].sum(0) for each in rows])

        return Readout(
            name, tuple(term[0] for term in terms), lead(weight), 0.0 if bias is None else float(lead(bias).sum())
        )


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    reads: tuple[str, ...]  # hook names
    compute: Callable[[Mapping[str, Tensor]], Tensor]  # from those activations [batch, ...] to [batch]
    resolution: float = 2e-4  # float32 can't be trusted with a smaller change in a log-probability
    at_most: float | None = None  # a value that it can't pass
    positions: tuple[int, ...] = ()  # of the last stack, where it is read; none means everywhere
    readout: Readout | None = None
    pooled_from: int | None = None  # it pools whatever tokens there are, and a prompt ends before this one

    @torch.inference_mode()
    def __call__(self, trace: Trace) -> float:
        return float(self.compute({name: trace[name][None] for name in self.reads})[0])


MeasureLike = Measure | Callable[[Trace], float | Tensor]


def log_p_name(outcome: str) -> str:
    return joined("", ["log P(", outcome, ")"])


def logit_name(label: str, rival: str | None = None) -> str:
    if rival is None:
        return msg("logit of {label}", label=label)
    return msg("lead of {label} over {rival}", label=label, rival=rival)


def as_measure(measure: MeasureLike, trace: Trace) -> Measure:
    """A plain function meets each edited run as a trace, with all that `trace` kept."""
    if isinstance(measure, Measure):
        return measure
    if not callable(measure):
        raise InputError(
            msg(
                "A measure is a function of a trace, such as token_measure gives, not a {type}.",
                type=type(measure).__name__,
            )
        )

    def one(activations: Mapping[str, Tensor]) -> Tensor:
        value = measure(trace.of_another_run(activations))
        if not isinstance(value, Real | Tensor) or torch.as_tensor(value).numel() != 1:
            raise InputError(msg("A measure must return one number."))
        return torch.as_tensor(value).float().reshape(())

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        return torch.stack(
            [one(dict(zip(activations, row, strict=True))) for row in zip(*activations.values(), strict=True)]
        )

    reads = tuple(name for name in trace if trace.holds(name) or not name.endswith(MATRICES))
    return Measure(getattr(measure, "__name__", "measure").strip("<>"), reads, compute, resolution=1e-6)


def _logit_readout(model: Model, name: str, terms: Sequence[tuple[int, int, list[int]]]) -> Readout | None:
    config = model.config.output
    if config.language_head != "linear" or config.d_embed or (head := model.transformer.head) is None:
        return None
    if config.logit_cap:
        name = msg("{measure} before the soft cap", measure=name)
    readout = Readout.of(name, head.weight, head.bias, terms)
    return readout._replace(directions=readout.directions * config.logit_scale, is_token_logit=not terms[0][2])


def each_answer_token(trace: Trace, answer: str | None = None) -> Measure:
    """It gives [batch, token]: the log-probability of each token of the answer, after those before it."""
    model, final, ids = trace.model, trace.final_hook, trace.encodings[trace.output_stack].ids
    start, end = answer_place(trace, answer)
    before, written = list(range(start - 1, end - 1)), torch.tensor(ids[start:end])

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        rows = (model.network.unembed(states[before]).log_softmax(-1) for states in activations[final])
        return torch.stack([chances[range(len(written)), written] for chances in rows])

    text = closed_up(" ".join(model.target_tokenizer.spell(ids[start:end]).split()))
    start_of_text = text[:_LONGEST_NAME].rsplit(" ", 1)[0]  # whole words, in a script that has spaces
    quoted = f"“{text}”" if len(text) <= _LONGEST_NAME else f"“{start_of_text}…”"
    linear_name = msg("sum of the logits of {answer}", answer=quoted)
    readout = _logit_readout(model, linear_name, [(at, ids[at + 1], []) for at in before])
    return Measure(log_p_name(quoted), (final,), compute, positions=tuple(before), readout=readout)


def answer_measure(trace: Trace, answer: str | None = None) -> Measure:
    """The log-probability of a whole answer: what the model wrote, or else the end of the text that `answer` spells."""
    each = each_answer_token(trace, answer)
    return replace(each, compute=lambda activations: each.compute(activations).sum(-1))


def answer_place(trace: Trace, answer: str | None) -> tuple[int, int]:
    encoding, spell = trace.encodings[trace.output_stack], trace.model.target_tokenizer.spell
    if not trace.config.output.causal:
        raise InputError(
            msg(
                "{model} is an encoder, and writes no answer. Measure one masked token instead.", model=trace.model.name
            )
        )
    end = encoding.open_length
    if answer is None:
        if encoding.answer_start is None or encoding.answer_start >= end:
            raise InputError(
                msg("This trace holds no written answer. Run a text that ends in one, and name that ending.")
            )
        return encoding.answer_start, end
    for start in range(end - 1, 0, -1):
        if spell(encoding.ids[start:end]).strip() == answer.strip():
            return start, end
    raise InputError(msg("The text's last tokens don't spell {answer!r}. Run a text that ends in it.", answer=answer))


def token_measure(
    trace: Trace, token: str | int, versus: str | int | None = None, position: int | None = None
) -> Measure:
    """A token's log-probability at `position`, or how far it leads the token `versus`.

    A token is an id, or a word that is one token there: with a space before it, unless none can follow the text.
    " 35" always has the space, and "·35" never. The default position is the first typed mask, or else the last token.
    """
    model, final = trace.model, stack_hook(trace.output_stack, "hook_final")
    pieces = trace.encodings[trace.output_stack].pieces
    if position is None:
        position = [*predicted_positions(model, trace.encodings[trace.output_stack]), len(pieces) - 1][0]
    check_index(position, len(pieces), "token")
    ids = [_token_id(trace, each, position) for each in (token, versus) if each is not None]

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        states = activations[final][:, position]
        if versus is None:
            return model.network.unembed(states).log_softmax(-1)[:, ids[0]]
        logits = model.network.unembed(states, ids)  # the rest of the vocabulary cancels out
        return logits[:, 0] - logits[:, 1]

    labels = [model.target_tokenizer.label(token_id) for token_id in ids]
    readout = _logit_readout(model, logit_name(*labels), [(position, ids[0], ids[1:])])
    return Measure(joined(" − ", map(log_p_name, labels)), (final,), compute, positions=(position,), readout=readout)


def _token_id(trace: Trace, token: str | int, position: int) -> int:
    if isinstance(token, int):
        check_index(token, trace.config.output.vocab_size, "token id")  # English: API only
        return token
    ids = spelt_ids(trace.model, token, trace.encodings[trace.output_stack], position)
    if len(ids) > 1:
        if (ending := _as_ending(trace, token, ids[0], position)) is not None:
            return ending
        spaced = trace.model.target_tokenizer.spell(ids).startswith(" ") and not is_unspaced(token)
        advice = msg("For the end of a word, type {ending}.", ending=JOINER + token.strip())
        raise InputError(sentences(not_one_token(trace.model, token.strip(), ids), advice if spaced else ""))
    return ids[0]


def _as_ending(trace: Trace, token: str, first_piece: int, position: int) -> int | None:
    """Find the token for an ending such as "ization", if the model expects that more than a new word that starts so."""
    try:
        ids = spelt_ids(trace.model, JOINER + token, trace.encodings[trace.output_stack], position)
    except InputError:
        return None
    logits = trace.model.network.unembed(trace[trace.final_hook][position])
    return ids[0] if len(ids) == 1 and logits[ids[0]] > logits[first_piece] else None


def vector_measure(trace: Trace) -> Measure:
    """For a model with no head at all: the mean cosine between its output vectors and those of `trace`."""
    final = stack_hook(trace.output_stack, "hook_final")

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        return torch.cosine_similarity(activations[final], trace[final][None], dim=-1).mean(-1)

    return Measure(
        msg("likeness of the output vectors to the unedited ones"), (final,), compute, resolution=1e-6, at_most=1.0
    )
