"""Loops whose kinks move along an input, step by step, as in a sum of N hats.

On one cell of their grid, only the few steps near that cell have a kink. Those are run one by one,
and the steps before and after them have closed forms.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import Error, Loop
from verify.kernel.families.grid import CELL
from verify.kernel.families.invariant import Invariant
from verify.kernel.families.run import Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.symbols import Notes, Symbol, closed
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO
from verify.search.families.sketch import Trusting
from verify.search.families.splitting import written

_REACH = range(-3, 6)  # how far past a cell's own step the last one with a kink there may be


def _moving_kinks(visit: Visit, first: Sum, last: Sum | None) -> tuple[Space, str, list[Sum]]:
    """In the steps after `first`: the index, and what switches with it but not with the state."""
    space = visit.run.space.copy()
    space.notes = Notes()
    k = space.declare(Symbol(lows=closed(first + 1, 1), highs=closed(last), fixed=True, whole=True))
    state = [space.declare(Symbol()) for _ in visit.entry]
    run = Trusting(space, visit.run.scope, lambda _: Invariant(()), visit.run.path)
    symbols = (space.symbols[name] for name in sorted(space.sources(*visit.step(run, state, k))))
    kinks = [
        z
        for z in (each.arguments[0] for each in symbols if each.op in ("relu", "heaviside"))
        if k.names <= space.sources(z) and space.sources(z).isdisjoint(space.names_in(state))
    ]
    return space, min(k.names), kinks


def _steps_at_the_cell(space: Space, k: str, kinks: Sequence[Sum]) -> list[Sum]:
    """About when each kink passes the cell: the index at which it lies at an end, less a number."""
    found = []
    for z in kinks:
        with suppress(Rejected, ValueError):
            shift, pace = z.coefficients(k)
            for name in filter(space.varies, z.names):
                (low,) = space.symbols[name].lows[-1:]
                shift = shift.replaced(name, low.value)
            steps = -shift * space.inverse(pace)
            steps -= steps.terms.get((), ZERO)
            found += [steps] * (space.is_fixed(steps) and space.is_whole(steps))
    return list(dict.fromkeys(found))


def cut_of(visit: Visit) -> str | None:
    """After how many steps no kink is left in the cell; if not before the end, all but the last."""
    space, scope = visit.run.space, visit.run.scope
    if not any(name.startswith(CELL) for name in scope):
        return None
    reached = _steps_at_the_cell(*_moving_kinks(visit, NOTHING, visit.count))
    for steps in (number + more for more in _REACH for number in reached):
        if not _moving_kinks(visit, steps, None)[2]:
            is_late = space.holds(steps - visit.count)
            return written(space, visit.count - 1 if is_late else steps, scope)
    return None


def grid_of(case: Case) -> Json:
    """Raises `Inapplicable` unless the kinks of some loop cut an input into equal cells."""
    loops = (use for block in case.theorem.blocks for use in block.uses() if isinstance(use, Loop))
    if not isinstance(case.theorem.subject, Error) or not any(
        len(loop.arguments) > len(loop.names) and not loop.hints for loop in loops
    ):
        raise Inapplicable("no loop reads an input")
    whole, inputs = case.start(case.error.domain[0])
    whole.notes, found = Notes(), list[Json]()

    def counts(visit: Visit, x: Sum) -> Iterator[Sum]:
        (name,), (space, k, kinks) = x.names, _moving_kinks(visit, NOTHING, visit.count)
        for z in kinks:
            with suppress(Rejected, ValueError):
                (shift, slope), symbol = z.coefficients(name), space.symbols[name]
                (low,), (high,), (_, pace) = symbol.lows, symbol.highs, shift.coefficients(k)
                count = (low.value - high.value) * slope * space.inverse(pace)
                if count.names and count.names <= case.symbols.keys() and space.is_whole(count):
                    yield count * (space.sign(count) or 1)

    def survey(visit: Visit) -> Invariant:
        for name, x in inputs.items() if visit.count.names else ():
            found.extend(
                {"rule": "grid", "input": name, "count": str(whole.formula_of(count))}
                for count in counts(visit, x)
                if CELL + name not in case.symbols
            )
        return Invariant(())

    with suppress(Rejected):
        case.residuals(whole, list(inputs.values()), survey)
    if not found:
        raise Inapplicable("no loop's kinks make a grid")
    return found[0]
