"""The one walk over formulas and networks. A subclass says what the values are."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.formula import Call, Formula, Real, Variable
from verify.kernel.network import ACTIVATIONS, Activation, Layer, Net, Row

T = TypeVar("T")


class Algebra(ABC, Generic[T]):
    @abstractmethod
    def rational(self, value: mpq) -> T: ...

    @abstractmethod
    def apply(self, op: str, args: Sequence[T]) -> T:
        """`op(*args)`; `+`, `*`, `min` and `max` take any number of arguments."""

    def formula(self, formula: Formula, values: Mapping[str, T]) -> T:
        if isinstance(formula, Call):
            return self.apply(formula.op, [self.formula(arg, values) for arg in formula.args])
        return values[formula.name] if isinstance(formula, Variable) else self.rational(formula)

    def constant(self, value: Real) -> T:
        return self.formula(value, {})

    def affine(self, row: Row, bias: Real, values: Sequence[T]) -> T:
        terms = [self.apply("*", [self.constant(weight), values[column]]) for column, weight in row]
        return self.apply("+", [self.constant(bias), *terms])

    def activate(self, activation: Activation, z: T) -> T:
        values = {"z": z, "slope": self.constant(activation.slope)}
        return self.formula(ACTIVATIONS[activation.name], values)

    def layer(self, layer: Layer, values: Sequence[T]) -> list[T]:
        return [
            self.activate(activation, self.affine(row, bias, values))
            for row, bias, activation in zip(*layer)
        ]

    def network(self, net: Net, inputs: Sequence[T]) -> list[T]:
        values = list(inputs)
        for layer in net.layers:
            values = self.layer(layer, values)
        return values
