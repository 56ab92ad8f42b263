"""Invariants of loops of blocks: ranges that a step keeps, the ideal state in closed form, and the
solution of the recurrence e' <= L*e + delta for the distance from it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.family import Oracle
from verify.kernel.families.run import OTHER
from verify.kernel.families.signs import composed
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.search.families.linear_loops import conserved, growth, in_order, magnitude, solved
from verify.search.families.sketch import Draft, Sketch


def _candidates(sketch: Sketch, draft: Draft) -> tuple[list[Sum], list[Sum]]:
    """Ends that hold at the entry, the tightest first."""
    space, entry, run = sketch.space, sketch.actual_entry(draft), sketch.visit.run
    pool = [
        *map(Sum.of, (0, 1, -1, 2, -2)),
        *filter(None, (space.below(entry), space.above(entry))),
    ]
    if space.has_hoped:  # it may have to stay clear of 0, as Heron's iteration does
        read = (end for x in sketch.carried.values() for end in (space.below(x), space.above(x)))
        pool += [Sum.of(mpq(1, 2)), *filter(None, read)]
    for use in sketch.visit.loop.body.uses():
        with suppress(KeyError):
            ends = (end for pair in use.box for end in pair) if isinstance(use, Oracle) else ()
            pool += [space.formula(end, run.scope) for end in ends if end is not None]
    found: tuple[list[Sum], list[Sum]] = ([], [])
    for side, sign in zip(found, (1, -1)):
        for end in dict.fromkeys(pool):
            if space.holds((entry - end) * sign):
                side.insert(sum(space.holds((each - end) * sign) for each in side), end)
    return found


def _fixed_ends(sketch: Sketch, draft: Draft, before: Sequence[Draft]) -> None:
    """Adds the ends at which a contraction would stay."""
    space = sketch.space
    size = space.declare(Symbol(lows=closed(0), fixed=True))
    values = sketch.symbols(before)
    values[draft.name] = space.declare(Symbol(lows=closed(-size), highs=closed(size)))
    image, entry = sketch.images(values)[draft.name], sketch.actual_entry(draft)
    reach = magnitude(sketch, image).coefficients(min(size.names))
    if len(reach) <= 2 and not sketch.k.names & space.sources(*reach):
        limit = reach[0] * space.inverse(UNITY - Sum.total(reach[1:]))
        for ends, sign in ((draft.lows, -1), (draft.highs, 1)):
            ends += [limit * sign] if space.holds(limit - entry * sign) else []


def _keep_ranges(sketch: Sketch, drafts: Sequence[Draft], before: Sequence[Draft]) -> None:
    """Drops the ends that a step breaks, until the rest hold together."""
    is_changed = True
    while is_changed:
        values, is_changed = sketch.symbols([*before, *drafts]), False
        images = sketch.images(values)
        for draft in drafts:
            for ends, sign in ((draft.lows, 1), (draft.highs, -1)):
                if ends and not sketch.shows((images[draft.name] - ends[0]) * sign, values):
                    del ends[0]
                    is_changed = True
    for draft in drafts:
        del draft.lows[1:], draft.highs[1:]


def find_ranges(
    sketch: Sketch, drafts: Sequence[Draft], before: Sequence[Draft]
) -> dict[str, tuple[list[Sum], list[Sum]]]:
    """Returns the ends that were tried for each."""
    pools = {}
    for draft in drafts:
        pools[draft.name] = lows, highs = _candidates(sketch, draft)
        draft.lows, draft.highs = list(lows), list(highs)
        with suppress(Rejected):
            _fixed_ends(sketch, draft, before)
    _keep_ranges(sketch, drafts, before)
    return pools


def _ideal(sketch: Sketch, draft: Draft, before: Sequence[Draft]) -> Sum:
    space, values = sketch.space, sketch.symbols([*before, draft])
    (name,), image = values[draft.name].names, sketch.images(values)[draft.name]
    *lower, top = space.parts(image).ideal.coefficients(name)
    known = {min(each.names) for each in sketch.scope().values() if each.names} - {
        d.key for d in sketch.drafts
    }

    def is_known(f: Sum) -> bool:
        return {n for n in space.sources(f) if not space.symbols[n].op} <= known

    if len(lower) > 1 and all(map(is_known, (*lower, top))):  # s' - a = c*(s - a)^d
        fixed = space.reduced(lower[-1] * space.inverse(top) * mpq(-1, len(lower)))
        value, *rest = map(space.reduced, composed([*lower, top], fixed, UNITY)[:-1])
        if value == fixed and not any(rest) and (top == UNITY or len(lower) == 2):
            degree = space.power(Sum.of(len(lower)), sketch.k)
            start = space.reduced(top * (draft.entry - fixed))
            return space.reduced(fixed + space.power(start, degree) * space.inverse(top))
    added, factor = (lower[0], top) if lower else (top, NOTHING)
    if len(lower) > 1 or not is_known(factor):
        raise Inapplicable("the ideal state has no closed form")
    # What has no closed form is left to the gap.
    added = Sum({t: c for t, c in added.terms.items() if is_known(Sum({t: c}))})
    return solved(sketch, factor, added, draft.entry)


def _gaps(
    sketch: Sketch, group: Sequence[Draft], before: Sequence[Draft], start: Sum = NOTHING
) -> list[tuple[Sum, Sum]]:
    """Ends for the distance of each from its `near`, which is at most `start` at first. The
    tightest come first."""
    space = sketch.space
    size = space.declare(Symbol(lows=closed(0), fixed=True))
    for draft in group:
        draft.gap = (-size, size)
    images = sketch.images(sketch.symbols([*before, *group]))
    after = {d.key: images[d.name] for d in before} | {min(sketch.k.names): sketch.k + 1}

    def recurrence(draft: Draft) -> tuple[Sum, Sum]:
        error = images[draft.name] - sketch.composed(draft.near or NOTHING, after)
        ideal, errors = space.parts(error)
        rest = NOTHING if space.vanishes(ideal) else magnitude(sketch, ideal)
        steps = [space.least_error([(f, e * sign) for f, e in errors]) for sign in (1, -1)]
        if steps[0] is None or steps[1] is None:
            raise Inapplicable("the error of a step has no bound")
        added, *factors = (rest - space.least([steps[0], steps[1]])).coefficients(min(size.names))
        if len(factors) > 1 and (added or start or group[1:]):
            raise Inapplicable("the error grows faster than by a factor")
        return added, Sum.total(factors)

    added, factor = (_largest(sketch, each) for each in zip(*map(recurrence, group)))
    if not (added or start):
        return [(NOTHING, NOTHING)]
    most = growth(sketch, factor, added, start)
    return list(dict.fromkeys([(NOTHING, most), (-most, NOTHING)] * (not start) + [(-most, most)]))


def _largest(sketch: Sketch, values: Iterable[Sum]) -> Sum:
    return -sketch.space.least([-value for value in values])


def _shrinks(sketch: Sketch, draft: Draft, before: Sequence[Draft]) -> bool:
    """Where its step is no polynomial, as in s' = q*tanh(s), it may still draw near to 0."""
    space, values = sketch.space, sketch.symbols([*before, draft])
    image, (name,) = sketch.images(values)[draft.name], values[draft.name].names
    if any(name in space.sources(*space.symbols[each].arguments) for each in image.names):
        with suppress(Rejected):
            draft.near, start = NOTHING, magnitude(sketch, sketch.actual_entry(draft))
            (draft.gap,) = _gaps(sketch, [draft], before, start)[-1:]
            is_falling = space.holds(start - draft.gap[1]) and start != draft.gap[1]
            if is_falling and sketch.is_kept([*before, draft]):
                return True
    draft.near, draft.gap = None, (NOTHING, NOTHING)
    return False


