"""The one way to write a file: checked before the work, never over an input, and whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..language import msg, sentences
from .errors import InputError

_ANY_MAY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_STANDARD_OUTPUT = 1
_LONGEST_DRAFT_NAME = 50  # characters of a file's name, so that its draft's still fits in 255 bytes


def check_writable(path: Path, inputs: Iterable[Path | int] = ()) -> None:
    """Refuse a file that can't be written, or that is one of `inputs`, which are paths or open descriptors."""
    with _explained(path):
        old = _status(path)
        if old and stat.S_ISDIR(old.st_mode):
            raise InputError(msg("Can't write {path}: it is a folder.", path=path))
        if old and stat.S_ISREG(old.st_mode) and any(_is_same(old, each) for each in inputs):
            raise InputError(
                msg("Can't write {path}: this command reads that very file. Choose another name.", path=path)
            )
        if _is_stream(old):
            return
        # The superuser may write anything, but the mode still says what was meant.
        if old and not (old.st_mode & _ANY_MAY_WRITE and os.access(path, os.W_OK)):
            raise InputError(msg("Can't write {path}: it is read-only.", path=path))
        folder = _real(path).parent
        if not folder.is_dir():
            raise InputError(
                msg(
                    "Can't write {path}: there is no folder {folder}.",
                    path=path,
                    folder=folder if path.is_symlink() else path.parent,
                )
            )
        _try_folder(folder, path)


def check_folder(path: Path) -> None:
    """Refuse a folder that can't be made or written in. Nothing is made yet."""
    with _explained(path):
        nearest = next(each for each in (_real(path), *_real(path).parents) if each.exists())
        if not nearest.is_dir():
            raise InputError(msg("Can't make the folder {path}: {nearest} is a file.", path=path, nearest=nearest))
        _try_folder(nearest, path)


def make_folder(path: Path) -> None:
    check_folder(path)
    with _explained(path):
        _real(path).mkdir(parents=True, exist_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace the files only once all are written, and in order, so that a failure leaves what was there."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            check_writable(path)
            with _explained(path):
                old = _status(path)
                if _is_stream(old):
                    with path.open("ab") as stream:
                        stream.write(content)
                else:
                    drafts[path] = _draft_of(_real(path))
                    _write_draft(drafts[path], content, old)
        for path, draft in drafts.items():
            with _explained(path):
                draft.replace(_real(path))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write_draft(draft: Path, content: bytes, old: os.stat_result | None) -> None:
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if old:
        if hasattr(os, "chown"):
            with suppress(OSError):  # only the superuser may give a file away
                os.chown(draft, old.st_uid, old.st_gid)
        with suppress(OSError):  # the umask may have narrowed it, and some file systems have no modes
            draft.chmod(mode)


def _try_folder(folder: Path, wanted: Path) -> None:
    if os.name == "posix" and not folder.stat().st_mode & _ANY_MAY_WRITE:  # on Windows the mark means something else
        raise InputError(msg("Can't write {path}: the folder {folder} is read-only.", path=wanted, folder=folder))
    trial = _draft_of(folder / "trial")
    trial.touch()
    trial.unlink()


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name[:_LONGEST_DRAFT_NAME]}.{os.getpid()}.part")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_stream(status: os.stat_result | None) -> bool:
    """A device or a pipe must not be replaced, nor the log that /dev/stdout leads to."""
    return status is not None and (not stat.S_ISREG(status.st_mode) or _is_same(status, _STANDARD_OUTPUT))


def _is_same(status: os.stat_result, other: Path | int) -> bool:
    try:
        return os.path.samestat(status, os.stat(other))
    except OSError:  # whatever reads it says so
        return False


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = msg("If another program has it open, close that.") if os.name == "nt" and path.is_file() else ""
        raise InputError(
            sentences(msg("Can't write {path}: {cause}.", path=path, cause=error.strerror), advice)
        ) from None
