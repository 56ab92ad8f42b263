"""The ranges of a theorem's parameters, and what their names mean while its function runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from verify.kernel.errors import InputError, quoted
from verify.kernel.families.family import Parameter
from verify.kernel.formula import Formula


@dataclass(frozen=True)
class Whole:
    """The whole numbers from `least` to `most`. An end may be a formula in earlier parameters."""

    least: object
    most: object = None


@dataclass(frozen=True)
class Real:
    """The real numbers from `low` to `high`, which may be "inf" or formulas in earlier parameters.

    `open` leaves out the end "low", the end "high", or "both".
    """

    low: object
    high: object
    open: str | None = None

    def __post_init__(self) -> None:
        if self.open not in (None, "low", "high", "both"):
            raise InputError(f'open must be "low", "high" or "both", not {quoted(self.open)}')


class Setting(NamedTuple):
    """`values` holds a variable for each of the `parameters` and for the index of each loop that is
    being traced, and a number for each parameter of a member. The `hidden` ones among them are also
    the name of a step's index, so that a formula which names one may mean either."""

    parameters: tuple[Parameter, ...] = ()
    values: Mapping[str, Formula] = {}
    hidden: frozenset[str] = frozenset()


_NOTHING = Setting()
_setting = ContextVar("setting", default=_NOTHING)


def setting() -> Setting:
    return _setting.get()


@contextmanager
def within(new: Setting) -> Iterator[None]:
    token = _setting.set(new)
    try:
        yield
    finally:
        _setting.reset(token)
