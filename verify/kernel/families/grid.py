"""The rule `grid`: a supremum is the largest of those on N equal cells, and an integral or a number
of pieces at most their sum. The number of the cell is one more parameter."""

from dataclasses import replace

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.cells import read_value
from verify.kernel.families.extrema import supremum_norm
from verify.kernel.families.family import Parameter
from verify.kernel.families.integrals import whole_exponent
from verify.kernel.families.sums import NOTHING
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.fields import Json, choice
from verify.kernel.formula import ZERO, Formula, call

CELL = "_cell_"  # before an input's name. Nothing in a theorem has a name that begins so.


def _share(case: Case, count: Formula) -> Formula:
    """The bound for one cell."""
    bound, p = case.theorem.bound, case.error.measure.p
    if case.error.norm == "pieces":
        return call("/", bound, count)
    if isinstance(p, mpq):
        whole_exponent(case)
        return call("/", bound, call("^", count, 1 / p))
    supremum_norm(case)
    return bound


def on_all_cells(case: Case, signs: frozenset[int]) -> frozenset[int]:
    """From the signs that are possible on a cell. Pieces may join, and excesses may cancel."""
    if case.error.norm == "pieces":
        return frozenset(range(-1, max(signs, default=-1) + 1))
    return signs | {0} if signs >= {-1, 1} else signs


def on_one_cell(case: Case, step: Json) -> Case:
    error, space, (piece, *others) = case.error, case.space.copy(), case.error.domain
    axis = error.network.inputs.index(choice(step["input"], "input", error.network.inputs))
    name, (low, high) = CELL + step["input"], piece.box[axis]
    if others or piece.cuts or low is None or high is None or name in case.symbols:
        raise Inapplicable("a grid needs one box, with finite ends")
    if not space.is_whole(count := read_value(space, step["count"], case.scope)):
        raise Rejected("the number of cells is not shown to be whole")
    space.require(count - 1, "there may be no cell")
    start = space.formula(low, case.scope)
    width = (space.formula(high, case.scope) - start) * space.inverse(count)
    cells = Symbol(lows=closed(NOTHING), highs=closed(count - 1), fixed=True, whole=True)
    number = space.declare(cells, name)
    first, last = (space.formula_of(start + width * each) for each in (number, number + 1))
    box = (*piece.box[:axis], (first, last), *piece.box[axis + 1 :])
    parameter = Parameter(name, whole=True, low=ZERO, high=space.formula_of(count - 1))
    theorem = case.theorem._replace(
        parameters=(*case.theorem.parameters, parameter),
        subject=error._replace(domain=(piece._replace(box=box),)),
        bound=_share(case, space.formula_of(count)),
    )
    case.note(f"{step['input']} lies in cell {name} of {step['count']}")
    return replace(case.part(space), theorem=theorem, symbols={**case.symbols, name: number})
