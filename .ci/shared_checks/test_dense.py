"""Branch and bound on networks from outside the project, against their known values."""

import json
from pathlib import Path

import numpy as np
import pytest
from gmpy2 import mpq

from verify import Box, Network, max_error, min_error, prove
from verify.cli import exit_code_of
from verify.kernel.certificate import check_certificate, write_certificate

SHARED = Path(__file__).parents[3] / "shared"
CASES = json.loads((SHARED / "cases" / "cases.json").read_text())


def certified(statement):
    verdict = prove(statement, timeout=120)
    assert (verdict.status, verdict.method) == ("proved", "branch and bound")
    assert check_certificate(write_certificate(verdict)).exact == verdict.exact
    return verdict


@pytest.mark.parametrize("name", ["dense_2_32_32_32_1.json", "dense_4_16_16_1.json"])
def test_the_known_maximum(name):
    (case,) = (case for case in CASES if case["file"] == name)
    box = Box(**dict(zip(case["variables"], case["domain"])))
    quantity, known = max_error(Network.load(SHARED / "cases" / name), on=box), mpq(case["max"])
    assert certified(quantity).exact == known
    assert prove(quantity <= known - mpq(1, 10**100)).status == "refuted"


@pytest.mark.parametrize(
    ("name", "spans"),
    [
        ("matlab_acasxu_1_1", [("-0.31", "-0.3"), ("-0.01", "0.01"), 0, *[("0.3", "0.4")] * 2]),
        ("pytorch_leaky_relu", [("0.49", "0.51")]),
    ],
)
def test_the_range_of_an_exported_network_holds_its_samples(name, spans):
    network = Network.load(SHARED / "onnx" / f"{name}.onnx")
    spans = spans * (int(network.inputs) // len(spans))
    box = Box(**{f"x{i}": span for i, span in enumerate(spans)})
    low, high = (
        certified(measure(network, on=box, output=0)) for measure in (min_error, max_error)
    )
    ends = np.array(box.region.parts[0].spans, float).T
    samples = network.evaluate_numpy(np.random.default_rng(0).uniform(*ends, (5000, len(spans))))
    assert low.exact < samples[:, 0].min() < samples[:, 0].max() < high.exact
    for verdict in (low, high):
        assert network.enclose(verdict.witness)[0][0] == verdict.exact


# The normalised boxes of properties 1 and 3 of ACAS Xu. Network 1_1 is published as meeting both.
FAR = [("0.6", "0.679857769"), ("-0.5", "0.5"), ("-0.5", "0.5"), ("0.45", "0.5"), ("-0.5", "-0.45")]
AHEAD = [
    ("-0.303531156", "-0.298552812"),
    ("-0.009549297", "0.009549297"),
    ("0.493380324", "0.5"),
    *[("0.3", "0.5")] * 2,
]


@pytest.mark.parametrize(
    ("box", "condition", "code"),
    [
        (FAR, "(>= Y_0 3.991125645861615)", 0),
        (AHEAD, "(and (<= Y_0 Y_1) (<= Y_0 Y_2) (<= Y_0 Y_3) (<= Y_0 Y_4))", 0),
        (AHEAD, "(or (<= Y_0 Y_1) (<= Y_0 Y_2) (<= Y_0 Y_3) (<= Y_0 Y_4))", 1),
    ],
)
def test_properties_of_acas_xu(tmp_path, box, condition, code):
    lines = [f"(declare-const {name}_{i} Real)" for name in "XY" for i in range(5)]
    lines += [f"(assert (<= {low} X_{i} {high}))" for i, (low, high) in enumerate(box)]
    path, proof = tmp_path / "p.vnnlib", tmp_path / "proof.json"
    path.write_text("\n".join([*lines, f"(assert {condition})"]))
    model = SHARED / "onnx" / "matlab_acasxu_1_1.onnx"
    assert (
        exit_code_of(["check", str(model), f"--property={path}", f"--certificate={proof}"]) == code
    )
    assert exit_code_of(["replay", str(proof)]) == 0
