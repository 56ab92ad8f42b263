"""A theorem on some of the values of its parameters: what every rule for families is handed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.cells import Scope, leaves
from verify.kernel.families.family import (
    Error,
    Loop,
    Parameter,
    Piece,
    Theorem,
    may_be_partial,
    may_jump,
)
from verify.kernel.families.invariant import Invariant, read_invariant
from verify.kernel.families.run import Run, Visit
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.families.symbols import End, Symbol, Tick
from verify.kernel.families.taylor import SmoothSpace
from verify.kernel.fields import Json, items
from verify.kernel.formula import variables_of

Invariants = Callable[[Visit], Invariant | None]
ANY_SIGN = frozenset((-1, 0, 1))


class Cell(NamedTuple):
    space: Space
    inputs: dict[str, Sum]


def declare_parameters(parameters: Sequence[Parameter], tick: Tick) -> tuple[Space, dict[str, Sum]]:
    space, symbols = SmoothSpace(tick), dict[str, Sum]()
    for each in parameters:
        lows, highs = (
            () if end is None else (End(space.formula(end, symbols), each.open in (side, "both")),)
            for end, side in ((each.low, "low"), (each.high, "high"))
        )
        symbol = Symbol(lows=lows, highs=highs, fixed=True, whole=each.whole)
        symbols[each.name] = space.declare(symbol, each.name)
    return space, symbols


def given_invariants(step: Json) -> Invariants:
    written = step.get("invariants", {})
    if not isinstance(written, dict):
        raise Rejected("invariants: expected an object")
    known = {path: read_invariant(each) for path, each in written.items()}
    return lambda visit: known.get(visit.run.path)


@dataclass(frozen=True)
class Case:
    """A rule returns the signs that subject - bound may still have in it."""

    theorem: Theorem
    space: Space
    symbols: Scope  # of the parameters
    outline: dict[str, None] = field(default_factory=dict)
    nesting: int = 0

    @staticmethod
    def whole(theorem: Theorem, tick: Tick) -> Case:
        return Case(theorem, *declare_parameters(theorem.parameters, tick))

    def splittable(self) -> Scope:
        """The parameters, and by their text the floors in counts, which are declared if need be."""
        space, scope = self.space, self.scope
        for use in (use for block in self.theorem.blocks for use in block.uses()):
            if isinstance(use, Loop) and variables_of(use.count) <= scope.keys():
                space.formula(use.count, scope)
        floors = (Sum.symbol(name) for name, each in space.symbols.items() if each.op == "floor")
        return {**self.symbols, **{str(space.formula_of(x)): x for x in floors}}

    def part(self, space: Space) -> Case:
        return replace(self, space=space, nesting=self.nesting + 1)

    @property
    def scope(self) -> dict[str, Sum]:
        """The parameters, with its value for each that has only one here."""
        return {name: self.space.pinned(symbol) for name, symbol in self.symbols.items()}

    @property
    def error(self) -> Error:
        if not isinstance(self.theorem.subject, Error):
            raise Inapplicable("the rule is for errors of networks")
        return self.theorem.subject

    def note(self, finding: str) -> None:
        """A line of the outline, with the case that it is about."""
        space, ranges = self.space, []
        for name, value in self.scope.items() if self.nesting else ():
            symbol = space.symbols[name]
            low, high = (
                space.formula_of(ends[0].value) if ends else None
                for ends in (symbol.lows, symbol.highs)
            )
            each = Parameter(name, symbol.whole, low, high)
            if value != self.symbols[name]:
                ranges.append(f"{name} = {space.formula_of(value)}")
            elif all(str(each) != str(p._replace(open="none")) for p in self.theorem.parameters):
                ranges.append(str(each))
        self.outline[f"for {', '.join(ranges)}: {finding}" if ranges else finding] = None

    def bound(self, space: Space) -> Sum:
        return space.formula(self.theorem.bound, self.scope)

    def signs(self, *, low: Sum | None, high: Sum | None) -> frozenset[int]:
        """For a difference that lies between these."""
        excluded = set()
        for end, sign in ((low, 1), (high, -1)):
            if end is not None and self.space.holds(end * sign):
                excluded |= {-sign, 0} if self.space.holds(end * sign, strict=True) else {-sign}
        self.space.doubt(*(end for end in (low, high) if end is not None))
        return ANY_SIGN - excluded

    def start(self, piece: Piece, *, is_solid: bool = False) -> Cell:
        """All the inputs in a piece of the domain. If it `is_solid`, no side has length 0."""
        space, inputs = self.space.copy(), {}
        if is_solid and piece.cuts:
            raise Inapplicable("slopes for all parameters need a box")
        for name, ends in zip(self.error.network.inputs, piece.box):
            lows, highs = (() if e is None else (End(space.formula(e, self.scope)),) for e in ends)
            if lows and highs:
                failure = f"the range of {name} may be {'a single point' if is_solid else 'empty'}"
                space.require(highs[0].value - lows[0].value, failure, strict=is_solid)
            inputs[name] = space.declare(Symbol(lows=lows, highs=highs), name)
        self.require_a_point(piece)
        for constant, *slopes in piece.cuts:
            terms = [(x, slope) for x, slope in zip(inputs.values(), slopes) if slope]
            if terms:
                (last, slope), (name,) = terms[-1], terms[-1][0].names
                end = End(last - (Sum.total(x * c for x, c in terms) + constant) * (1 / slope))
                space = space.restricted(name, **{"low" if slope > 0 else "high": end})
        return Cell(space, inputs)

    def require_a_point(self, piece: Piece) -> None:
        """That its cuts leave one, for all parameters. Fourier and Motzkin's elimination takes out
        one input after another, from rows that say constant + slopes * inputs >= 0."""
        if not piece.cuts:
            return
        space, axes = self.space.copy(), range(len(piece.box))
        rows = [(Sum.of(constant), tuple(slopes)) for constant, *slopes in piece.cuts]
        rows += [
            (space.formula(end, self.scope) * -sign, tuple(mpq(sign * (j == i)) for j in axes))
            for i, ends in enumerate(piece.box)
            for end, sign in zip(ends, (1, -1))
            if end is not None
        ]
        for i in axes:
            kept = dict.fromkeys(row for row in rows if row[1][i] == 0)
            lows, highs = ([row for row in rows if row[1][i] * sign > 0] for sign in (1, -1))
            for (a, u), (b, v) in product(lows, highs):
                space.tick()
                slopes = [p / u[i] - q / v[i] for p, q in zip(u, v)]
                kept[a * (1 / u[i]) - b * (1 / v[i]), tuple(slopes)] = None
            rows = list(kept)
        for margin, _ in rows:
            space.require(margin, "the domain may be empty")

    def cells(self, step: Json, *, is_solid: bool = False) -> Iterator[Cell]:
        domain = self.error.domain
        for piece, tree in zip(domain, items(step["cells"], "cells", len(domain))):
            space, inputs = self.start(piece, is_solid=is_solid)
            for leaf in leaves(space, tree, inputs, {**self.scope, **inputs}):
                yield Cell(leaf, inputs)

    def residuals(self, space: Space, point: Sequence[Sum], invariants: Invariants) -> list[Sum]:
        """Network minus target, for each selected output."""
        error, run = self.error, Run(space, self.scope, invariants, outline=self.outline)
        targets = run.below("target").block(error.target, point)
        outputs = run.block(error.network, point)
        chosen = outputs if error.output is None else [outputs[error.output]]
        return [a - b for a, b in zip(chosen, targets, strict=True)]

    def require_continuous(self) -> None:
        formulas = (formula for block in self.theorem.blocks for formula in block.formulas())
        if self.theorem.oracles or any(may_jump(each, set(self.symbols)) for each in formulas):
            raise Inapplicable("the network or its target may jump, so its slopes say nothing")

    def require_defined(self) -> None:
        """On the whole domain, which a witness does not visit. A loop may have any state here."""
        for piece in self.error.domain:
            space, inputs = self.start(piece)
            for block in self.theorem.blocks:
                indices = (use.index for use in block.uses() if isinstance(use, Loop))
                fixed = {*self.symbols, *indices}.difference(block.wires())
                if any(may_be_partial(formula, fixed) for formula in block.formulas()):
                    Run(space, self.scope, lambda _: Invariant([])).block(block, [*inputs.values()])
