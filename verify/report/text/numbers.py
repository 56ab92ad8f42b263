"""Numbers that can be read at a glance. What is rounded is rounded outward, and marked."""

import math
import re
from collections.abc import Sequence
from typing import Literal

from gmpy2 import mpq

from verify.kernel.balls import Extended
from verify.kernel.formula import Call, Real
from verify.kernel.reals import compare, enclose_real
from verify.kernel.verdict import Verdict

_SHORT = 16  # characters
_POWER = re.compile(r"[0-9]+\^-?[0-9]+|[0-9]*\.[0-9]+|[0-9.]+e-?[0-9]+")
_POWER_OF_TEN = re.compile(r"(?<![^= ])(1/)?1(0{6,})(?![^,;])")


def decimal(value: Extended, digits: int, rounding: Literal["down", "up"]) -> str:
    if not isinstance(value, mpq) or value == 0:
        return str(value)
    if value < 0:
        return "-" + decimal(-value, digits, "up" if rounding == "down" else "down")
    exponent = int((value.numerator.bit_length() - value.denominator.bit_length()) * math.log10(2))
    exponent -= 2
    while mpq(10) ** (exponent + 1) <= value:
        exponent += 1
    scaled = value / mpq(10) ** (exponent + 1 - digits)
    figures = str(math.floor(scaled) if rounding == "down" else math.ceil(scaled))
    exponent += len(figures) - digits
    if not -4 <= exponent < 9:
        return f"{figures[0]}.{figures[1:]}".rstrip("0").rstrip(".") + f"e{exponent}"
    figures = ("0" * -exponent + figures).ljust(exponent + 1, "0")
    point = max(exponent, 0) + 1
    return f"{figures[:point]}.{figures[point:]}".rstrip("0").rstrip(".")


def short_exact(value: Real, base: int = 4) -> str | None:
    """The value in a few characters, such as 3/8, 4^-258 or 2*sqrt(3), if it has such a form.

    Baselines record this form. Readers get `familiar`.
    """
    text = str(value)
    if isinstance(value, Call):
        return text if len(text) <= 2 * _SHORT else None
    if len(text) <= _SHORT - 6:
        return text
    top, bottom = value.numerator, value.denominator
    twos = (top & -top).bit_length() - (bottom & -bottom).bit_length()
    odd = value / mpq(2) ** twos
    if abs(twos) >= 12 and len(str(odd)) <= 8:
        power = f"2^{twos}" if twos % 2 or base == 2 else f"4^{twos // 2}"
        return {"1": "", "-1": "-"}.get(str(odd), f"{odd}*") + power
    return text if len(text) <= _SHORT + 6 else None


def familiar(value: Real, like: str = "") -> str | None:
    """As `short_exact`, with powers of 4 only if the formula `like` has them, and with decimals."""
    text = short_exact(value, base := 4 if re.search(r"\b4(\^|\*\*)", like) else 2)
    if isinstance(value, mpq) and abs(value.numerator) == 1 and text == str(value):
        exponent = value.denominator.bit_length() - 1
        if value.denominator == 2**exponent and exponent > 16:
            in_fours = base == 4 and exponent % 2 == 0
            return "-" * (value < 0) + (f"4^-{exponent // 2}" if in_fours else f"2^-{exponent}")
    if isinstance(value, mpq) and value.denominator % 5 == 0 and len(str(value)) > 7:
        low, high = decimal(value, 10, "down"), decimal(value, 10, "up")
        if low == high and len(low) < len(text or str(value)):
            return low
    return text


def with_short_powers(text: str) -> str:
    """Values of parameters, without zeros to count."""
    return _POWER_OF_TEN.sub(lambda m: f"1e{'-' * bool(m[1])}{len(m[2])}", text)


def written_bound(verdict: Verdict) -> str:
    """The bound in the form in which it was given, if that is short."""
    text = " ".join(verdict.written.split())
    return text if len(text) <= 2 * _SHORT else ""


def interval(lower: Extended, upper: Extended, digits: int = 4) -> str:
    low, high = decimal(lower, digits, "down"), decimal(upper, digits, "up")
    return low if low == high else f"[{low}, {high}]"


def readable(value: Real, digits: int = 4, like: str = "") -> str:
    return familiar(value, like) or interval(*enclose_real(value, digits + 2), digits)


def true_value(verdict: Verdict, digits: int = 4) -> str:
    if verdict.exact is not None:
        text = written_bound(verdict) if verdict.exact == verdict.bound else ""
        return text if _POWER.fullmatch(text) else readable(verdict.exact, digits, verdict.written)
    if verdict.status == "proved" and verdict.relation == "==" and isinstance(verdict.bound, mpq):
        return readable(verdict.bound, digits, verdict.written)
    unknown = (verdict.lower, verdict.upper) == (-math.inf, math.inf)
    return "" if unknown else interval(verdict.lower, verdict.upper, digits)


def stated_bound(verdict: Verdict) -> str:
    if verdict.bound is None:
        return ""
    return f"{verdict.relation} {written_bound(verdict) or readable(verdict.bound)}"


def slack(verdict: Verdict) -> str:
    """By how much the bound is met; negative where it is broken."""
    bound, relation = verdict.bound, verdict.relation or ""
    if bound is None or relation == "!=":
        return ""
    if verdict.exact is not None and compare(verdict.exact, bound) == 0:
        return "0"
    if relation == "==":
        return "0" if verdict.status == "proved" else ""
    low, high = enclose_real(bound, 20)
    broken = verdict.status == "refuted"
    ends: tuple[Extended, Extended]
    if relation[0] == "<":
        ends = (high, verdict.lower) if broken else (low, verdict.upper)
    else:
        ends = (verdict.upper, low) if broken else (verdict.lower, high)
    if not (isinstance(ends[0], mpq) and isinstance(ends[1], mpq)):
        return ""
    gap = ends[0] - ends[1]
    rounded = f"<= {decimal(gap, 4, 'up')}" if broken else f">= {decimal(gap, 4, 'down')}"
    is_exact = low == high and verdict.lower == verdict.upper
    return (familiar(gap, verdict.written) if is_exact else None) or rounded


def _coordinate(x: Real, like: str) -> str:
    """A long one is cut short before `...`. One beside a simple number shows on which side."""
    if text := familiar(x, like):
        return text
    value = enclose_real(x, 40)[0]
    near = mpq(math.floor(value * 5040 + mpq(1, 2)), 5040)
    if near and isinstance(x, mpq) and 0 < abs(gap := value - near) < mpq(1, 10**9):
        return f"{near} {'+' if gap > 0 else '-'} {_coordinate(abs(gap), like)}"
    figures, mark, exponent = decimal(abs(value), 12 if near else 4, "down").partition("e")
    return f"{'-' * (value < 0)}{figures}...{mark}{exponent}"


def point_text(variables: Sequence[str], point: Sequence[Real], like: str = "") -> str:
    def coordinate(x: Real) -> str:
        return _coordinate(x, like)

    if len(variables) != len(point):
        return f"({', '.join(map(coordinate, point))})"
    return ", ".join(f"{name} = {coordinate(x)}" for name, x in zip(variables, point))
