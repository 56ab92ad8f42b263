"""Linear recurrences in closed form: for errors, for slopes, and for an orbit that meets no
kink."""

import math
from collections.abc import Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.slopes import Slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.formula import ONE
from verify.search.families.sketch import Draft, Sketch

_MOST_TERMS, _GRID = 60, 2**20


def variables_in(space: Space, f: Sum) -> set[str]:
    return {name for name in space.sources(f) if space.varies(name) and not space.symbols[name].op}


def magnitude(sketch: Sketch, f: Sum) -> Sum:
    ends = [sketch.space.below(f), sketch.space.below(-f)]
    if ends[0] is None or ends[1] is None:
        raise Inapplicable("the error of a step has no bound")
    return -sketch.space.least([ends[0], ends[1]])


def _telescoped(sketch: Sketch, factor: Sum, added: Sum) -> tuple[Sum, Sum]:
    """(p, rest) with added(k) = p(k + 1) - factor*p(k) + rest(k). Terms with f(k + 1) are moved to
    f(k), where they may cancel, as the differences of an interpolated function do."""
    space, k, particular = sketch.space, sketch.k, NOTHING

    def follows(f: Sum, values: Sequence[Sum]) -> bool:
        with suppress(Rejected):  # sqrt(k - 1) may not exist
            return any(sketch.at(f, k - j) in values for j in (1, 2))
        return False

    for _ in range(_MOST_TERMS):
        values = [Sum.symbol(name) for name in sorted(added.names) if space.symbols[name].op]
        later = (f for f in values if k.names <= space.sources(f) and follows(f, values))
        if (f := next(later, None)) is None:
            break
        terms = added - added.replaced(min(f.names), NOTHING)
        earlier = sketch.at(terms, k - 1)
        particular, added = particular + earlier, added - terms + factor * earlier
    return particular, added


def solved(sketch: Sketch, factor: Sum, added: Sum, start: Sum) -> Sum:
    """s(k), where s(0) = start and s(k + 1) = factor*s(k) + added(k). That is a sum of terms
    c * k^p * b^k, and of others that telescope."""
    space, k, (name,) = sketch.space, sketch.k, sketch.k.names
    if name in space.sources(factor):
        raise Inapplicable("the factor of a recurrence changes from step to step")
    particular, added = _telescoped(sketch, factor, added)
    for _ in range(_MOST_TERMS):
        if not added:
            return particular + space.power(factor, k) * (start - sketch.at(particular, NOTHING))
        power = max(added.factors_of(name))[0]
        term = next(t for t in added.terms if max(Sum({t: ONE}).factors_of(name))[0] == power)
        plain, ratio = (
            Sum({term: added.terms[term]}) * Sum({((name, -power, 1),) * bool(power): ONE}),
            UNITY,
        )
        for each, times, base in term:
            symbol, turn = space.symbols[each], 1
            if symbol.op == "/" and (under := symbol.arguments[1]) == Sum.symbol(min(under.names)):
                symbol, turn = space.symbols[min(under.names)], -1
            if symbol.op == "^" and symbol.arguments[1] == k:
                ratio *= space.power(symbol.arguments[0], Sum.of(times * turn))
            elif each != name and name in space.sources(Sum.symbol(each)):
                raise Inapplicable("a recurrence has no closed form")
            ratio *= mpq(base) if each == name else ONE
        if space.vanishes(ratio - factor):
            particular += plain * k ** (power + 1) * space.inverse(ratio) * mpq(1, power + 1)
            added -= plain * ((k + 1) ** (power + 1) - k ** (power + 1)) * mpq(1, power + 1)
        else:
            share = plain * space.inverse(ratio - factor)
            particular += share * k**power
            added -= plain * k**power + share * ratio * ((k + 1) ** power - k**power)
    raise Inapplicable("a recurrence has too many terms")


def growth(sketch: Sketch, factor: Sum, added: Sum, start: Sum) -> Sum:
    """At least the solution, where all three are at least 0."""
    space, k = sketch.space, sketch.k

    def at_most(f: Sum) -> Sum:
        """Its first value, if it never passes that."""
        return first if space.holds((first := sketch.at(f, NOTHING)) - f) else f

    if k.names & space.sources(factor) and space.extent(factor)[1] == math.inf:
        factor = at_most(factor)
    if k.names & space.sources(factor):
        if isinstance(most := space.extent(factor)[1], float):
            raise Inapplicable("the factor of a recurrence has no bound")
        factor = Sum.of(mpq(math.ceil(most * _GRID), _GRID) if most.denominator > _GRID else most)
    try:
        return solved(sketch, factor, added, start) if factor else added + start
    except Rejected:  # the factor may be 1
        added = at_most(added)
        return (start + k * added) * (space.power(factor, k) if space.holds(factor - 1) else UNITY)


