"""What a fine-tuned head says: classes, tags or an answer's span, and each of those as a measure."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import listed, msg, msg_in
from ..model.config import Task
from ..model.errors import InputError
from ..model.network import stack_hook
from ..model.segmentation import closed_up
from ..model.sites import check_index
from ..model.trace import Trace
from .measures import Measure, Readout, log_p_name, logit_name

_LONGEST_ANSWER = 30  # tokens


def task_of(trace: Trace) -> Task:
    if trace.config.task is None:
        raise InputError(
            msg("{model} has no fine-tuned head, so it has no classes, tags or answer.", model=trace.model.name)
        )
    return trace.config.task


def class_scores(trace: Trace) -> Tensor:
    """Like `class_logits`, as probabilities; a regression's values stay as they are."""
    task, logits = task_of(trace), trace.class_logits
    assert logits is not None
    if task.scores == "softmax":
        return logits.float().softmax(0 if task.kind == "answer" else -1)
    return logits.float().sigmoid() if task.scores == "sigmoid" else logits.float()


def lone_probability(trace: Trace) -> float | None:
    """Give the sigmoid of a head's one logit, as a `transformers` pipeline does, unless the head is a regression."""
    return float(class_scores(trace)[0].sigmoid()) if task_of(trace).scores == "logit" else None


class Span(NamedTuple):
    first: int  # tokens
    last: int
    probability: float


def likeliest_spans(trace: Trace, count: int = 5) -> list[Span]:
    """Runs of whole words within the passage, which is the second text of a pair."""
    encoding, (starts, ends) = trace.encodings["blocks"], class_scores(trace).T
    passage = max(piece.part for piece in encoding.pieces)
    words = [word for word in encoding.words if encoding.pieces[word.start].part == passage]
    firsts, lasts = torch.tensor([(word.start, word.end - 1) for word in words]).T
    # A word has a token at least, so a span ends within so many words: [first word, words that follow].
    reached = torch.arange(len(words))[:, None] + torch.arange(_LONGEST_ANSWER)
    ending = lasts[reached.clamp(max=len(words) - 1)]
    joint = (starts[firsts, None] * ends[ending]).masked_fill(
        (reached >= len(words)) | (ending - firsts[:, None] >= _LONGEST_ANSWER), -1
    )
    best = joint.flatten().topk(min(count, max(int((joint >= 0).sum()), 1)))
    places = (divmod(index, _LONGEST_ANSWER) for index in best.indices.tolist())
    spans = ((int(firsts[word]), int(ending[word, more])) for word, more in places)
    return [Span(first, last, float(starts[first] * ends[last])) for first, last in spans]


def span_text(trace: Trace, first: int, last: int) -> str:
    words = (word.label for word in trace.encodings["blocks"].words if word.end > first and word.start <= last)
    return closed_up(" ".join(words))


def span_measure(trace: Trace, first: int, last: int) -> Measure:
    """The log-probability that the answer starts at token `first` and ends at token `last`."""
    if task_of(trace).kind != "answer":
        raise InputError(msg("{model} doesn't pick answers out of a text.", model=trace.model.name))
    for position in first, last:
        check_index(position, len(trace.tokens), "token")
    network, final = trace.model.network, stack_hook(trace.output_stack, "hook_final")

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        chances = network.classify(activations[final]).log_softmax(1)
        return chances[:, first, 0] + chances[:, last, 1]

    name = msg("log P(the answer is “{answer}”)", answer=span_text(trace, first, last))
    return Measure(name, (final,), compute, positions=(first, last))


def label_measure(
    trace: Trace, label: str | int, versus: str | int | None = None, position: int | None = None
) -> Measure:
    """A class's log-probability, or how far it leads the class `versus`. For a regression, its value.

    A tag needs the token's `position`, and so do an answer's labels, "start" and "end".
    """
    task, network, final = task_of(trace), trace.model.network, stack_hook(trace.output_stack, "hook_final")
    if (task.kind == "text") != (position is None):
        raise InputError(msg("A class of the whole text takes no position, and a tag or an answer's end needs one."))
    places = trace.pooled_positions if position is None else [position]
    at = places[0]
    check_index(at, len(trace.tokens), "token")
    ours, *rivals = chosen = [_label_index(task, each) for each in (label, versus) if each is not None]

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        if task.kind == "answer" and not rivals:
            return network.classify(activations[final]).log_softmax(1)[:, at, ours]
        logits = network.classify(activations[final][:, places].mean(1))
        if rivals or task.is_raw:
            return logits[:, ours] - logits[:, rivals].sum(-1)
        return (logits.log_softmax(-1) if task.scores == "softmax" else torch.nn.functional.logsigmoid(logits))[:, ours]

    names = [task.labels[index] for index in chosen]
    linear_name = logit_name(*names)
    if task.is_raw and not rivals:
        is_alone = len(task.labels) == 1
        linear_name = msg_in("model's output", "score") if is_alone else msg("value of {label}", label=names[0])
    name = linear_name if rivals or task.is_raw else log_p_name(names[0])
    if position is not None:
        name, linear_name = (
            msg("{measure} at “{token}”", measure=each, token=trace.tokens[at]) for each in (name, linear_name)
        )
    readout = None
    if trace.config.can("insides") and task.activation is None and len(places) == 1:
        head = trace.model.transformer.task
        assert head is not None
        readout = Readout.of(linear_name, head.out.weight, head.out.bias, [(at, ours, rivals)])
    return Measure(name, (final,), compute, positions=tuple(places), readout=readout)


def _label_index(task: Task, label: str | int) -> int:
    if isinstance(label, str):
        if label not in task.labels:
            raise InputError(
                msg("There is no class {label!r}. Choose from {labels}.", label=label, labels=listed(task.labels[:30]))
            )
        return task.labels.index(label)
    check_index(label, len(task.labels), "class number")  # English: API only
    return label
