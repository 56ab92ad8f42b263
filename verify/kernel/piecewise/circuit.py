"""A piecewise-polynomial problem as one graph, in which equal units are the same node.

Units are identified up to scale and sign, by relu(c*z) = c*relu(z) for c > 0 and
relu(-z) = relu(z) - z. So shuffling and rescaling change nothing, two copies of a network cancel,
and a signed carry relu(z) - relu(-z) becomes z.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Real, rational_value
from verify.kernel.ledger import Ledger
from verify.kernel.network import Activation, Layer, Net, Row

# A linear combination of nodes, without zero coefficients. Node 0 is the constant 1; the inputs
# follow it. Forms are shared, so they are never changed in place.
Form: TypeAlias = dict[int, mpq]
CONSTANT = 0


class Source(NamedTuple):
    """The constant or an input."""

    stage: int = 0


class Linear(NamedTuple):
    stage: int
    form: Form  # without a constant term


class Relu(NamedTuple):
    """relu(sign * (argument - threshold))"""

    stage: int
    argument: int
    threshold: mpq
    sign: int


class Step(NamedTuple):
    """1 where sign * (argument - threshold) >= 0, else 0"""

    stage: int
    argument: int
    threshold: mpq
    sign: int


class Product(NamedTuple):
    stage: int
    left: Form
    right: Form


Node: TypeAlias = Source | Linear | Relu | Step | Product


def combined(terms: Iterable[tuple[mpq, Form]]) -> Form:
    total: Form = {}
    for scale, form in terms:
        for node, c in form.items():
            total[node] = total[node] + scale * c if node in total else scale * c
    return total if all(total.values()) else {node: c for node, c in total.items() if c}


def weighted_sum(row: Row, bias: Real, values: Sequence[Form]) -> Form:
    """For a row of a network that `is_rational`."""
    total: Form = {CONSTANT: bias} if bias else {}  # type: ignore[dict-item]
    weight: mpq
    for column, weight in row:  # type: ignore[assignment]
        for node, c in values[column].items():
            total[node] = total[node] + weight * c if node in total else weight * c
    return total if all(total.values()) else {node: c for node, c in total.items() if c}


def scaled(scale: mpq | int, form: Form) -> Form:
    return {node: scale * c for node, c in form.items()} if scale else {}


def argument_of(node: Relu | Step) -> Form:
    """The affine form whose sign the node tests."""
    form = {node.argument: mpq(node.sign)}
    if node.threshold:
        form[CONSTANT] = -node.sign * node.threshold
    return form


def _operands(node: Node) -> Iterable[int]:
    if isinstance(node, (Relu, Step)):
        return (node.argument,)
    if isinstance(node, Product):
        return (*node.left, *node.right)
    return node.form if isinstance(node, Linear) else ()


def _constant(form: Form) -> mpq | None:
    return form.get(CONSTANT, ZERO) if form.keys() <= {CONSTANT} else None


class Circuit(Algebra[Form]):
    """Nodes in evaluation order. A unit's stage is above its argument's, and follows its layer."""

    def __init__(self, inputs: int) -> None:
        self.nodes: list[Node] = [Source()] * (inputs + 1)
        self.inputs: list[Form] = [{node: ONE} for node in range(1, inputs + 1)]
        self.operands: list[Iterable[int]] = [()] * (inputs + 1)
        self._degrees = [0] + [1] * inputs
        self._linear: dict[tuple[int, ...], list[int]] = {}
        self._known: dict[object, int] = {}
        self._layer = 0

    def degree(self, nodes: Iterable[int]) -> int:
        """A bound on the polynomial degree of any piece of any of `nodes`."""
        return max([self._degrees[node] for node in nodes], default=0)

    def cone(self, roots: Iterable[int]) -> list[int]:
        """`roots` and every node that they depend on, in evaluation order."""
        needed = set(roots)
        for index in range(max(needed, default=0), 0, -1):
            if index in needed:
                needed.update(self.operands[index])
        return sorted(needed)

    def _add(self, node: Node, degree: int) -> int:
        if degree > limits.POLYNOMIAL_DEGREE:
            raise Inapplicable(f"the degree passes {limits.POLYNOMIAL_DEGREE}")
        self.nodes.append(node)
        self.operands.append(_operands(node))
        self._degrees.append(degree)
        return len(self.nodes) - 1

    def _stage(self, nodes: Iterable[int]) -> int:
        return max([self.nodes[node].stage for node in nodes])

    def _normalised(self, form: Form) -> tuple[mpq, int, mpq]:
        """(scale, node, threshold) with form = scale * (node - threshold); form is not constant."""
        support = sorted(form)
        if support[0] == CONSTANT:
            del support[0]
        scale = form[support[0]]
        threshold = -form[CONSTANT] / scale if CONSTANT in form else ZERO
        if len(support) == 1:
            return scale, support[0], threshold
        unit = {node: form[node] / scale for node in support}
        # Hashing a long rational costs more than comparing a few, so start with the support.
        siblings = self._linear.setdefault(tuple(support), [])
        key = tuple(unit.items()) if len(siblings) >= 8 else None
        for sibling in siblings:
            if cast(Linear, self.nodes[sibling]).form == unit:
                return scale, sibling, threshold
        if key in self._known:
            return scale, self._known[key], threshold
        index = self._add(Linear(self._stage(support), unit), self.degree(support))
        if key is None:
            siblings.append(index)
        else:
            self._known[key] = index
        return scale, index, threshold

    def _never_negative(self, index: int) -> bool:
        return index == CONSTANT or type(self.nodes[index]) in (Relu, Step)

    def _unit(self, kind: type[Relu | Step], argument: int, threshold: mpq, sign: int) -> int:
        # A ReLU of either sign serves for both; a step does not, as they differ at the jump.
        key = (argument, threshold, sign if kind is Step else 0)
        if key not in self._known:
            stage = max(self._layer, self.nodes[argument].stage + 1)
            node = kind(stage, argument, threshold, sign)
            self._known[key] = self._add(node, self._degrees[argument])
        return self._known[key]

    def relu(self, form: Form) -> Form:
        if (value := _constant(form)) is not None:
            return form if value > 0 else {}
        scale, argument, threshold = self._normalised(form)
        sign = 1 if scale > 0 else -1
        if all(c * sign > 0 and self._never_negative(node) for node, c in form.items()):
            return combined([(scale, {argument: ONE, CONSTANT: -threshold})]) if sign > 0 else {}
        index = self._unit(Relu, argument, threshold, sign)
        if cast(Relu, self.nodes[index]).sign == sign:
            return {index: abs(scale)}
        return combined(
            [(abs(scale), {index: ONE}), (scale, {argument: ONE, CONSTANT: -threshold})]
        )

    def step(self, form: Form) -> Form:
        if (value := _constant(form)) is not None:
            return {CONSTANT: ONE} if value >= 0 else {}
        scale, argument, threshold = self._normalised(form)
        return {self._unit(Step, argument, threshold, 1 if scale > 0 else -1): ONE}

    def product(self, left: Form, right: Form) -> Form:
        for factor, other in ((left, right), (right, left)):
            if (value := _constant(factor)) is not None:
                return scaled(value, other)
        key = frozenset((frozenset(left.items()), frozenset(right.items())))
        if key not in self._known:
            node = Product(self._stage((*left, *right)), left, right)
            self._known[key] = self._add(node, self.degree(left) + self.degree(right))
        return {self._known[key]: ONE}

    def _largest(self, forms: Sequence[Form]) -> Form:
        if len(forms) == 1:
            return forms[0]
        half = (len(forms) + 1) // 2
        a, b = self._largest(forms[:half]), self._largest(forms[half:])
        return combined([(ONE, b), (ONE, self.relu(combined([(ONE, a), (-ONE, b)])))])

    def rational(self, value: mpq) -> Form:
        return {CONSTANT: value} if value else {}

    def apply(self, op: str, args: Sequence[Form]) -> Form:
        values = [value for arg in args if (value := _constant(arg)) is not None]
        if len(values) == len(args):
            if (result := rational_value(op, values)) is None:
                raise Inapplicable("a constant is irrational")
            return self.rational(result)
        last = _constant(args[-1])
        match op:
            case "+":
                return combined((ONE, arg) for arg in args)
            case "neg":
                return scaled(-1, args[0])
            case "*":
                return reduce(self.product, args)
            case "/" if last:
                return scaled(1 / last, args[0])
            case "^" if last is not None and last.denominator == 1 and last >= 0:
                count = min(int(last), limits.POLYNOMIAL_DEGREE + 1)  # past it, `_add` declines
                return reduce(self.product, [args[0]] * count, {CONSTANT: ONE})
            case "relu":
                return self.relu(args[0])
            case "heaviside":
                return self.step(args[0])
            case "abs":
                return combined([(ONE, self.relu(args[0])), (ONE, self.relu(scaled(-1, args[0])))])
            case "max":
                return self._largest(args)
            case "min":
                return scaled(-1, self._largest([scaled(-1, arg) for arg in args]))
        raise Inapplicable(f"this use of {op} is not piecewise polynomial")

    def affine(self, row: Row, bias: Real, values: Sequence[Form]) -> Form:
        return weighted_sum(row, bias, values)

    def activate(self, activation: Activation, z: Form) -> Form:
        if activation.name == "relu":
            return self.relu(z)
        return z if activation.name == "identity" else super().activate(activation, z)

    def layer(self, layer: Layer, values: Sequence[Form]) -> list[Form]:
        self._layer += 1
        return super().layer(layer, values)

    def network(self, net: Net, inputs: Sequence[Form]) -> list[Form]:
        if not net.is_rational:
            raise Inapplicable("a weight is irrational")
        outputs = super().network(net, inputs)
        self._layer = 0
        return outputs


class Residuals(NamedTuple):
    circuit: Circuit
    forms: list[Form]  # network minus target, for each output


def residuals_of(ledger: Ledger) -> Residuals:
    """Use as `ledger.shared(residuals_of)`."""
    circuit = Circuit(ledger.problem.network.inputs)
    return Residuals(circuit, ledger.problem.residuals(circuit, circuit.inputs))
