"""The loaded models. Each is loaded once, on a worker thread, however many visitors ask."""

import threading
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import torch

from ..language import listed, msg
from ..model.catalogue import BUNDLED, model_title
from ..model.devices import release
from ..model.errors import LoadError
from ..model.loading import DTYPES, load, segmenting
from ..model.model import Model
from . import flags, heap, server

_USUAL_TOKENS = 128
_KEPT = 2  # besides the bundled and listed ones; comparing needs two


@dataclass
class Loading:
    progress: tuple[float, str]
    result: Future[Model] = field(default_factory=Future)


_models: dict[str, Loading] = {}  # least recently used first
_lock = threading.Lock()


def preload() -> None:
    for name in BUNDLED, *flags.current().listed:
        request(name).result.result()


def loaded(names: Collection[str]) -> list[str]:
    """List those of `names` that are in memory now."""
    with _lock:
        return [name for name, loading in _models.items() if name in names and loading.result.done()]


def request(name: str) -> Loading:
    chosen = flags.current()
    if chosen.shared and name not in chosen.offered:
        raise LoadError(msg("This server offers only: {models}.", models=listed(map(model_title, chosen.offered))))
    with _lock:
        known = _models.pop(name, None)
        _models[name] = known or Loading((0.0, msg("Opening {model}…", model=model_title(name))))
        if known is None:
            threading.Thread(target=_load, args=(name, _models[name]), daemon=True).start()
        return _models[name]


def _load(name: str, loading: Loading) -> None:
    chosen = flags.current()
    try:
        model = load(
            name,
            device=chosen.device,
            dtype=DTYPES[chosen.dtype],
            max_tokens=chosen.max_tokens,
            progress=lambda *now: setattr(loading, "progress", now),
        )
        _make_room(model.device)
        heap.resize(model.room.run_bytes({"blocks": _USUAL_TOKENS}, model.tracer.basic_hooks))
        loading.result.set_result(replace(segmenting(model), memory=chosen.memory))
    except Exception as error:  # handed to every visitor who waits
        with _lock:
            _models.pop(name, None)
        loading.result.set_exception(error)


def _make_room(device: torch.device) -> None:
    """Drop the least recently used models, to leave a place for one more."""
    stay = BUNDLED, *flags.current().listed
    with _lock:
        spare = [name for name, loading in _models.items() if loading.result.done() and name not in stay]
        dropped = spare[: max(len(spare) + 1 - _KEPT, 0)]
        for name in dropped:
            server.scheduler().cache.forget(_models.pop(name).result.result())
    if dropped:
        release(device)
