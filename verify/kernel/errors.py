"""The ways in which a request can end without a verdict."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The user's input is malformed or past a limit. The message gives place and cause."""


class TooLarge(InputError):
    """An exact number would be past the limit on size."""


class Rejected(Exception):
    """A proof step does not hold. This says nothing about the claim itself."""


class Inapplicable(Rejected):
    """A proof rule does not cover this kind of problem."""


class OutOfTime(Exception):
    """Raised by a `tick` callback to abandon the step in progress."""


class Overrun(BaseException):
    """An interruption at a limit, between any two lines. It is no `Exception`, so that no engine
    catches it and goes on with half-changed data."""


class InternalError(Exception):
    """A bug in netproof, never a verdict."""


class Contradiction(InternalError):
    """Two results exclude each other."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix `place` to any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def quoted(value: object) -> str:
    """A user's value, short and free of control characters, for an error message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:40]}...{text[-15:]}"
