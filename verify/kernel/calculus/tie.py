"""The rule `tie`: moves that reduce a bound with no room to spare to lemmas that have some."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, precision
from verify.kernel.calculus.asymptotics import MOST_TERMS
from verify.kernel.calculus.inequalities import BITS, Inequality
from verify.kernel.calculus.tails import core_of
from verify.kernel.derivatives import smoothness
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.fields import Json, choice, fields, integer, items, real, text
from verify.kernel.formula import ONE, ZERO, Formula, Real
from verify.kernel.graph import Graph
from verify.kernel.ledger import Finding, Ledger, Point
from verify.kernel.nodes import Apply, Form, difference, scaled
from verify.kernel.parser import parse_formula
from verify.kernel.reals import compare, enclose_at
from verify.kernel.region import Span, read_end
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.prepared import PreparedProblem, prepare

_FAR, _LIMIT_TERMS = mpq(2**64), 8
_LENGTHS = {
    "range": 1,
    "leading": 2,
    "lemma": 2,
    "split": 3,
    "widen": 4,
    "monotone": 3,
    "change": 4,
    "factors": 3,
    "unfold": 1,
    "drop": 1,
    "concave": 2,
    "slide": 2,
}


@contextmanager
def as_rejection() -> Iterator[None]:
    """A move may reach points at which a function has no value. That is the proof's fault."""
    try:
        yield
    except Unbounded:
        raise Rejected("a function is not shown to be defined") from None
    except InputError as error:
        raise Rejected(str(error)) from None


def read_sign(value: object, place: str) -> int:
    if not (sign := integer(value, place, -1, 1)):
        raise InputError(f"{place}: a sign is 1 or -1")
    return sign


def after_move(claim: Inequality, move: Sequence[Any], place: str = "move") -> list[Inequality]:
    """What is left to show after any move but `lemma`."""
    kind, *args = move
    count = len(claim.box)

    def formulas(texts: Sequence[object]) -> list[Formula]:
        names = [f"x{node}" for node in range(1, count + 1)]
        return [parse_formula(text(each, place), names) for each in texts]

    match kind:
        case "slide":
            return claim.slid(formulas(items(args[0], place, count)))
        case "range":
            return claim.by_range()
        case "leading":
            return claim.by_leading_term(integer(args[0], place, 1, MOST_TERMS))
        case "drop":
            return claim.dropped()
        case "unfold":
            return claim.unfolded()
        case "concave":
            return claim.concave([real(x, place) for x in items(args[0], place, count)])
        case "factors":
            signs = [read_sign(each, place) for each in items(args[1], place)]
            return claim.factored(bool(integer(args[0], place, 0, 1)), signs)
    axis = integer(args[0], place, 1, count) - 1
    match kind:
        case "split":
            return claim.split(axis, real(args[1], place))
        case "monotone":
            return claim.monotone(axis, read_sign(args[1], place))
        case "widen":
            low, high = read_end(args[1], place, upper=False), read_end(args[2], place, upper=True)
            return claim.widened(axis, low, high)
    return claim.changed(axis, *formulas(args[1:]))


def follow(ledger: Ledger, claims: list[Inequality], moves: object) -> list[Ledger]:
    """Checks that `moves` show all the `claims`, and returns the lemmas that they use."""
    pending, lemmas = claims[::-1], []
    for index, entry in enumerate(items(moves, "moves")):
        ledger.tick()
        place = f"moves[{index}]"
        kind = choice(next(iter(items(entry, place)), None), place, _LENGTHS)
        move = items(entry, place, _LENGTHS[kind])
        if not pending:
            raise Rejected(f"{place} has no inequality left to act on")
        with as_rejection():
            if kind != "lemma":
                pending += reversed(after_move(pending.pop(), move, place))
                continue
            lemmas.append(ledger.lemma(pending.pop().as_problem(), move[1]))
        if not lemmas[-1].upper <= 0:
            raise Rejected(f"{place}: the lemma does not show the inequality")
    if pending:
        raise Rejected(f"the moves leave {len(pending)} inequalities unproved")
    return lemmas


def objectives_of(ledger: Ledger, *, integral: bool) -> tuple[Graph, list[Form]]:
    """The norm is their largest supremum, or a root of the integral of their absolute values."""
    if not ledger.problem.measure.orders or isinstance(ledger.problem.measure.p, mpq) != integral:
        raise Inapplicable(f"the rule does not bound the norm {ledger.problem.norm}")
    # On the core of an unbounded domain the objectives are the same, and integrals are admitted.
    source = ledger.lemma(core_of(ledger.problem, _FAR), []) if integral else ledger
    prepared: PreparedProblem = source.shared(prepare)
    return prepared.own_graph(), [scaled(sign or 1, q.whole) for _, q, sign in prepared.objectives]


def excesses(ledger: Ledger, value: Real) -> tuple[Graph, list[Form]]:
    """By how much each objective is above `value`."""
    graph, forms = objectives_of(ledger, integral=False)
    return graph, [difference(form, graph.constant(value)) for form in forms]


def is_zero(graph: Graph, constant: Form) -> bool:
    claim = Inequality(graph, constant, (Span(ZERO, ZERO),) * len(graph.inputs))
    return any(not claim.factors(expanded)[0] for expanded in (False, True))


