"""Models from real exporters evaluate as onnxruntime recorded, and as it does now."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from verify import Network, export_onnx

FOLDER = Path(__file__).parents[3] / "shared" / "onnx"
INDEX = json.loads((FOLDER / "index.json").read_text())
each_model = pytest.mark.parametrize("entry", INDEX, ids=lambda entry: entry["file"])


def outputs(network, point):
    return [float(low) for low, _ in network.enclose(np.asarray(point, np.float64))]


def test_every_model_is_indexed():
    assert {entry["file"] for entry in INDEX} == {path.name for path in FOLDER.glob("*.onnx")}


@each_model
def test_the_recorded_output_is_reproduced(entry):
    network = Network.load(FOLDER / entry["file"])
    (point,), (expected,) = entry["input_flat"].values(), entry["onnxruntime_output_flat"].values()
    assert outputs(network, point) == pytest.approx(expected, rel=1e-5, abs=1e-6)


@each_model
def test_fresh_inputs_evaluate_as_in_onnxruntime(entry):
    network = Network.load(FOLDER / entry["file"])
    session = onnxruntime.InferenceSession(FOLDER / entry["file"])
    (given,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    for x in np.random.default_rng(0).uniform(-1, 1, (3, *shape)).astype(np.float32):
        (expected,) = session.run(None, {given.name: x})
        assert outputs(network, x.ravel()) == pytest.approx(expected.ravel(), rel=1e-4, abs=1e-5)


@each_model
def test_export_gives_the_same_network_back(entry, tmp_path):
    network = Network.load(FOLDER / entry["file"])
    export = export_onnx(network, tmp_path / "copy.onnx", dtype="float32")
    assert export.exact == ("BatchNormalization" not in entry["operators"])
    assert (Network.load(export.path).net == network.net) == export.exact
