"""All the pictures of a report: those that claim files declare, and the default ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from verify.api import Undecided
from verify.api.figures import Figure
from verify.kernel.errors import InputError
from verify.report.contents.document import Picture
from verify.report.figures.drawing import Sketch, draw, sketch
from verify.report.figures.plots import network_plot, sweep_plot
from verify.report.text.words import plain
from verify.suite.launcher import die_with_parent
from verify.suite.loading import Family
from verify.suite.results import Outcome

# Multiplications for one claim's default picture: counted, not timed, so that it is reproducible.
_WORK_IN_SHORT_REPORT, _WORK_IN_LONG_REPORT = 10**7, 4 * 10**5
_DRAWN_IN_ONE_PROCESS = 24


class Exhibit(NamedTuple):
    about: str  # a family's name or a claim's id
    name: str
    caption: str
    sketch: Sketch
    declared: bool


def declared_exhibits(families: Sequence[Family], shown: set[str]) -> Iterator[Exhibit]:
    """The figures of `families` that are about one of those `shown`."""
    seen: set[Figure] = set()
    for family in families:
        for name, figure in vars(family.module).items():
            if not isinstance(figure, Figure) or figure in seen:
                continue
            seen.add(figure)
            if (about := figure.about or family.name) not in shown:
                continue
            title = f"{family.name}.{name}"
            try:
                with family.running(title):
                    panels = figure.panels()
            except Undecided as error:
                raise InputError(f"{title}: {error}") from None
            yield Exhibit(about, title, plain(figure.caption), sketch(panels), True)


def default_exhibits(outcomes: Sequence[Outcome], *, short: bool) -> Iterator[Exhibit]:
    work = _WORK_IN_SHORT_REPORT if short else _WORK_IN_LONG_REPORT
    for outcome in outcomes:
        claim = outcome.entry.id
        for kind, made in ("sweep", sweep_plot(outcome)), ("network", network_plot(outcome, work)):
            if made is not None:
                caption = plain(made.caption, 400)
                yield Exhibit(claim, f"{claim}.{kind}", caption, sketch(made.panels), False)


def draw_all(sketches: Sequence[Sketch], jobs: int | None) -> list[bytes]:
    if jobs == 1 or len(sketches) <= _DRAWN_IN_ONE_PROCESS:
        return list(map(draw, sketches))
    from joblib import Parallel, cpu_count, delayed

    workers = min(jobs or cpu_count(), 1 + len(sketches) // _DRAWN_IN_ONE_PROCESS)
    return list(Parallel(n_jobs=workers, initializer=die_with_parent)(map(delayed(draw), sketches)))


def hung(
    exhibits: Sequence[Exhibit], svgs: Iterator[bytes], file_of: Callable[[Exhibit], str]
) -> dict[str, list[Picture]]:
    """The pictures, by what they are about. `svgs` has each panel of each exhibit."""
    pictures = defaultdict(list)
    for exhibit in exhibits:
        panels = list(islice(svgs, len(exhibit.sketch.panels)))
        pictures[exhibit.about].append(Picture(file_of(exhibit), exhibit.caption, panels))
    return pictures
