"""Networks and targets as one canonical graph, in which equal units are the same node.

ReLUs are identified up to scale and sign, by relu(c*z) = c*relu(z) for c > 0 and
relu(-z) = relu(z) - z. So shuffling and rescaling change nothing, two copies of a network cancel,
and a signed carry relu(z) - relu(-z) becomes z. Products are identified up to scale and order, and
odd and even functions up to the sign of their argument.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache, reduce
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import Inapplicable, TooLarge, located
from verify.kernel.formula import (
    ONE,
    ZERO,
    Call,
    Formula,
    Real,
    bits,
    has_variables,
    rational_value,
)
from verify.kernel.functions import FUNCTIONS
from verify.kernel.ledger import Ledger
from verify.kernel.network import Activation, Layer, Net, Row
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Apply,
    Constant,
    Form,
    Linear,
    Node,
    Product,
    Relu,
    Source,
    Step,
    argument_of,
    combined,
    difference,
    forms_of,
    is_partial,
    ratio,
    rational_of,
    renumbered,
    scaled,
    weighted_sum,
)
from verify.kernel.parser import parse_formula
from verify.kernel.reals import enclose_at, simplified
from verify.kernel.subgraph import Subgraph

NO_POLYNOMIAL = limits.POLYNOMIAL_DEGREE + 1  # for what is past the limit, or has no degree
_LONGEST_SCALE = 32  # bits
_SIGN_BITS = 256  # at which the sign of an irrational constant is looked for
_LONGEST_PRODUCT = 2**64  # factors; a higher power is one node


@cache
def table_formula(text: str) -> Formula:
    return parse_formula(text, ("z", "y"))


class Graph(Algebra[Form]):
    """Nodes in evaluation order. A unit's stage is above its argument's, and follows its layer.

    `partial` lists the nodes that are not defined everywhere, even those that have cancelled.
    """

    def __init__(
        self, inputs: int, tick: Callable[[], None] = lambda: None, *, longest: int | None = None
    ) -> None:
        """A value of more than `longest` terms is `shortened` before it enters a layer."""
        self._longest = longest
        self.nodes: list[Node] = [Source()] * (inputs + 1)
        self.inputs: list[Form] = [{node: ONE} for node in range(1, inputs + 1)]
        self.operands: list[Iterable[int]] = [()] * (inputs + 1)
        self.partial: list[int] = []
        self.tick = tick
        self._degrees = [0] + [1] * inputs
        self._constants: dict[int, Real] = {CONSTANT: ONE}
        self._linear: dict[tuple[int, ...], list[int]] = {}
        self._known: dict[object, int] = {}
        self._scales: dict[int, mpq] = {}  # of the products that are not normalised
        self._layer = 0

    def clone(self) -> Graph:
        """With the same node numbers, to add to."""
        twin = copy(self)
        vars(twin).update({k: copy(v) for k, v in vars(self).items() if isinstance(v, list | dict)})
        twin._linear = {support: list(nodes) for support, nodes in self._linear.items()}
        return twin

    # Reading

    def degree(self, nodes: Iterable[int]) -> int:
        """A bound on the degree of any piece of any of `nodes`, as a rational polynomial."""
        return max([self._degrees[node] for node in nodes], default=0)

    def require_polynomial(self, forms: Iterable[Form]) -> None:
        """Declines unless `forms` are piecewise polynomial, and nothing may be undefined."""
        roots = [*self.partial, *(node for form in forms for node in form)]
        if self.degree(roots) < NO_POLYNOMIAL:
            return
        for node in map(self.nodes.__getitem__, self.cone(roots)):
            if isinstance(node, Apply):
                raise Inapplicable(f"this use of {node.function} is not piecewise polynomial")
            if isinstance(node, Constant):
                raise Inapplicable("a constant is irrational")
        raise Inapplicable(f"the degree passes {limits.POLYNOMIAL_DEGREE}")

    def cone(self, roots: Iterable[int], cut: Iterable[int] = (), first: int = 0) -> list[int]:
        """`roots` and the nodes from `first` on that they depend on, not past `cut`, in order."""
        needed, stops = set(roots), set(cut)
        pending = list(needed - stops)
        while pending:
            for index in self.operands[pending.pop()]:
                if index not in needed and index >= first:
                    needed.add(index)
                    if index not in stops:
                        pending.append(index)
        return sorted(needed)

    def real(self, form: Form) -> Real | None:
        """The value of a form that is a constant."""
        if not form.keys() <= self._constants.keys():
            return None
        return sum((self._constants[node] * form[node] for node in sorted(form)), ZERO)

    def opened(
        self,
        form: Form,
        signs: Mapping[int, bool] = {},
        since: int = 0,
        closed: Container[int] = (),
    ) -> Form:
        """`form` with linear nodes written out, and the ReLUs that `signs` calls active or not,
        from stage `since` on. The `closed` nodes stay."""
        nodes, total = self.nodes, dict(form)
        queue = [-index for index in total]
        heapq.heapify(queue)
        while queue:
            index = -heapq.heappop(queue)
            node = nodes[index]
            if node.stage < since or index in closed:
                continue
            if type(node) is Linear:
                inner = node.form
            elif index in signs:
                inner = argument_of(cast(Relu, node)) if signs[index] else {}
            else:
                continue
            if not (scale := total.pop(index)):
                continue
            for operand, c in inner.items():
                if operand in total:
                    total[operand] += scale * c
                else:
                    total[operand] = scale * c
                    heapq.heappush(queue, -operand)
        return {index: c for index, c in total.items() if c}

    def subgraph(
        self, roots: Sequence[Form], inputs: Sequence[int] | None = None, *, defined: bool = False
    ) -> Subgraph:
        """`roots` as a network of the nodes `inputs`, which by default are the graph's own.

        It has no value wherever a partial node has none, unless those are known to be `defined`.
        """
        cut = range(1, len(self.inputs) + 1) if inputs is None else inputs
        numbers = {index: number for number, index in enumerate([CONSTANT, *cut])}
        needed = [*([] if defined else self.partial), *(node for root in roots for node in root)]
        base = max(self.nodes[index].stage for index in numbers)
        nodes: list[Node] = [Source()] * len(numbers)
        for index in self.cone(needed, cut):
            if index not in numbers:
                if isinstance(node := self.nodes[index], Source):
                    raise Inapplicable("a part reads more than its inputs")
                numbers[index] = len(nodes)
                nodes.append(renumbered(node, numbers, max(node.stage - base, 0)))
        return Subgraph(len(cut), nodes, [{numbers[i]: c for i, c in r.items()} for r in roots])

    # Nodes

    def _add(self, node: Node, operands: Iterable[int], degree: int) -> int:
        if not len(self.nodes) % 256:
            self.tick()
        self.nodes.append(node)
        self.operands.append(operands)
        self._degrees.append(min(degree, NO_POLYNOMIAL))
        return len(self.nodes) - 1

    def _stage(self, nodes: Iterable[int]) -> int:
        return max([self.nodes[node].stage for node in nodes], default=0)

    def normalised(self, form: Form) -> tuple[mpq, int, mpq]:
        """(scale, node, threshold) with form = scale * (node - threshold); form is not rational."""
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
        index = self._add(Linear(self._stage(support), unit), unit, self.degree(support))
        if key is None:
            siblings.append(index)
        else:
            self._known[key] = index
        return scale, index, threshold

    def shortened(self, form: Form) -> Form:
        """The same value in one term and a constant, so that later sums do not multiply it out."""
        if len(form) < 2 or self.real(form) is not None:
            return form
        scale, node, threshold = self.normalised(form)
        return {node: scale, CONSTANT: -scale * threshold} if threshold else {node: scale}

    def _keeps_sign(self, form: Form, sign: int) -> bool:
        """Whether sign * form is a sum of ReLUs, steps and a constant, with positive weights."""
        units: list[tuple[Relu, mpq]] = []
        others: Form = {}
        for index, c in form.items():
            kind = type(node := self.nodes[index])
            if (kind is Relu or kind is Step) and c * sign < 0:
                return False
            if kind is Relu:
                units.append((cast(Relu, node), sign * c))
            elif kind is not Step:
                others[index] = sign * c
        offset = others.pop(CONSTANT, ZERO)
        # A unit relu(-z) is held as relu(z) - z.
        for unit, c in units if others else ():
            if (share := min(c, -unit.sign * others.get(unit.argument, ZERO))) > 0:
                others[unit.argument] += unit.sign * share
                offset -= unit.sign * share * unit.threshold
        rest = {index: c for index, c in others.items() if c}
        return self._is_nonnegative(rest | {CONSTANT: offset}) if rest else offset >= 0

    def _is_nonnegative(self, form: Form) -> bool:
        """Whether it is a constant, and a ball shows that."""
        return (value := self.real(form)) is not None and enclose_at(value, _SIGN_BITS)[0] >= 0

    def _unit(self, kind: type[Relu | Step], argument: int, threshold: mpq, sign: int) -> int:
        # A ReLU of either sign serves for both; a step does not, as they differ at the jump.
        key = (argument, threshold, sign if kind is Step else 0)
        if key not in self._known:
            stage = max(self._layer, self.nodes[argument].stage + 1)
            node = kind(stage, argument, threshold, sign)
            self._known[key] = self._add(node, (argument,), self._degrees[argument])
        return self._known[key]

    def relu(self, form: Form) -> Form:
        if form.keys() <= self._constants.keys():
            # If the ReLU stayed, a constant's formula would double with each layer that it passes.
            if self._is_nonnegative(form):
                return form
            return {} if self._is_nonnegative(scaled(-1, form)) else self.apply("relu", [form])
        scale, argument, threshold = self.normalised(form)
        sign = 1 if scale > 0 else -1
        lead = 1 if form[max(form)] > 0 else -1
        if self._keeps_sign(form, lead):
            return combined([(scale, {argument: ONE, CONSTANT: -threshold})]) if lead > 0 else {}
        index = self._unit(Relu, argument, threshold, sign)
        if cast(Relu, self.nodes[index]).sign == sign:
            return {index: abs(scale)}
        return combined(
            [(abs(scale), {index: ONE}), (scale, {argument: ONE, CONSTANT: -threshold})]
        )

    def step(self, form: Form) -> Form:
        if form.keys() <= self._constants.keys():
            return self.apply("heaviside", [form])
        scale, argument, threshold = self.normalised(form)
        return {self._unit(Step, argument, threshold, 1 if scale > 0 else -1): ONE}

    def product(self, left: Form, right: Form) -> Form:
        for factor, other in ((left, right), (right, left)):
            if (value := rational_of(factor)) is not None:
                return scaled(value, other)
        if (a := self.real(left)) is not None and (b := self.real(right)) is not None:
            return self.constant(simplified(a * b))
        first, second = (form[max(form)] for form in (left, right))
        left, right, scale = scaled(1 / first, left), scaled(1 / second, right), first * second
        key = frozenset((frozenset(left.items()), frozenset(right.items())))
        if key not in self._known:
            operands, degree = (*left, *right), self.degree(left) + self.degree(right)
            if bits(scale) > _LONGEST_SCALE:
                # It stays inside, or the scales of repeated products would grow without end.
                second = first if left == right else second
                left, right = scaled(first, left), scaled(second, right)
                self._scales[len(self.nodes)] = first * second
            node = Product(self._stage(operands), left, right)
            self._known[key] = self._add(node, operands, degree)
        return {self._known[key]: scale / self._scales.get(self._known[key], ONE)}

    def power(self, base: Form, exponent: Form) -> Form:
        n = rational_of(exponent)
        if n is None or n.denominator != 1 or not 0 <= n < _LONGEST_PRODUCT:
            return self._applied("^", [base, exponent])
        total = UNIT
        for digit in bin(int(n))[2:]:
            total = self.product(total, total)
            total = self.product(total, base) if digit == "1" else total
        return total

    def _applied(self, function: str, args: Sequence[Form]) -> Form:
        key = (function, *(frozenset(arg.items()) for arg in args))
        if key not in self._known:
            operands = tuple(index for arg in args for index in arg)
            node = Apply(max(self._layer, self._stage(operands) + 1), function, tuple(args))
            self._known[key] = self._add(node, operands, NO_POLYNOMIAL)
            self.partial += [self._known[key]] * is_partial(node)
        return {self._known[key]: ONE}

    def _function(self, name: str, z: Form) -> Form:
        function = FUNCTIONS[name]
        if function.meaning:
            return self.formula(table_formula(function.meaning), {"z": z})
        if function.parity and z[max(z)] < 0:
            return scaled(function.parity, self._applied(name, [scaled(-1, z)]))
        return self._applied(name, [z])

    def _largest(self, forms: Sequence[Form]) -> Form:
        if len(forms) == 1:
            return forms[0]
        half = (len(forms) + 1) // 2
        a, b = self._largest(forms[:half]), self._largest(forms[half:])
        return combined([(ONE, b), (ONE, self.relu(difference(a, b)))])

    # The algebra

    def rational(self, value: mpq) -> Form:
        return {CONSTANT: value} if value else {}

    def constant(self, value: Real) -> Form:
        """Rational factors and terms stay outside the nodes, so that 4/pi is twice 2/pi."""
        if isinstance(value, mpq):
            return self.rational(value)
        if value.op == "+":
            return combined((ONE, self.constant(term)) for term in value.constant_args)
        scale, rest = _factored(value)
        if not scale or isinstance(rest, mpq) or (rest.op == "+" and rest is not value):
            return scaled(scale, self.constant(rest))
        if rest not in self._known:
            self._known[rest] = self._add(Constant(0, rest), (), NO_POLYNOMIAL)
            self._constants[self._known[rest]] = rest
        return {self._known[rest]: scale}

    def formula(self, formula: Formula, values: Mapping[str, Form]) -> Form:
        if isinstance(formula, Call) and not has_variables(formula):
            return self.constant(formula)
        return super().formula(formula, values)

    def _of_constants(self, op: str, values: Sequence[Real]) -> Form:
        rationals = [value for value in values if isinstance(value, mpq)]
        if len(rationals) == len(values):
            with suppress(TooLarge):
                if (result := rational_value(op, rationals)) is not None:
                    return self.rational(result)
        return self.constant(simplified(Call(op, tuple(values))))

    def apply(self, op: str, args: Sequence[Form]) -> Form:
        match op:
            case "+":
                return combined((ONE, arg) for arg in args)
            case "neg":
                return scaled(-1, args[0])
            case "*":
                return reduce(self.product, args)
        if len(values := [v for arg in args if (v := self.real(arg)) is not None]) == len(args):
            return self._of_constants(op, values)
        match op:
            case "/":
                return self.product(args[0], self.apply("^", [args[1], self.rational(-ONE)]))
            case "^":
                return self.power(*args)
            case "relu":
                return self.relu(args[0])
            case "heaviside":
                return self.step(args[0])
            case "max":
                return self._largest(args)
            case "min":
                return scaled(-1, self._largest([scaled(-1, arg) for arg in args]))
        return self._function(op, args[0]) if op in FUNCTIONS else self._applied(op, args)

    def chosen(self, test: Form, taken: Form, a: Form, b: Form) -> Form:
        if (slope := ratio(difference(a, b), test)) is not None:
            return combined([(ONE, b), (slope, self.relu(test))])  # the branches meet in a kink
        return super().chosen(test, taken, a, b)

    def affine(self, row: Row, bias: Real, values: Sequence[Form]) -> Form:
        if type(bias) is mpq and all(type(weight) is mpq for _, weight in row):
            return weighted_sum(row, bias, values)
        shares: dict[int, list[tuple[mpq, Form]]] = {}
        for column, weight in row:
            for node, c in self.constant(weight).items():
                shares.setdefault(node, []).append((c, values[column]))
        terms = (self.product({node: ONE}, combined(share)) for node, share in shares.items())
        return self.apply("+", [self.constant(bias), *terms])

    def activate(self, activation: Activation, z: Form) -> Form:
        if activation.name == "relu":
            return self.relu(z)
        return z if activation.name == "identity" else super().activate(activation, z)

    def layer(self, layer: Layer, values: Sequence[Form]) -> list[Form]:
        self._layer += 1
        if self._longest is not None:
            values = [self.shortened(v) if len(v) > self._longest else v for v in values]
        return super().layer(layer, values)

    def of_node(self, node: Node, args: Sequence[Form]) -> Form:
        self._layer = node.stage
        return self.shortened(args[0]) if type(node) is Linear else super().of_node(node, args)

    def network(self, net: Net, inputs: Sequence[Form]) -> list[Form]:
        outputs = super().network(net, inputs)
        self._layer = 0
        return outputs

    def copied(
        self,
        source: Graph,
        roots: Sequence[Form],
        given: Mapping[int, Form],
        signs: Mapping[int, bool] = {},
    ) -> list[Form]:
        """`roots` of another graph, with the values `given` to its inputs and perhaps more nodes.

        `signs` says of some ReLUs and steps whether they are on. Partial nodes are all copied.
        """
        values: dict[int, Form] = {CONSTANT: UNIT, **given}
        off = [index for index, on in signs.items() if not on or type(source.nodes[index]) is Step]

        def value(form: Form) -> Form:
            return combined([(c, values[index]) for index, c in form.items()])

        needed = [*source.partial, *(index for root in roots for index in root)]
        for index in source.cone(needed, [*given, *off]):
            node = source.nodes[index]
            if index in values:
                continue
            if index not in signs:
                values[index] = self.of_node(node, list(map(value, forms_of(node))))
            elif isinstance(node, Relu) and signs[index]:
                values[index] = value(argument_of(node))
            else:
                values[index] = UNIT if signs[index] else {}
        self._layer = 0
        return list(map(value, roots))


def _factored(value: Real) -> tuple[mpq, Real]:
    """(c, rest) with value = c * rest."""
    if isinstance(value, mpq):
        return value, ONE
    if value.op not in ("neg", "*", "/"):
        return ONE, value
    scales, rests = zip(*map(_factored, value.constant_args))
    if value.op == "neg":
        return -scales[0], rests[0]
    if value.op == "/":
        return scales[0] / scales[1], rests[0] if rests[1] == 1 else Call("/", rests)
    factors = sorted((rest for rest in rests if rest != 1), key=str) or [ONE]
    return reduce(mpq.__mul__, scales), Call("*", tuple(factors)) if factors[1:] else factors[0]


class Residuals(NamedTuple):
    graph: Graph
    forms: list[Form]  # network minus target, for each output


def residuals_of(ledger: Ledger) -> Residuals:
    """Use as `ledger.shared(residuals_of)`. Rules name its nodes by number, so none adds to it."""
    graph = Graph(ledger.problem.network.inputs, lambda: ledger.tick())
    with located("the target is undefined everywhere"):
        return Residuals(graph, ledger.problem.residuals(graph, graph.inputs))


def polynomial_residuals_of(ledger: Ledger) -> Residuals:
    """The same, for the rules that need piecewise polynomials."""
    residuals = ledger.shared(residuals_of)
    residuals.graph.require_polynomial(residuals.forms)
    return residuals
