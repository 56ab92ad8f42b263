"""A few points that respect all that is known of the symbols. No rule can show that a sum is at
least 0 if it is negative at one of them, so they save a search that would fail. They prove
nothing."""

import math
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.errors import InputError
from verify.kernel.families.sums import Sum
from verify.kernel.families.symbols import Symbol, Symbols
from verify.kernel.formula import ONE, ZERO, rational_value

# Where in their ranges the symbols lie, in turn.
_PATTERNS = tuple(
    tuple(map(mpq, shares.split()))
    for shares in ("1/11", "12/13", "1/7 5/6 2/5", "8/9 1/5 3/5", "3/7 4/7", "2/3 2/7")
)
_LARGEST_EXPONENT = 2**10


class Probes(Symbols):
    def is_negative_somewhere(self, f: Sum) -> bool:
        values = (self._at(f, probe) for probe in range(len(_PATTERNS)))
        return any(value is not None and value < 0 for value in values)

    def _at(self, f: Sum, probe: int) -> mpq | None:
        known: dict[str, mpq | None] = self._known.setdefault(("probe", probe), {})
        for name in sorted(f.names - known.keys(), key=lambda each: self.symbols[each].rank):
            known[name] = self._of_symbol(self.symbols[name], probe)
        total = ZERO
        for term, c in f.terms.items():
            for name, power, base in term:
                if (x := known[name]) is None or (power < 0 and not x):
                    return None
                if base != 1:
                    if x.denominator != 1 or abs(x) > _LARGEST_EXPONENT:
                        return None
                    c *= mpq(base) ** int(x)
                c *= x**power
            total += c
        return total

    def _of_symbol(self, symbol: Symbol, probe: int) -> mpq | None:
        values = [self._at(each, probe) for each in symbol.sums]
        known = [value for value in values if value is not None]
        if len(known) < len(values):
            return None
        lows, rest = known[: len(symbol.lows)], known[len(symbol.lows) :]
        highs, rest = rest[: len(symbol.highs)], rest[len(symbol.highs) :]
        low, high, x = max(lows, default=None), min(highs, default=None), None
        if symbol.op:
            with suppress(InputError):
                x = rational_value(symbol.op, rest)
        elif symbol.meaning is not None:
            x = rest[0]
        else:
            share = _PATTERNS[probe][symbol.rank[1] % len(_PATTERNS[probe])]
            x = _between(low, high, share, is_near_zero=symbol.noise)
            x = mpq(math.floor(x + ONE / 2)) if symbol.whole else x
        ends = zip((*symbol.lows, *symbol.highs), (*lows, *highs))
        if x is None or any(end.open and x == value for end, value in ends):
            return None
        return x if all(x >= a for a in lows) and all(x <= b for b in highs) else None


def _between(low: mpq | None, high: mpq | None, share: mpq, *, is_near_zero: bool) -> mpq:
    if low is not None and high is not None:
        return max(low, min(high, ZERO)) if is_near_zero else low + share * (high - low)
    distance = share / (ONE - share)
    return low + distance if low is not None else distance - 1 if high is None else high - distance
