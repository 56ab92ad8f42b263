"""Invariants of loops of teeth: a range for each tooth, and potentials for the sums that they
feed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations, pairwise

from gmpy2 import mpq

from verify.kernel.errors import Rejected
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum, Term
from verify.kernel.families.teeth import Tooth, tooth_of
from verify.kernel.formula import ONE
from verify.search.families.linear_loops import as_at_entry, variables_in
from verify.search.families.potentials import (
    linear_potentials,
    piecewise_potential,
    polynomial_potential,
    value_of,
)
from verify.search.families.sketch import Draft, Sketch

_FAR, _MOST_POINTS = mpq(2**60), 60


def _scale(sketch: Sketch, draft: Draft, image: Sum) -> Sum | None:
    """What makes the first kink a number, if it moves with the index or the parameters."""
    space = sketch.space
    for name in sorted(space.sources(image), key=lambda each: space.symbols[each].rank):
        if (
            space.symbols[name].op in ("relu", "heaviside")
            and draft.key in (z := space.symbols[name].arguments[0]).names
        ):
            with suppress(Rejected):
                shift, slope = z.coefficients(draft.key)[:2]
                if len((kink := shift * space.inverse(slope)).terms) == 1 and space.is_fixed(kink):
                    return space.inverse(Sum(dict.fromkeys(kink.terms, ONE)))
    shift = image.grouped(space.varies).get((), NOTHING)  # where the only kink is at 0
    with suppress(Rejected):
        return (
            space.inverse(Sum(dict.fromkeys(shift.terms, ONE))) if len(shift.terms) == 1 else None
        )
    return None


def _kept_intervals(g: Tooth, more: list[mpq]) -> Iterator[tuple[mpq, mpq, bool]]:
    """Those that g maps into themselves, each with whether it is onto."""
    kinks = [branch.low for branch in g[1:]]
    points = {*kinks, *more, *(b.shift / (1 - b.slope) for b in g if b.slope != 1)}
    for _ in range(3):
        points |= {value_of(g, t) for t in points if abs(t) < _FAR and len(points) < _MOST_POINTS}
    for a, b in combinations(sorted(t for t in points if abs(t) < _FAR), 2):
        values = [value_of(g, t) for t in (a, b, *(t for t in kinks if a < t < b))]
        if a <= min(values) and max(values) <= b:
            yield a, b, (min(values), max(values)) == (a, b) and len(values) > 2


def _interval(sketch: Sketch, draft: Draft, g: Tooth) -> tuple[mpq, mpq] | None:
    """One that is mapped onto itself is what the author had in mind, unless the entry plainly
    leaves it."""
    space, entry = sketch.space, sketch.actual_entry(draft)
    extent = [end for end in space.extent(entry) if isinstance(end, mpq)]
    is_plain = not any(space.symbols[n].op or space.symbols[n].meaning for n in entry.names)

    def merit(interval: tuple[mpq, mpq, bool]) -> tuple[bool, bool, mpq]:
        a, b, is_onto = interval
        holds = space.holds(entry - a) and space.holds(-entry + b)
        return is_onto and (holds or not is_plain), holds, a - b

    best = max(_kept_intervals(g, extent), key=merit, default=None)
    return None if best is None or (not any(merit(best)[:2]) and not best[2]) else best[:2]


def find_teeth(sketch: Sketch) -> dict[str, Tooth]:
    """Gives a range to each draft whose next value is a piecewise linear function of it alone."""
    space, images = sketch.space, sketch.images({})
    own = [d for d in sketch.drafts if variables_in(space, images[d.name]) == {d.key}]
    for draft, image in [(draft, images[draft.name]) for draft in own]:
        if scale := _scale(sketch, draft, image):
            sketch.rescale(draft, scale)
    images, teeth = sketch.images({}), {}
    for draft in own:
        g = tooth_of(space, images[draft.name], draft.key, -_FAR, _FAR)
        interval = _interval(sketch, draft, g) if g and len(g) > 1 else None
        tooth = interval and tooth_of(space, images[draft.name], draft.key, *interval)
        if interval and tooth and len(tooth) > 1:
            teeth[draft.name] = tooth
            draft.lows, draft.highs = [Sum.of(interval[0])], [Sum.of(interval[1])]
    return teeth


def _piecewise(space: Space, p: Tooth, t: Sum) -> Sum:
    bends = (space.relu(t - b.low) * (b.slope - a.slope) for a, b in pairwise(p))
    return Sum.total([t * p[0].slope + p[0].shift, *bends])


def _feeds(sketch: Sketch, added: Sum, teeth: list[Draft]) -> Iterator[tuple[Draft, Term, Sum]]:
    """What is added, as a sum of weight * function of one tooth."""
    for weight, part in added.grouped(lambda name: not sketch.space.varies(name)).items():
        by_tooth: dict[str, Sum] = {}
        for term, c in part.terms.items():
            key = min(
                variables_in(sketch.space, Sum({term: c}))
                or variables_in(sketch.space, part)
                or [teeth[0].key]
            )
            by_tooth[key] = by_tooth.get(key, NOTHING) + Sum({term: c})
        yield from (
            (draft, weight, by_tooth[draft.key]) for draft in teeth if draft.key in by_tooth
        )


def _potentials(sketch: Sketch, draft: Draft, image: Sum, teeth: Mapping[str, Tooth]) -> bool:
    """For s' = a*s + w(k)*r(t) with w(k + 1) = a*b*w(k): (s + w(k)*p(t)/a) / a^k never rises."""
    space, (k,), drivers = (
        sketch.space,
        sketch.k.names,
        [d for d in sketch.drafts if d.name in teeth],
    )
    added, *rest = image.coefficients(draft.key)
    if (
        len(rest) != 1
        or not (a := rest[0].constant)
        or a < 0
        or not variables_in(space, added) <= {d.key for d in drivers}
    ):
        return False
    growth, feeds = space.power(Sum.of(a), sketch.k), list(_feeds(sketch, added, drivers))
    near, gaps, ends = growth * draft.entry, [NOTHING, NOTHING], ([], [])  # type: ignore[var-annotated]
    for tooth, weight, f in feeds:
        g, w = teeth[tooth.name], Sum({weight: 1 / a})
        ((power, base),), r = w.factors_of(k), tooth_of(space, f, tooth.key, g[0].low, g[-1].high)
        if r is None or power or k in space.sources(*(Sum.symbol(n) for n in w.names - {k})):
            return False
        b, start, sign = base / a, growth * sketch.at(w, NOTHING), space.sign(w)
        if (exact := polynomial_potential(g, r, b)) is not None:
            near += Sum.total(
                (start * tooth.entry**j - w * tooth.symbol**j) * c for j, c in enumerate(exact)
            )
        elif b >= 1 or not sign:
            return False
        for side, turn in ((0, -sign), (1, sign)) if sign and b < 1 else ():
            turned = tuple(
                each._replace(slope=each.slope * turn, shift=each.shift * turn) for each in r
            )
            if exact is None:
                p = piecewise_potential(g, turned, b)
                most = max(each.at(t) for each in p for t in each[:2])
                gaps[side] += (start * most - w * _piecewise(space, p, tooth.symbol)) * turn
            for c, d in linear_potentials(g, turned, b)[:2] if len(feeds) == 1 else ():
                change = start * (tooth.entry * c + d) - w * (tooth.symbol * c + d)
                ends[side].append(growth * draft.entry + change * turn)
    draft.near, draft.gap, (draft.lows, draft.highs) = near, (gaps[0], gaps[1]), ends
    return True


def find_sums(sketch: Sketch, teeth: Mapping[str, Tooth]) -> list[Draft]:
    """The drafts that add up functions of the teeth, now with their facts."""
    if not teeth:
        return []
    space, images = sketch.space, sketch.images({})
    free = {draft.key for draft in sketch.drafts if draft.name in teeth}
    found = []
    for draft in sketch.drafts:
        if draft.name not in teeth and draft.key in space.sources(images[draft.name]):
            with suppress(Rejected):
                if _potentials(sketch, draft, as_at_entry(sketch, images[draft.name], free), teeth):
                    found.append(draft)
    return found
