"""Seeded exact points of a region, and steps between them, at every scale."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO
from verify.kernel.region import Part, Region
from verify.search.sampling import RationalPoint, corners, inner_span, mixture, off_strips

_SHARES = 1009  # a prime, so that a step lands anywhere in a tooth of any base
_GENERIC = 2**61 - 1  # another, so that the finest teeth are met anywhere too
_FARTHEST = (6, 6, 30, 200)  # doublings of the reach along an unbounded input
_KINDS = ("generic", "generic", "end", "whole", "dyadic", "near an end", "near a whole", "far")
_FLAT_SHARE = 0.5  # of the steps in a polyhedron: towards a corner, since it may be flat


class Place(NamedTuple):
    point: RationalPoint
    part: int  # of the region


class _Axis(NamedTuple):
    low: mpq
    high: mpq
    outward: tuple[int, ...]  # the directions in which it goes on for ever

    def clipped(self, x: mpq) -> mpq:
        x = x if -1 in self.outward else max(x, self.low)
        return x if 1 in self.outward else min(x, self.high)


def _axes(part: Part) -> list[_Axis]:
    return [
        _Axis(*inner_span(span), tuple(sign for sign, end in zip((-1, 1), span) if end is None))
        for span in part.spans
    ]


class Moves:
    """`finest` is the number of halvings from the domain down to its finest feature."""

    def __init__(self, region: Region) -> None:
        self.random, self.finest = Random(0), 24
        self._region = region
        self._axes = list(map(_axes, region.parts))
        self._hulls = [corners(part) if part.cuts else [] for part in region.parts]

    def fresh(self, kind: str | None = None) -> Place | None:
        """Mostly all coordinates are of one kind and scale, as at a corner or just inside it."""
        random = self.random
        part = random.randrange(len(self._axes))
        axes, hull, style = self._axes[part], self._hulls[part], 1 if kind else random.random()
        kind, scale = kind or random.choice(_KINDS), self._scale()
        if hull and (kind == "generic" or random.random() < _FLAT_SHARE):
            inside = mixture(hull, [random.randrange(1, 32) ** 3 for _ in hull])
            share = {"generic": ONE, "end": ZERO}.get(kind, mpq(1, 1 << scale))
            return Place(mixture([random.choice(hull), inside], [1 - share, share]), part)
        if style < 0.2:
            point = [self._drawn(axis, random.choice(_KINDS), self._scale()) for axis in axes]
        elif style < 0.3:
            point = [self._drawn(axes[0], kind, scale)] * len(axes)
        else:
            point = [self._drawn(axis, kind, scale) for axis in axes]
        return self.within(point, part, random.choice(hull) if hull else None)

    def _scale(self) -> int:
        """Coarse scales matter however fine the finest is, and so do those next to it."""
        random, finest = self.random, self.finest
        scales = (0, 12), (0, 12), (0, finest), (0, finest), (finest - 8, finest), (0, 4 * finest)
        return random.randint(*random.choice(scales))

    def _share(self, scale: int) -> mpq:
        return mpq(self.random.randint(-_SHARES, _SHARES), _SHARES << scale)

    def _drawn(self, axis: _Axis, kind: str, scale: int) -> mpq:
        random, (low, high, outward) = self.random, axis
        if kind == "far" and outward:
            doublings = random.randrange(random.choice(_FARTHEST))
            return (
                random.choice(outward)
                * max(-low, high)
                * (1 << doublings)
                * (1 + abs(self._share(0)))
            )
        if kind == "dyadic":
            return low + (high - low) * mpq(random.randint(0, 1 << scale), 1 << scale)
        if kind.endswith("end"):
            x = random.choice((low, high))
        elif kind.endswith("whole"):
            x = axis.clipped(mpq(random.choice((0, 0, 1, 1, -1))))
        else:
            return low + (high - low) * mpq(random.randrange(1, _GENERIC), _GENERIC)
        if kind.startswith("near"):
            step = (high - low) * self._share(scale)
            return x + step if low <= x + step <= high else x - step
        return x

    def step(self, place: Place, others: Sequence[Place]) -> Place | None:
        """Mostly in one coordinate, so that the steps which gain can be joined."""
        random, (start, part) = self.random, place
        axes, hull, point = self._axes[part], self._hulls[part], list(start)
        style, scale = random.random(), self._scale()
        if hull and random.random() < _FLAT_SHARE:
            share, ends = self._share(scale), zip(random.choice(hull), random.choice(hull))
            return self.within([x + share * (a - b) for x, (a, b) in zip(start, ends)], part, start)
        count = random.choice((1, 1, 1, 2, len(axes)))
        for index in random.sample(range(len(axes)), min(count, len(axes))):
            axis, x = axes[index], start[index]
            if style < 0.65:
                point[index] += max(
                    axis.high - axis.low, abs(x) * bool(axis.outward)
                ) * self._share(scale)
            elif style < 0.72 and axis.low < axis.high:
                grid = (axis.high - axis.low) / (1 << scale)
                point[index] = axis.low + ((x - axis.low) // grid + random.randint(0, 1)) * grid
            elif style < 0.8:
                point[index] = random.choice(others).point[
                    random.choice((index, random.randrange(len(axes))))
                ]
            else:
                point[index] = self._drawn(axis, random.choice(_KINDS), scale)
        return self.within(point, part, start)

    def within(self, point: Sequence[mpq], part: int, anchor: RationalPoint | None) -> Place | None:
        """Clipped to the part's box, and drawn towards `anchor` until it meets the cuts."""
        moved = tuple(map(_Axis.clipped, self._axes[part], point))
        moved = tuple(map(off_strips, self._region.strips, moved)) or moved
        for cut in self._region.parts[part].cuts:
            if (excess := -_level(cut, moved)) > 0:
                if anchor is None:
                    return None
                moved = mixture([moved, anchor], [_level(cut, anchor), excess])
        return Place(moved, part)


def _level(cut: Sequence[mpq], point: RationalPoint) -> mpq:
    return sum((c * x for c, x in zip(cut[1:], point) if c), cut[0])
