"""What holds of a loop's state after each step, as a certificate gives it."""

from collections.abc import Sequence
from typing import NamedTuple

from verify.kernel.errors import Rejected
from verify.kernel.families.cells import Scope, read_value
from verify.kernel.families.space import Space
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.fields import Json, fields, items, text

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
        return [*named, *([] if self.near is None else [self.closeness]), *ends]


class Invariant(NamedTuple):
    coordinates: Sequence[Coordinate]
    cells: object = None  # on which one step is checked
    last: bool = False  # whether it stops before the last step, which is then run as it is

    def written(self) -> Json:
        coordinates = [each.written() for each in self.coordinates]
        return {"coordinates": coordinates, "cells": self.cells} | (
            {"last": True} if self.last else {}
        )


def read_invariant(document: object) -> Invariant:
    top, coordinates = fields(document, "invariant", "coordinates cells", "last"), []
    for entry in items(top["coordinates"], "coordinates"):
        given = fields(entry, "coordinate", "name of", "lows highs near gap")
        lists = {
            key: [text(each, key) for each in items(value, key, 2 if key == "gap" else None)]
            for key, value in given.items()
            if key in ("lows", "highs", "gap")
        }
        texts = {key: text(value, key) for key, value in given.items() if key not in lists}
        coordinates.append(Coordinate(**texts, **lists))  # type: ignore[arg-type]
    if len({name + end for name, *_ in coordinates for end in ("", ENTRY)}) < 2 * len(coordinates):
        raise Rejected("the coordinates of an invariant need different names")
    return Invariant(coordinates, top["cells"], top.get("last") is True)
