"""Shows that two descriptions of a network compute the same function, by naming their units alike.

Two units get one name if they have the same activation and the same argument. Beyond that, only
these identities are used, which see through carried values:

    relu(c*z) = c*relu(z) for c > 0,  relu(-z) = relu(z) - z,  relu(z) = z for a sum z of ReLUs.
"""

from collections.abc import Callable, Sequence

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE
from verify.kernel.network import IDENTITY, RELU, Activation, Net
from verify.kernel.nodes import CONSTANT, Form, combined, scaled, weighted_sum


class Namer:
    def __init__(self, inputs: int, tick: Callable[[], None]) -> None:
        self.inputs: list[Form] = [{node: ONE} for node in range(1, inputs + 1)]
        self._tick = tick
        self._names: dict[object, int] = {node: node for node in range(inputs + 1)}
        self._never_negative = {CONSTANT}
        self._signs: dict[int, mpq] = {}  # the sign with which each argument was first seen
        self._mirrored: dict[int, Form] = {}  # relu(-z): relu(z) - z

    def _name(self, key: object) -> int:
        return self._names.setdefault(key, len(self._names))

    def canonical(self, form: Form) -> Form:
        if self._mirrored.keys().isdisjoint(form):
            return form
        return combined((c, self._mirrored.get(node, {node: ONE})) for node, c in form.items())

    def unit(self, activation: Activation, argument: Form) -> Form:
        if activation.others:
            raise Inapplicable("gates are not compared")
        if activation == IDENTITY:
            return argument
        z = self.canonical(argument)
        if activation != RELU:
            return {self._name((activation, frozenset(z.items()))): ONE}
        for form in (argument, z):
            if self._never_negative.issuperset(form):
                if all(c > 0 for c in form.values()):
                    return form
                if all(c < 0 for c in form.values()):
                    return {}
        scale = z[max(z)]
        unit = z if scale == 1 else scaled(1 / scale, z)
        name = self._name(frozenset(unit.items()))
        sign = scale / abs(scale)
        if self._signs.setdefault(name, sign) != sign:
            first, name = name, self._name((name,))
            self._mirrored[name] = {**scaled(sign, unit), first: ONE}
        self._never_negative.add(name)
        return {name: abs(scale)}

    def network(self, net: Net, inputs: Sequence[Form]) -> list[Form]:
        if not net.is_rational:
            raise Inapplicable("a weight is irrational")
        values = list(inputs)
        for layer in net.layers:
            self._tick()
            values = [
                self.unit(activation, weighted_sum(row, bias, values))
                for row, bias, activation in zip(*layer)
            ]
        return values

    def require_same(self, net: Net, outputs: Sequence[Form], description: str) -> None:
        own = self.network(net, self.inputs)
        if list(map(self.canonical, own)) != list(map(self.canonical, outputs)):
            raise Rejected(f"{description} do not rebuild the network's weights")
