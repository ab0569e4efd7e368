"""Fetching the files that a model needs from the Hugging Face hub, and no others."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
from huggingface_hub import errors
from tqdm import tqdm

from .checkpoint import choose_weight_file, shard_names
from .errors import LoadError
from .tokenizer_hub import tokenizer_files

Progress = Callable[[float, str], object]  # the share done, and what is being done


def fetch(name: str, check_config: Callable[[Path], object], progress: Progress | None = None) -> Path:
    """Return a folder with the model's files. `check_config` may refuse it before any weights are fetched."""
    with _explained(name):
        folder = cached_folder(name)
        if folder is not None:
            return folder
        bar = _bar_class(progress) if progress else None
        # list_repo_files would retry for 20 seconds before saying that there is no network.
        files = [file.rfilename for file in hub.HfApi().model_info(name, timeout=15).siblings or ()]
        if "config.json" not in files:
            raise LoadError(f"{name} has no config.json, so it isn't a transformers checkpoint.")
        folder = Path(hub.hf_hub_download(name, "config.json", tqdm_class=bar)).parent
        check_config(folder)
        weight_file = choose_weight_file(files, name)
        small = [*tokenizer_files(files, name), *{"generation_config.json"}.intersection(files)]
        # Weights come last, so a folder that has them is whole.
        for file in [*small, weight_file]:
            hub.hf_hub_download(name, file, tqdm_class=bar)
        for file in shard_names(folder, weight_file):
            hub.hf_hub_download(name, file, tqdm_class=bar)
        return folder


def cached_folder(name: str) -> Path | None:
    """The model's folder if an earlier download left it whole. This needs no network."""
    config = hub.try_to_load_from_cache(name, "config.json")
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
                text = f"Downloading {self.desc.rstrip(': ')}: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB"
                progress(min(self.n / self.total, 1.0), text)

    return Reporter


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError:
        raise LoadError(
            f"{name!r} is neither a folder nor a Hugging Face name such as openai-community/gpt2."
        ) from None
    except errors.GatedRepoError:
        raise LoadError(
            f"{name} is gated. Accept its terms on huggingface.co, then sign in with `hf auth login`."
        ) from None
    except errors.RepositoryNotFoundError:
        raise LoadError(f"No folder or public Hugging Face model is named {name!r}. Check the spelling.") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        advice = (
            "Check the spelling, and that you have access." if status < 500 and status != 429 else "Try again later."
        )
        raise LoadError(f"Hugging Face refused {name!r} (HTTP {status}). {advice}") from None
    except (httpx2.TransportError, errors.LocalEntryNotFoundError, ConnectionError):
        raise LoadError(f"Can't reach Hugging Face, and {name} isn't downloaded yet. Check the network.") from None
    except OSError as error:
        raise LoadError(f"Downloading {name} failed: {str(error).splitlines()[0]}") from None
