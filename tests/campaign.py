"""A seeded differential campaign: random statements, each judged by an independent oracle.

    python tests/campaign.py --count 10000 --seed 0 --jobs 2

A trial draws one object and makes four statements about it. `--trial N` repeats trial N alone. The
exit code is 1 if a verdict is wrong or an internal error occurs.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random

from campaign_kinds import (
    calculus,
    comparing,
    cutting,
    loops,
    nested,
    quantities,
    scaling,
    schemes,
    symbolic,
    theorems,
    thin,
)
from campaign_kinds.judging import STATEMENTS_PER_TRIAL, Record, Trial
from campaign_kinds.measuring import measure

_QUANTITIES = {
    quantities.linear: 6,
    quantities.quadratic: 4,
    quantities.higher_degree: 2,
    quantities.jumps: 3,
    quantities.coinciding_jumps: 2,
    quantities.two_networks: 2,
    quantities.deep: 5,
    quantities.deep_norms: 4,
    quantities.deep_irrational: 1,
    quantities.norms: 4,
    quantities.dense: 2,
    quantities.maxima: 1,
    comparing.sums_of_maxima: 1,
    comparing.comparators: 1,
    comparing.trees_of_extremes: 1,
    quantities.smooth: 2,
    quantities.awkward_smooth: 2,
    quantities.smooth_norms: 1,
    quantities.kinks_by_taylor: 1,
    calculus.identities: 1,
    calculus.ties: 1,
    calculus.antiderivatives: 1,
    calculus.tails: 1,
    calculus.ridges: 1,
    calculus.hulls: 1,
    quantities.composed: 2,
    nested.nested_squares: 1,
    quantities.smoothed: 1,
    cutting.cut_up: 3,
    cutting.cut_teeth: 1,
    cutting.floors: 1,
    cutting.gates: 1,
    cutting.names: 1,
    cutting.cut_integrals: 1,
    cutting.partials: 1,
    cutting.separate_integrals: 1,
    thin.steep_ramps: 1,
    thin.strips: 1,
    thin.rivals: 1,
    thin.secants: 1,
    cutting.separate_inputs: 1,
}
_SYMBOLIC = {
    symbolic.induction: 2,
    symbolic.all_whole_numbers: 1,
    symbolic.constants: 1,
    theorems.families: 2,
    theorems.loops_of_blocks: 1,
    theorems.formulas: 1,
    schemes.step_sizes: 1,
    schemes.folds: 1,
    schemes.outvoted: 1,
    loops.loop_sizes: 1,
    loops.sums_on_grids: 1,
    loops.iterations: 1,
    loops.smooth_sequences: 1,
    scaling.stretched_integrals: 1,
    scaling.lipschitz_functions: 1,
    scaling.loops_by_region: 1,
    scaling.teeth_on_cells: 1,
}
KINDS = {kind.__name__: partial(measure, kind) for kind in _QUANTITIES} | {
    kind.__name__: kind for kind in _SYMBOLIC
}
# The kinds take turns, each as often as its weight says.
ROUND = [kind.__name__ for kind, weight in (_QUANTITIES | _SYMBOLIC).items() for _ in range(weight)]
_STATUSES = ("proved", "refuted", "undecided", "declined")
_COLUMNS = {
    "kind": ("statements", *_STATUSES, "wrong", "error", "seconds"),
    "method": _STATUSES,
    "check": ("count",),
}


def run_trial(seed, kind, number):
    kind = kind or ROUND[number % len(ROUND)]
    trial, start = (
        Trial(f"[--seed {seed} --kind {kind} --trial {number}]", kind),
        time.process_time(),
    )
    with trial.watching("the trial"):
        KINDS[kind](trial, Random(f"{seed} {kind} {number}"))
    trial.counts["kind", kind, "seconds"] += time.process_time() - start
    return trial


def run_campaign(trials, seed=0, jobs=1, kind=None):
    record, run = Record(), partial(run_trial, seed, kind)
    with ProcessPoolExecutor(jobs) as pool:
        for trial in pool.map(run, trials, chunksize=8) if jobs > 1 else map(run, trials):
            record.add(trial)
    return record


def summary(record):
    for table, columns in _COLUMNS.items():
        rows = sorted({row for name, row, _ in record.counts if name == table})
        width = max(map(len, [table, *rows]))
        yield table.ljust(width) + "".join(f"{column:>11}" for column in columns)
        for row in rows:
            yield row.ljust(width) + "".join(
                f"{record.counts[table, row, c]:11.0f}" for c in columns
            )
        yield ""
    yield ", ".join(f"{column}: {record.total('kind', column):.0f}" for column in _COLUMNS["kind"])
    yield "(declined: left open by an engine forced to work alone; seconds: processor time)"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=10_000, help="the number of statements")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--kind", choices=KINDS, help="draw this kind only")
    parser.add_argument("--trial", type=int, help="run this trial only")
    parser.add_argument("--gaps", action="store_true", help="list what is undecided or slow")
    given = parser.parse_args(arguments)
    if given.count < 1 or given.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    trials = (
        range(-(-given.count // STATEMENTS_PER_TRIAL)) if given.trial is None else [given.trial]
    )
    record = run_campaign(trials, given.seed, given.jobs, given.kind)
    print(*record.failures, *(record.gaps if given.gaps else ()), *summary(record), sep="\n")
    return 1 if record.failures else 0


if __name__ == "__main__":
    sys.exit(main())
