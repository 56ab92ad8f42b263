"""Tells a residual stream, which units read and add to again and again, from any other sum."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

LONG = 32  # steps, after which a stream is no longer written out


class Course(NamedTuple):
    """How a sum came about. Nothing that it was not computed from has a say in this, so the same
    code gives the same layers, whatever else has used its parts."""

    level: int = -1  # the last that it has had a term in
    steps: int = 0  # how often it has gained what later units made of it, up to LONG
    # The level of a unit on the way to it, and the steps of what that read. Only the latest for so
    # many steps are kept.
    readers: tuple[tuple[int, int], ...] = ()

    def read_at(self, level: int) -> Course:
        """That of a unit with this argument."""
        own = ((level, self.steps),) if self.steps else ()
        return Course(level, 0, own + tuple(r for r in self.readers if r[1] > self.steps))


NO_COURSE = Course()


def together(courses: Iterable[Course]) -> Course:
    parts = {each for each in courses if each.level >= 0}
    if len(parts) < 2:
        return parts.pop() if parts else NO_COURSE
    level, readers = max(parts).level, list[tuple[int, int]]()
    for reader in sorted({each for part in parts for each in part.readers}, reverse=True):
        if not readers or reader[1] > readers[-1][1]:
            readers.append(reader)

    def gains(part: Course) -> bool:
        if not part.steps:
            return part.level < level
        return any(at > part.level and steps >= part.steps for at, steps in readers)

    return Course(level, min(max(p.steps + gains(p) for p in parts), LONG), tuple(readers))
