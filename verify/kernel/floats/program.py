"""What a float run does, one operation after another, before anything is simplified.

Values are numbered: first the inputs, then the result of each step. Without rounding, a program
computes just what its network does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Protocol, TypeAlias

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.floats.operations import WHOLE_ACTIVATIONS, spelled
from verify.kernel.floats.rounding import FloatFormat, Overflow, round_network
from verify.kernel.formula import ONE, ZERO, Call, Formula, Real, variables_of
from verify.kernel.network import Activation, Net, argument_names

Term: TypeAlias = tuple[int, Real]  # a value and its weight


class Sum(NamedTuple):
    """`bias` plus the weighted values, added in any order. With no `form`, nothing is rounded."""

    terms: Sequence[Term]
    bias: Real
    form: FloatFormat | None
    place: str
    read: Sequence[int] = ()  # all operands of a matrix product: 0 times an infinity is NaN
    spare: int = 0  # further roundings that a term may meet
    gain: mpq = ZERO  # if a weight is applied as several factors, a bound on each partial product

    @property
    def operands(self) -> list[int]:
        return [value for value, _ in self.terms]

    @property
    def is_exact(self) -> bool:
        """A lone number of the format, or a lone value with the weight 1 or -1."""
        if self.form is None or self.spare:
            return self.form is None
        if not self.terms:
            return self.form.holds(self.bias)
        return len(self.terms) == 1 and self.bias == 0 and self.terms[0][1] in (1, -1)


class Apply(NamedTuple):
    """An `operation` on one or two values."""

    op: str
    operands: tuple[int, ...]
    form: FloatFormat | None
    place: str


class Choice(NamedTuple):
    """The second of `operands` if the first is at least 0, else the third."""

    operands: tuple[int, int, int]
    place: str


Step: TypeAlias = Sum | Apply | Choice


class Program(NamedTuple):
    inputs: int
    steps: Sequence[Step]
    outputs: Sequence[int]
    watched: Sequence[int] = ()  # if one of these overflows, every output counts as infinite
    refusal: str = ""  # why no verdict can be given on its runs


class Recording(Algebra[int]):
    """Writes down steps in `float_type`, as the work of `place`."""

    def __init__(self, inputs: int, form: FloatFormat | None) -> None:
        self.inputs, self.float_type, self.place = inputs, form, ""
        self.steps: list[Step] = []

    def add(self, step: Step) -> int:
        self.steps.append(step)
        return self.inputs + len(self.steps) - 1

    def _sum(self, terms: Sequence[Term], bias: Real = ZERO) -> int:
        return self.add(Sum(terms, bias, self.float_type, self.place))

    def _applied(self, op: str, *operands: int) -> int:
        return self.add(Apply(op, operands, self.float_type, self.place))

    def rational(self, value: mpq) -> int:
        return self.constant(value)

    def constant(self, value: Real) -> int:
        return self._sum((), value)

    def formula(self, formula: Formula, values: Mapping[str, int]) -> int:
        if isinstance(formula, Call) and not variables_of(formula):
            return self.constant(formula)
        return super().formula(formula, values)

    def where(self, args: Sequence[Formula], values: Mapping[str, int]) -> int:
        test, yes, no = (self.formula(arg, values) for arg in args)
        return self.add(Choice((test, yes, no), self.place))

    def _is(self, value: int, number: int) -> bool:
        step = self.steps[value - self.inputs] if value >= self.inputs else None
        return isinstance(step, Sum) and not step.terms and step.bias == number

    def apply(self, op: str, args: Sequence[int]) -> int:
        if op in ("+", "neg"):
            return self._sum([(value, ONE if op == "+" else -ONE) for value in args])
        if op == "^" and self._is(args[1], 2):
            return self._applied("square", args[0])
        if op == "*" and len(args) == 2 and args[0] == args[1]:
            return self._applied("square", args[0])
        if op in ("*", "min", "max"):
            return reduce(lambda a, b: self._applied(op, a, b), args)
        return self._applied(op, *args)

    def activate(self, activation: Activation, z: int) -> int:
        if activation.name == "leaky_relu":
            return self._applied("leaky_relu", z, self.constant(activation.slope))
        if activation.name in WHOLE_ACTIVATIONS:
            return self._applied(activation.name, z)
        return self.formula(spelled(activation), {"z": z})


def program_of_layers(net: Net, form: FloatFormat) -> Program:
    """A sum for each unit, and then its activation."""
    recording, watched = Recording(net.inputs, form), []
    values = list(range(net.inputs))
    for index, layer in enumerate(net.layers):
        recording.place = place = f"layers[{index}]"
        forms = [*zip(layer.rows, layer.bias), *(o for a in layer.activations for o in a.others)]
        sums = [
            recording.add(Sum([(values[j], w) for j, w in row], bias, form, place, values))
            for row, bias in forms
        ]
        others, values = iter(sums[len(layer.rows) :]), []
        for activation, z in zip(layer.activations, sums):
            if args := [next(others) for _ in activation.others]:
                named = dict(zip(argument_names(1 + len(args)), [z, *args]))
                values.append(recording.formula(activation.formula, named))
            else:
                values.append(recording.activate(activation, z))
        watched += sums + values
    return Program(net.inputs, recording.steps, values, watched)


class Model(Protocol):
    """A `Net.source`: a file whose own operations the layers have simplified."""

    @property
    def form(self) -> FloatFormat:
        """That of its inputs."""

    @property
    def is_mixed(self) -> bool:
        """Whether it stores or computes floats of another type too."""

    def converted(self, form: FloatFormat) -> Net:
        """With every stored number and every operation in `form`."""

    def program(self, form: FloatFormat) -> Program: ...


class Derived(NamedTuple):
    """The `Net.source` of what was built from a model, and has lost its operations."""

    file: str


def derived_from(*nets: Net) -> Derived | None:
    return next((Derived(net.source.file) for net in nets if net.source is not None), None)


def in_format(net: Net, form: FloatFormat) -> Net:
    """`net` with its parameters rounded: for a model, all those that it stores."""
    if net.source is None or isinstance(net.source, Derived):
        return replace(round_network(net, form), source=net.source)
    model: Model = net.source
    return net if form == model.form and not model.is_mixed else model.converted(form)


def runs_as_stored(net: Net, form: FloatFormat) -> bool:
    """A model that takes inputs in `form` runs in its own types, whatever those are."""
    return not isinstance(net.source, Derived | None) and net.source.form == form


def program_of(net: Net, form: FloatFormat) -> Program:
    if net.source is None:
        return program_of_layers(net, form)
    if isinstance(net.source, Derived):
        refusal = (
            f"this network was built from {net.source.file}, and its layers do not round where "
            "that model's nodes do; ask about the loaded network itself, or write this one with "
            "export_onnx and load that"
        )
    else:
        model: Model = net.source
        try:
            return model.program(form)
        except Overflow:
            raise
        except InputError as error:
            refusal = str(error)
    return program_of_layers(net, form)._replace(refusal=refusal)


def require_run(net: Net, form: FloatFormat) -> None:
    """`program_to_judge`, for its refusals alone."""
    if net.source is not None:
        with suppress(Overflow):
            program_to_judge(net, form)


def program_to_judge(net: Net, form: FloatFormat) -> Program:
    """Refuses a run that a verdict would misdescribe. Raises `Overflow` if a parameter does."""
    is_plain = net.source is None
    program = program_of(round_network(net, form) if is_plain else net, form)
    if program.refusal:
        raise InputError(f"no float run in {form.name}: {program.refusal}")
    return program
