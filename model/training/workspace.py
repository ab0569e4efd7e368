"""The folder where unfinished work is kept, so that training can resume."""

import hashlib
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..files import write_whole
from ..progress import progress_bar

T = TypeVar("T")
_CHUNK = 2000
_OURS = re.compile(r"\.?[a-z]+\d*-[0-9a-f]{16}\.pt(\.\d+\.part)?")  # a kill may leave a draft


class Workspace:
    """Files are named by what they were made from, so other data or options never pick up a stale one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, kind: str, *made_from: object) -> Path:
        return self.folder / f"{kind}-{hashlib.sha256(repr(made_from).encode()).hexdigest()[:16]}.pt"

    def read(self, path: Path) -> Any:
        return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None

    def write(self, path: Path, value: object) -> None:
        buffer = io.BytesIO()
        torch.save(value, buffer)
        write_whole(path, buffer.getvalue())

    def clear(self) -> None:
        """Delete our files, and the folder too if nobody else's are in it."""
        for path in self.folder.iterdir():
            if _OURS.fullmatch(path.name):
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()

    def map(self, kind: str, key: object, items: Sequence[T], work: Callable[[Sequence[T]], list[Any]]) -> list[Any]:
        """Apply `work` a chunk at a time, keeping each chunk's results."""
        results = []
        with progress_bar(kind, "sentences", total=len(items)) as bar:
            for start in range(0, len(items), _CHUNK):
                chunk = items[start : start + _CHUNK]
                path = self.path(kind, key, chunk)
                if (done := self.read(path)) is None:
                    self.write(path, done := work(chunk))
                results += done
                bar.update(len(chunk))
        return results
