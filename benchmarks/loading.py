"""Loading a dense ONNX model and evaluating it exactly, at three sizes a factor of four apart."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.harness import Row, measure, require
from verify import Network

_LAYERS = 4


def _write_model(path: Path, width: int) -> tuple[list[float], list[float]]:
    """Returns an input, and the outputs there by NumPy."""
    random, nodes, tensors = np.random.default_rng(width), [], []
    values = point = random.uniform(-1, 1, width)
    for k in range(_LAYERS):
        weights, bias = (
            (random.normal(size=shape) * (2 / width) ** 0.5).astype(np.float32)
            for shape in ((width, width), width)
        )
        tensors += map(numpy_helper.from_array, (weights, bias), (f"w{k}", f"b{k}"))
        nodes.append(helper.make_node("Gemm", [f"x{k}", f"w{k}", f"b{k}"], [f"z{k}"], transB=1))
        nodes.append(helper.make_node("Relu", [f"z{k}"], [f"x{k + 1}"]))
        values = np.maximum(weights @ values + bias, 0)
    first, last = (
        helper.make_tensor_value_info(f"x{k}", TensorProto.FLOAT, ["N", width])
        for k in (0, _LAYERS)
    )
    graph = helper.make_graph(nodes, "dense", [first], [last], tensors)
    path.write_bytes(helper.make_model(graph).SerializeToString())
    return point.tolist(), values.tolist()


def _load_and_evaluate(path: Path, point: list[float]) -> Callable[[], list[float]]:
    return lambda: list(map(float, Network.load(path).evaluate(np.array(point))))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for width, megabytes in ((250, 200), (500, 450), (1000, 1500)):
            path = Path(folder) / f"{width}.onnx"
            point, expected = _write_model(path, width)
            timing = measure(_load_and_evaluate, path, point, repeats=1)
            require(timing.seconds and np.allclose(timing.answer, expected), f"width {width}")
            work = f"Load and evaluate {_LAYERS * width * (width + 1):,} parameters from ONNX"
            yield Row(work, timing, most_megabytes=megabytes)
