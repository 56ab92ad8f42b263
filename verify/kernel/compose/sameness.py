"""Shows that two descriptions of a network compute the same function, by naming their units alike.

Two units get one name if they have the same function and the same arguments. Beyond that, only
these identities are used, which see through carried values:

    relu(c*z) = c*relu(z) for c > 0,  relu(-z) = relu(z) - z,  relu(z) = z for a sum z of ReLUs.

The graph would not do: it keeps long sums in nodes, and so depends on how they were carried.
"""

from collections.abc import Callable, Sequence
from typing import cast

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.graph import Graph
from verify.kernel.network import IDENTITY, RELU, Activation, Layer, Net, Row
from verify.kernel.nodes import CONSTANT, Form, combined, key_of, rational_of, scaled, weighted_sum
from verify.kernel.reals import compare, simplified


class NamedUnits(Algebra[Form]):
    def __init__(self, inputs: int, tick: Callable[[], None]) -> None:
        self.inputs: list[Form] = [{name: ONE} for name in range(1, inputs + 1)]
        self._tick, self._numbers = tick, Graph(0)
        self._names: dict[object, int] = {name: name for name in range(inputs + 1)}
        self._never_negative = {CONSTANT}
        self._signs: dict[int, mpq] = {}  # the sign with which each argument was first seen
        self._meanings: dict[int, Form] = {}  # relu(-z) is relu(z) - z; and see `abbreviated`
        self._relus: dict[object, Form] = {}  # by the argument as it was given
        self._weighted: dict[int, tuple[Real, int]] = {}  # an irrational number times a name
        self._last = Form(), 0, ONE, Form()  # an argument; the name, scale and form of its unit

    def _name(self, key: object) -> int:
        return self._names.setdefault(key, len(self._names))

    def canonical(self, form: Form) -> Form:
        while not self._meanings.keys().isdisjoint(form):
            form = combined((c, self._meanings.get(name, {name: ONE})) for name, c in form.items())
        return form

    def abbreviated(self, part: Net, arguments: Sequence[Form]) -> list[Form]:
        """The part's outputs. A single one gets a name, and its last unit from now on stands for
        that name less the other terms. So sums of many outputs stay short."""
        named, outputs = len(self._names), self.network(part, arguments)
        form = self.canonical(outputs[0])
        if len(outputs) > 1 or (last := max(form, default=0)) < named or last not in self._signs:
            return outputs
        if any(self._if_signed(each) is not None for each in (outputs[0], form)):
            return outputs  # a name would hide its sign
        name = self._name(("sum", last))
        rest = ((-c / form[last], {other: ONE}) for other, c in form.items() if other != last)
        self._meanings[last] = combined([(1 / form[last], {name: ONE}), *rest])
        return [{name: ONE}]

    def rational(self, value: mpq) -> Form:
        return self._numbers.rational(value)

    def constant(self, value: Real) -> Form:
        return self._times(value, {CONSTANT: ONE})

    def _times(self, weight: Real, form: Form) -> Form:
        terms = []
        for name, c in form.items():
            factor, name = self._weighted.get(name, (ONE, name))
            product = weight if factor == 1 else simplified(weight * factor)
            for node, share in self._numbers.constant(product).items():
                number = cast(Real, self._numbers.real({node: ONE}))
                terms.append((c * share, {self._weighted_name(number, name): ONE}))
        return combined(terms)

    def _weighted_name(self, number: Real, base: int) -> int:
        if number == 1:
            return base
        if (name := self._name(("times", number, base))) not in self._weighted:
            self._weighted[name] = number, base
            if base in self._never_negative and compare(number, ZERO) == 1:
                self._never_negative.add(name)
            if base in self._meanings:
                self._meanings[name] = self._times(number, self._meanings[base])
        return name

    def affine(self, row: Row, bias: Real, values: Sequence[Form]) -> Form:
        if type(bias) is mpq and all(type(weight) is mpq for _, weight in row):
            return weighted_sum(row, bias, values)
        terms = (self._times(weight, values[column]) for column, weight in row)
        return self.apply("+", [self.constant(bias), *terms])

    def apply(self, op: str, args: Sequence[Form]) -> Form:
        if op == "+":
            return combined((ONE, arg) for arg in args)
        if op == "neg":
            return scaled(-1, args[0])
        if op == "relu":
            return self._relu(args[0])
        if op == "*" and len(args) == 2 and (factor := rational_of(args[0])) is not None:
            return scaled(factor, args[1])
        return {self._name((op, *(key_of(self.canonical(a)) for a in args))): ONE}

    def _if_signed(self, form: Form) -> Form | None:
        """relu(form), if its sign is plain."""
        if self._never_negative.issuperset(form):
            if all(c > 0 for c in form.values()):
                return form
            if all(c < 0 for c in form.values()):
                return {}
        return None

    def _relu(self, argument: Form) -> Form:
        if (plain := self._if_signed(argument)) is not None:
            return plain
        if (key := key_of(argument)) not in self._relus:
            self._relus[key] = self._new_relu(argument)
        return self._relus[key]

    def _new_relu(self, argument: Form) -> Form:
        # A carried sum is long, and is met twice in a row: as z and as -z.
        last, name, scale, unit = self._last
        if argument == scaled(-1, last):
            scale = -scale
        else:
            z = self.canonical(argument)
            if (plain := self._if_signed(z)) is not None:
                return plain
            scale = z[max(z)]
            unit = z if scale == 1 else scaled(1 / scale, z)
            name = self._name(key_of(unit))
        self._last = argument, name, scale, unit
        sign = scale / abs(scale)
        if self._signs.setdefault(name, sign) != sign:
            first, name = name, self._name((name,))
            self._meanings[name] = {**(unit if sign > 0 else scaled(sign, unit)), first: ONE}
        self._never_negative.add(name)
        return {name: abs(scale)}

    def activate(self, activation: Activation, z: Form) -> Form:
        if activation == RELU:
            return self._relu(z)
        return z if activation == IDENTITY else super().activate(activation, z)

    def layer(self, layer: Layer, values: Sequence[Form]) -> list[Form]:
        self._tick()
        return super().layer(layer, values)

    def require_same(self, net: Net, outputs: Sequence[Form], description: str) -> None:
        named = len(self._names)
        own = self.network(net, self.inputs)
        # A unit that no output reads would still leave the network without a value.
        has_more = net.may_be_undefined and len(self._names) > named
        if has_more or list(map(self.canonical, own)) != list(map(self.canonical, outputs)):
            raise Rejected(f"{description} do not rebuild the network's weights")
