"""The `netproof` command. Each subcommand is a module, loaded only when it is called."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from importlib import import_module
from typing import Any

import click

from verify.cli.common import complain
from verify.kernel.errors import InputError
from verify.suite.exit_codes import BAD_INPUT, CLOSED_PIPE, INTERNAL_ERROR, INTERRUPTED, OPEN
from verify.suite.launcher import GC_THRESHOLD, Launcher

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
_WITH_WORKERS = ("run", "audit", "report")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = f"verify.cli.{cmd_name}"
        if cmd_name in _WITH_WORKERS and module not in sys.modules:
            ctx.obj = ctx.with_resource(closing(Launcher()))
            ctx.obj.start_ahead()
        command: click.Command = import_module(module).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return CLOSED_PIPE  # Click would exit with 1, which means "refuted"

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="netproof")
def netproof() -> None:
    """Prove or refute the claimed bounds of explicit neural networks.

    Exit codes: 0 as expected, 1 refuted or rejected, 2 bad input, 3 undecided, 4 internal error.
    """


def exit_code_of(arguments: list[str] | None = None) -> int:
    try:
        # On Windows, click would expand the formula x*y as a wildcard.
        return int(
            netproof.main(arguments, "netproof", standalone_mode=False, windows_expand_args=False)
        )
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return BAD_INPUT
    except MemoryError:
        complain("memory ran out")
        return OPEN
    except click.Abort:
        click.echo("interrupted", err=True)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        click.echo("INTERNAL ERROR in netproof: trust no verdict of this run.", err=True)
        return INTERNAL_ERROR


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
    gc.set_threshold(GC_THRESHOLD)
    with _own_stdout(exclusive="--json" in sys.argv):
        code = exit_code_of()
    gc.freeze()  # spares the search for cycles at exit, a tenth of a short command
    sys.exit(code)
