import sys

import numpy as np
import pytest
from onnx import helper, numpy_helper

from verify import Network

if sys.version_info >= (3, 15):  # it has no wheel there; elsewhere its absence is a failure
    pytest.importorskip("onnxruntime")
import onnxruntime

onnxruntime.set_default_logger_severity(4)


class Graph:
    """A model under construction. An operand is a name, or values for an initialiser."""

    def __init__(self, path, opset=17, dtype="float32", **shapes):
        self.path, self.opset, self.shapes = path, opset, shapes or {"x": [1, 2]}
        self.nodes, self.tensors, self.dtype = [], [], np.dtype(dtype)

    def constant(self, values):
        array = np.asarray(values)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.tensors.append(numpy_helper.from_array(array, f"c{len(self.tensors)}"))
        return self.tensors[-1].name

    def __call__(self, operator, *operands, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], f"n_{name}", **attributes))
        return name

    def model(self, *outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self.dtype), shape)
            for name, shape in self.shapes.items()
        ]
        results = map(helper.make_empty_tensor_value_info, outputs or self.nodes[-1].output)
        graph = helper.make_graph(self.nodes, "test", inputs, list(results), self.tensors)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def load(self, *outputs):
        self.path.write_bytes(self.model(*outputs).SerializeToString())
        return Network.load(self.path)

    def feeds(self):
        random = np.random.default_rng(0)
        return {
            name: np.asarray(
                random.uniform(-2, 2, [n if type(n) is int else 1 for n in shape]), self.dtype
            )
            for name, shape in self.shapes.items()
        }

    def session(self, *outputs):
        return session_of(self.model(*outputs).SerializeToString())

    def run(self, *outputs):
        return run_model(self.model(*outputs).SerializeToString(), self.feeds())

    def check(self, *outputs):
        """Load the model, and compare it with onnxruntime."""
        network = self.load(*outputs)
        expected = np.concatenate([each.ravel() for each in self.run(*outputs)]).tolist()
        point = np.concatenate([each.ravel() for each in self.feeds().values()])
        found = [float(low) for low, _ in network.enclose(point, 6)]
        assert found == pytest.approx(expected, abs=1e-4 * max(1, *map(abs, expected)))
        return network


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def run_model(model, feeds):
    return session_of(model).run(None, feeds)


@pytest.fixture(scope="session")
def graph(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.onnx"
    return lambda *given, **shapes: Graph(path, *given, **shapes)


@pytest.fixture(scope="session")
def runtime():
    return run_model
