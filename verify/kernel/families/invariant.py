"""What holds of a loop's state after each step, as a certificate gives it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verify.kernel.errors import Rejected
from verify.kernel.families.cells import Scope, read_value
from verify.kernel.families.space import Space
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.fields import Json, fields, items, text
from verify.kernel.parser import NAME

ENTRY = "_0"  # after a coordinate's name: its value before the first step


class Coordinate(NamedTuple):
    """A linear form `of` the state after k steps, at least each of `lows` and at most each of
    `highs`. If it is `near` a formula, it exceeds that by between the two ends of `gap`."""

    name: str
    of: str
    lows: Sequence[str] = ()
    highs: Sequence[str] = ()
    near: str | None = None
    gap: Sequence[str] = ("0", "0")
    # Its rate of change is the sum, over these coordinates, of their entry's rate times a number
    # between two ends.
    slopes: Mapping[str, Sequence[str]] | None = None

    def written(self) -> Json:
        defaults = self._field_defaults
        pairs = ((k, tuple(v) if isinstance(v, list) else v) for k, v in self._asdict().items())
        return {k: list(v) if isinstance(v, tuple) else v for k, v in pairs if v != defaults.get(k)}

    def symbol(self, space: Space, scope: Scope) -> Symbol:
        lows, highs, gap = (
            closed(*(read_value(space, end, scope) for end in ends))
            for ends in (self.lows, self.highs, self.gap)
        )
        if self.near is None:
            return Symbol(lows=lows, highs=highs)
        near, error = (
            read_value(space, self.near, scope),
            Symbol(lows=gap[:1], highs=gap[1:], noise=True),
        )
        slack = gap[0].value if gap[0] == gap[1] else space.declare(error)
        return Symbol(lows=lows, highs=highs, meaning=near + slack)

    @property
    def closeness(self) -> str:
        slack = "" if tuple(self.gap) == ("0", "0") else f" + [{', '.join(self.gap)}]"
        return f"{self.name} = {self.near}{slack}"

    def lines(self) -> list[str]:
        named = [] if self.name == self.of else [f"{self.name} stands for {self.of}"]
        ends = [
            *(f"{self.name} >= {x}" for x in self.lows),
            *(f"{self.name} <= {x}" for x in self.highs),
        ]
        slopes = (
            f"d {self.name}/d {name}{ENTRY} in [{a}, {b}]"
            for name, (a, b) in (self.slopes or {}).items()
        )
        return [*named, *([] if self.near is None else [self.closeness]), *ends, *slopes]


class Invariant(NamedTuple):
    coordinates: Sequence[Coordinate]
    cells: object = None  # on which one step is checked
    last: bool = False  # whether it stops before the last step, which is then run as it is
    after: str | None = None  # how many steps come before it, as a loop of their own
    beside: str | None = None  # the path of an earlier loop, of whose state it speaks too

    def written(self) -> Json:
        options = {key: value for key, value in zip(self._fields[2:], self[2:]) if value}
        coordinates = [each.written() for each in self.coordinates]
        return {"coordinates": coordinates, "cells": self.cells, **options}


def _texts(value: object, place: str, length: int | None = None) -> list[str]:
    return [text(each, place) for each in items(value, place, length)]


def _read_coordinate(document: object, names: str) -> Coordinate:
    given = fields(document, "coordinate", "name of", "lows highs near gap slopes")
    slopes = fields(given["slopes"], "slopes", "", names) if "slopes" in given else None
    return Coordinate(
        text(given["name"], "name"),
        text(given["of"], "of"),
        _texts(given.get("lows", []), "lows"),
        _texts(given.get("highs", []), "highs"),
        text(given["near"], "near") if "near" in given else None,
        _texts(given.get("gap", ["0", "0"]), "gap", 2),
        None if slopes is None else {name: _texts(x, "slopes", 2) for name, x in slopes.items()},
    )


def read_invariant(document: object) -> Invariant:
    top = fields(document, "invariant", "coordinates cells", "last after beside")
    written = items(top["coordinates"], "coordinates")
    names = [text(each.get("name") if isinstance(each, dict) else each, "name") for each in written]
    if len({name + end for name in names for end in ("", ENTRY)}) < 2 * len(names) or not all(
        map(NAME.fullmatch, names)
    ):
        raise Rejected("the coordinates of an invariant need different names")
    coordinates = [_read_coordinate(each, " ".join(names)) for each in written]
    after, beside = (text(top[key], key) if key in top else None for key in ("after", "beside"))
    return Invariant(coordinates, top["cells"], top.get("last") is True, after, beside)
