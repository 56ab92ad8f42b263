"""A verdict's numbers as `prove` hands them out: exact rationals that take format specifiers."""

import decimal
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any

from gmpy2 import mpq

from verify.kernel.verdict import Verdict

_SPECIFIER = re.compile(r"(.*?)(?:\.([0-9]+))?([eEfFgG%]?)", re.DOTALL)


class End:
    """A proxy for an `mpq`, which has no formats and allows no subclass. Arithmetic gives `mpq`."""

    def __init__(self, value: mpq, rounding: str) -> None:
        self._value, self._rounding = value, rounding

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return mpq

    def __mpq__(self) -> mpq:
        return self._value

    def __getattr__(self, name: str) -> Any:
        return getattr(self._value, name)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return End, (self._value, self._rounding)

    def __format__(self, specifier: str) -> str:
        match = _SPECIFIER.fullmatch(specifier)
        layout, places, kind = match.groups("") if match else ("", "", "")
        if not (places or kind):
            return format(str(self._value), specifier)
        top, bottom = int(self._value.numerator), int(self._value.denominator)
        shape, digits = f".{places or 6}{kind or 'g'}", int(places or 6) + 9
        digits += max(top.bit_length() - bottom.bit_length(), 0) // 3
        with decimal.localcontext(decimal.Context(digits, self._rounding, -(10**9), 10**9)):
            number = Decimal(top) / Decimal(bottom)
            if kind != "%":
                # Laid out as a float is, where one has just these digits.
                rounded = Decimal(format(number, shape))
                if Decimal(format(float(rounded), shape)) == rounded:
                    return format(float(rounded), layout + shape)
            return format(number, layout + shape)


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, *others: getattr(self._value, name)(*others)


_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow")
_OTHERS = "eq ne lt le gt ge hash bool neg pos abs int float round floor ceil trunc str repr"
for _name in (*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), *_OTHERS.split()):
    setattr(End, f"__{_name}__", _forwarded(f"__{_name}__"))

_ROUNDINGS = {
    "lower": ROUND_FLOOR,
    "upper": ROUND_CEILING,
    "exact": ROUND_HALF_EVEN,
    "bound": ROUND_HALF_EVEN,
}


def with_formats(verdict: Verdict) -> Verdict:
    ends: dict[str, Any] = {
        name: End(value, rounding)
        for name, rounding in _ROUNDINGS.items()
        if type(value := getattr(verdict, name)) is mpq
    }
    return replace(verdict, parts=tuple(map(with_formats, verdict.parts)), **ends)
