"""Domains: unions of boxes, each perhaps cut by linear inequalities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import InputError, located, quoted
from verify.kernel.fields import Json, fields, items, rational, real, text
from verify.kernel.formula import ZERO, Real
from verify.kernel.parser import NAME
from verify.kernel.reals import compare


class Span(NamedTuple):
    """A closed interval; an end of None is infinite."""

    low: Real | None
    high: Real | None

    def __str__(self) -> str:
        low = "(-inf" if self.low is None else f"[{self.low}"
        return f"{low}, inf)" if self.high is None else f"{low}, {self.high}]"


class Part(NamedTuple):
    """The points of the box `spans` with c[0] + c[1]*x1 + ... >= 0 for each c in `cuts`."""

    spans: tuple[Span, ...]
    cuts: tuple[tuple[mpq, ...], ...] = ()

    def contains(self, point: Sequence[Real]) -> bool:
        """True only if that is proved."""
        return all(
            _at_most(low, x) and _at_most(x, high) for (low, high), x in zip(self.spans, point)
        ) and all(
            _at_most(-cut[0], sum((c * x for c, x in zip(cut[1:], point)), ZERO))
            for cut in self.cuts
        )

    @property
    def is_bounded_box(self) -> bool:
        return not self.cuts and all(end is not None for span in self.spans for end in span)

    @property
    def is_rational(self) -> bool:
        return all(end is None or isinstance(end, mpq) for span in self.spans for end in span)


def _at_most(a: Real | None, b: Real | None) -> bool:
    return a is None or b is None or a == b or compare(a, b) in (-1, 0)


class Strips(NamedTuple):
    """The open intervals (a, a + width), for a = start + k * period and 0 <= k < number."""

    start: mpq
    width: mpq
    period: mpq
    number: int

    def lies_in(self, span: Span) -> bool:
        end = self.start + (self.number - 1) * self.period + self.width
        fits = _at_most(span.low, self.start) and _at_most(end, span.high)
        return fits and 0 < self.width <= self.period and self.number > 0

    def fills(self, span: Span) -> bool:
        """Whether they leave only single points of a span that they lie in."""
        return span == (self.start, self.start + self.number * self.width)

    def place_of(self, x: mpq) -> tuple[int, mpq]:
        """The last k whose strip would start by x, and how far past that start x lies."""
        k = int((x - self.start) // self.period)
        return k, x - self.start - k * self.period

    def misses(self, x: Real) -> bool:
        """True only if that is proved."""
        if not isinstance(x, mpq):
            return False
        k, within = self.place_of(x)
        return not (0 <= k < self.number and 0 < within < self.width)

    def __str__(self) -> str:
        if self.number == 1:
            return f"({self.start}, {self.start + self.width})"
        ends = (f"{end} + k*{self.period}" for end in (self.start, self.start + self.width))
        return f"({', '.join(ends)}) for 0 <= k < {self.number}"


@dataclass(frozen=True)
class Region:
    """With `strips`, one for each variable, it is one box without them."""

    variables: tuple[str, ...]
    parts: tuple[Part, ...]
    strips: tuple[Strips, ...] = ()

    def __post_init__(self) -> None:
        for name in self.variables:
            if not NAME.fullmatch(name):
                raise InputError(f"{quoted(name)} is not a variable name")
        if len(set(self.variables)) != len(self.variables):
            raise InputError(f"a variable is named twice in {', '.join(self.variables)}")
        if not (self.variables and self.parts):
            raise InputError("the domain is empty")
        for part in self.parts:
            sizes = {len(part.spans), *(len(cut) - 1 for cut in part.cuts)}
            if sizes != {len(self.variables)}:
                raise InputError(f"each part of the domain needs {len(self.variables)} variables")
            for name, (low, high) in zip(self.variables, part.spans):
                if not _at_most(low, high):
                    raise InputError(f"the domain is empty: {name} runs from {low} down to {high}")
        if self.strips:
            box, *others = self.parts
            if others or not box.is_bounded_box or len(self.strips) != len(box.spans):
                raise InputError("strips need one bounded box, and an entry for each variable")
            if not all(map(Strips.lies_in, self.strips, box.spans)):
                raise InputError("strips must have a width, lie within the box, and not overlap")

    def contains(self, point: Sequence[Real]) -> bool:
        fits = len(point) == len(self.variables) and all(map(Strips.misses, self.strips, point))
        return fits and any(part.contains(point) for part in self.parts)

    def __str__(self) -> str:
        return " or ".join(describe_part(self.variables, part, self.strips) for part in self.parts)


def describe_part(variables: Sequence[str], part: Part, gaps: Sequence[Strips] = ()) -> str:
    conditions = [f"{name} in {span}" for name, span in zip(variables, part.spans)]
    for axis, strips in enumerate(gaps):
        low, high = part.spans[axis]
        if (low, high) == (strips.start, strips.start + strips.width):
            conditions[axis] = f"{variables[axis]} in {{{low}, {high}}}"
        else:
            conditions[axis] += f" without {strips}"
    for constant, *slopes in part.cuts:
        terms = (f"{c}*{name}" for c, name in zip(slopes, variables) if c)
        left = " + ".join(term.removeprefix("1*") for term in terms).replace("+ -", "- ")
        conditions.append(f"{left or 0} >= {-constant}")
    return ", ".join(conditions)


def is_infinite(value: object, *, upper: bool) -> bool:
    if isinstance(value, str | float):
        word = str(value).strip().lower().replace("\N{MINUS SIGN}", "-")
        if word.removeprefix("-" if word.startswith("-") else "+").lstrip() in (
            "inf",
            "infinity",
            "oo",
            "\N{INFINITY}",
        ):
            if word.startswith("-") == upper:
                raise InputError(f"the domain is empty: it cannot end at {word} there")
            return True
    return False


def read_end(value: object, place: str, *, upper: bool) -> Real | None:
    with located(place):
        if is_infinite(value, upper=upper):
            return None
    return real(value, place)


def read_region(document: object) -> Region:
    top = fields(document, "domain", "variables parts", "strips")
    names = tuple(text(name, "domain.variables") for name in items(top["variables"], "domain"))
    parts = []
    for index, entry in enumerate(items(top["parts"], "domain.parts")):
        place = f"domain.parts[{index}]"
        part = fields(entry, place, "box", "cuts")
        spans = tuple(
            Span(read_end(low, place, upper=False), read_end(high, place, upper=True))
            for low, high in (items(span, place, 2) for span in items(part["box"], place))
        )
        cuts = items(part.get("cuts", []), place)
        parts.append(
            Part(spans, tuple(tuple(rational(c, place) for c in items(cut, place)) for cut in cuts))
        )
    strips = (items(each, "domain.strips", 4) for each in items(top.get("strips", []), "strips"))
    return Region(names, tuple(parts), tuple(map(read_strips, strips)))


def read_strips(entries: list[object]) -> Strips:
    start, width, period, number = (rational(entry, "domain.strips") for entry in entries)
    if number.denominator != 1:
        raise InputError(f"domain.strips: {number} is not a whole number of strips")
    return Strips(start, width, period, int(number))


def write_region(region: Region) -> Json:
    def written(part: Part) -> Json:
        box = [
            ["-inf" if low is None else str(low), "inf" if high is None else str(high)]
            for low, high in part.spans
        ]
        cuts = [list(map(str, cut)) for cut in part.cuts]
        return {"box": box, "cuts": cuts} if cuts else {"box": box}

    document = {"variables": list(region.variables), "parts": list(map(written, region.parts))}
    strips = [[str(mpq(entry)) for entry in each] for each in region.strips]
    return {**document, "strips": strips} if strips else document
