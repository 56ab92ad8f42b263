"""Options and output that the commands share."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, Self, TypeVar

import click
from gmpy2 import mpq

from verify.kernel.errors import InputError, located, quoted
from verify.kernel.parser import parse_constant

F = TypeVar("F", bound=Callable[..., Any])
_MOST_VALUES = 10**6


def _positive_seconds(ctx: click.Context, option: click.Parameter, value: float) -> float:
    if not value > 0:
        raise click.BadParameter("must be a positive number of seconds")
    return value


def timeout_option(default: float, meaning: str) -> Callable[[F], F]:
    return click.option(
        "--timeout",
        default=default,
        metavar="S",
        callback=_positive_seconds,
        show_default=True,
        help=meaning,
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
targets_argument = click.argument("targets", nargs=-1, metavar="[FILE.py | FOLDER | ID]...")
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUES",
    help="A parameter's values: m=64, m=1,2,4 or m=1..8.",
)


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside parentheses."""
    entries, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            entries.append("")
        else:
            entries[-1] += character
    return [entry.strip() for entry in entries]


def split_assignment(text: str, example: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"expected the form {example}, found {quoted(text)}")
    return name, value


def _values(text: str) -> Iterable[object]:
    first, dots, last = text.partition("..")
    if dots:
        low, high = parse_constant(first), parse_constant(last)
        if not (isinstance(low, mpq) and isinstance(high, mpq) and low % 1 == high % 1 == 0):
            raise InputError("a range runs between whole numbers")
        if high - low > _MOST_VALUES:
            raise InputError(f"a range may hold at most {_MOST_VALUES} values")
        return range(int(low), int(high) + 1)
    try:
        value = parse_constant(text)
    except InputError:
        if not text[:1].isalpha():
            raise
        return [text]  # a word or a formula, which the claim itself makes sense of
    if not isinstance(value, mpq):
        return [text]
    return [
        int(value) if value % 1 == 0 else Fraction(int(value.numerator), int(value.denominator))
    ]


def parse_settings(settings: Sequence[str]) -> dict[str, tuple[Any, ...]]:
    values: dict[str, tuple[Any, ...]] = {}
    for setting in settings:
        with located(f"--set {setting}"):
            name, text = split_assignment(setting, "m=64")
            more = (value for entry in split_list(text) for value in _values(entry))
            values[name] = tuple(dict.fromkeys((*values.get(name, ()), *more)))
    return values


def print_lines(lines: Iterable[str]) -> None:
    text, encoding = "\n".join(lines), sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=1))


class Progress:
    """Says on standard error that long work goes on: in place on a terminal, else now and then."""

    def __init__(self, status: str) -> None:
        self.status = status
        self._stream, self._done = sys.stderr, threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def _beat(self) -> None:
        start, live = time.monotonic(), self._stream.isatty()
        while not self._done.wait(1 if live else 5):
            line = f"{self.status} ({time.monotonic() - start:.0f} s)"
            print(
                f"\r\x1b[K{line}" if live else line,
                end="" if live else "\n",
                file=self._stream,
                flush=True,
            )
        if live:
            print("\r\x1b[K", end="", file=self._stream, flush=True)
