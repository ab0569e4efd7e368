"""The heads that fine-tuning puts on any family: for a text's class or score, each token's tag, or an answer's span."""

from typing import NamedTuple

import torch

from ...language import msg, msg_in
from ..checkpoint import Settings
from ..config import Config, Task, TaskKind
from ..errors import LoadError
from .weights import Weights


class _Head(NamedTuple):
    out: str  # the layer that gives the logits
    dense: str | None = None  # one before it
    activation: str | None = None  # after that one; by default the blocks' own
    norm: str | None = None

    @property
    def modules(self) -> list[str]:
        return [name for name in (self.out, self.dense, self.norm) if name]


_DISCRIMINATOR = "ElectraForPreTraining"  # it tells which tokens of a text were swapped for others
_KINDS: dict[str, TaskKind] = {
    "ForSequenceClassification": "text",
    "ForTokenClassification": "tokens",
    "ForQuestionAnswering": "answer",
    _DISCRIMINATOR: "tokens",
}
_MODERNBERT = _Head("classifier", "head.dense", norm="head.norm")
# The first that the checkpoint has is the one.
_HEADS = {
    "text": (
        _Head("classifier.out_proj", "classifier.dense", "tanh"),
        _Head("classification_head.out_proj", "classification_head.dense", "tanh"),
        _Head("classifier", "pre_classifier", "relu"),
        _Head("classifier", "pooler.dense", "tanh"),
        _Head("classifier", "pooler", "tanh"),
        _MODERNBERT,
        _Head("score", "decoder.project_out", "linear"),
        _Head("score"),
    ),
    "tokens": (
        _MODERNBERT,
        _Head("classifier"),
        _Head("score"),
        _Head("discriminator_predictions.dense_prediction", "discriminator_predictions.dense"),
    ),
    "answer": (_MODERNBERT, _Head("qa_outputs", "decoder.project_out", "linear"), _Head("qa_outputs")),
}


def task_kind(settings: Settings) -> TaskKind | None:
    classes = settings.get("architectures", ())
    return next((kind for ending, kind in _KINDS.items() for each in classes if each.endswith(ending)), None)


def convert_task(weights: Weights, config: Config, settings: Settings) -> Task | None:
    """Copy the head that the config's `architectures` names, if the checkpoint has it."""
    kind = task_kind(settings)
    heads = _HEADS[kind] if kind else ()
    head = next((each for each in heads if all(f"{name}.weight" in weights for name in each.modules)), None)
    if kind is None or head is None:
        return None
    weights.modules({"task.out": head.out} | ({"task.norm": head.norm} if head.norm else {}))
    activation = None
    if head.dense:
        weights.dense("task.dense", head.dense)
        activation = "gelu" if settings.get("model_type") == "electra" else head.activation or config.activation
    labels = _labels(settings, kind, len(weights.ours["task.out.weight"]))
    if head.out.startswith("discriminator"):
        # Its one logit is the lead of "replaced" over "original".
        labels = msg_in("a token's class", "original"), msg_in("a token's class", "replaced")
        for name in "task.out.weight", "task.out.bias":
            weights.ours[name] = torch.cat([torch.zeros_like(weights.ours[name]), weights.ours[name]])
    return Task(
        kind,
        labels,
        _scores(settings, kind, len(labels)),
        activation,
        bias=f"{head.out}.bias" in weights,
        padding_id=settings.get("pad_token_id"),
        normalised=bool(head.norm),
        averaged=head is _MODERNBERT and settings.get("classifier_pooling") == "mean",
    )


def opaque_task(settings: Settings, kind: TaskKind, count: int) -> Task:
    """Describe a head of `count` logits whose layers are unknown."""
    labels = _labels(settings, kind, count)
    return Task(kind, labels, _scores(settings, kind, count), None, False, settings.get("pad_token_id"))


def _labels(settings: Settings, kind: TaskKind, count: int) -> tuple[str, ...]:
    if kind == "answer":
        return msg_in("of an answer", "start"), msg_in("of an answer", "end")
    names = settings.get("id2label", {})
    if not isinstance(names, dict):
        raise LoadError(msg('config.json needs id2label to look like {{"0": "negative", "1": "positive"}}.'))
    return tuple(str(names.get(str(at), f"LABEL_{at}")) for at in range(count))


def _scores(settings: Settings, kind: TaskKind, count: int) -> str:
    problem = settings.get("problem_type") if kind == "text" else None
    if problem == "multi_label_classification":
        return "sigmoid"
    if kind == "text" and count == 1 and problem != "regression":
        return "logit"
    return "value" if problem == "regression" or count == 1 else "softmax"
