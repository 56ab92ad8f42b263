"""A family of networks as a short program in formulas, and what a theorem says of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.formula import (
    Call,
    Formula,
    Variable,
    may_be_undefined,
    substitute,
    variables_of,
)
from verify.kernel.functions import FUNCTIONS
from verify.kernel.norms import Norm, norm_named
from verify.kernel.region import Part, Span, describe_part

OPEN = ("none", "low", "high", "both")
SIZES = ("depth", "width", "units", "nonzero_parameters", "largest_parameter")


class Parameter(NamedTuple):
    """Its ends are formulas in the parameters before it. None is infinite."""

    name: str
    whole: bool
    low: Formula | None
    high: Formula | None = None
    open: str = "none"

    def __str__(self) -> str:
        if self.low is None and self.high is None:
            return self.name
        from_low, to_high = (self.open in (end, "both") for end in ("low", "high"))
        if self.high is None:
            return f"{self.name} {'>' if from_low else '>='} {self.low}"
        if self.low is None:
            return f"{self.name} {'<' if to_high else '<='} {self.high}"
        return f"{self.name} in {'[('[from_low]}{self.low}, {self.high}{'])'[to_high]}"


class Unit(NamedTuple):
    """`activation` is a formula in _1, _2 and so on, which stand for the affine `arguments`."""

    name: str
    activation: Formula
    arguments: tuple[Formula, ...]

    @property
    def formula(self) -> Formula:
        return substitute(self.activation, dict(zip(slots(len(self.arguments)), self.arguments)))


def slots(count: int) -> list[str]:
    return [f"_{number}" for number in range(1, count + 1)]


class Block(NamedTuple):
    """Each formula may name the inputs, the lines before it, the parameters, and the index of any
    loop around it. Nothing else has a parameter's name.

    If its layers are spelled out, `layers` has the number of lines in each, a loop being one.
    Otherwise the builder lays the units out.
    """

    inputs: tuple[str, ...]
    lines: tuple[Line, ...]
    outputs: tuple[Formula, ...]
    layers: tuple[int, ...] | None = None

    def in_layers(self) -> Iterator[tuple[Line, ...]]:
        ends = accumulate(self.layers or (), initial=0)
        return (self.lines[start:end] for start, end in pairwise(ends))

    def formulas(self) -> Iterator[Formula]:
        """All that it holds, at any depth."""
        yield from self.outputs
        for line in self.lines:
            if isinstance(line, Unit):
                yield line.formula
            else:
                yield from (*line.arguments, *line.settings, *line.body.formulas())

    def wires(self) -> Iterator[str]:
        """The names of its inputs and lines, at any depth."""
        yield from self.inputs
        for line in self.lines:
            yield from [line.name] if isinstance(line, Unit) else (*line.names, *line.body.wires())

    def uses(self) -> Iterator[Use]:
        for line in self.lines:
            if isinstance(line, Use):
                yield from (line, *line.body.uses())


@dataclass(frozen=True)
class Use:
    """`names` are the outputs of `body` at `arguments`."""

    names: tuple[str, ...]
    arguments: tuple[Formula, ...]
    body: Block

    @property
    def settings(self) -> tuple[Formula, ...]:
        return ()


@dataclass(frozen=True)
class Loop(Use):
    """`body` for index = 1..count. Its outputs replace its first inputs, the state, each time."""

    index: str
    count: Formula
    # For the search only: what the user says is at least 0 after each step, or with True, is 0.
    hints: tuple[tuple[Formula, bool], ...] = field(default=(), compare=False)

    @property
    def state(self) -> tuple[str, ...]:
        return self.body.inputs[: len(self.names)]

    @property
    def settings(self) -> tuple[Formula, ...]:
        return (self.count,)


@dataclass(frozen=True)
class Oracle(Use):
    """Any function that is `within` of `body` on `box`. Lines that differ in their names and
    arguments alone call the same one."""

    label: str
    box: tuple[Ends, ...]
    within: Formula

    @property
    def settings(self) -> tuple[Formula, ...]:
        return self.within, *(end for ends in self.box for end in ends if end is not None)


@dataclass(frozen=True)
class Lipschitz(Oracle):
    """Here `within` bounds the slopes of the difference along each axis, and not its values."""


@dataclass(frozen=True)
class Patchy(Oracle):
    """It may also be anything where a coordinate lies in an open strip (k/cells - width, k/cells)
    with 0 < k < cells."""

    cells: Formula
    width: Formula

    @property
    def settings(self) -> tuple[Formula, ...]:
        return *super().settings, self.cells, self.width


@dataclass(frozen=True)
class Fold(Use):
    """The last line of a network, whose one input then stands for `count` inputs. `body` joins the
    values that the one argument has at them, two at a time."""

    count: Formula
    is_chain: bool

    @property
    def settings(self) -> tuple[Formula, ...]:
        return (self.count,)


Line: TypeAlias = Unit | Use
Ends: TypeAlias = tuple[Formula | None, Formula | None]


class Piece(NamedTuple):
    """A part of a domain, whose ends are formulas in the parameters."""

    box: tuple[Ends, ...]
    cuts: tuple[tuple[mpq, ...], ...] = ()


class Error(NamedTuple):
    """A norm of network minus target. The two have the same inputs, and equally many outputs once
    `output` has picked one of the network's."""

    network: Block
    target: Block
    domain: tuple[Piece, ...]
    norm: str
    output: int | None = None

    @property
    def measure(self) -> Norm:
        return norm_named(self.norm)

    def __str__(self) -> str:
        residual = "net" if self.output is None else f"net[{self.output}]"
        targets = ", ".join(map(str, self.target.outputs))
        if self.target.lines:
            residual += " - other net"
        elif any(formula != 0 for formula in self.target.outputs):
            residual += f" - ({targets})" if set(targets) & set("+-,") else f" - {targets}"
        parts = (Part(tuple(Span(*ends) for ends in box), cuts) for box, cuts in self.domain)  # type: ignore[arg-type]
        region = " or ".join(describe_part(self.network.inputs, part) for part in parts)
        if self.folds:
            ideal = self.folds[-1].body
            step = "other net" if ideal.lines else f"{ideal.outputs[0]}"
            leaves = [
                e.body.outputs[0]
                for e in self.target.lines[:1]
                if isinstance(e, Use) and not e.body.lines
            ]
            step += "".join(f", of {each}" for each in leaves if not isinstance(each, Variable))
            residual, region = f"net - fold({step})", f"{self.folds[0].count} inputs, each {region}"
        return f"{self.measure.text.format(residual)} over {region}"

    @property
    def folds(self) -> list[Fold]:
        return [
            use for b in (self.network, self.target) for use in b.uses() if isinstance(use, Fold)
        ]


