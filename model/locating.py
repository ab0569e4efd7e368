"""From a model's name to its folder: one of ours, the user's, or one in the Hugging Face cache."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..language import message_of, msg, sentences
from .catalogue import BUNDLED, canonical, catalogue_base
from .checkpoint import ADAPTER_CONFIG, WEIGHT_FILES
from .errors import LoadError
from .native import ASSETS, MANIFEST
from .progress import Progress

Check = Callable[[Path], object]  # may refuse a model on the hub before its weights are fetched


class Source(NamedTuple):
    name: str
    folder: Path
    is_remote: bool = False
    settings_known: bool = True  # False where the hub couldn't be asked whether the tokenizer has any


def locate(name: str, check: Check, progress: Progress | None = None) -> Source:
    folder = _local(name)
    if os.path.isdir(folder):
        return Source(name, folder)
    repository = name.rpartition("@")[0]
    if repository and (os.path.isdir(_local(repository)) or catalogue_base(repository)):
        raise LoadError(msg("{name} isn't on Hugging Face, so it has no revisions.", name=repository))
    if folder.is_absolute() or name.startswith("."):
        raise LoadError(msg("There is no folder {name}. Give the folder that holds config.json.", name=name))
    return _fetched(name, check, progress)


def _local(name: str) -> Path:
    is_ours = name == BUNDLED or (catalogue_base(name) and not os.path.isdir(name))
    return ASSETS / name if is_ours else Path(os.path.expanduser(name))


def _fetched(name: str, check: Check, progress: Progress | None) -> Source:
    from .hub import fetch  # slow to import, and the bundled model doesn't need it

    folder, settings_known = fetch(canonical(name), check, progress)
    return Source(canonical(name), folder, True, settings_known)


def is_checkpoint(folder: Path) -> bool:
    return not any((folder / name).exists() for name in (ADAPTER_CONFIG, MANIFEST))


def locate_base(adapter: Source, name: str, revision: str | None, check: Check, progress: Progress | None) -> Source:
    """Find the checkpoint that an adapter names. Failing that, take the one in its own folder, if there is one."""

    def checked(folder: Path) -> None:
        _require_checkpoint(folder)
        check(folder)

    try:
        if not name:
            raise LoadError(
                msg("Set base_model_name_or_path in adapter_config.json to the model that it was trained on.")
            )
        if folder := _base_folder(adapter, name):
            if folder.samefile(adapter.folder):
                return adapter
            base = Source(name, folder)
        else:
            base = _fetched(f"{name}@{revision}" if revision else name, checked, progress)
        _require_checkpoint(base.folder)
        return base
    except LoadError as error:
        if not name and _has_weights(adapter.folder):
            return adapter
        failure = msg("The adapter {name} doesn't name its base model.", name=adapter.name)
        if name:
            failure = msg("The adapter {name} needs its base model, {base}.", name=adapter.name, base=name)
        raise LoadError(sentences(failure, message_of(error))) from None


def _require_checkpoint(folder: Path) -> None:
    if not is_checkpoint(folder):
        raise LoadError(msg("It is an adapter or one of Headscope's own models, and not a plain checkpoint."))


def _base_folder(adapter: Source, name: str) -> Path | None:
    """A path starts from here, as in PEFT. One that opens with a dot may also start from the adapter, or beside it."""
    nearby = (adapter.folder, adapter.folder.absolute().parent) if name.startswith(".") else ()
    for start in () if adapter.is_remote else (Path(), *nearby):
        folder = start / os.path.expanduser(name)
        is_model = any(os.path.exists(folder / file) for file in ("config.json", ADAPTER_CONFIG, MANIFEST))
        if is_model and (_has_weights(folder) or not folder.samefile(adapter.folder)):
            return folder
    if not name.startswith((".", "~", "/")) and "\\" not in name and name.count("/") < 2:
        return None
    if adapter.is_remote:
        raise LoadError(
            msg(
                "That is a folder on its author's computer. Download the adapter, and name the base in its adapter_config.json."
            )
        )
    file = MANIFEST if (adapter.folder / MANIFEST).exists() else ADAPTER_CONFIG
    raise LoadError(msg("That folder holds no model. Correct its path in {file}.", file=file))


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").exists() and any((folder / name).exists() for name in WEIGHT_FILES)
