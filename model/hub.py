"""Fetching the files that a model needs from the Hugging Face hub, and no others."""

import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import huggingface_hub as hub
from huggingface_hub import errors
from tqdm import tqdm

from ..language import message_of, msg, sentences
from .catalogue import split_revision
from .checkpoint import ADAPTER_CONFIG, WEIGHT_FILES, choose_weight_file, refuse_adapter, shard_names
from .errors import LoadError, first_line
from .tokenizing.loading import SETTINGS_FILES, VOCABULARY_FILES, WHOLE, tokenizer_files

Progress = Callable[[float, str], object]  # the share done, and what is being done
ANSWER_SECONDS = 15
# Another tool may have left these out of the cache, so each must be there or be marked as absent.
_OPTIONAL = WHOLE, *SETTINGS_FILES, "generation_config.json"
_REVISION = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")
_TOKENIZER_SETTINGS = SETTINGS_FILES[0]
_NO_API = 400, 403, 404, 405, 501


class _Unavailable(LoadError):
    """The hub didn't give what was asked, whatever the model is like."""


class _RateLimited(Exception):
    pass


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
    with _explained(name):
        folder = cached_folder(name)
    unknown = [file for file in _OPTIONAL if _cached(name, file) is None]
    if folder and not unknown:
        return Fetched(folder, True)
    try:
        with _explained(name), _without_waiting():
            return Fetched(_download(name, folder, check, progress), True)
    except _Unavailable as error:
        settings_known = _TOKENIZER_SETTINGS not in unknown
        if folder and (settings_known or (folder / WHOLE).exists()):
            return Fetched(folder, settings_known)
        lacking = msg("The cached copy lacks {file}, without which text may be misread.", file=_TOKENIZER_SETTINGS)
        raise LoadError(sentences(message_of(error), lacking if folder else "")) from None


def _download(name: str, cached: Path | None, check: Callable[[Path], object], progress: Progress | None) -> Path:
    """A `cached` model gets only what it lacks, from its own commit, so that it doesn't change under the user."""
    bar = _bar_class(progress) if progress else None
    repository, revision = split_revision(name)
    revision = cached.name if cached else revision
    download = partial(hub.hf_hub_download, repository, revision=revision, tqdm_class=bar)
    files = _listing(repository, revision)
    refuse_adapter(files, name)
    if "config.json" not in files:
        raise LoadError(msg("{name} has no config.json, so it isn't a transformers checkpoint.", name=name))
    weight_file = choose_weight_file(files, name)
    for file in dict.fromkeys(["config.json", *tokenizer_files(files, name), *filter(files.__contains__, _OPTIONAL)]):
        folder = Path(download(file)).parent
    for file in set(_OPTIONAL).difference(files):
        _mark_absent(folder, file)
    check(folder)
    if not cached:
        download(weight_file)
        for file in shard_names(folder, weight_file):
            download(file)
    return folder


def _listing(repository: str, revision: str | None) -> list[str]:
    try:
        # list_repo_files would retry for 20 seconds before saying that there is no network.
        listing = hub.HfApi().model_info(repository, revision=revision, timeout=ANSWER_SECONDS)
        return [file.rfilename for file in listing.siblings or ()]
    except errors.HfHubHTTPError as error:
        if "X-Error-Code" in error.response.headers or error.response.status_code not in _NO_API:
            raise
    # Some mirrors serve only files, so each one that we could use is asked for.
    _ask_for(repository, revision, "config.json")
    candidates = dict.fromkeys([*WEIGHT_FILES, *_OPTIONAL, *sorted(VOCABULARY_FILES), ADAPTER_CONFIG])
    return ["config.json", *(file for file in candidates if _is_served(repository, revision, file))]


def _ask_for(repository: str, revision: str | None, file: str) -> None:
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), timeout=ANSWER_SECONDS)


def _is_served(repository: str, revision: str | None, file: str) -> bool:
    try:
        _ask_for(repository, revision, file)
    except errors.HfHubHTTPError as error:
        if error.response.status_code in (403, 404):  # a bucket says 403 for a file that it hasn't
            return False
        raise
    return True


