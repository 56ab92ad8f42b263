"""The operators of the domain ai.onnx.ml, in which scikit-learn's models are written."""

from itertools import pairwise

import numpy as np

from verify.formats.onnx.linear import affine_map
from verify.formats.onnx.logic import greater, where
from verify.formats.onnx.model import rounded
from verify.formats.onnx.reductions import norm_1, norm_2, place_of_maximum, reduced, softmax
from verify.formats.onnx.tensors import Operation, Operator, Tensor, is_whole, rationals
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import ZERO


def _stored(node: Operation, name: str) -> Tensor:
    if name not in node.attributes:
        raise InputError(f"the attribute {name} is missing")
    values = np.asarray(node.attributes[name])
    for form in (node.conversions or [node.result_type]) if node.result_type else ():
        values = rounded(values, form, strictly=True)
    return values


def _rows(node: Operation) -> Tensor:
    return np.atleast_2d(node[0])


def _scaler(node: Operation) -> Tensor:
    shifted = node.total((1, node[0]), (-1, _stored(node, "offset")))
    return node.apply("*", [shifted, _stored(node, "scale")])


def _binarizer(node: Operation) -> Tensor:
    return greater(node, node[0], _stored(node, "threshold"))


def _normalizer(node: Operation) -> Tensor:
    x, norms = _rows(node), {b"L1": norm_1, b"L2": norm_2}
    if (name := node.attributes["norm"]) not in norms:
        raise InputError(f"the norm {quoted(name)} is not supported; L1 and L2 are")
    if name == b"L2":
        node.units.refuse_run("runtimes take its root before or after they divide")
    norm = norms[name](node, x, (1,))
    result = where(node, greater(node, norm, node.rational(ZERO)), node.apply("/", [x, norm]), x)
    return result.reshape(node[0].shape)


def _transformed(node: Operation, scores: Tensor) -> Tensor:
    match node.attributes["post_transform"]:
        case b"NONE":
            return scores
        case b"LOGISTIC" if "targets" not in node.attributes and "rho" not in node.attributes:
            return node.apply("sigmoid", [scores])
        case b"SOFTMAX" if scores.shape[1] > 1:
            return softmax(node, scores, 1)
    raise InputError(f"post_transform {quoted(node.attributes['post_transform'])} is not supported")


def _scores(node: Operation, count: int) -> Tensor:
    x, weights = _rows(node), _stored(node, "coefficients")
    bias = _stored(node, "intercepts") if "intercepts" in node.attributes else None
    if weights.size != count * x.shape[1] or (bias is not None and bias.size != count):
        raise InputError("expected coefficients for each class or target, and intercepts if any")
    return affine_map(node, x, weights.reshape(count, -1).T, bias)


def _looked_up(node: Operation, table: Tensor, places: Tensor) -> Tensor:
    """The entries of a constant list at computed places, as a sum of steps."""
    values = rationals(table)
    if values == list(range(len(values))):
        return places
    steps = [
        node.stepwise("h*heaviside(p - k)", h=after - before, p=places, k=np.array(k + 0.5))
        for k, (before, after) in enumerate(pairwise(values))
    ]
    return node.apply("+", [np.broadcast_to(table[:1], places.shape), *steps])


def _linear_classifier(node: Operation) -> list[Tensor]:
    given = node.attributes
    labels = given.get("classlabels_ints") or range(len(given.get("classlabels_strings", ())))
    scores = _scores(node, len(labels))
    label = _looked_up(node, np.array(labels), place_of_maximum(node, scores, 1))
    return [label, _transformed(node, scores)]


def _extracted(node: Operation) -> Tensor:
    data, places = node[0], node[1].ravel()
    if is_whole(places):
        return np.atleast_2d(data[..., places])
    if data.ndim != 1 or not is_whole(data):
        raise InputError("computed places may only pick from a list of labels")
    return _looked_up(node, data, places)[None]


def _support_vector_regressor(node: Operation) -> Tensor:
    x, given = _rows(node), node.attributes
    if given["one_class"] or not given["n_supports"]:
        raise InputError("expected a regression with support vectors")
    node.units.refuse_run("runtimes work out its kernel in ways that round differently")
    vectors = _stored(node, "support_vectors").reshape(given["n_supports"], x.shape[1])
    gamma, offset, degree = rationals(_stored(node, "kernel_params"))
    if (kernel := given["kernel_type"]) == b"RBF":
        z = reduced(node, "+", node.stepwise("(x - v)^2", x=x[:, None], v=vectors), (2,))[..., 0]
    else:
        z = affine_map(node, x, vectors.T, None)
    if kernel not in _KERNELS:
        raise InputError(f"unknown kernel {quoted(kernel)}")
    values = node.stepwise(_KERNELS[kernel], z=z, g=gamma, c=offset, d=degree)
    weights = _stored(node, "coefficients")[:, None]
    return _transformed(node, affine_map(node, values, weights, _stored(node, "rho")))


_KERNELS = {
    b"LINEAR": "z",
    b"RBF": "exp(-g*z)",
    b"POLY": "(g*z + c)^d",
    b"SIGMOID": "tanh(g*z + c)",
}
_OPERATORS: dict[str, Operator] = {
    "Scaler": _scaler,
    "Binarizer": _binarizer,
    "Normalizer": _normalizer,
    "LinearRegressor": lambda node: _transformed(node, _scores(node, node.attributes["targets"])),
    "LinearClassifier": _linear_classifier,
    "SVMRegressor": _support_vector_regressor,
    "ArrayFeatureExtractor": _extracted,
    "ZipMap": lambda node: node[0],
}
OPERATORS = {f"ai.onnx.ml:{name}": operator for name, operator in _OPERATORS.items()}
