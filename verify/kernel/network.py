"""A fully connected network as exact, sparse data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError
from verify.kernel.formula import (
    ZERO,
    Call,
    Formula,
    Real,
    Variable,
    may_be_undefined,
    variables_of,
)
from verify.kernel.functions import FUNCTIONS
from verify.kernel.parser import parse_formula

# What each named activation means: a formula in its input z and its slope.
ACTIVATIONS: dict[str, Formula] = {name: Call(name, (Variable("z"),)) for name in FUNCTIONS} | {
    name: parse_formula(text, ("z", "slope"))
    for name, text in {
        "identity": "z",
        "relu2": "relu(z)^2",
        "leaky_relu": "slope*z + (1 - slope)*relu(z)",
        "gaussian": "exp(-z^2)",
        "gelu": "z*(1 + erf(z/sqrt(2)))/2",
        "silu": "z*sigmoid(z)",
        "softplus": "log(1 + exp(z))",
        "elu": "relu(z) + exp(-relu(-z)) - 1",
        "relu_derivative": "heaviside(z)",
    }.items()
}

Row: TypeAlias = tuple[tuple[int, Real], ...]  # (column, weight), columns rising, no zero weight


class Activation(NamedTuple):
    """A named one, or its `own` formula, whose text is then the name.

    The unit's row and bias give z. A gate has `others` too: a row and a bias for z2, z3 and so on.
    """

    name: str
    slope: Real = ZERO
    own: Formula | None = None
    others: tuple[tuple[Row, Real], ...] = ()

    @staticmethod
    def of(formula: Formula, others: Sequence[tuple[Row, Real]] = ()) -> "Activation":
        return Activation(str(formula), ZERO, formula, tuple(others))

    @property
    def formula(self) -> Formula:
        return ACTIVATIONS[self.name] if self.own is None else self.own

    def mapped(self, change: Callable[[Row, Real], tuple[Row, Real]]) -> "Activation":
        """With `change` applied to each further row and bias, as it is to the unit's own."""
        if not self.others:
            return self
        return self._replace(others=tuple(change(*other) for other in self.others))


def argument_names(count: int) -> list[str]:
    return ["z", *(f"z{number}" for number in range(2, count + 1))]


IDENTITY, RELU = Activation("identity"), Activation("relu")
# A step that came from a derivative. Its value at 0 means nothing, so extrema ignore null sets.
RELU_DERIVATIVE = Activation("relu_derivative")


class Layer(NamedTuple):
    """One row, bias and activation per unit."""

    rows: tuple[Row, ...]
    bias: tuple[Real, ...]
    activations: tuple[Activation, ...]

    def mapped(self, change: Callable[[Row, Real], tuple[Row, Real]]) -> "Layer":
        """With `change` applied to each row and its bias, the further ones of gates too."""
        rows, biases = zip(*map(change, self.rows, self.bias))
        return Layer(rows, biases, tuple(each.mapped(change) for each in self.activations))

    @property
    def is_affine(self) -> bool:
        return all(activation.name == "identity" for activation in self.activations)


@dataclass(frozen=True)
class Net:
    """The kernel's network. Constructing one checks its shape and that every number is exact."""

    inputs: int
    layers: tuple[Layer, ...]
    origin: object = field(default=None, compare=False, repr=False)  # a lead for the search only
    source: Any = field(default=None, compare=False, repr=False)  # its ONNX model, for float runs

    def __post_init__(self) -> None:
        if self.inputs < 1 or not self.layers:
            raise InputError("a network needs at least one input and one layer")
        if self.inputs + sum(len(layer.rows) for layer in self.layers) > limits.UNITS:
            raise InputError(f"a network may have at most {limits.UNITS} units")
        columns = self.inputs
        for index, layer in enumerate(self.layers):
            if fault := _fault(layer, columns):
                raise InputError(f"layers[{index}]: {fault}")
            columns = len(layer.rows)

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].rows)

    @property
    def hidden(self) -> tuple[Layer, ...]:
        """Every layer but an affine last one."""
        return self.layers[:-1] if self.layers[-1].is_affine else self.layers

    @property
    def depth(self) -> int:
        return len(self.hidden)

    def parameters(self) -> Iterator[Real]:
        """The non-zero weights and biases."""
        for layer in self.layers:
            for row in layer.rows:
                for _, weight in row:
                    yield weight
            yield from (bias for bias in layer.bias if bias != 0)
            for activation in layer.activations:
                for row, bias in activation.others:
                    yield from (weight for _, weight in (*row, (0, bias)) if weight != 0)

    @cached_property
    def activations(self) -> frozenset[Activation]:
        return frozenset(a for layer in self.layers for a in layer.activations)

    @cached_property
    def is_rational(self) -> bool:
        slopes = (activation.slope for activation in self.activations)
        return Call not in {*map(type, self.parameters()), *map(type, slopes)}

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """Of the units, for readers."""
        names = {f"gate {a.name}" if a.others else a.name for a in self.activations}
        return tuple(sorted(names - {"identity"}))

    @cached_property
    def may_be_undefined(self) -> bool:
        return any(map(may_be_undefined, {each.formula for each in self.activations}))


def zero_network(inputs: int, outputs: int) -> Net:
    return Net(inputs, (Layer(((),) * outputs, (ZERO,) * outputs, (IDENTITY,) * outputs),))


def _fault(layer: Layer, columns: int) -> str | None:
    units = len(layer.rows)
    if not units:
        return "a layer needs at least one unit"
    if len(layer.bias) != units:
        return f"{units} row(s) of weights but {len(layer.bias)} bias(es)"
    if len(layer.activations) != units:
        return f"{units} row(s) of weights but {len(layer.activations)} activation(s)"
    for row, bias, (name, slope, own, others) in zip(*layer):
        if own is None and (others or name not in ACTIVATIONS):
            return f"unknown activation {name!r}"
        if own is not None and (
            name != str(own) or not variables_of(own) <= {*argument_names(1 + len(others))}
        ):
            return f"the activation {name!r} is not a formula in the unit's arguments"
        if type(slope) not in _EXACT:
            return "a slope is not an exact number"
        if fault := _row_fault(row, bias, columns):
            return fault
        for other in others:
            if fault := _row_fault(*other, columns):
                return fault
    return None


_EXACT = (mpq, Call)


def _row_fault(row: Row, bias: Real, columns: int) -> str | None:
    previous = -1
    for column, weight in row:
        if not previous < column < columns:
            return f"column {column} is repeated, out of order or not below {columns}"
        if type(weight) not in _EXACT or weight == 0:
            return "a stored weight is zero or not an exact number"
        previous = column
    return None if type(bias) in _EXACT else "a bias is not an exact number"
