"""Running a selection of claims, for `run`, `audit` and `report` alike."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypedDict, Unpack

import click

from verify.cli.common import F, Progress, complain, timeout_option
from verify.kernel.errors import InputError
from verify.report.folder import OutputFolder
from verify.search.options import DEFAULT_TIMEOUT
from verify.suite.cache import cache_folder
from verify.suite.launcher import Launcher
from verify.suite.loading import Entry
from verify.suite.results import Outcome
from verify.suite.runner import run_claims
from verify.suite.sharpening import Questions
from verify.suite.tasks import Terms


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
    settings: tuple[str, ...] = (),
    folder: OutputFolder | None = None,
    questions: Questions | None = None,
    **sweep: Unpack[Sweep],
) -> list[Outcome]:
    """Run `entries` with the values of --set, and show progress on standard error.

    Certificates are made only if there is a `folder` to keep them in.
    """
    cache = cache_folder() if sweep["cache"] else None
    terms = Terms(settings, sweep["timeout"], cache, folder is not None, questions)
    done = count(1)
    with Progress(f"0 of {len(entries)} claims done") as progress:

        def finished(outcome: Outcome) -> None:
            if folder is not None:
                folder.keep_certificates(outcome)
            progress.status = f"{next(done)} of {len(entries)} claims done"

        outcomes = run_claims(
            entries,
            terms,
            launcher=click.get_current_context().ensure_object(Launcher),
            jobs=sweep["jobs"],
            scheduler=sweep["scheduler"],
            finished=finished,
        )
    errors = [outcome.error for outcome in outcomes if outcome.error]
    if errors and all(each.error for outcome in outcomes for each in outcome.everything):
        raise InputError(errors[0])  # there is no verdict to show
    for error in errors:
        complain(error)
    return outcomes
