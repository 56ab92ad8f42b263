"""The `netproof` command. Each subcommand is a module, loaded only when it is called."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from typing import Any

import click

from verify.kernel.errors import InputError
from verify.report.text.words import printable

_COMMANDS = {
    "run": "Prove or refute claims, and write a report.",
    "check": "Measure or bound a network file against a target.",
    "replay": "Check certificates, without any search.",
    "audit": "Compare claims with a committed baseline.",
    "report": "Write reports in HTML, Markdown, JSON and LaTeX.",
    "list": "List claims.",
    "show": "Describe a claim or a family.",
    "export": "Write a construction's network to a file.",
    "eval": "Evaluate a network file at a point.",
}
_BAD_INPUT, _UNDECIDED, _INTERNAL_ERROR, _INTERRUPTED, _CLOSED_PIPE = 2, 3, 4, 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"verify.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return _CLOSED_PIPE  # Click would exit with 1, which means "refuted"

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="netproof")
def netproof() -> None:
    """Prove or refute the claimed bounds of explicit neural networks.

    Exit codes: 0 as expected, 1 refuted or rejected, 2 bad input, 3 undecided, 4 internal error.
    """


def _complain(message: str) -> None:
    click.echo(f"error: {printable(message)}", err=True)


def exit_code_of(arguments: list[str] | None = None) -> int:
    try:
        return int(netproof.main(arguments, "netproof", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        return _BAD_INPUT
    except InputError as error:
        _complain(str(error))
        return _BAD_INPUT
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return _BAD_INPUT
    except MemoryError:
        _complain("memory ran out")
        return _UNDECIDED
    except click.Abort:
        click.echo("interrupted", err=True)
        return _INTERRUPTED
    except Exception:
        traceback.print_exc()
        click.echo("INTERNAL ERROR in netproof: trust no verdict of this run.", err=True)
        return _INTERNAL_ERROR


@contextmanager
def _own_stdout(*, exclusive: bool) -> Iterator[None]:
    """If `exclusive`, what a claim file's C library or subprocess prints goes to standard error."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:  # streams that the shell has closed
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stderr = sys.stderr or os.fdopen(2, "w")
    if sys.stdout is not None and not exclusive:
        yield
        return
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with suppress(OSError), results, redirect_stdout(results):  # a failed write is reported once
        yield


def main() -> None:
    # Parameters and users' own numbers may pass Python's 4300 digits, here and in the workers.
    sys.set_int_max_str_digits(0)
    os.environ["PYTHONINTMAXSTRDIGITS"] = "0"
    with _own_stdout(exclusive="--json" in sys.argv):
        code = exit_code_of()
    sys.exit(code)
