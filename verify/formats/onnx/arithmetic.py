"""Operators that act entry by entry."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from gmpy2 import mpq
from numpy.lib.array_utils import normalize_axis_index

from verify.formats.onnx.tensors import Operation, Operator, Tensor, is_constant
from verify.formats.onnx.values import Scalar
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import ONE, ZERO, substitute
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import Activation
from verify.kernel.parser import parse_formula


def _aligned(node: Operation) -> list[Tensor]:
    """Before opset 7, `axis` says where the second operand's axes start among the first's."""
    if not (node.attributes.get("broadcast") and "axis" in node.attributes):
        return node.every_operand
    a, b = node.every_operand
    spare = a.ndim - b.ndim - normalize_axis_index(node.attributes["axis"], a.ndim)
    return [a, b.reshape(b.shape + (1,) * spare)]


def _applied(op: str, node: Operation) -> Tensor:
    return node.apply(op, _aligned(node))


def _clip_ends(node: Operation) -> list[Tensor | None]:
    ends = []
    for name, index, absent in (("min", 1, -np.inf), ("max", 2, np.inf)):
        end = node.optional(index)
        if end is None:
            end = np.array(node.attributes.get(name, absent))
        if end.size != 1:
            raise InputError(f"{name} must be a single number")
        ends.append(None if end.dtype != object and end.item() == absent else end.reshape(()))
    return ends


def clipped(node: Operation, value: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    """min(max(x, low), high), so `high` wins if the two cross."""
    are_fixed = all(end is not None and is_constant(end) for end in (low, high))
    if node.units.simplifies and are_fixed and low is not None and high is not None:
        text = "min(a, b) + relu(x - min(a, b)) - relu(x - b)"  # one layer
        return node.stepwise(text, x=value, a=low, b=high)
    value = value if low is None else node.apply("max", [value, low])
    return value if high is None else node.apply("min", [value, high])


def _unit(text: str, node: Operation) -> Tensor:
    """One unit an entry, whose formula may name the node's attributes."""
    numbers = {k: node.number(k) for k, v in node.attributes.items() if isinstance(v, float)}
    formula = substitute(parse_formula(text, ["z", *numbers]), numbers)
    return node.activate(Activation.of(formula), node[0])


def _not_as_run(operator: Operator, node: Operation) -> Tensor | list[Tensor]:
    node.units.refuse_run("runtimes work it out by other operations than its formula has")
    return operator(node)


def _elu(node: Operation) -> Tensor:
    if node.number("alpha") == 1:
        return node.activate(Activation("elu"), node[0])
    return _unit("alpha*(exp(min(z, 0)) - 1) + relu(z)", node)


def _gelu(node: Operation) -> Tensor:
    if (approximation := node.attributes["approximate"]) == b"none":
        return node.activate(Activation("gelu"), node[0])
    if approximation != b"tanh":
        raise InputError(f"unknown approximation {quoted(approximation)}")
    return _unit("z/2*(1 + tanh(sqrt(2/pi)*(z + 0.044715*z^2*z)))", node)


def _mish(node: Operation) -> Tensor:
    return node.stepwise("x*tanh(s)", x=node[0], s=node.activate(Activation("softplus"), node[0]))


def _parametric_relu(node: Operation) -> Tensor:
    x, slopes = node[0], node[1]
    if node.opset < 7 and slopes.ndim == 1:  # one for each channel
        slopes = slopes.reshape(-1, *[1] * (x.ndim - 2))
    if not is_constant(slopes):
        return node.stepwise("relu(x) - s*relu(-x)", x=x, s=slopes)

    def units(forms: list[Scalar], numbers: list[Scalar]) -> list[Scalar]:
        leaky = (Activation("leaky_relu", number.offset) for number in numbers)
        return [node.units.activate(each, [form])[0] for each, form in zip(leaky, forms)]

    return node.each(units, x, slopes)


def _ramp(node: Operation, z: Tensor) -> Tensor:
    return clipped(node, z, node.rational(ZERO), node.rational(ONE))


def _hard_sigmoid(node: Operation) -> Tensor:
    alpha, beta = node.number("alpha"), node.number("beta")
    return _ramp(node, node.stepwise("a*x + b", x=node[0], a=alpha, b=beta))


def _hard_swish(node: Operation) -> Tensor:
    return node.apply("*", [node[0], _ramp(node, node.stepwise("x/6 + 1/2", x=node[0]))])


