"""Fetching the files that a model needs from the Hugging Face hub, and no others."""

import io
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
from huggingface_hub import errors
from tqdm import tqdm

from ..language import message_of, msg, sentences
from .catalogue import split_revision
from .checkpoint import (
    ADAPTER_CONFIG,
    ADAPTER_FILES,
    WEIGHT_FILES,
    choose_adapter_file,
    choose_weight_file,
    shard_names,
)
from .embedding_files import absence_mark, is_known, wanted_files
from .errors import LoadError
from .hub_errors import Unavailable, explained, without_waiting
from .progress import Progress
from .tokenizing.loading import SETTINGS_FILES, VOCABULARY_FILES, WHOLE, tokenizer_files

ANSWER_SECONDS = 15
# Another tool may have left these out of the cache, so each must be there or be marked as absent.
_OPTIONAL = WHOLE, *SETTINGS_FILES, "generation_config.json"
_REVISION = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")
_TOKENIZER_SETTINGS = SETTINGS_FILES[0]
_NO_API = 400, 403, 404, 405, 501


class Fetched(NamedTuple):
    folder: Path
    settings_known: bool  # False where the hub couldn't be asked whether the tokenizer has any


def fetch(name: str, check: Callable[[Path], object], progress: Progress | None = None) -> Fetched:
    """Get a model's files into the cache. `check` may refuse it before any weights are fetched."""
    revision = split_revision(name)[1]
    if revision is not None and not _REVISION.fullmatch(revision):  # the cache makes a path of it
        raise LoadError(
            msg("After the @ in {name}, give a branch, a tag or a commit, such as @step1000.", name=repr(name))
        )
    with explained(name):
        folder = cached_folder(name)
    unknown = [file for file in _OPTIONAL if _cached(name, file) is None]
    try:
        if not folder or unknown:
            with explained(name), without_waiting():
                folder = _download(name, folder, check, progress)
    except Unavailable as error:
        settings_known = _TOKENIZER_SETTINGS not in unknown
        # An adapter with no vocabulary of its own reads with its base's.
        if folder and (settings_known or (folder / WHOLE).exists() or not _vocabulary(os.listdir(folder))):
            return Fetched(folder, settings_known)
        lacking = msg("The cached copy lacks {file}, without which text may be misread.", file=_TOKENIZER_SETTINGS)
        raise LoadError(sentences(message_of(error), lacking if folder else "")) from None
    with suppress(LoadError), explained(name):  # only a text's vector needs these, and it is refused without them
        _download_embedding_files(name, folder, progress)
    return Fetched(folder, True)


def _download_embedding_files(name: str, snapshot: Path, progress: Progress | None) -> None:
    repository = split_revision(name)[0]
    bar = _bar_class(progress) if progress else None
    for files in wanted_files(snapshot):
        for file in files:
            if not is_known(snapshot, file):
                with without_waiting():
                    if _is_served(repository, snapshot.name, file):
                        hub.hf_hub_download(repository, file, revision=snapshot.name, tqdm_class=bar)
                    else:
                        _mark_absent(snapshot, file)
            if (snapshot / file).exists():
                break


def _download(name: str, cached: Path | None, check: Callable[[Path], object], progress: Progress | None) -> Path:
    """A `cached` model gets only what it lacks, from its own commit, so that it doesn't change under the user."""
    bar = _bar_class(progress) if progress else None
    repository, revision = split_revision(name)
    revision = cached.name if cached else revision
    download = partial(hub.hf_hub_download, repository, revision=revision, tqdm_class=bar)
    files = _listing(repository, revision)
    if ADAPTER_CONFIG in files:
        weight_file = choose_adapter_file(files, name)
        needed = [ADAPTER_CONFIG, *{"config.json"}.intersection(files), *_vocabulary(files)]
    elif "config.json" in files:
        weight_file = choose_weight_file(files, name)
        needed = ["config.json", *tokenizer_files(files, name)]
    else:
        raise LoadError(msg("{name} has no config.json, so it isn't a transformers checkpoint.", name=name))
    for file in dict.fromkeys([*needed, *filter(files.__contains__, _OPTIONAL)]):
        folder = Path(download(file)).parent
    for file in set(_OPTIONAL).difference(files):
        _mark_absent(folder, file)
    check(folder)
    if not cached or ADAPTER_CONFIG in files:  # another tool may have cached only the checkpoint beside an adapter
        download(weight_file)
        for file in shard_names(folder, weight_file):
            download(file)
    return folder


def _vocabulary(files: Collection[str]) -> list[str]:
    return [WHOLE] if WHOLE in files else sorted(VOCABULARY_FILES.intersection(files))


def _listing(repository: str, revision: str | None) -> list[str]:
    try:
        # list_repo_files would retry for 20 seconds before saying that there is no network.
        listing = hub.HfApi().model_info(repository, revision=revision, timeout=ANSWER_SECONDS)
        return [file.rfilename for file in listing.siblings or ()]
    except errors.HfHubHTTPError as error:
        if "X-Error-Code" in error.response.headers or error.response.status_code not in _NO_API:
            raise
    # Some mirrors serve only files, so each one that we could use is asked for.
    is_adapter = _is_served(repository, revision, ADAPTER_CONFIG)
    first = ADAPTER_CONFIG if is_adapter else "config.json"
    _ask_for(repository, revision, first)
    weights = (*ADAPTER_FILES, "config.json") if is_adapter else WEIGHT_FILES
    candidates = dict.fromkeys([*weights, *_OPTIONAL, *sorted(VOCABULARY_FILES)])
    return [first, *(file for file in candidates if _is_served(repository, revision, file))]


def _ask_for(repository: str, revision: str | None, file: str) -> None:
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), timeout=ANSWER_SECONDS)


def _is_served(repository: str, revision: str | None, file: str) -> bool:
    try:
        _ask_for(repository, revision, file)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):  # that says nothing of the file
        raise
    except errors.HfHubHTTPError as error:
        if error.response.status_code in (403, 404):  # a bucket says 403 for a file that it hasn't
            return False
        raise
    return True


def _mark_absent(snapshot: Path, file: str) -> None:
    """In the cache's own way, which every tool that shares it reads."""
    mark = absence_mark(snapshot, file)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()


def _cached(name: str, file: str) -> object:
    repository, revision = split_revision(name)
    return hub.try_to_load_from_cache(repository, file, revision=revision)


def cached_folder(name: str) -> Path | None:
    """The model's folder if the cache has its config, its weights and, but for an adapter, a vocabulary."""
    if isinstance(adapter := _cached(name, ADAPTER_CONFIG), str):
        folder = Path(adapter).parent
        return folder if any((folder / file).exists() for file in ADAPTER_FILES) else None
    config = _cached(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    files = {path.name for path in folder.iterdir()}
    try:
        tokenizer_files(files, folder)
        return folder if files.issuperset(shard_names(folder, choose_weight_file(files, folder))) else None
    except LoadError:
        return None


def _bar_class(progress: Progress) -> type[tqdm]:
    class Reporter(tqdm):
        def __init__(self, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(**options)

        def display(self, *_args: Any, **_options: Any) -> None:
            if self.total:
                file, done, total = self.desc.rstrip(": ").rpartition("/")[2], self.n / 1e6, self.total / 1e6
                text = msg("Downloading {file}: {done:.0f} of {total:.0f} MB", file=file, done=done, total=total)
                progress(min(self.n / self.total, 1.0), text)

    return Reporter