def tends_to_zero(graph: Graph, form: Form, node: int) -> bool:
    """As that input, the only one that it reads, goes to infinity."""
    inputs = range(1, len(graph.inputs) + 1)
    box = tuple(Span(_FAR, None) if each == node else Span(ZERO, ZERO) for each in inputs)
    far = Inequality(graph, form, box).asymptotics(_LIMIT_TERMS)
    return far.vanishes(far.of(form))


def claims_of(ledger: Ledger, value: Real) -> list[Inequality]:
    """One for each objective and each part's box, whatever its cuts.

    Cuts may leave nothing but a null set of the box, so with cuts every point counts.
    """
    (graph, forms), problem = excesses(ledger, value), ledger.problem
    return [
        Inequality(graph, form, part.spans, not (problem.is_extremum or part.cuts)).tidied()
        for form in forms
        for part in problem.region.parts
    ]


def _is_continuous(graph: Graph, form: Form, point: Point) -> bool:
    """Whether each jump is seen to lie clear of the point."""
    box = tuple(Span(x + -1 / _FAR, x + 1 / _FAR) for x in point)
    near = Inequality(graph, form, box).tidied()
    return smoothness(near.graph, [near.form]) >= 0


def _require_positive_bases(graph: Graph, form: Form) -> None:
    """0^z jumps at z = 0. So where an exponent varies, the base must have a logarithm."""
    for index in graph.cone(form):
        match graph.nodes[index]:
            case Apply(_, "^", (base, exponent)) if graph.real(exponent) is None:
                graph.apply("log", [base])  # as a partial node, it goes with every copy


def require_reached(ledger: Ledger, value: Real, reached: Json) -> Point | None:
    """An objective is `value` at a point, or tends to it along a ray. Returns such a point."""
    fields(reached, "reached", "objective point", "input towards")
    (graph, forms), problem = excesses(ledger, value), ledger.problem
    form = forms[integer(reached["objective"], "objective", 0, len(forms) - 1)]
    count = len(graph.inputs)
    point = tuple(real(x, "point") for x in items(reached["point"], "point", count))
    boxes = [part for part in problem.region.parts if part.contains(point)]
    if not problem.is_extremum or "input" in reached:
        boxes = [part for part in boxes if not part.cuts]
    # Continuity carries a value from a point, or a ray, to a set that is not null.
    is_lone = not problem.is_extremum and smoothness(graph, [form]) < 0
    if is_lone and (count > 1 if "input" in reached else not _is_continuous(graph, form, point)):
        raise Rejected("a function that may jump has no essential value at a point")
    if not problem.is_extremum:
        _require_positive_bases(graph, form)
    own = Graph(count, ledger.tick)
    given = dict(enumerate(map(own.constant, point), 1))
    if "input" not in reached:
        (there,) = own.copied(graph, [form], given)
        if boxes and is_zero(own, there):
            return point if problem.is_extremum else None
        raise Rejected("the value is not seen to be reached at a point of the domain")
    node, side = integer(reached["input"], "input", 1, count), reached.get("towards")
    start, s = given[node], own.inputs[node - 1]
    if choice(side, "towards", ("inf", "-inf", "above", "below")).endswith("inf"):
        offset, sign = s, 1 if side == "inf" else -1
        has_room = any(part.spans[node - 1][sign > 0] is None for part in boxes)
    else:
        offset, sign = own.power(s, own.rational(-ONE)), 1 if side == "above" else -1
        ends = (part.spans[node - 1][sign > 0] for part in boxes)
        has_room = any(end is None or compare(end, point[node - 1]) == sign for end in ends)
    given[node] = own.apply("+", [start, scaled(sign, offset)])
    (along,) = own.copied(graph, [form], given)
    if not (has_room and tends_to_zero(own, along, node)):
        raise Rejected("the value is not seen to be a limit within the domain")
    return None


def check_tie(ledger: Ledger, step: Json) -> Finding:
    fields(step, "tie", "rule value moves", "reached")
    value = real(step["value"], "value")
    with precision(BITS):
        with as_rejection():
            claims = claims_of(ledger, value)
            is_reached = "reached" in step
            witness = require_reached(ledger, value, step["reached"]) if is_reached else None
        lemmas = follow(ledger, claims, step["moves"])
    return finding_by("calculus", ledger, lemmas, value, is_exact=is_reached, witness=witness)


def finding_by(
    method: str,
    ledger: Ledger,
    lemmas: Sequence[Ledger],
    value: Real,
    *,
    is_exact: bool,
    witness: Point | None = None,
) -> Finding:
    lower, upper = enclose_at(value, BITS)
    methods = "; ".join(dict.fromkeys(method for lemma in lemmas for method in lemma.methods))
    trusts = {RATIONALS, BALLS, *(name for lemma in lemmas for name in lemma.trusts)}
    return Finding(
        method=method + f", then {methods}" * bool(methods),
        uppers=dict.fromkeys(ledger.problem.sides, upper),
        lower=lower if is_exact else -INFINITY,
        witness=witness,
        exact=value if is_exact else None,
        trusts=tuple(sorted(trusts, reverse=True)),
        outline=tuple(line for lemma in lemmas for line in lemma.outline),
    )
