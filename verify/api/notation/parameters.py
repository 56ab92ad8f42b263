"""The ranges of a theorem's parameters, and what their names mean while its function runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from gmpy2 import mpq

from verify.api.notation.source import is_users
from verify.kernel.errors import InputError, quoted
from verify.kernel.families.family import Parameter
from verify.kernel.formula import Formula, call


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


@dataclass
class Log:
    """What the user's code has done with symbols that its statements may not show."""

    pasted: set[str] = field(default_factory=set)  # the texts that symbols were turned into
    # Each formula that may have no value, with the ranges of the parameters and of the indices.
    partial: dict[tuple[Formula, tuple[Parameter, ...]], None] = field(default_factory=dict)
    refusals: list[InputError] = field(default_factory=list)


class Setting(NamedTuple):
    """`values` holds a variable for each of the `parameters` and for the index of each loop that is
    being traced, and a number for each parameter of a member. The `hidden` ones among them are also
    the name of a step's index, so that a formula which names one may mean either. If it `is_brief`,
    long loops are cut short."""

    parameters: tuple[Parameter, ...] = ()
    values: Mapping[str, Formula] = {}
    hidden: frozenset[str] = frozenset()
    indices: tuple[Parameter, ...] = ()
    log: Log | None = None
    is_brief: bool = False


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


@contextmanager
def on_symbols(new: Setting) -> Iterator[Log]:
    """A refusal that the user's code has caught is raised again, since numbers would not have taken
    that way."""
    outer, log = new.log, Log(new.log.pasted if new.log else set())
    with within(new._replace(log=log)):
        yield log
    for error in log.refusals:
        if error.__traceback__ and is_users(error.__traceback__.tb_frame):  # the frame that caught
            raise error
    if outer is not None:
        outer.partial |= log.partial


def steps_to_make(count: Formula) -> Formula:
    """In brief, at most 6. The number still depends on the count, so that another count shows."""
    if not setting().is_brief:
        return count
    rounds = call("floor", call("/", count, mpq(5)))
    return call("min", count, call("+", count, call("*", mpq(-5), rounds), mpq(2)))


class LongStreams:
    """The builder counts its work on them here, from which a theorem sees that it holds one."""

    steps = 0
