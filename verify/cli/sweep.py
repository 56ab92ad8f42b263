"""Running a selection of claims, for `run`, `audit` and `report` alike."""

from collections.abc import Callable, Sequence
from typing import TypedDict, Unpack

import click

from verify.cli.common import F, Progress, parse_settings, timeout_option
from verify.search.options import DEFAULT_TIMEOUT
from verify.suite.loading import Entry
from verify.suite.results import Outcome
from verify.suite.runner import run_claims


class Sweep(TypedDict):
    """The arguments that `sweep_options` gives a command."""

    jobs: int | None
    timeout: float
    scheduler: str | None
    cache: bool


def sweep_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        click.option(
            "--jobs", type=click.IntRange(min=1), help="Worker processes.  [default: all cores]"
        ),
        timeout_option(DEFAULT_TIMEOUT, "Seconds for each instance, after which it is undecided."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        click.option(
            "--cache/--no-cache",
            default=True,
            show_default=True,
            help="Replay the proofs of earlier runs, and keep new ones.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def run_selection(
    entries: Sequence[Entry],
    settings: Sequence[str] = (),
    finished: Callable[[Outcome], None] = lambda outcome: None,
    **sweep: Unpack[Sweep],
) -> list[Outcome]:
    """Run `entries` with the values of --set, and show progress on standard error."""
    overrides, done = parse_settings(settings), []
    with Progress(f"0 of {len(entries)} claims done") as progress:

        def count(outcome: Outcome) -> None:
            finished(outcome)
            done.append(outcome)
            progress.status = f"{len(done)} of {len(entries)} claims done"

        return run_claims(entries, overrides, finished=count, **sweep)
