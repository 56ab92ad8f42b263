"""Small models, as PyTorch and scikit-learn export them, evaluate as onnxruntime recorded."""

import json
from pathlib import Path

import numpy as np
import pytest

from verify import Network, export_onnx

FOLDER = Path(__file__).parents[3] / "shared" / "onnx" / "exports"
INDEX = json.loads((FOLDER / "index.json").read_text())


def test_every_export_is_indexed():
    assert {entry["file"] for entry in INDEX} == {path.name for path in FOLDER.glob("*.onnx")}


@pytest.mark.parametrize("entry", INDEX, ids=lambda entry: entry["file"])
def test_the_recorded_outputs_are_reproduced(entry, tmp_path):
    network = Network.load(FOLDER / entry["file"])
    network.save(tmp_path / "copy.json")
    export_onnx(network, tmp_path / "copy.onnx", dtype="float32")
    for each in (network, *map(Network.load, tmp_path.iterdir())):
        for point in entry["points"]:
            x, expected = np.array(point["input"]), pytest.approx(point["onnxruntime"], abs=1e-5)
            assert [float(low) for low, _ in each.enclose(x)] == expected
            assert each.evaluate_numpy(x, "float32")[0].tolist() == expected
