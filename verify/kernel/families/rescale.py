"""The rule `rescale`: in suitable variables a theorem is an ordinary problem, for any other rule.

A real parameter scales out, or is one more input. A step size that comes arbitrarily close to 0 is
divided out of an expansion.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.definedness import doubt_about
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.cells import read_value
from verify.kernel.families.expansion import HIGHEST_ORDER, Expansion
from verify.kernel.families.family import Piece
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import End, Symbol
from verify.kernel.families.translation import ExactSlopes, Translation, unknowns_in
from verify.kernel.fields import Json, choice, fields, integer, items, rational
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem, about
from verify.kernel.region import Part, Region, Span

_BITS = 64


class Excesses(NamedTuple):
    """The bound holds where none of the `sums` is positive. `names` are the parameters and inputs.
    Once they are `changed`, each unknown ranges over its interval of the `box`."""

    space: Space
    sums: Sequence[Sum]
    names: Mapping[str, Sum]
    box: Mapping[str, Interval] = {}


def excesses_on(case: Case, piece: Piece) -> Excesses:
    norm = case.error.measure
    if norm.p != INFINITY or not norm.orders:
        raise Inapplicable("the rule rescale is for suprema")
    if has_slopes := max(norm.orders) > 0:
        case.require_continuous()
    if (norm.euclidean or max(norm.orders) > 1) and len(case.error.domain) > 1:
        raise Inapplicable("these derivatives need one box")
    space, inputs = case.start(piece, is_solid=has_slopes)
    axes = sorted(space.names_in(inputs.values()))
    slopes = [ExactSlopes(space, dict.fromkeys(axes, NOTHING) | {x: UNITY}) for x in axes]
    bound, sums = case.bound(space) * (-1 if norm.is_infimum else 1), []
    for residual in case.residuals(space, list(inputs.values()), lambda _: None):
        sides = []
        for path in (p for n in norm.orders for p in combinations_with_replacement(slopes, n)):
            sides.append(residual)
            for each in path:
                sides[-1] = each.of(sides[-1])
        if norm.euclidean and len(sides) > 1:
            space.require(bound, "the bound may be negative")
            sums.append(space.reduced(Sum.total(s * s for s in sides) - bound * bound))
        else:
            sums += [side * sign - bound for side in sides for sign in norm.signs]
    return Excesses(space, sums, {**case.symbols, **inputs})


def _definition(old: Excesses, written: object) -> tuple[Sum, Interval]:
    given = fields(written, "let", "be range")
    value, ends = read_value(old.space, given["be"], old.names), items(given["range"], "range", 2)
    low, high = (
        sign * INFINITY if end == infinite else rational(end, "range")
        for end, infinite, sign in zip(ends, ("-inf", "inf"), (-1, 1))
    )
    for end, sign in ((low, 1), (high, -1)):
        if isinstance(end, mpq):
            old.space.require((value - end) * sign, f"{given['be']} may pass {end}")
    return value, (low, high)


def changed(old: Excesses, lets: object) -> Excesses:
    """Each let puts a + b*s or a + b/s in the place of a symbol s, with a and b in earlier ones."""
    was, space, box = old.space, Space(old.space.tick), dict[str, Interval]()
    space.notes.trusts = was.notes.trusts
    if not isinstance(lets, dict):
        raise Rejected("let: expected an object")
    definitions = {
        min(old.names[choice(name, "let", old.names)].names): _definition(old, each)
        for name, each in lets.items()
    }
    new = Translation(was, space, {})
    for name in unknowns_in(was, *old.sums, *old.names.values()):
        symbol, x = was.symbols[name], Sum.symbol(name)
        value, span = definitions.get(name) or (x, was.extent(x))
        lows, highs = (
            (End(Sum.of(end), was.holds((value - end) * sign, strict=True)),)
            if isinstance(end, mpq)
            else ()
            for end, sign in zip(span, (1, -1))
        )
        is_whole = symbol.whole and value == x
        fresh = Symbol(lows=lows, highs=highs, fixed=symbol.fixed, whole=is_whole)
        parts = value.grouped(name.__eq__)
        shift, terms = parts.pop((), NOTHING), list(parts)
        is_earlier = set(unknowns_in(was, shift, *parts.values())) <= new.values.keys()
        if not (is_earlier and terms in ([((name, 1, 1),)], [((name, -1, 1),)])):
            raise Rejected(f"the new {name} must be a + b*{name} or a + b/{name}")
        renewed = space.declare(fresh, name)
        box[min(renewed.names)] = span
        solved = (renewed - new.of(shift)) * space.inverse(new.of(parts[terms[0]]))
        new.values[name] = solved if terms[0][0][1] == 1 else space.inverse(solved)
    return Excesses(space, list(map(new.of, old.sums)), old.names, box)


def without_common_powers(space: Space, f: Sum) -> Sum:
    """Divided by the least power of each positive parameter. The sign stays."""
    for name in sorted(f.names):
        symbol, least = space.symbols[name], min(f.factors_of(name))[0]
        if least and symbol.fixed and not symbol.op and space.holds(Sum.symbol(name), strict=True):
            f *= Sum({((name, -least, 1),): ONE})
    return f


def problem_in(excesses: Excesses, unknowns: Sequence[str], norm: str) -> Problem:
    space, sums, _, box = excesses
    graph = Graph(len(unknowns), space.tick)
    forms = list(map(Translation(space, graph, dict(zip(unknowns, graph.inputs))).of, sums))
    spans = (Span(*(e if isinstance(e, mpq) else None for e in box[name])) for name in unknowns)
    variables = tuple(name.replace("#", "v") for name in unknowns)
    return about(graph.subgraph(forms), Region(variables, (Part(tuple(spans)),)), norm)


def ordinary_problem(excesses: Excesses, expand: object) -> Problem:
    """Its largest value is at most 0 only if the bound holds."""
    space, sums, names, box = excesses
    if expand is not None:
        given = fields(expand, "expand", "in order")
        steps = [name for name in names if name in box and space.symbols[name].fixed]
        order = integer(given["order"], "order", 1, HIGHEST_ORDER)
        with precision(_BITS):
            expansion = Expansion(space, choice(given["in"], "in", steps), box)
            sums = [expansion.at_most(f, order) for f in sums]
    sums = [without_common_powers(space, f) for f in sums]
    unknowns = unknowns_in(space, *sums) or list(box)[-1:]
    return problem_in(excesses._replace(sums=sums), unknowns, "max")


def check_rescale(case: Case, step: Json) -> frozenset[int]:
    fields(step, "rescale", "rule pieces")
    domain, uppers = case.error.domain, []
    for piece, written in zip(domain, items(step["pieces"], "pieces", len(domain))):
        given = fields(written, "pieces", "let steps", "expand")
        excesses = changed(excesses_on(case, piece), given["let"])
        problem = ordinary_problem(excesses, given.get("expand"))
        ledger = Ledger(problem, case.space.tick).lemma(problem, given["steps"])
        if doubt_about(ledger) or not ledger.upper <= 0:
            raise Rejected(f"the bound is not shown over {problem.region}")
        case.space.notes.trusts.update(ledger.trusts)
        uppers.append(ledger.upper)
        how = [f"with {each['be']} in place of {name}" for name, each in given["let"].items()]
        if expand := given.get("expand"):
            how.append(f"with {expand['order']} terms of the expansion in {expand['in']}")
        shown = f"the bound holds over {problem.region}, by {'; '.join(ledger.methods)}"
        case.note(", ".join([*how, shown]))
    sign = 1 if case.error.measure.is_infimum else -1
    return frozenset([sign] if max(uppers) < 0 else [sign, 0])
