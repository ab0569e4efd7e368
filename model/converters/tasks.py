"""The heads that fine-tuning puts on any family: for a text's class or score, each token's tag, or an answer's span."""

from ..checkpoint import Settings
from ..config import Task, TaskKind
from ..errors import LoadError
from .weights import Weights

_KINDS: dict[str, TaskKind] = {
    "ForSequenceClassification": "text",
    "ForTokenClassification": "tokens",
    "ForQuestionAnswering": "answer",
}
# The layer that gives the logits, the dense layer before it if there is one, and that one's activation.
_TEXT_HEADS = (
    ("classifier.out_proj", "classifier.dense", "tanh"),
    ("classification_head.out_proj", "classification_head.dense", "tanh"),
    ("classifier", "pre_classifier", "relu"),
    ("classifier", "pooler.dense", "tanh"),
    ("classifier", "pooler", "tanh"),
    ("score", None, None),
)
_HEADS = {
    "text": _TEXT_HEADS,
    "tokens": (("classifier", None, None), ("score", None, None)),
    "answer": (("qa_outputs", None, None),),
}


def convert_task(weights: Weights, settings: Settings) -> Task | None:
    """Copy the head that the config's `architectures` names, if the checkpoint has it."""
    named = [
        kind for ending, kind in _KINDS.items() for each in settings.get("architectures", ()) if each.endswith(ending)
    ]
    for out, dense, activation in _HEADS[named[0]] if named else ():
        if all(f"{name}.weight" in weights for name in (out, dense) if name):
            weights.modules({"task.out": out} | ({"task.dense": dense} if dense else {}))
            labels = _labels(settings, named[0], len(weights.ours["task.out.weight"]))
            scores = _scores(settings, named[0], len(labels))
            return Task(named[0], labels, scores, activation, f"{out}.bias" in weights, settings.get("pad_token_id"))
    return None


def _labels(settings: Settings, kind: TaskKind, count: int) -> tuple[str, ...]:
    if kind == "answer":
        return "start", "end"
    names = settings.get("id2label", {})
    if not isinstance(names, dict):
        raise LoadError('config.json needs id2label to look like {"0": "negative", "1": "positive"}.')
    return tuple(str(names.get(str(at), f"LABEL_{at}")) for at in range(count))


def _scores(settings: Settings, kind: TaskKind, count: int) -> str:
    problem = settings.get("problem_type") if kind == "text" else None
    if problem == "multi_label_classification":
        return "sigmoid"
    return "value" if problem == "regression" or count == 1 else "softmax"
