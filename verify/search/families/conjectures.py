"""Plain induction: the theorem itself, with the index in place of the count, as the invariant.

That is how an iteration which converges to its target is followed: Newton's, or a bisection.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.invariant import ENTRY, Invariant
from verify.kernel.families.run import Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.formula import ZERO, Formula, Variable, call, substitute, variables_of
from verify.search.families.sketch import Hopeful, Trusting

# An iteration may take a few steps to come near enough.
FIRST_STEPS = (0, 1, 2, 4)


class Conjecture(NamedTuple):
    """Once `after` steps are made, the loop at `path` keeps each of `hints` at least 0. It has
    so many if the `parameter` is at least `least`."""

    path: str
    after: int
    parameter: str
    least: mpq
    hints: tuple[Formula, ...]


def _in_names(space: Space, f: Sum, names: dict[str, Sum]) -> Formula | None:
    """`f` in the names that a loop has for what it reads, if it reads all that `f` does."""
    known = {min(x.names): Variable(k) for k, x in names.items() if _is_symbol(x)}
    if any(space.varies(n) and not space.symbols[n].op for n in space.sources(f) - known.keys()):
        return None
    return substitute(space.formula_of(f), known)


def _is_symbol(x: Sum) -> bool:
    return bool(x.names) and x == Sum.symbol(min(x.names))


def _of_loop(case: Case, visit: Visit, state: list[Sum], error: Sum) -> Iterator[Conjecture]:
    space, loop, norm = visit.run.space, visit.loop, case.error.measure
    counted = [
        name for name in case.symbols if (visit.count - Sum.symbol(name)).constant is not None
    ]
    if not counted or space.sources(error).isdisjoint(space.names_in(state)):
        return
    if any(counted[0] in variables_of(each) for each in loop.body.formulas()):
        return  # a shorter member is then no beginning of a longer one
    bound = case.bound(space) * (-1 if norm.is_infimum else 1)
    for after in FIRST_STEPS:
        entries = {} if after else {n + ENTRY: x for n, x in zip(loop.state, visit.entry)}
        names = {**entries, **visit.carried, **dict(zip(loop.state, state))}
        least = after - visit.count.terms.get((), ZERO)
        parameter = call("+", Variable(loop.index), least)
        margins = [_in_names(space, bound - error * sign, names) for sign in norm.signs]
        hints = tuple(substitute(f, {counted[0]: parameter}) for f in margins if f is not None)
        if hints and not space.holds(-case.symbols[counted[0]] + least, strict=True):
            yield Conjecture(visit.run.path, after, counted[0], least, hints)


def conjectures(case: Case) -> list[Conjecture]:
    """For a bound on the supremum of an error that is read off the state of a single loop."""
    error, found = case.error, list[Conjecture]()
    if (
        case.theorem.relation not in ("==", ("<=", ">=")[error.measure.is_infimum])
        or not error.measure.pointwise
    ):
        return found
    with suppress(Rejected, ValueError):  # the latter, if there are several loops or outputs
        space, inputs = case.start(error.domain[0])
        run = Trusting(Hopeful(space), case.scope, lambda _: Invariant(()))
        point = list(inputs.values())
        (output,) = run.block(error.network, point)
        (target,) = run.below("target").block(error.target, point)
        ((visit, state),) = (each for path, each in run.visits.items() if "/" not in path)
        found += _of_loop(case, visit, state, output - target)
    return found
