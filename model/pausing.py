"""Places where long work lets other work go first. Only the app listens; elsewhere a pause does nothing."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[], None] | None] = ContextVar("listener", default=None)


def pause() -> None:
    """This may wait for a turn, or raise to stop work that nobody wants any more."""
    if listen := listener.get():
        listen()
