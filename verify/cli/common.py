"""Options and output that the commands share."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from glob import glob
from pathlib import Path
from typing import Any, Self, TypeVar

import click

from verify.kernel.errors import InputError
from verify.report.text.words import printable

F = TypeVar("F", bound=Callable[..., Any])
_ON_WINDOWS = sys.platform == "win32"


def _positive_seconds(ctx: click.Context, option: click.Parameter, value: float) -> float:
    if not value > 0:
        raise click.BadParameter("must be a positive number of seconds")
    return value


def _only_value(ctx: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    if len(set(values)) > 1:
        raise InputError(f"{option.opts[0]} is given more than once; use one command for each")
    return values[0] if values else None


def expanded_paths(ctx: object, option: object, paths: tuple[str, ...]) -> tuple[str, ...]:
    """On Windows, where the shell leaves wildcards to the program."""
    if not _ON_WINDOWS:
        return paths
    patterns = map(os.path.expanduser, paths)
    return tuple(path for each in patterns for path in sorted(glob(each, recursive=True)) or [each])


def single_option(*names: str, **details: Any) -> Callable[[F], F]:
    """An option that says what is checked. Click would drop all its values but the last."""
    return click.option(*names, multiple=True, callback=_only_value, **details)


def timeout_option(default: float, meaning: str) -> Callable[[F], F]:
    return click.option(
        "--timeout",
        default=default,
        metavar="S",
        callback=_positive_seconds,
        show_default=True,
        help=meaning,
    )


out_option = click.option(
    "--out", default="reports", type=click.Path(file_okay=False, path_type=Path), show_default=True
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
targets_argument = click.argument(
    "targets", nargs=-1, metavar="[FILE.py | FOLDER | ID]...", callback=expanded_paths
)
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUES",
    help="A parameter's values: m=64, m=1,2,4 or m=1..8.",
)


def print_lines(lines: Iterable[str]) -> None:
    text, encoding = "\n".join(lines), sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def complain(message: str) -> None:
    click.echo(f"error: {printable(message)}", err=True)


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
