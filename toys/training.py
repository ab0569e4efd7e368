"""Training a toy, with a snapshot every few steps. A recipe gives the same weights each time on one machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..model.loading import assemble, skeleton
from ..model.model import Model
from ..model.network import stack_hook
from ..model.runner import run_batch
from ..model.sites import SITES, Head
from ..model.transformer import Transformer
from .data import Exercise, exercises, tokenizers
from .recipe import Recipe
from .tasks import NO_TAG, TASKS, Example

BATCH = 32
_RATE = 3e-3
_EMBEDDING, _GAIN = 0.5, 0.5  # the first weights' spread, the second of them over the root of the fan-in
_WARM_UP = 30  # steps
_CHECKED, _TESTED = 128, 1000  # examples
_LEARNED = 0.99
_SNAPSHOTS_LEARNED = 2  # in a row, for training to stop


class Snapshot(NamedTuple):
    """Its figures are on examples that are never trained on."""

    step: int
    loss: float
    accuracy: float
    looking: Tensor  # [layer, head]: the mean weight on the token that holds the answer
    weights: dict[str, Tensor]


@dataclass(eq=False)
class Training:
    """It grows while `train` runs, so that another thread can draw it."""

    recipe: Recipe
    snapshots: list[Snapshot] = field(default_factory=list)
    test_accuracy: float | None = None  # at the end, on examples that didn't decide when to stop either

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for each in self.snapshots for tensor in each.weights.values())

    def at(self, step: int | None) -> Snapshot:
        """The last snapshot up to that step."""
        return [each for each in self.snapshots if step is None or each.step <= step][-1]

    def model(self, step: int | None = None) -> Model:
        network = assemble(self.recipe.config, self.at(step).weights, torch.device("cpu"), torch.float32)
        return Model(self.recipe.name(step), network, *tokenizers(TASKS[self.recipe.task]), origins={})

    def best_head(self) -> Head:
        """The one that ends up looking most at the answer."""
        looking = self.snapshots[-1].looking
        return Head(*divmod(int(looking.argmax()), looking.shape[1]), TASKS[self.recipe.task].site)


def _random_network(recipe: Recipe) -> Transformer:
    """From a generator of its own, since other threads use the global one. No head is seeded."""
    generator, weights = torch.Generator().manual_seed(recipe.seed), {}
    for name, tensor in skeleton(recipe.config).state_dict().items():
        if tensor.dim() == 1:
            weights[name] = torch.ones(tensor.shape) if name.endswith("weight") else torch.zeros(tensor.shape)
        else:
            spread = _EMBEDDING if name.endswith("token_table") else _GAIN * tensor.shape[1] ** -0.5
            weights[name] = torch.randn(tensor.shape, generator=generator) * spread
    return assemble(recipe.config, weights, torch.device("cpu"), torch.float32).requires_grad_()


def tried(model: Model, example: Example) -> tuple[str, str, str]:
    """The text, the model's answer and the right one."""
    text, spell = " ".join(example.words), model.target_tokenizer.spelling
    if example.target:
        return text, model.generate(text, 2 * len(example.words)), "".join(example.target)
    trace = model.run(text, keep=[])
    logits = trace.logits if trace.class_logits is None else trace.class_logits
    assert logits is not None
    best = (int(logits[answer.position].argmax()) for answer in example.answers)
    said = (model.labels[at] if model.labels else spell(at) for at in best)
    return text, " ".join(said), " ".join(answer.word for answer in example.answers)


def _logits(network: Transformer, exercise: Exercise, also: list[str]) -> tuple[Tensor, dict[str, Tensor]]:
    """[example, position, answer], and the activations that were kept."""
    final = stack_hook("decoder" if network.decoder else "blocks", "hook_final")
    kept = run_batch(network, exercise.batch, [final, *also], gradients=torch.is_grad_enabled())
    return (network.classify if network.task else network.unembed)(kept[final]), kept


def _loss(network: Transformer, exercise: Exercise) -> Tensor:
    logits, _ = _logits(network, exercise, [])
    wanted = torch.full(logits.shape[:2], -100)
    if network.config.task:  # a tagger answers everywhere, so it also learns where there is nothing to say
        real = torch.arange(logits.shape[1]) < torch.tensor(exercise.batch.text.lengths)[:, None]
        wanted[real] = network.config.task.labels.index(NO_TAG)
    wanted[exercise.rows, exercise.positions] = exercise.answers
    return functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())


@torch.no_grad()
def _measure(network: Transformer, recipe: Recipe, exercise: Exercise) -> tuple[float, float, Tensor]:
    """The loss, the accuracy, and each head's weight on the answer. A translation is right only as a whole."""
    _, rows, positions, answers, sources = exercise
    names = [SITES[TASKS[recipe.task].site].hook(layer, "pattern") for layer in range(recipe.layers)]
    logits, kept = _logits(network, exercise, names)
    wrong = (logits[rows, positions].argmax(-1) != answers).float()
    if network.decoder:
        wrong = torch.zeros(len(logits)).index_add(0, rows, wrong).sign()
    looking = torch.stack([kept[name][rows, :, positions, sources].mean(0) for name in names])
    return float(functional.cross_entropy(logits[rows, positions], answers)), 1 - float(wrong.mean()), looking


@contextmanager
def _one_thread() -> Iterator[None]:
    """More would gain little at this size, and would round otherwise."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def train(training: Training, progress: Callable[[float], object] = lambda _share: None) -> Training:
    """Until the task is learned, or its steps are used up."""
    recipe, snapshots = training.recipe, training.snapshots
    task, network = TASKS[recipe.task], _random_network(recipe)
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, (0.9, 0.98), weight_decay=0.01, fused=True)
    check, lessons = next(exercises(task, "check", _CHECKED)), exercises(task, "train", BATCH, recipe.seed)
    with _one_thread(), torch.enable_grad():
        for step in range(task.most_steps + 1):
            if step % task.steps_between == 0:
                weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
                snapshots.append(Snapshot(step, *_measure(network, recipe, check), weights))
                learned = all(each.accuracy >= _LEARNED for each in snapshots[-_SNAPSHOTS_LEARNED:])
                if learned or step == task.most_steps:
                    break
            optimiser.param_groups[0]["lr"] = _RATE * min(1, (step + 1) / _WARM_UP, 1.5 * (1 - step / task.most_steps))
            optimiser.zero_grad()
            _loss(network, next(lessons)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            progress(step / task.most_steps)
        training.test_accuracy = _measure(network, recipe, next(exercises(task, "test", _TESTED)))[1]
    return training
