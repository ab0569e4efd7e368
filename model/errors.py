"""Errors that the user can mend. Each message is one line that names the cause."""

from ..language import in_english


class HeadscopeError(Exception):
    """Base of every error that the user can mend."""

    @property
    def message(self) -> str:
        return str(self.args[0]) if self.args else ""

    def __str__(self) -> str:
        return in_english(self.message)


class InputError(HeadscopeError, ValueError):
    """Text, a file or an argument that can't be used as given."""


class TooLongError(InputError):
    """Input past a stated limit."""


class UnknownHookError(HeadscopeError, KeyError):
    """A hook name that the model doesn't have."""


class LoadError(HeadscopeError):
    """A model that can't be fetched, read or converted."""


class UnhandledError(LoadError):
    """A setting that changes a model's maths in a way that our own layers don't follow."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


def first_line(error: BaseException) -> str:
    """Enough of a library's message to name the cause."""
    return (str(error).splitlines() or [type(error).__name__])[0][:120].rstrip(".")
