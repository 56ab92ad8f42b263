"""A fully connected network as exact, sparse data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError
from verify.kernel.formula import ZERO, Call, Formula, Real
from verify.kernel.parser import parse_formula

# What each activation means: a formula in its input z and its slope.
ACTIVATIONS: dict[str, Formula] = {
    name: parse_formula(text, ("z", "slope"))
    for name, text in {
        "identity": "z",
        "relu": "relu(z)",
        "relu2": "relu(z)^2",
        "leaky_relu": "slope*z + (1 - slope)*relu(z)",
        "heaviside": "heaviside(z)",
        "sigmoid": "sigmoid(z)",
        "tanh": "tanh(z)",
        "gaussian": "exp(-z^2)",
        "exp": "exp(z)",
        "cos": "cos(z)",
    }.items()
}


class Activation(NamedTuple):
    name: str
    slope: Real = ZERO


IDENTITY, RELU = Activation("identity"), Activation("relu")

Row: TypeAlias = tuple[tuple[int, Real], ...]  # (column, weight), columns rising, no zero weight


class Layer(NamedTuple):
    """One row, bias and activation per unit."""

    rows: tuple[Row, ...]
    bias: tuple[Real, ...]
    activations: tuple[Activation, ...]

    @property
    def is_affine(self) -> bool:
        return all(activation.name == "identity" for activation in self.activations)


@dataclass(frozen=True)
class Net:
    """The kernel's network. Constructing one checks its shape and that every number is exact."""

    inputs: int
    layers: tuple[Layer, ...]
    origin: object = field(default=None, compare=False, repr=False)  # a lead for the search only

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

    def parameters(self) -> Iterator[Real]:
        """The non-zero weights and biases."""
        for layer in self.layers:
            for row in layer.rows:
                for _, weight in row:
                    yield weight
            yield from (bias for bias in layer.bias if bias != 0)

    @cached_property
    def activations(self) -> frozenset[Activation]:
        return frozenset(a for layer in self.layers for a in layer.activations)

    @cached_property
    def is_rational(self) -> bool:
        slopes = (activation.slope for activation in self.activations)
        return Call not in {*map(type, self.parameters()), *map(type, slopes)}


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
    exact = (mpq, Call)
    for row, bias, (name, slope) in zip(*layer):
        if name not in ACTIVATIONS:
            return f"unknown activation {name!r}"
        if type(bias) not in exact or type(slope) not in exact:
            return "a bias or slope is not an exact number"
        previous = -1
        for column, weight in row:
            if not previous < column < columns:
                return f"column {column} is repeated, out of order or not below {columns}"
            if type(weight) not in exact or weight == 0:
                return "a stored weight is zero or not an exact number"
            previous = column
    return None