def _remainder(node: Operation) -> Tensor:
    if not node.attributes["fmod"]:
        raise InputError("floats need fmod=1")
    return node.stepwise("a - sign(a)*abs(b)*floor(abs(a)/abs(b))", a=node[0], b=node[1])


_UNITS = {
    "Reciprocal": "1/z",
    "Selu": "gamma*(alpha*(exp(min(z, 0)) - 1) + relu(z))",
    "Celu": "min(0, alpha*(exp(min(z, 0)/alpha) - 1)) + relu(z)",
    "Softsign": "z/(1 + abs(z))",
    "Swish": "z*sigmoid(alpha*z)",
    "ThresholdedRelu": "where(z > alpha, z, 0)",
    "Shrink": "where(z < -lambd, z + bias, where(z > lambd, z - bias, 0))",
}
_UNITS_WITHOUT_RUN = {
    "Round": "ceil((z - 1/2)/2) + floor((z + 1/2)/2)",  # ties go to the even neighbour
    "Acos": "pi/2 - asin(z)",
    "Asinh": "log(z + sqrt(z^2 + 1))",
    "Acosh": "log(z + sqrt(z^2 - 1))",
    "Atanh": "log((1 + z)/(1 - z))/2",
}
OPERATORS: dict[str, Operator] = {
    **{entry.onnx: partial(_applied, name) for name, entry in FUNCTIONS.items() if entry.onnx},
    **{name: partial(_unit, text) for name, text in _UNITS.items()},
    **{k: partial(_not_as_run, partial(_unit, text)) for k, text in _UNITS_WITHOUT_RUN.items()},
    "Add": partial(_applied, "+"),
    "Sum": partial(_applied, "+"),
    "Mean": lambda node: node.stepwise("s/n", s=_applied("+", node), n=mpq(len(node.operands))),
    "Sub": lambda node: node.total(*zip((1, -1), _aligned(node))),
    "Mul": partial(_applied, "*"),
    "Div": partial(_applied, "/"),
    "Pow": partial(_applied, "^"),
    "Mod": partial(_not_as_run, _remainder),
    "Max": partial(_applied, "max"),
    "Min": partial(_applied, "min"),
    "Neg": partial(_applied, "neg"),
    "Clip": lambda node: clipped(node, node[0], *_clip_ends(node)),
    "LeakyRelu": lambda n: n.activate(Activation("leaky_relu", n.number("alpha")), n[0]),
    "PRelu": _parametric_relu,
    "Elu": _elu,
    "Gelu": _gelu,
    "Softplus": lambda node: node.activate(Activation("softplus"), node[0]),
    "Mish": _mish,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _hard_swish,
}


def _truncated_quotient(a: Tensor, b: Tensor) -> Tensor:
    if not b.all():
        raise InputError("division by zero")
    return np.asarray((a - np.fmod(a, b)) // b)


def _folded(function: Callable[[Tensor, Tensor], Tensor], node: Operation) -> Tensor:
    node.units.budget.allot(np.broadcast_shapes(*(each.shape for each in _aligned(node))))
    return reduce(function, _aligned(node))


def _whole_clip(node: Operation) -> Tensor:
    low, high = _clip_ends(node)
    value = node[0] if low is None else np.maximum(node[0], low)
    return value if high is None else np.minimum(value, high)


def _whole_remainder(node: Operation) -> Tensor:
    if not node[1].all():
        raise InputError("division by zero")
    return _folded(np.fmod if node.attributes["fmod"] else np.mod, node)


def _whole_choice(node: Operation) -> Tensor:
    node.units.budget.allot(np.broadcast_shapes(*(each.shape for each in node.every_operand)))
    return np.where(node[0], node[1], node[2])


# The same operators on constant integers, which keep their type and wrap around in it.
ON_INTEGERS: dict[str, Operator] = {
    "Add": partial(_folded, np.add),
    "Sub": partial(_folded, np.subtract),
    "Mul": partial(_folded, np.multiply),
    "Div": partial(_folded, _truncated_quotient),
    "Max": partial(_folded, np.maximum),
    "Min": partial(_folded, np.minimum),
    "Neg": lambda node: -node[0],
    "Abs": lambda node: abs(node[0]),
    "Relu": lambda node: np.maximum(node[0], 0),
    "Clip": _whole_clip,
    "Sign": lambda node: np.sign(node[0]),
    "Mod": _whole_remainder,
    "Where": _whole_choice,
}