def _with_gap(
    sketch: Sketch,
    draft: Draft,
    before: Sequence[Draft],
    pool: tuple[list[Sum], list[Sum]],
    twin: Sum | None,
) -> None:
    """Where no range is kept by itself, one is assumed, which the gap then has to bear out."""
    kept = draft.lows, draft.highs
    assumed = [
        ([a], [b]) for a in pool[0] for b in pool[1] if a == -b or (a in kept[0] or b in kept[1])
    ]
    failed = set[object]()  # without an assumed range, so one that leads to the same is of no help
    for draft.lows, draft.highs in (kept, *assumed):
        with suppress(Rejected):
            draft.near, draft.gap = None, (NOTHING, NOTHING)
            draft.near = _ideal(sketch, draft, before) if twin is None else twin
            for gap in _gaps(sketch, [draft], before):
                draft.gap = gap
                if (draft.near, gap) not in failed and sketch.is_kept([*before, draft]):
                    return
                failed |= {(draft.near, gap)} if draft.lows is kept[0] else set()
    draft.lows, draft.highs, draft.near, draft.gap = *kept, None, (NOTHING, NOTHING)


def _together(
    sketch: Sketch, group: Sequence[Draft], before: Sequence[Draft], twins: Mapping[str, Sum | None]
) -> None:
    """Parts of the state that feed each other, or have no closed form, share one bound: on their
    distances from their twins, or else from 0."""
    entries = {each.key: sketch.actual_entry(each) for each in sketch.drafts}
    with suppress(Rejected):
        for draft in group:
            draft.near = twins.get(draft.name) or NOTHING
        starts = (sketch.composed(d.symbol - (d.near or NOTHING), entries) for d in group)
        start = _largest(sketch, (magnitude(sketch, each) for each in starts))
        for gap in _gaps(sketch, group, before, start):
            for draft in group:
                draft.gap = gap
            if sketch.is_kept([*before, *group]):
                return
    for draft in group:
        draft.near, draft.gap = None, (NOTHING, NOTHING)


def find_blocks(sketch: Sketch, drafts: Sequence[Draft], before: Sequence[Draft]) -> list[Draft]:
    """`drafts`, in the order in which their facts are to be read."""
    if not drafts:
        return []
    drafts = sorted(in_order(sketch, drafts), key=lambda each: not each.name.startswith(OTHER))
    names, own = sketch.visit.names, len(sketch.visit.loop.names)
    symbols = {draft.name: draft.symbol for draft in drafts}
    twins = {name: symbols.get(twin) for name, twin in zip(names, names[own:])}
    pools = find_ranges(sketch, drafts, before)
    images = sketch.images({})
    for place, draft in enumerate(drafts):
        earlier = [*before, *drafts[:place]]
        if draft.name.startswith(OTHER) or conserved(sketch, draft, earlier):
            continue
        read = sketch.space.sources(sketch.space.exact(images[draft.name]))
        if twins.get(draft.name) and any(each.key in read for each in drafts[place + 1 :]):
            break  # the rest feed each other
        if draft.name in twins or not _shrinks(sketch, draft, earlier):
            _with_gap(sketch, draft, earlier, pools[draft.name], twins.get(draft.name))
    loose = [
        d
        for d in drafts
        if d.near is None and not d.name.startswith(OTHER)
        if twins.get(d.name) or not (d.lows and d.highs)
    ]
    if loose:
        others = [each for each in (*before, *drafts) if all(each is not d for d in loose)]
        _together(sketch, loose, others, twins)
    return drafts
