"""onnxruntime, with its optimiser off, never breaks a proved bound on a generated graph."""

import os
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto, helper

from verify import Box, InputError, sup_error
from verify.kernel.floats.rounding import FORMATS
from verify.search.float_run import FloatSearch
from verify.search.options import Options

GRAPHS = int(os.environ.get("NETPROOF_GRAPHS", "50"))


class Grower:
    """Each method adds operators on values of shape [1, 2]."""

    def __init__(self, g, random):
        self.g, self.random, self.values = g, random, ["x"]
        info = np.finfo(g.dtype)
        self.code = helper.np_dtype_to_tensor_dtype(g.dtype)
        large = [4 / float(info.eps), float(info.max) ** 0.5, float(info.max) / 2]
        tiny = [float(info.eps), float(info.tiny), 8 * float(info.smallest_subnormal)]
        self.sizes = [1.0] * 9 + [0.0, *large, large[0], *tiny]

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def numbers(self, *shape):
        sizes = self.random.choice(self.sizes, self.pick([shape, ()]))
        factors = self.pick([np.ones(shape), self.random.uniform(0.5, 1.5, shape)])
        return np.asarray(sizes * factors * self.random.choice([-1, 1], shape))

    def other(self):
        return self.pick([self.pick(self.values), self.numbers(2)])

    def cancelling(self, x):
        c = self.numbers(2)
        there, back = self.pick([("Add", "Sub"), ("Mul", "Div"), ("Div", "Mul")])
        return self.g(back, self.g(there, x, c), c)

    def cancelling_layers(self, x):
        c = self.numbers(2)
        return self.g("Gemm", self.g("Gemm", x, np.eye(2), c), np.eye(2), -c)

    def gemm(self, x):
        scales = {name: float(np.float32(self.numbers())) for name in ("alpha", "beta")}
        return self.g("Gemm", x, self.numbers(2, 2), self.other(), **self.pick([{}, scales]))

    def matmul(self, x):
        return self.g("MatMul", x, self.numbers(2, 2))

    def binary(self, x):
        return self.g(
            self.pick(["Add", "Sub", "Max", "Min", "Mul", "Div", "PRelu"]), x, self.other()
        )

    def scaled(self, x):
        return self.g(self.pick(["Mul", "Div"]), x, self.numbers(2))

    def unary(self, x):
        return self.g(self.pick(UNARY), x)

    def power(self, x):
        return self.g("Pow", self.g("Abs", x), self.pick([2.0, 3.0, 0.5, -1.0, 1.5]))

    def reduced(self, x):
        total = self.g(f"Reduce{self.pick(REDUCTIONS)}", x, np.array([1]))
        return self.g("Sub", x, total)

    def outer(self, x):
        return self.g("MatMul", x, self.g("Concat", x, self.pick(self.values), axis=0))

    def chosen(self, x):
        test = self.g(self.pick(["Greater", "LessOrEqual", "Equal"]), x, self.other())
        branch = self.pick([self.unary, self.scaled])(x)
        return self.g("Where", test, *[branch, self.other()][:: self.pick([1, -1])])

    def leaky(self, x):
        return self.g("LeakyRelu", x, alpha=float(np.float32(self.numbers())))

    def clip(self, x):
        return self.g("Clip", x, self.numbers(), self.numbers())

    def cast(self, x):
        code = self.pick([TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE])
        return self.g("Cast", self.g("Relu", self.g("Cast", x, to=code)), to=self.code)

    def normalise(self, x):
        scale, bias, mean, variance = (self.numbers(2) for _ in range(4))
        return self.g("BatchNormalization", x, scale, bias, mean, abs(variance))

    def grow(self):
        for _ in range(self.random.integers(1, 5)):
            self.values.append(getattr(self, self.pick(STEPS))(self.values[-1]))


STEPS = [
    *("cancelling", "cancelling_layers", "gemm", "matmul", "binary", "scaled", "unary", "unary"),
    *("leaky", "clip", "cast", "normalise", "unary", "power", "reduced", "outer", "chosen"),
]
UNARY = [
    *("Relu", "Abs", "Neg", "Tanh", "Sigmoid", "Exp", "Cos", "Sin", "Tan", "Atan", "Sinh", "Erf"),
    *("Sqrt", "Log", "Reciprocal", "Floor", "Sign", "Gelu", "Elu", "Selu", "Softplus", "Softsign"),
    *("Mish", "HardSigmoid", "HardSwish", "Softmax", "LogSoftmax"),
]
REDUCTIONS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]


def outcome(g, random):
    """Bounds are tightest, and so most easily broken, on a single point and on a small box."""
    centre = random.uniform(-2, 2, 2).astype(g.dtype)
    points = centre + random.choice([0, 0, 0.01, 1]) * random.uniform(0, 1, (8, 2))
    points = points.astype(g.dtype)
    ends = [tuple(map(Fraction, (min(axis), max(axis)))) for axis in points.T.tolist()]
    try:
        network = g.load()
        problem = sup_error(network, on=Box(a=ends[0], b=ends[1])).problem
        bound = FloatSearch(problem, FORMATS[g.dtype.name], Options.within(60)).drift
    except InputError:
        return "refused"
    try:
        session = g.session()
    except Exception as error:
        assert "NOT_IMPLEMENTED" in str(error)
        return "no kernel"
    if bound == np.inf:
        return "no bound"
    for point, ours in zip(points, network.evaluate_numpy(points, g.dtype)):
        (theirs,) = session.run(None, {"x": point[None]})
        for run in (theirs[0], ours):
            for value, (low, high) in zip(run.tolist(), network.enclose(point, 40)):
                assert low - bound <= Fraction(value) <= high + bound
    return "bounded"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_no_run_breaks_a_proved_bound(graph, dtype):
    seen = Counter()
    for seed in range(GRAPHS):
        g, random = graph(20, dtype, x=[1, 2]), np.random.default_rng(seed)
        with np.errstate(all="ignore"):
            Grower(g, random).grow()
            try:
                seen[outcome(g, random)] += 1
            except Exception as error:
                error.add_note(f"seed {seed}: {[node.op_type for node in g.nodes]}")
                raise
    assert seen["bounded"] > GRAPHS / 3, seen
