"""relu, abs, max and their like: each is one of two sides, by the sign of an argument."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verify.kernel.families.sums import Sum
from verify.lean.context import POINTS, Context
from verify.lean.facts import Assumed, Bound, Branch, Cases, Fact, Kink, inverse
from verify.lean.signs import Prover, kink_of, on_side
from verify.lean.terms import Term, sides_of

if TYPE_CHECKING:
    from verify.lean.workspace import Workspace


def define(space: Workspace, u: Term, term: Term, proof: str = "") -> Term:
    """Lean knows as `proof`, or by unfolding, that the name `u` equals the term."""
    context, word = space.context, u.word
    kink = Kink(u, *sides_of(term), proof or space.have(f"Eq.refl {u}"))
    z, a, b = (context.canonical(each.value) for each in kink[1:4])
    jump, raw = (kink.a - kink.b).value, kink.z.value
    ratio = jump.terms.get(lead := max(raw.terms), 0) / raw.terms[lead] if raw else None
    slope = ratio if ratio and jump == raw * ratio else None
    zs, firsts, seconds = map(context.samples, (z, a, b))
    read = [context.symbols[each] for f in (z, a, b) for each in f.names]
    context.declare(
        word,
        [(firsts if zs[p] >= 0 else seconds)[p] for p in range(POINTS)],
        fixed=context.is_fixed(z, a, b),
        kink=kink,
        slope=slope,
        reads_noise=any(each.noise or each.reads_noise for each in read),
    )
    space.origins[word] = term
    if taken := Prover(context).side_of(word):
        context.equate(word, (a, b)[taken[0]], (1, taken[1]))
        return u
    if slope is not None and z.names:
        for twin in space.kinks:
            shape = context.normalised(context.canonical(kink_of(context, twin).z.value))[1]
            if context.normalised(z)[1] in (shape, -shape):
                _as_its_twin(context, word, twin)
                return u
        space.kinks += (word,)
        _add_ends(context, word)
    _add_square(context, word, a, b)
    return u


def _add_square(context: Context, word: str, a: Sum, b: Sum) -> None:
    u, kink = Sum.symbol(word), kink_of(context, word)
    f = (u - a) * (u - b)
    branches = [
        Branch(side, context.combine(f, (other - u, side[1])))
        for side, other in zip(kink.sides(), (b, a))
    ]
    context.change(word, square=Bound(u * u - f, Cases(f, "=", kink, branches)))


def _add_ends(context: Context, word: str) -> None:
    """A convex kink is at least each of its sides."""
    kink, slope, ends = kink_of(context, word), context.symbols[word].slope or 0, []
    sign = 1 if slope > 0 else -1
    for own, term in reversed(list(enumerate((kink.a, kink.b)))):
        value, branches = context.canonical(term.value), []
        f = (Sum.symbol(word) - value) * sign
        for place, side in enumerate(kink.sides()):
            parts = (-sign, side[1]), (max(slope, -slope) * int(place != own), side[0])
            branches.append(Branch(side, context.combine(f, *parts)))
        ends.append(Bound(value, Cases(f, "≤", kink, branches)))
    context.change(word, **{"lows" if sign > 0 else "highs": tuple(ends)})


def _as_its_twin(context: Context, word: str, twin: str) -> None:
    """Their arguments are proportional: relu(c*z) = c*relu(z) and relu(z) = relu(-z) + z."""
    kink, other = kink_of(context, word), kink_of(context, twin)
    z, w = (context.canonical(each.z.value) for each in (kink, other))
    (scale, shape), (other_scale, other_shape) = map(context.normalised, (z, w))
    ratio, is_same = scale * inverse(other_scale), shape == other_shape
    slope, other_slope = (Sum.of(context.symbols[each].slope or 0) for each in (word, twin))
    share = ratio * slope * inverse(other_slope)
    value = kink.b.value + share * (other.u - other.b).value + slope * z * (not is_same)
    f = Sum.symbol(word) - (value := context.canonical(value))

    def where(place: int, side: tuple[Assumed, Assumed]) -> Fact:
        sign = context.combine(side[0].sum * inverse(ratio), (inverse(ratio), side[0]))
        taken = on_side(context, twin, place if is_same else 1 - place, sign)
        return context.combine(f, (-1, side[1]), (-share, taken))

    branches = [Branch(side, where(place, side)) for place, side in enumerate(kink.sides())]
    context.equate(word, value, (1, Cases(f, "=", kink, branches)))
