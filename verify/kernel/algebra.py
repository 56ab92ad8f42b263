"""The one walk over formulas and networks. A subclass says what the values are."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO, Call, Formula, Real, Variable, guarded
from verify.kernel.network import Activation, Layer, Net, Row, argument_names
from verify.kernel.nodes import CONSTANT, Apply, Constant, Form, Node, Product, Relu, Step, forms_of
from verify.kernel.subgraph import Subgraph

T = TypeVar("T")


class Algebra(ABC, Generic[T]):
    @abstractmethod
    def rational(self, value: mpq) -> T: ...

    @abstractmethod
    def apply(self, op: str, args: Sequence[T]) -> T:
        """`op(*args)`; `+`, `*`, `min` and `max` take any number of arguments."""

    def formula(self, formula: Formula, values: Mapping[str, T]) -> T:
        if isinstance(formula, Call):
            if formula.op == "where":
                return self.where(formula.args, values)
            return self.apply(formula.op, [self.formula(arg, values) for arg in formula.args])
        return values[formula.name] if isinstance(formula, Variable) else self.rational(formula)

    def where(self, args: Sequence[Formula], values: Mapping[str, T]) -> T:
        """b + heaviside(test) * (a - b), each branch made defined where it is not taken."""
        test, name = self.formula(args[0], values), f"taken {len(values)}"
        taken = self.apply("heaviside", [test])
        untaken = self.affine(((0, -ONE),), ONE, [taken])
        a, b = (
            self.formula(guarded(branch, Variable(name)), {**values, name: mask})
            for branch, mask in zip(args[1:], (taken, untaken))
        )
        return self.chosen(test, taken, a, b)

    def chosen(self, test: T, taken: T, a: T, b: T) -> T:
        difference = self.affine(((0, ONE), (1, -ONE)), ZERO, [a, b])
        return self.apply("+", [b, self.apply("*", [taken, difference])])

    def constant(self, value: Real) -> T:
        return self.formula(value, {})

    def affine(self, row: Row, bias: Real, values: Sequence[T]) -> T:
        terms = [self.apply("*", [self.constant(weight), values[column]]) for column, weight in row]
        return self.apply("+", [self.constant(bias), *terms])

    def activate(self, activation: Activation, z: T) -> T:
        values = {"z": z, "slope": self.constant(activation.slope)}
        return self.formula(activation.formula, values)

    def gate(self, activation: Activation, z: T, values: Sequence[T]) -> T:
        args = [z, *(self.affine(row, bias, values) for row, bias in activation.others)]
        return self.formula(activation.formula, dict(zip(argument_names(len(args)), args)))

    def layer(self, layer: Layer, values: Sequence[T]) -> list[T]:
        return [
            self.gate(activation, self.affine(row, bias, values), values)
            if activation.others
            else self.activate(activation, self.affine(row, bias, values))
            for row, bias, activation in zip(*layer)
        ]

    def network(self, net: Net, inputs: Sequence[T]) -> list[T]:
        values = list(inputs)
        if isinstance(net, Subgraph):
            values.insert(CONSTANT, self.rational(ONE))
            for node in net.nodes[len(values) :]:
                values.append(
                    self.of_node(node, [self.form(each, values) for each in forms_of(node)])
                )
            return [self.form(root, values) for root in net.roots]
        for layer in net.layers:
            values = self.layer(layer, values)
        return values

    def form(self, form: Form, values: Sequence[T]) -> T:
        row = tuple(term for term in form.items() if term[0] != CONSTANT)
        return self.affine(row, form.get(CONSTANT, ZERO), values)

    def of_node(self, node: Node, args: Sequence[T]) -> T:
        """Of a graph, from the values of `forms_of(node)`."""
        match node:
            case Relu():
                return self.apply("relu", args)
            case Step():
                return self.apply("heaviside", args)
            case Product():
                return self.apply("*", args)
            case Apply():
                return self.apply(node.function, args)
            case Constant():
                return self.constant(node.value)
        return args[0]
