"""Values of networks and formulas at a point or over balls: exact where they can be."""

from collections.abc import Mapping, Sequence
from typing import Any

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.balls import Value, enclose_call, ends
from verify.kernel.formula import ZERO, Formula, bits
from verify.kernel.network import IDENTITY, RELU, Net
from verify.kernel.subgraph import Subgraph


class Values(Algebra[Value]):
    """Use inside `with precision(bits)`."""

    def rational(self, value: mpq) -> Value:
        return value

    def apply(self, op: str, args: Sequence[Value]) -> Value:
        return enclose_call(op, args)

    def where(self, args: Sequence[Formula], values: Mapping[str, Value]) -> Value:
        low, high = ends(self.formula(args[0], values))
        if low >= 0 or high < 0:
            return self.formula(args[1 if low >= 0 else 2], values)
        return super().where(args, values)

    def network(self, net: Net, inputs: Sequence[Value]) -> list[Value]:
        rational = net.is_rational and all(isinstance(value, mpq) for value in inputs)
        if isinstance(net, Subgraph) or not (rational and net.activations <= {IDENTITY, RELU}):
            return super().network(net, inputs)
        # The common case, some ten times faster than the general walk.
        values: list[Any] = list(inputs)
        total: Any
        for layer in net.layers:
            outputs: list[Any] = []
            for row, total, activation in zip(*layer):
                for column, weight in row:
                    total += weight * values[column]
                outputs.append(ZERO if activation.name == "relu" and total < 0 else total)
            values = outputs
            if max(map(bits, values)) > limits.NUMBER_BITS:
                return super().network(net, inputs)  # which goes on in balls
        return values


VALUES = Values()
