"""Tiles: bounded convex sets whose faces may be open, perhaps without some evenly spaced strips."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polytope import cell_of, dot, independent
from verify.kernel.region import Part, Region, Span, Strips

Row: TypeAlias = tuple[mpq, ...]  # an affine function: its constant, then a slope for each input
_CACHED = 4096


class Axis(NamedTuple):
    low: mpq
    high: mpq
    open_low: bool = False
    open_high: bool = False
    strips: Strips | None = None


class Cut(NamedTuple):
    """row > 0 if it is strict, else row >= 0"""

    row: Row
    strict: bool = False


class Tile(NamedTuple):
    axes: tuple[Axis, ...]
    cuts: tuple[Cut, ...] = ()

    @property
    def hull(self) -> Part:
        """With its faces and strips filled in."""
        spans = tuple(Span(axis.low, axis.high) for axis in self.axes)
        return Part(spans, tuple(cut.row for cut in self.cuts))

    @property
    def vertices(self) -> Sequence[Row]:
        return _vertices(self.hull)

    @property
    def is_solid(self) -> bool:
        """Whether its hull has full dimension, and strips leave more than points of each axis."""
        size = len(self.axes)
        if any(axis.strips.fills(Span(*axis[:2])) for axis in self.axes if axis.strips):
            return False
        if self.cuts:
            return len(independent(self.vertices, size + 1)) > size
        return all(axis.low < axis.high for axis in self.axes)

    def closed(self) -> Tile:
        axes = (axis._replace(open_low=False, open_high=False) for axis in self.axes)
        return Tile(tuple(axes), tuple(Cut(cut.row) for cut in self.cuts))


@lru_cache(maxsize=_CACHED)
def _vertices(part: Part) -> tuple[Row, ...]:
    return () if (cell := cell_of(part)) is None else tuple(map(tuple, cell.rows))


def _trimmed(axis: Axis) -> Axis | None:
    """With no end in a strip and no strip past an end. None if no point is left."""
    low, high, open_low, open_high, strips = axis
    if strips is not None:
        start, width, period, count = strips
        first = max(int((low - start - width) // period) + 1, 0)
        last = min(-int((start - high) // period), count) - 1
        below, above = start + first * period, start + last * period
        if first <= last:
            if below < low or (open_low and below == low):
                low, open_low, first = below + width, False, first + 1
            if above + width > high or (open_high and above + width == high):
                high, open_high, last = above, False, last - 1
        left = last - first + 1
        spacing = period if left > 1 else width
        strips = Strips(start + first * period, width, spacing, left) if left > 0 else None
    if low > high or (low == high and (open_low or open_high)):
        return None
    return Axis(low, high, open_low, open_high, strips)


def _bounded(axis: Axis, end: mpq, *, above: bool, strict: bool = False) -> Axis:
    if above and (end < axis.high or (strict and end == axis.high)):
        return axis._replace(high=end, open_high=strict)
    if not above and (end > axis.low or (strict and end == axis.low)):
        return axis._replace(low=end, open_low=strict)
    return axis


@lru_cache(maxsize=_CACHED)
def restricted(tile: Tile, *cuts: Cut) -> Tile | None:
    """The points of `tile` that meet `cuts`, in their least box. None if there are none."""
    axes, oblique = list(tile.axes), list(tile.cuts)
    for cut in cuts:
        row, strict = cut
        if len(read := [j for j in range(len(axes)) if row[j + 1]]) > 1:
            oblique.append(cut)
        elif read:
            j, slope = read[0], row[read[0] + 1]
            axes[j] = _bounded(axes[j], -row[0] / slope, above=slope < 0, strict=strict)
        elif row[0] < 0 or (strict and row[0] == 0):
            return None
    if oblique:
        if not (vertices := Tile(tuple(axes), tuple(oblique)).vertices):
            return None
        if any(strict and not any(dot(row, v) for v in vertices) for row, strict in oblique):
            return None
        for j, column in enumerate(list(zip(*vertices))[1:]):
            axes[j] = _bounded(_bounded(axes[j], min(column), above=False), max(column), above=True)
        oblique = _needed(oblique, vertices, axes)
    trimmed = [each for axis in axes if (each := _trimmed(axis)) is not None]
    return Tile(tuple(trimmed), tuple(oblique)) if len(trimmed) == len(axes) else None


def _needed(cuts: Sequence[Cut], vertices: Sequence[Row], axes: Sequence[Axis]) -> list[Cut]:
    """A strict cut matters if it touches. On a solid cell, any other does only if it is a facet."""
    size = len(axes)
    solid = len(independent(vertices, size + 1)) > size
    return [
        cut
        for cut in cuts
        if (touched := [vertex for vertex in vertices if not dot(cut.row, vertex)])
        and (cut.strict or not solid or len(independent(touched, size)) == size)
    ]


class Placement(NamedTuple):
    """x = origin + size * u, along each axis."""

    origin: tuple[mpq, ...]
    size: tuple[mpq, ...]


@lru_cache(maxsize=_CACHED)
def normalised(tile: Tile) -> tuple[Tile, Placement]:
    """The tile in the unit box, and the way back. An axis of no width is [0, 0]."""
    origin, size = zip(*((axis.low, axis.high - axis.low) for axis in tile.axes))
    axes, cuts = [], set()
    for axis, width in zip(tile.axes, size):
        if (strips := axis.strips) is not None:
            start = (strips.start - axis.low) / width
            strips = Strips(start, strips.width / width, strips.period / width, strips.number)
        axes.append(axis._replace(low=ZERO, high=ONE if width else ZERO, strips=strips))
    for row, strict in tile.cuts:
        moved = [dot(row, (ONE, *origin)), *(c * width for c, width in zip(row[1:], size))]
        scale = max(map(abs, moved)) or ONE
        cuts.add(Cut(tuple(c / scale for c in moved), strict))
    return Tile(tuple(axes), tuple(sorted(cuts))), Placement(origin, size)


def _is_bounded_and_rational(region: Region) -> bool:
    return all(isinstance(end, mpq) for p in region.parts for span in p.spans for end in span)


def tiles_of(region: Region) -> list[Tile]:
    """Their union is the region."""
    if not _is_bounded_and_rational(region):
        raise Inapplicable("only a bounded domain with rational ends is cut into tiles")
    if (grid := as_grid(region)) is not None:
        return [grid]
    strips, tiles = region.strips or [None] * len(region.variables), []
    for part in region.parts:
        ends = cast("Sequence[tuple[mpq, mpq]]", part.spans)
        box = Tile(tuple(Axis(*span, strips=each) for span, each in zip(ends, strips)))
        tiles.append(restricted(box, *map(Cut, part.cuts)))
    return [tile for tile in tiles if tile is not None]


def as_grid(region: Region) -> Tile | None:
    """As one tile, if the parts are all the boxes that evenly spaced strips leave of a box."""
    if region.strips or len(region.parts) < 3 or any(part.cuts for part in region.parts):
        return None
    if not _is_bounded_and_rational(region):
        return None
    boxes = cast("set[tuple[tuple[mpq, mpq], ...]]", {part.spans for part in region.parts})
    columns, axes = [sorted(set(column)) for column in zip(*boxes)], []
    if math.prod(map(len, columns)) != len(boxes):
        return None
    for spans in columns:
        gaps, strips = [(a[1], b[0] - a[1]) for a, b in pairwise(spans)], None
        if gaps:
            start, width = gaps[0]
            period = gaps[1][0] - start if gaps[1:] else width
            if width <= 0 or gaps != [(start + k * period, width) for k in range(len(gaps))]:
                return None
            strips = Strips(start, width, period, len(gaps))
        axes.append(Axis(spans[0][0], spans[-1][1], strips=strips))
    return Tile(tuple(axes))
