"""Writes a property: a region of inputs, and bounds that some output passes."""

import math
from collections.abc import Sequence

from gmpy2 import mpq

from verify.kernel.errors import InputError
from verify.kernel.formula import Real
from verify.kernel.reals import enclose_real
from verify.kernel.region import Part, Region, Span

VERSIONS = ("1.0", "2.0")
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
    if region.strips:
        raise InputError("VNN-LIB must list every box of the domain, and this one has too many")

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


def _conditions(part: Part, names: Sequence[str]) -> list[str]:
    conditions = [
        f"({relation} {name} {_number(end)})"
        for name, span in zip(names, part.spans)
        for relation, end in zip((">=", "<="), span)
        if end is not None
    ]
    for constant, *slopes in part.cuts:
        terms = " ".join(f"(* {_number(c)} {name})" for name, c in zip(names, slopes) if c)
        left = f"(+ {terms} {_number(constant)})" if terms else _number(constant)
        conditions.append(f"(>= {left} 0.0)")
    return conditions


def _any_of(cases: Sequence[Sequence[str]]) -> list[str]:
    if len(cases) == 1:
        return [f"(assert {condition})" for condition in cases[0]]
    if not all(cases):
        return []
    return ["(assert (or", *(f"  (and {' '.join(case)})" for case in cases), "))"]


def vnnlib_text(
    region: Region,
    outputs: int,
    unsafe: Sequence[tuple[str, Real]],
    comments: Sequence[str],
    version: str,
) -> str:
    """Satisfiable if somewhere in `region` an output meets a (relation, bound) of `unsafe`."""
    inputs, name = len(region.variables), "{}_{}" if version == "1.0" else "{}[0,{}]"
    xs, ys = ([name.format(v, i) for i in range(n)] for v, n in (("X", inputs), ("Y", outputs)))
    if version == "1.0":
        declarations = [f"(declare-const {each} Real)" for each in xs + ys]
    else:
        declarations = [
            f"(vnnlib-version <{version}>)",
            "(declare-network net",
            f"  (declare-input X real [1,{inputs}])",
            f"  (declare-output Y real [1,{outputs}])",
            ")",
        ]
    blocks = (
        [f"; {comment}" for comment in comments],
        declarations,
        _any_of([_conditions(part, xs) for part in region.parts]),
        _any_of([[f"({sign} {y} {_number(end)})"] for y in ys for sign, end in unsafe]),
    )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
