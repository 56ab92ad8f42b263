"""The audit of the trained network in examples/ passes, and notices a network that is worse."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

from verify.cli import exit_code_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_residual_that_grows_within_its_bound_fails_the_audit(tmp_path):
    for path in EXAMPLES.glob("pinn*"):
        shutil.copy(path, tmp_path)
    claims = [str(tmp_path / "pinn.py"), "--jobs", "1"]
    audit = ["audit", *claims, "--baseline", str(tmp_path / "pinn_baseline.json")]
    assert exit_code_of(audit) == 0

    network = json.loads((tmp_path / "pinn.json").read_text())
    last = network["layers"][-1]
    last["bias"] = [str(Fraction(last["bias"][0]) + Fraction(1, 10**7))]
    (tmp_path / "pinn.json").write_text(json.dumps(network))
    assert exit_code_of(["run", *claims, "--out", str(tmp_path / "out")]) == 0
    assert exit_code_of(audit) == 1
