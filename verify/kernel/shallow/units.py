"""Functions with one hidden ReLU layer, in a form that has one term for each hyperplane.

relu(c*z) = c*relu(z) for c > 0 and relu(-z) = relu(z) - z bring all the units on a hyperplane to a
multiple of one of them, plus an affine function.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, reduce
from typing import NamedTuple, TypeAlias, TypeVar

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Real, call
from verify.kernel.network import IDENTITY, RELU, Layer, Net, Row
from verify.kernel.shallow.constants import declining_huge, order, plain

T = TypeVar("T")

# Coefficients of the constant 1 (key -1), the inputs (from 0) and then the planes, none of them 0.
RidgeSum: TypeAlias = dict[int, Real]
_CONSTANT = -1


class Plane(NamedTuple):
    """The function normal.x + offset. The first weight of `normal` is 1."""

    normal: Row
    offset: Real

    @property
    def is_rational(self) -> bool:
        return Call not in {type(self.offset), *(type(weight) for _, weight in self.normal)}


class Shallow(NamedTuple):
    """constant + linear.x + the sum of jump * relu(plane), over planes that are proved distinct."""

    constant: Real
    linear: Row
    jumps: dict[Plane, Real]

    def as_net(self, inputs: int) -> Net:
        """A ReLU unit for each plane, and an identity unit for a linear part."""
        units = [(*plane, RELU, jump) for plane, jump in self.jumps.items()]
        if self.linear:
            units.append((self.linear, ZERO, IDENTITY, ONE))
        output = tuple((index, unit[3]) for index, unit in enumerate(units))
        last = Layer((output,), (self.constant,), (IDENTITY,))
        if not units:
            return Net(inputs, (last,))
        rows, biases, activations, _ = zip(*units)
        return Net(inputs, (Layer(rows, biases, activations), last))


def extreme_by_relu(algebra: Algebra[T], op: str, args: Sequence[T]) -> T:
    """max(a, b) = b + relu(a - b) and min(a, b) = a - relu(a - b)."""

    def pick(a: T, b: T) -> T:
        excess = algebra.apply("relu", [algebra.apply("+", [a, algebra.apply("neg", [b])])])
        return algebra.apply(
            "+", [b, excess] if op == "max" else [a, algebra.apply("neg", [excess])]
        )

    return reduce(pick, args)


def _combined(terms: Iterable[tuple[Real, RidgeSum]]) -> RidgeSum:
    total: RidgeSum = {}
    for scale, form in terms:
        for key, c in form.items():
            total[key] = total[key] + scale * c if key in total else scale * c
    return {key: value for key, c in total.items() if (value := plain(c)) != 0}


def _constant(form: RidgeSum) -> Real | None:
    return form.get(_CONSTANT, ZERO) if form.keys() <= {_CONSTANT} else None


class Ridges(Algebra[RidgeSum]):
    """Evaluates on `inputs`, and declines at a ReLU of a ReLU or anything that is not linear."""

    def __init__(self, inputs: int, tick: Callable[[], None]) -> None:
        self.inputs: list[RidgeSum] = [{column: ONE} for column in range(inputs)]
        self._tick = tick
        self._keys: dict[Plane, int] = {}

    def rational(self, value: mpq) -> RidgeSum:
        return {_CONSTANT: value} if value else {}

    def affine(self, row: Row, bias: Real, values: Sequence[RidgeSum]) -> RidgeSum:
        self._tick()
        terms = [(weight, values[column]) for column, weight in row]
        return _combined([(bias, {_CONSTANT: ONE}), *terms])

    def apply(self, op: str, args: Sequence[RidgeSum]) -> RidgeSum:
        self._tick()
        values = [value for arg in args if (value := _constant(arg)) is not None]
        varying = [arg for arg in args if _constant(arg) is None]
        if not varying:
            return _combined([(call(op, *values), {_CONSTANT: ONE})])
        match op:
            case "+":
                return _combined((ONE, arg) for arg in args)
            case "neg":
                return _combined([(-ONE, args[0])])
            case "*" if len(varying) == 1:
                return _combined([(call("*", ONE, *values), varying[0])])
            case "/" if _constant(args[1]) is not None:
                return _combined([(call("/", ONE, values[0]), args[0])])
            case "relu":
                return self._relu(args[0])
            case "abs":
                return _combined([(mpq(2), self._relu(args[0])), (-ONE, args[0])])
            case "max" | "min":
                return extreme_by_relu(self, op, args)
        raise Inapplicable(f"with this use of {op}, the function is no shallow ReLU network")

    def _relu(self, form: RidgeSum) -> RidgeSum:
        columns = sorted(form.keys() - {_CONSTANT})
        if columns[-1] >= len(self.inputs):
            raise Inapplicable("a ReLU feeds another, so the function is no shallow network")
        lead = form[columns[0]]
        rising = order(lead, ZERO) > 0
        unit = _combined([(call("/", ONE, lead), form)])
        normal = ((columns[0], ONE), *((j, unit[j]) for j in columns[1:] if j in unit))
        plane = Plane(normal, unit.get(_CONSTANT, ZERO))
        key = self._keys.setdefault(plane, len(self.inputs) + len(self._keys))
        return {key: lead} if rising else {**form, key: -lead}

    def shallow(self, form: RidgeSum) -> Shallow:
        size, planes = len(self.inputs), list(self._keys)
        jumps = {planes[key - size]: c for key, c in form.items() if key >= size}
        if not all(plane.is_rational for plane in jumps):
            jumps = self._merged(jumps)
        linear = tuple((key, form[key]) for key in sorted(form) if 0 <= key < size)
        kept = {plane: jump for plane, jump in jumps.items() if order(jump, ZERO)}
        return Shallow(form.get(_CONSTANT, ZERO), linear, kept)

    def _merged(self, jumps: dict[Plane, Real]) -> dict[Plane, Real]:
        """Irrational planes can be equal although they are written differently."""
        merged: dict[Plane, Real] = {}
        last = None
        for plane in sorted(jumps, key=cmp_to_key(self._order)):
            if last is None or self._order(last, plane):
                last = plane
            merged[last] = plain(merged.get(last, ZERO) + jumps[plane])
        return merged

    def _order(self, a: Plane, b: Plane) -> int:
        self._tick()
        left, right = (dict([(_CONSTANT, plane.offset), *plane.normal]) for plane in (a, b))
        for key in sorted(left.keys() | right.keys()):
            u, v = left.get(key, ZERO), right.get(key, ZERO)
            if u != v and (sign := order(u, v)):
                return sign
        return 0


@declining_huge()
def read_shallow(net: Net, tick: Callable[[], None] = lambda: None) -> Shallow:
    """The form of a network with one output."""
    if net.outputs != 1:
        raise Inapplicable(f"the network has {net.outputs} outputs, not one")
    ridges = Ridges(net.inputs, tick)
    return ridges.shallow(ridges.network(net, ridges.inputs)[0])
