"""Splits the ranges of the parameters, and notes values at which a needed inequality is false."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from gmpy2 import mpq

from verify.kernel.errors import InputError, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.members import formula_with
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.families.symbols import End
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO, Formula, Variable, variables_of
from verify.kernel.reals import compare
from verify.search.families.samples import Values, is_in, samples
from verify.search.families.splitting import Doubts, Effort, Splitter

_SAMPLES, _FIRST_VALUES, _MOST_VALUES, _TAILS = 120, 2, 128, (8, 128)


def _is_negative(formula: Formula, values: Values) -> bool:
    with suppress(InputError):
        value = formula_with(formula, values)
        return (
            not (isinstance(value, Variable) or variables_of(value)) and compare(value, ZERO) == -1
        )
    return False


class CaseSplitter(Splitter):
    """A leaf is a list of steps. If its checks are `cheap`, whole ranges are split without a
    reason."""

    def __init__(self, case: Case, effort: Effort) -> None:
        super().__init__(case.symbols, case.symbols, effort)
        self._case, self.cheap = case, not case.theorem.blocks

    def grow(
        self, space: Space, check: Callable[[Space], object], path: Sequence[Json] = ()
    ) -> object:
        """Where a parameter has one value left, a count may have another floor."""
        self.names = replace(self._case, space=space).splittable()
        return super().grow(space, check, path)

    def _joined(self, node: Json, parts: list[object]) -> object:
        return [{"rule": "cases", **node, "parts": parts}]

    def _choose(self, space: Space, doubts: Doubts, path: Sequence[Json]) -> Json | None:
        fixed = []
        for place, (where, f) in enumerate(reversed(doubts)):
            with suppress(Rejected):
                low = f if where.is_fixed(f) else where.below(f) if place < 2 else None
                if low is not None and not where.holds(low, strict=True):
                    fixed.append((where, low))
        is_false = bool(fixed) and self._note_failure(space, fixed[0][0].formula_of(fixed[0][1]))
        for where, f in fixed:
            kinks = (where.symbols[name] for name in sorted(where.sources(f)))
            for z in (
                f,
                *(each.arguments[0] for each in kinks if each.op in ("relu", "heaviside")),
            ):
                if node := self._at_roots(where, z, path):
                    return node
        for place, (where, f) in enumerate(fixed):
            names = where.sources(f)
            names |= {n for each in names for n in where.names_in(where.symbols[each].sums)}
            worth = {
                name
                for name in names & self._own.keys()
                if (
                    self._is_worth(where, f, name, path, place)
                    if space.symbols[name].whole
                    else not is_false
                )
            }
            if node := self._halved(space, worth, path):
                return node
        self.effort.suspects += islice(samples(space, self.scope), 1)
        return None

    def _is_worth(self, space: Space, f: Sum, name: str, path: Sequence[Json], place: int) -> bool:
        """Whether taking off the first values of a whole parameter can come to an end."""
        symbol, times = space.symbols[name], sum(node["split"] == self._own[name] for node in path)
        if not symbol.lows:
            return times < _FIRST_VALUES
        width = (symbol.highs[0].value - symbol.lows[0].value).constant if symbol.highs else None
        if symbol.op:
            return width is not None and width < _MOST_VALUES
        if self.cheap:
            return width is not None or times < (16 if self.effort.halvings else 8)
        if times < _FIRST_VALUES or (width is not None and width < _MOST_VALUES):
            return True
        tails = (space.restricted(name, low=End(symbol.lows[0].value + far)) for far in _TAILS)
        return place == 0 and any(tail.holds(f) for tail in tails)

    def _note_failure(self, space: Space, formula: Formula) -> bool:
        near = list(islice(samples(space, self.scope), _SAMPLES))
        wholes = [name for name in self.scope if space.symbols[name].whole]
        far = (
            {**each, name: each[name] + 2**j}
            for j in range(8, 13)
            for name in wholes
            for each in near[:2]
        )
        tried = chain(near, (each for each in far if is_in(space, each)))
        if (values := next((each for each in tried if _is_negative(formula, each)), None)) is None:
            return False
        self.effort.suspects.append(values)
        for name in wholes:
            for step in (2**j for j in reversed(range(12))):  # down to where it first fails
                less = {**values, name: values[name] - mpq(step)}
                values = less if is_in(space, less) and _is_negative(formula, less) else values
        self.effort.suspects.append(values)
        return True
