"""Domains: unions of boxes, each perhaps cut by linear inequalities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import InputError, quoted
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


@dataclass(frozen=True)
class Region:
    variables: tuple[str, ...]
    parts: tuple[Part, ...]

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

    def contains(self, point: Sequence[Real]) -> bool:
        return len(point) == len(self.variables) and any(p.contains(point) for p in self.parts)

    def __str__(self) -> str:
        return " or ".join(map(self._describe, self.parts))

    def _describe(self, part: Part) -> str:
        conditions = [f"{name} in {span}" for name, span in zip(self.variables, part.spans)]
        for constant, *slopes in part.cuts:
            terms = (f"{c}*{name}" for c, name in zip(slopes, self.variables) if c)
            left = " + ".join(term.removeprefix("1*") for term in terms).replace("+ -", "- ")
            conditions.append(f"{left or 0} >= {-constant}")
        return ", ".join(conditions)


def read_end(value: object, place: str, *, upper: bool) -> Real | None:
    if isinstance(value, str):
        word = value.strip().lower().replace("\N{MINUS SIGN}", "-")
        if word.removeprefix("-" if word.startswith("-") else "+").lstrip() in (
            "inf",
            "infinity",
            "oo",
            "\N{INFINITY}",
        ):
            if word.startswith("-") == upper:
                raise InputError(f"{place}: the domain is empty: it cannot end at {word} there")
            return None
    return real(value, place)


def read_region(document: object) -> Region:
    top = fields(document, "domain", "variables parts")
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
    return Region(names, tuple(parts))


def write_region(region: Region) -> Json:
    def written(part: Part) -> Json:
        box = [
            ["-inf" if low is None else str(low), "inf" if high is None else str(high)]
            for low, high in part.spans
        ]
        cuts = [list(map(str, cut)) for cut in part.cuts]
        return {"box": box, "cuts": cuts} if cuts else {"box": box}

    return {"variables": list(region.variables), "parts": list(map(written, region.parts))}
