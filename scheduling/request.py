"""A request is a frozen value that stands for a result. It is its own key, so no input can be left out of one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar, Generic, NamedTuple, ParamSpec, Protocol, TypeVar

from ..language import msg
from ..model.errors import HeadscopeError

T = TypeVar("T")
P = ParamSpec("P")


class Progress(Protocol):
    def __call__(self, share: float, so_far: Any = None, /) -> object: ...


class NotYet(HeadscopeError):
    """A result isn't there because it waits for the visitor, or is still being computed."""


class SoFar(NamedTuple, Generic[T]):
    value: T | None
    finished: bool


class Request(Generic[T]):
    """The base of all requests. Each is a frozen dataclass whose `compute` reads nothing but its fields."""

    optional: ClassVar[bool] = False  # if it is long, it waits to be asked for
    grows: ClassVar[bool] = False  # a page can draw what `compute` reports while it works

    @property
    def label(self) -> str:
        return msg("Running the model")

    @property
    def start_label(self) -> str:
        """What its button says, where it waits for a click."""
        return self.label

    @property
    def cost(self) -> float:
        """Multiply-adds, roughly."""
        return 0

    @property
    def held_bytes(self) -> int:
        """The memory that it keeps from start to end."""
        return 0

    @property
    def batch_bytes(self) -> int:
        """What it takes besides, and has given back whenever it reports progress."""
        return 0

    @property
    def is_shared(self) -> bool:
        """Whether the result outlasts the drawing of one page."""
        return True

    @property
    def digest(self) -> int:
        """Names it where the request itself would keep a model alive."""
        return hash((type(self), self))

    def compute(self, progress: Progress) -> T:
        raise NotImplementedError

    def status(self, so_far: Any) -> str:
        """What to tell a visitor who waits, in place of the label."""
        return ""

    def result(self) -> T:
        return current_results().get(self)

    def so_far(self, start: bool = True) -> SoFar[T]:
        """What there is of the result now. If the work is started, the page is drawn again as it gets on."""
        return current_results().so_far(self, start)


def no_progress(_share: float, _so_far: Any = None, /) -> None:
    pass


class Results:
    """Answers the requests of one page or one call from Python, each once. This one computes them on the spot."""

    def __init__(self) -> None:
        self.known: dict[Request[Any], Any] = {}

    def get(self, request: Request[T]) -> T:
        if (found := self.known.get(request)) is None:
            try:
                found = self.fetch(request)
            except HeadscopeError as error:  # or each panel that needs it would start it again
                found = error
            self.known[request] = found
        if isinstance(found, HeadscopeError):
            raise found
        return found

    def fetch(self, request: Request[T]) -> T:
        return request.compute(no_progress)

    def so_far(self, request: Request[T], start: bool) -> SoFar[T]:
        return SoFar(self.get(request), True) if start or request in self.known else SoFar(None, False)

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Answer this thread's requests until the block ends, and then let go of the results."""
        token = _results.set(self)
        try:
            yield
        finally:
            _results.reset(token)
            for found in self.known.values():
                if isinstance(found, HeadscopeError):
                    found.__traceback__ = None  # its frames would keep traces alive, and jobs wanted
            self.known.clear()


_results: ContextVar[Results | None] = ContextVar("results", default=None)


def current_results() -> Results:
    return _results.get() or Results()


@dataclass(frozen=True)
class _Call(Request[T]):
    function: Callable[..., T]
    arguments: tuple[Hashable, ...]
    shared: bool

    @property
    def is_shared(self) -> bool:
        return self.shared

    def compute(self, progress: Progress) -> T:
        return self.function(*self.arguments)


def _as_request(function: Callable[P, T], shared: bool) -> Callable[P, T]:
    @wraps(function)
    def ask(*arguments: Any) -> T:
        return _Call(function, arguments, shared).result()

    return ask  # type: ignore[return-value]


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Turn each call of a quick function into a request, whose fields are its positional arguments."""
    return _as_request(function, shared=True)


def remembered_for_page(function: Callable[P, T]) -> Callable[P, T]:
    """The same for a result that must not be cached: it holds another's tensors, or changes as work gets on."""
    return _as_request(function, shared=False)