class Size(NamedTuple):
    network: Block
    kind: str

    def __str__(self) -> str:
        return self.kind.replace("_", " ")


class Theorem(NamedTuple):
    """`subject relation bound`, for all values of the parameters and every choice of the
    oracles."""

    parameters: tuple[Parameter, ...]
    subject: Error | Size | Formula
    relation: str
    bound: Formula

    @property
    def blocks(self) -> tuple[Block, ...]:
        if isinstance(self.subject, Error):
            return self.subject.network, self.subject.target
        return (self.subject.network,) if isinstance(self.subject, Size) else ()

    def formulas(self) -> Iterator[Formula]:
        """All that it holds, but for the ranges of its parameters."""
        yield from (formula for block in self.blocks for formula in block.formulas())
        if isinstance(self.subject, Error):
            boxes = (piece.box for piece in self.subject.domain)
            yield from (end for box in boxes for ends in box for end in ends if end is not None)
        elif not isinstance(self.subject, Size):
            yield self.subject
        yield self.bound

    @property
    def oracles(self) -> list[Oracle]:
        found = (use for block in self.blocks for use in block.uses() if isinstance(use, Oracle))
        return list(dict.fromkeys(replace(each, names=(), arguments=()) for each in found))

    @property
    def only_rule(self) -> str:
        """The one rule that can read it, if it has lines that the others would take for less."""
        kinds = {type(use) for block in self.blocks for use in block.uses()}
        if Fold in kinds:
            return "size" if isinstance(self.subject, Size) else "fold"
        return "outliers" if Patchy in kinds else ""

    def __str__(self) -> str:
        every = [describe_parameters(self.parameters)] if self.parameters else []
        for oracle in self.oracles:
            box = Part(tuple(Span(*ends) for ends in oracle.box))  # type: ignore[arg-type]
            ideal = ", ".join(map(str, oracle.body.outputs))
            where = describe_part(oracle.body.inputs, box)
            if calls := [use.label for use in oracle.body.uses() if isinstance(use, Oracle)]:
                ideal = calls[0]
            near = f"within {oracle.within} of {ideal}"
            if isinstance(oracle, Lipschitz):
                near = f"with slopes of at most {oracle.within}"
            if isinstance(oracle, Patchy):
                where += f" off the strips of width {oracle.width} between {oracle.cells} cells"
            every.append(f"{oracle.label} {near} over {where}")
        claim = f"{self.subject} {self.relation} {self.bound}"
        return f"{claim} for all {' and all '.join(every)}" if every else claim


def describe_parameters(parameters: Sequence[Parameter]) -> str:
    kinds = ["whole " if each.whole else "real " for each in parameters]
    return ", ".join(
        f"{'' if before == kind else kind}{each}"
        for before, kind, each in zip(["", *kinds], kinds, parameters)
    )


def may_jump(formula: Formula, parameters: set[str]) -> bool:
    if isinstance(formula, Variable) or not isinstance(formula, Call):
        return False
    entry = FUNCTIONS.get(formula.op)
    jumps = formula.op in ("where", "sign", "ceil") or (entry is not None and entry.jumps)
    if jumps and not variables_of(formula.args[0]) <= parameters:
        return True
    return any(may_jump(arg, parameters) for arg in formula.args)


def may_be_partial(formula: Formula, fixed: set[str]) -> bool:
    """Whether having a value may depend on more than the `fixed` names."""
    if not isinstance(formula, Call):
        return False
    if formula.op == "where" and variables_of(formula.args[0]) - fixed:
        return may_be_undefined(formula)  # a branch may lack one, and be taken at some points only
    operands = (
        Variable("z") if variables_of(arg) - fixed else arg if isinstance(arg, mpq) else mpq(1, 2)
        for arg in formula.args
    )
    return may_be_undefined(Call(formula.op, tuple(operands))) or any(
        may_be_partial(arg, fixed) for arg in formula.args
    )
