"""The `netproof` command. Each subcommand is a module, loaded only when it is called."""

import sys
import traceback
from importlib import import_module

import click

from verify.kernel.errors import InputError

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
_BAD_INPUT, _INTERNAL_ERROR, _INTERRUPTED = 2, 4, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"verify.cli.{cmd_name}").command
        return command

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
        return int(netproof.main(arguments, "netproof", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        return _BAD_INPUT
    except InputError as error:
        message = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(error))
        click.echo(f"error: {message}", err=True)
        return _BAD_INPUT
    except click.Abort:
        click.echo("interrupted", err=True)
        return _INTERRUPTED
    except Exception:
        traceback.print_exc()
        click.echo("INTERNAL ERROR in netproof: trust no verdict of this run.", err=True)
        return _INTERNAL_ERROR


def main() -> None:
    sys.exit(exit_code_of())
