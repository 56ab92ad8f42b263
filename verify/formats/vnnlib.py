"""VNN-LIB properties: a region of inputs and a condition on outputs, whose meeting is sought."""

import math
from collections.abc import Sequence

from gmpy2 import mpq

from verify.kernel.formula import Real
from verify.kernel.reals import enclose_real
from verify.kernel.region import Part, Region, Span

_DIGITS = 20


def _decimal_places(value: mpq) -> int | None:
    places = value.denominator.bit_length()
    return places if (value * mpq(10) ** places).denominator == 1 else None


def to_decimal(value: Real, *, up: bool) -> mpq:
    """`value` if it has a finite decimal expansion, else a close number on that side that has."""
    end = enclose_real(value, _DIGITS)[up]
    if end == value and _decimal_places(end) is not None:
        return end
    size = end.numerator.bit_length() - end.denominator.bit_length()
    unit = mpq(10) ** (size * 3 // 10 - _DIGITS)
    return unit * (math.ceil(end / unit) if up else math.floor(end / unit))


def decimal_region(region: Region) -> Region:
    """`region` in decimals: ends move inward, and cuts are scaled to whole numbers."""

    def inner(span: Span) -> Span:
        low = None if span.low is None else to_decimal(span.low, up=True)
        high = None if span.high is None else to_decimal(span.high, up=False)
        crossed = low is not None and high is not None and low > high
        return Span(low, low if crossed else high)  # a single point has no inside

    def whole(cut: Sequence[mpq]) -> tuple[mpq, ...]:
        scale = math.lcm(*(int(c.denominator) for c in cut))
        return tuple(c * scale for c in cut)

    parts = (Part(tuple(map(inner, p.spans)), tuple(map(whole, p.cuts))) for p in region.parts)
    return Region(region.variables, tuple(parts))


def _number(value: Real) -> str:
    if not isinstance(value, mpq) or (places := _decimal_places(value)) is None:
        raise ValueError(f"{value} has no finite decimal expansion")
    digits = str(abs(value) * mpq(10) ** places).rjust(places + 1, "0")
    return f"{'-' * (value < 0)}{digits[:-places]}.{digits[-places:].rstrip('0') or 0}"


def _conditions(part: Part) -> list[str]:
    conditions = [
        f"({relation} X_{index} {_number(end)})"
        for index, span in enumerate(part.spans)
        for relation, end in zip((">=", "<="), span)
        if end is not None
    ]
    for constant, *slopes in part.cuts:
        terms = " ".join(f"(* {_number(c)} X_{index})" for index, c in enumerate(slopes) if c)
        conditions.append(f"(>= (+ {terms} {_number(constant)}) 0.0)" if terms else "true")
    return conditions


def _any_of(cases: Sequence[Sequence[str]]) -> list[str]:
    if len(cases) == 1:
        return [f"(assert {condition})" for condition in cases[0]]
    return ["(assert (or", *(f"  (and {' '.join(case) or 'true'})" for case in cases), "))"]


def vnnlib_text(
    region: Region, outputs: int, unsafe: Sequence[tuple[str, Real]], comments: Sequence[str]
) -> str:
    """Satisfiable if somewhere in `region` an output meets a (relation, bound) of `unsafe`."""
    names = [f"X_{i}" for i in range(len(region.variables))] + [f"Y_{i}" for i in range(outputs)]
    cases = [[f"({sign} Y_{i} {_number(end)})"] for i in range(outputs) for sign, end in unsafe]
    blocks = (
        [f"; {comment}" for comment in comments],
        [f"(declare-const {name} Real)" for name in names],
        _any_of(list(map(_conditions, region.parts))),
        _any_of(cases),
    )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
