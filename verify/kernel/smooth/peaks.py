"""The largest value of a Taylor model, bounded by eliminating one variable after another.

Each step holds for every fixed choice of coefficients from the balls, and so for the model.
"""

from collections.abc import Sequence

from flint import arb, arb_poly, ctx

from verify.kernel.smooth.models import UNIT, Model, Space, span, spread

_DOWN, _UP = arb(-1), arb(1)
_LONG = 2000  # coefficients, from which on a hopeless elimination costs too much to try


def highest(space: Space, model: Model) -> tuple[arb, list[arb]]:
    """A ball that holds a number above every value, and a guess of where the largest one is."""
    plain = (model[0] + space.reach(model)).upper()
    places: dict[int, Model] = {}
    progress = len(model) < _LONG or not _is_mostly_curved(space, model)
    while progress:
        progress = False
        for axis in range(space.dimension):
            is_open = axis not in places and len(model) > 1 + space.dimension
            if is_open and (found := _without(space, model, axis)):
                (model, places[axis]), progress = found, True
    peak = [_UP if slope.mid() > 0 else _DOWN for slope in space.slopes(model)]
    for axis, place in reversed(places.items()):
        peak[axis] = clipped(space.value(place, peak).mid())
    return plain.min((model[0] + space.reach(model)).upper()), peak


def _is_mostly_curved(space: Space, model: Model) -> bool:
    quadratic, rest = space.truncated(model, 2)
    return bool(rest.rad() > space.reach(quadratic))


def highest_within(space: Space, model: Model, slacks: Sequence[Model]) -> tuple[arb, list[arb]]:
    """The same, over the points at which no slack is negative; the guess may be another point.

    Adding a positive multiple of a slack keeps a bound a bound. These multiples cancel a slope, as
    a Lagrange multiplier does at a peak on the edge of the cell.
    """
    top, peak = highest(space, model)
    for slack in [*slacks, *slacks[:-1]]:
        pairs = zip(space.slopes(model), space.slopes(slack))
        for weighed in [model + slack * (-a / b).mid() for a, b in pairs if a * b < 0]:
            if (upper := highest(space, weighed)[0]) < top:
                model, top = weighed, upper
    return top, peak


def clipped(point: arb) -> arb:
    return _UP if point > 1 else _DOWN if point < -1 else point


def _without(space: Space, model: Model, axis: int) -> tuple[Model, Model] | None:
    """A model of a function that lacks t = t[axis] and is at least `model`; and the best t."""
    slices = space.slices(model, axis) if space.dimension > 1 else []
    # A polynomial in t alone, whose coefficients cover all values of the other variables.
    profile = arb_poly(list(map(span, slices))) if slices else model
    slope = profile.derivative()
    if (rise := slope(UNIT)) >= 0 or rise <= 0:
        end = _UP if rise.mid() > 0 else _DOWN
        face = sum((s * end**k for k, s in enumerate(slices)), arb_poly([]))
        return face if slices else arb_poly([model(end)]), arb_poly([end])
    bend = slope.derivative()
    if not bend(UNIT) < 0:
        return None

    # For any a, the model is at most p(a) + p'(a)(t - a) - k(t - a)^2/2 <= p(a) + p'(a)^2/(2k),
    # where p'' <= -k between t and a. So the choice of a, affine in the others, needs no proof.
    centre = arb(0)
    for _ in range(ctx.prec.bit_length() - 3):
        centre = (centre - slope(centre).mid() / bend(centre).mid()).mid()
        if not abs(centre) < 2:
            return None
    drift = space.slopes(slices[1]) if slices else []
    place = arb_poly([centre, *((-each / bend[0].mid()).mid() for each in drift)])
    curvature = -bend(spread(span(place).abs_upper().max(_UP))).upper()
    if not curvature > 0:
        return None
    if not slices:
        steepness = slope(centre)
        return arb_poly([model(centre) + steepness * steepness / (2 * curvature)]), place

    degree = space.degree(model)

    def times(factor: Model) -> Model:
        return factor * centre if len(place) <= 1 else space.product(factor, place, degree)[0]

    value, gradient = arb_poly([]), arb_poly([])
    for each in reversed(slices):
        value, gradient = times(value) + each, times(gradient) + value
    return value + space.product(gradient, gradient, degree)[0] * (1 / (2 * curvature)), place