@contextmanager
def _without_waiting() -> Iterator[None]:
    """Let a rate limit fail at once. The client would sleep for minutes, with no word in the app."""
    thread = threading.get_ident()

    def refuse(response: httpx2.Response) -> None:
        if response.status_code == 429 and threading.get_ident() == thread:  # the client is shared
            raise _RateLimited

    hooks = hub.get_session().event_hooks["response"]
    hooks.append(refuse)
    try:
        yield
    finally:
        hooks.remove(refuse)


def _mark_absent(snapshot: Path, file: str) -> None:
    """In the cache's own way, which every tool that shares it reads."""
    marks = snapshot.parent.parent / ".no_exist" / snapshot.name
    marks.mkdir(parents=True, exist_ok=True)
    (marks / file).touch()


def _cached(name: str, file: str) -> object:
    repository, revision = split_revision(name)
    return hub.try_to_load_from_cache(repository, file, revision=revision)


def cached_folder(name: str) -> Path | None:
    """The model's folder if the cache has its config, a vocabulary and its weights. This needs no network."""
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


def _refusal(name: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    # With a good token, a model that isn't there is a 404.
    if status == 401 and "authorization" in error.response.request.headers:
        return msg(
            "Hugging Face rejected your access token for {name}. Correct or unset HF_TOKEN, or run `hf auth login`.",
            name=name,
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return msg("No folder or public Hugging Face model is named {name}. Check the spelling.", name=repr(name))
    advice = msg("Check the spelling, and that you have access.") if status < 500 else msg("Try again later.")
    if status == 404 and split_revision(name)[1]:
        advice = msg("Check that it has that revision; a mirror may have only main.")
    return sentences(msg("Hugging Face refused {name} (HTTP {status}).", name=repr(name), status=status), advice)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        try:
            yield
        except errors.LocalEntryNotFoundError as error:  # the client raises this for a refusal too
            raise error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error from None
    except LoadError:
        raise
    except _RateLimited:
        advice = msg("Wait a few minutes and try again. Signing in with `hf auth login` raises the limit.")
        raise _Unavailable(
            sentences(msg("Hugging Face has had too many requests to send {name} (HTTP 429).", name=name), advice)
        ) from None
    except errors.OfflineModeIsEnabled:
        raise _Unavailable(msg("HF_HUB_OFFLINE is set, so {name} can't be downloaded. Unset it.", name=name)) from None
    except errors.HFValidationError:
        raise _Unavailable(
            msg("{name} is neither a folder nor a Hugging Face name such as openai-community/gpt2.", name=repr(name))
        ) from None
    except errors.GatedRepoError:
        raise _Unavailable(
            msg("{name} is gated. Accept its terms on huggingface.co, then sign in with `hf auth login`.", name=name)
        ) from None
    except errors.RevisionNotFoundError:
        repository, revision = split_revision(name)
        raise _Unavailable(
            msg(
                "{repository} has no branch, tag or commit named {revision}.",
                repository=repository,
                revision=repr(revision),
            )
        ) from None
    except errors.HfHubHTTPError as error:
        raise _Unavailable(_refusal(name, error)) from None
    except (httpx2.TransportError, errors.LocalEntryNotFoundError, ConnectionError):
        raise _Unavailable(
            msg("Can't reach Hugging Face to download {name}. Check the network, and try again.", name=name)
        ) from None
    except ImportError:
        raise _Unavailable(
            msg(
                "Can't download {name} through a SOCKS proxy. Run `pip install socksio`, or unset ALL_PROXY.", name=name
            )
        ) from None
    except OSError as error:
        raise _Unavailable(
            msg("Downloading {name} failed: {cause}. Try again.", name=name, cause=first_line(error))
        ) from None
    except RuntimeError as error:  # all that the Xet client raises
        advice = msg("Try again later, or set HF_HUB_DISABLE_XET=1 to download without Xet.")
        raise _Unavailable(
            sentences(
                msg("Hugging Face's storage failed to send {name} ({cause}).", name=name, cause=first_line(error)),
                advice,
            )
        ) from None
    except Exception as error:  # the client trusts what it is sent, and so fails in many ways
        advice = msg("Check HF_ENDPOINT and any proxy, or sign in to your network.")
        raise _Unavailable(
            sentences(
                msg(
                    "What came back for {name} isn't an answer from Hugging Face ({cause}).",
                    name=name,
                    cause=first_line(error),
                ),
                advice,
            )
        ) from None
