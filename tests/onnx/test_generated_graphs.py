"""Random graphs of linear operators and activations evaluate as in onnxruntime."""

import math

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from onnx import TensorProto, numpy_helper


class Grower:
    """Each method adds an operator on `x`, of shape `shape`, or returns None if it does not fit."""

    def __init__(self, g, random):
        self.g, self.random = g, random
        self.shapes = {name: feed.shape for name, feed in g.feeds().items()}

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def size(self, least=1):
        return int(self.random.integers(least, 4))

    def axis(self, rank):
        return int(self.random.integers(-rank if self.g.opset >= 11 else 0, rank))

    def floats(self, *shape):
        values = self.random.uniform(0.25, 2, shape) * self.random.choice([-1, 1], shape)
        return np.asarray(values, np.float32)

    def weights(self, *shape):
        values = np.asarray(self.floats(*shape) * (self.random.random(shape) < 0.85), np.float32)
        return self.pick([values, self.g("Constant", value=numpy_helper.from_array(values))])

    def broadcasting(self, shape):
        return [self.pick([1, size]) for size in shape[self.random.integers(len(shape) + 1) :]]

    def partner(self, shape):
        same = [name for name, other in self.shapes.items() if other == shape]
        return self.pick([self.pick(same), self.weights(*self.broadcasting(shape))])

    def listed(self, operator, x, since, name, values):
        if self.g.opset >= since:
            return self.g(operator, x, np.array(values))
        return self.g(operator, x, **{name: values})

    def unary(self, x, shape):
        return self.g(
            self.pick(["Relu", "Sigmoid", "Tanh", "Abs", "Neg", "Identity", "Dropout"]), x
        )

    def smooth(self, x, shape):
        return self.g(self.pick(["Exp", "Cos"]), self.g("Tanh", x))

    def leaky(self, x, shape):
        return self.g("LeakyRelu", x, **self.pick([{}, {"alpha": float(self.floats())}]))

    def cast(self, x, shape):
        return self.g("Cast", self.g("Cast", x, to=TensorProto.DOUBLE), to=TensorProto.FLOAT)

    def add(self, x, shape):
        return self.g(self.pick(["Add", "Sub"]), *[x, self.partner(shape)][:: self.pick([1, -1])])

    def scale(self, x, shape):
        factor = self.floats(*self.broadcasting(shape))
        return self.g(*self.pick([("Mul", x, factor), ("Mul", factor, x), ("Div", x, factor)]))

    def extreme(self, x, shape):
        others = [self.partner(shape) for _ in range(self.size(0))]
        return self.g(self.pick(["Min", "Max"]), *others, x)

    def clip(self, x, shape):
        ends = {name: self.floats() for name in ("min", "max") if self.random.random() < 0.7}
        if self.g.opset >= 11:
            return self.g("Clip", x, ends.get("min", ""), ends.get("max", ""))
        return self.g("Clip", x, **dict(zip(ends, sorted(map(float, ends.values())))))

    def matmul(self, x, shape):
        if not shape:
            return None
        batch = self.broadcasting(shape[:-2])
        if self.pick([True, False]):
            k = shape[-1]
            return self.g("MatMul", x, self.weights(*self.pick([[k], [*batch, k, self.size()]])))
        k = shape[-2:][0]
        return self.g("MatMul", self.weights(*self.pick([[k], [*batch, self.size(), k]])), x)

    def gemm(self, x, shape):
        if len(shape) != 2:
            return None
        flip_x, flip_w, first = (self.pick([0, 1]) for _ in range(3))
        rows, columns = shape[::-1] if flip_x else shape
        n = self.size()
        matrix, result = ((columns, n), (rows, n)) if first else ((n, rows), (n, columns))
        operands = [x, self.weights(*(matrix[::-1] if flip_w else matrix))][:: 1 if first else -1]
        if self.g.opset < 11 or self.pick([True, False]):
            operands.append(self.weights(*self.broadcasting(result)))
        a, b = (flip_x, flip_w) if first else (flip_w, flip_x)
        alpha, beta = map(float, self.floats(2))
        return self.g("Gemm", *operands, transA=a, transB=b, alpha=alpha, beta=beta)

    def conv(self, x, shape):
        if not 3 <= len(shape) <= 5:
            return None
        sizes, group = shape[2:], self.pick([1, shape[1]])
        kernel = [min(self.size(), size) for size in sizes]
        given = {"group": group, "strides": [self.size() for _ in sizes]}
        if mode := self.pick(["", "", "VALID", "SAME_UPPER", "SAME_LOWER"]):
            # onnxruntime lets the padding go negative where a stride is longer than the kernel.
            given |= {"auto_pad": mode, "strides": list(map(min, given["strides"], kernel))}
        else:
            gaps = [self.pick([1, 2]) for _ in sizes]
            pads = [(k - 1) * (gap - 1) for k, gap in zip(kernel, gaps)]
            given |= {"dilations": gaps, "pads": pads + [self.pick([0, 1]) for _ in sizes]}
        maps = group * self.pick([1, 2])
        bias = self.pick([[], [self.floats(maps)]])
        return self.g("Conv", x, self.weights(maps, shape[1] // group, *kernel), *bias, **given)

    def normalise(self, x, shape):
        if len(shape) < 2:
            return None
        scale, bias, mean, variance = self.floats(4, shape[1])
        given = self.pick([{}, {"epsilon": 0.25}])
        return self.g("BatchNormalization", x, scale, bias, mean, abs(variance), **given)

    def flatten(self, x, shape):
        return (
            self.g("Flatten", x, axis=self.pick([self.axis(len(shape)), len(shape)]))
            if shape
            else None
        )

    def reshape(self, x, shape):
        options = [
            [-1],
            [1, -1],
            [1, 1, math.prod(shape)],
            *([[0, -1], [1, shape[0], -1]] if shape else []),
        ]
        return self.g("Reshape", x, np.array(self.pick(options)))

    def reshape_by_shape(self, x, shape):
        if not shape:
            return None
        batch = self.g("Gather", self.g("Shape", x), np.array([0]))
        return self.g("Reshape", x, self.g("Concat", batch, np.array([-1]), axis=0))

    def squeeze(self, x, shape):
        if 1 in shape and self.pick([True, False]):
            return self.listed("Squeeze", x, 13, "axes", [shape.index(1)])
        return self.g("Squeeze", x)

    def unsqueeze(self, x, shape):
        return self.listed("Unsqueeze", x, 13, "axes", [self.axis(len(shape) + 1)])

    def transpose(self, x, shape):
        order = {"perm": self.random.permutation(len(shape)).tolist()}
        return self.g("Transpose", x, **self.pick([{}, order])) if shape else None

    def concat(self, x, shape):
        other = self.pick([x, self.weights(*shape)])
        return self.g("Concat", other, x, axis=self.axis(len(shape))) if shape else None

    def gather(self, x, shape):
        if not shape:
            return None
        axis = self.axis(len(shape))
        places = self.random.integers(-shape[axis], shape[axis], self.pick([(), (3,), (1, 2)]))
        return self.g("Gather", x, places, axis=axis)

    def slice(self, x, shape):
        if not shape:
            return None
        start, axis = self.pick([-99, -2, 0, 1, 99]), self.axis(len(shape))
        if self.g.opset < 10:
            return self.g("Slice", x, starts=[start], ends=[self.pick([-1, 2, 99])], axes=[axis])
        step = self.pick([1, 2, -1, -2])
        end = self.pick([-1, 0, 2, 99 * step, 2**62 * np.sign(step)])
        return self.g("Slice", x, *np.array([[start], [end], [axis], [step]]))

    def grow(self, step):
        x, sizes = list(self.shapes)[-1], (len(self.g.nodes), len(self.g.tensors))
        if (name := getattr(self, step)(x, self.shapes[x])) is not None:
            (value,) = self.g.run(name)
            if 0 < value.size <= 100:
                self.shapes[name] = value.shape
                return
        del self.g.nodes[sizes[0] :], self.g.tensors[sizes[1] :]


STEPS = [
    *["unary"] * 3,
    *("smooth", "leaky", "cast", "add", "scale", "extreme", "clip", "normalise"),
    *("matmul", "gemm", "conv") * 2,
    *("flatten", "reshape", "reshape_by_shape", "squeeze", "unsqueeze", "transpose"),
    *("concat", "gather", "slice"),
]
SHAPES = [[3], [1, 2], ["N", 3], [2, 2], [3, 2], [None, 2, 4], [1, 2, 3, 4], [2, 1, 2, 2, 3]]


def test_generated_graphs_evaluate_as_in_onnxruntime(graph):
    seen = set()

    @settings(
        max_examples=200,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        opset=st.sampled_from([8, 9, 10, 11, 12, 13, 15, 18, 21]),
        shapes=st.lists(st.sampled_from(SHAPES), min_size=1, max_size=2),
        steps=st.lists(st.sampled_from(STEPS), min_size=2, max_size=7),
        seed=st.integers(0, 2**32),
    )
    def check(opset, shapes, steps, seed):
        g = graph(opset, **dict(zip("yx", shapes)))
        grower = Grower(g, np.random.default_rng(seed))
        for step in steps:
            grower.grow(step)
        names = list(grower.shapes)
        g.check(g("Identity", names[-1]), g("Identity", grower.pick(names)))
        seen.update(node.op_type for node in g.nodes)

    check()
    assert len(seen) > 28