def in_order(sketch: Sketch, drafts: Sequence[Draft]) -> list[Draft]:
    """Each after those that its step reads, as far as that can be."""
    space, images, keys = sketch.space, sketch.images({}), {draft.key for draft in drafts}

    def reads(draft: Draft) -> int:
        return len(space.sources(space.exact(images[draft.name]), draft.symbol) & keys)

    return sorted(drafts, key=reads)


def as_at_entry(sketch: Sketch, f: Sum, free: set[str]) -> Sum:
    """With each ReLU that reads more than teeth on the side on which it starts."""
    space, start = sketch.space, {d.key: sketch.actual_entry(d) for d in sketch.drafts}
    start |= {min(sketch.k.names): NOTHING}
    while relus := [
        n
        for n in f.names
        if space.symbols[n].op == "relu" and not variables_in(space, Sum.symbol(n)) <= free
    ]:
        (z,) = space.symbols[name := space.latest(relus)].arguments
        if not (sign := space.sign(sketch.composed(z, start))):
            break
        f = f.replaced(name, z if sign > 0 else NOTHING)
    return f


def find_orbit(sketch: Sketch) -> list[Draft]:
    drafts, images, known = in_order(sketch, sketch.drafts), sketch.images({}), dict[str, Sum]()
    for draft in drafts:
        image = sketch.composed(as_at_entry(sketch, images[draft.name], set()), known)
        added, *factor = image.coefficients(draft.key)
        if len(factor) != 1 or sketch.space.sources(added, *factor) & {d.key for d in drafts}:
            raise Inapplicable("the orbit has no closed form")
        draft.near = known[draft.key] = solved(sketch, factor[0], added, draft.entry)
    return drafts


def _linear_in(space: Space, f: Sum, step: str) -> Sum:
    """The same value, where a ReLU that the step only switches on and off is a product with it."""

    def given(f: Sum, value: Sum) -> Sum:
        for name in sorted(f.names):
            if (symbol := space.symbols[name]).op == "relu":
                f = f.replaced(name, space.relu(given(symbol.arguments[0], value)))
        return f.replaced(step, value)

    off = given(f, NOTHING)
    return off + Sum.symbol(step) * (given(f, UNITY) - off)


def conserved(sketch: Sketch, draft: Draft, before: Sequence[Draft]) -> bool:
    """Whether it gains just what another loses: then it is that one times a weight, plus a
    constant."""
    space, images = sketch.space, sketch.images({})
    for other in before:
        for term, c in images[other.name].grouped(space.varies).items():
            if not (len(term) == 1 and (op := space.symbols[name := term[0][0]].op)):
                continue
            with suppress(Rejected):
                gain = images[draft.name] - draft.symbol
                gain = _linear_in(space, gain, name) if op == "heaviside" else gain
                if share := gain.grouped(name.__eq__).get(term):
                    weight = sketch.at(after := share * space.inverse(c), sketch.k - 1)
                    if after * images[other.name] - weight * other.symbol == gain:
                        first = sketch.at(weight, NOTHING) * other.entry
                        draft.near = draft.entry + weight * other.symbol - first
                        return True
    return False


def find_slopes(sketch: Sketch, drafts: Sequence[Draft]) -> None:
    """Of each draft whose step reads only itself and those before it."""
    space, values = sketch.space, sketch.symbols(drafts)
    if not space.is_fixed(*sketch.visit.carried.values()):
        return
    images, found = sketch.images(values), list[Draft]()

    def rate(low: Sum, high: Sum) -> Sum:
        return low if low == high else space.declare(Symbol(lows=closed(low), highs=closed(high)))

    def ends(draft: Draft, entry: Draft) -> tuple[Sum, Sum]:
        size = space.declare(Symbol(lows=closed(0), fixed=True))
        own, start = rate(-size, size), Sum.of(draft is entry)
        none = NOTHING, NOTHING
        given = {
            min(values[d.name].names): rate(*(d.slopes or {}).get(entry.name, none)) for d in found
        }
        slope = Slopes(space, {**given, min(values[draft.name].names): own}).of(images[draft.name])
        if slope == own:
            return start, start
        added, *factors = magnitude(sketch, slope).coefficients(min(size.names))
        most = growth(sketch, Sum.total(factors), added, start)
        return -most, most

    for draft in drafts:
        with suppress(Rejected):
            pairs = ((entry.name, ends(draft, entry)) for entry in [*found, draft])
            draft.slopes = {name: pair for name, pair in pairs if any(pair)}
            found.append(draft)
