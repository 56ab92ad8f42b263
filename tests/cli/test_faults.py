"""Faults that users of other verifiers have met. Those of ONNX import are in tests/onnx."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from verify import Box, InputError, Network, inputs, prove, relu, sup_error
from verify.kernel.errors import InternalError
from verify.kernel.ledger import Ledger
from verify.suite.loading import select
from verify.suite.tasks import Terms, run_here

(x,) = inputs("x")
RAMP = Network([x], [relu(x)])


def test_an_empty_domain_is_refused(netproof, ramp):
    netproof("check", ramp, "--domain", "x=3/2:1/2", "--bound", 0).refuses("empty", "3/2", "1/2")
    with pytest.raises(InputError, match="empty"):
        Box(x=("3/2", "1/2"))
    with pytest.raises(InputError, match="empty"):
        Box(x=(0, 1)).where("x >= 2")


def test_an_input_fixed_to_a_point_is_still_checked(netproof, ramp):
    result = netproof("check", ramp, "--domain", "x=1:1", "--bound", "1/2", "--json")
    assert (result.code, result.json["verdict"], result.json["witness"]) == (1, "refuted", ["1"])


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_two_copies_of_a_network_cancel(netproof, network_file, activation):
    # Far too many cells to visit: only cancellation can end this in time.
    weights = [[(i * i * 7 + j * j * j + i * j) % 23 - 11 for j in range(12)] for i in range(12)]
    net = network_file(*[(weights, activation)] * 5, (weights[:1], "identity"), inputs=12)
    domain = [f"--domain=x{i}=-1:1" for i in range(12)]
    result = netproof("check", net, "--target", net, *domain, "--bound=0", "--timeout=20", "--json")
    assert (result.code, result.json["upper"]) == (0, "0")


def test_there_is_no_hidden_tolerance():
    largest = sup_error(RAMP, 0, on=Box(x=(0, 1)))
    assert prove(largest <= 1).status == "proved"
    assert prove(largest < 1).status == "refuted"
    assert prove(largest <= "1 - 10^-1000").status == "refuted"


@pytest.mark.parametrize("k", [*range(1, 21), 38, 45, 308, 324, 5000])
def test_a_threshold_near_a_tolerance(netproof, network_file, k):
    net = network_file(([[1], [-1]], "relu"), ([[1, -1]], "identity"))
    check = ("check", net, "--domain", "x=-1:1", "--bound", f"10^-{k}", "--target")
    assert netproof(*check, "x").code == 0
    assert netproof(*check, f"x + 2*10^-{k}*x").code == 1


@pytest.mark.parametrize("fault", [ZeroDivisionError, ValueError, StopIteration, OSError])
def test_an_exception_inside_the_search_is_never_a_proof(netproof, ramp, monkeypatch, fault):
    def broken(ledger, step):
        raise fault

    monkeypatch.setattr(Ledger, "apply", broken)
    result = netproof("check", ramp, "--domain", "x=0:1", "--bound", 2, "--certificate", "c.json")
    assert (result.code, result.out) == (4, "")
    assert not Path("c.json").exists()
    Path("paper.py").write_text(
        "from verify import Box, Network, claim, sup_error\n"
        "@claim\n"
        "def bounded():\n"
        "    return sup_error(Network.load('ramp.json'), 0, on=Box(x=(0, 1))) <= 2\n"
    )
    with pytest.raises(InternalError):
        run_here(*select(["paper.py"]), Terms())


@pytest.mark.parametrize(("witness", "code"), [("1", 0), ("1 + 1e-12", 1), ("1 + 2^-9999", 1)])
def test_a_witness_just_outside_the_domain_is_rejected(netproof, ramp, witness, code):
    netproof("check", ramp, "--domain", "x=0:1", "--bound", "1/2", "--certificate", "c.json")
    document = json.loads(Path("c.json").read_text())
    document |= {"proof": [{"rule": "witness", "point": [witness]}], "upper": "inf"}
    Path("c.json").write_text(json.dumps(document))
    result = netproof("replay", "c.json")
    assert (result.code, "outside the domain" in result.out) == (code, bool(code))


def test_a_power_of_a_ball_around_zero_is_finite(netproof, network_file):
    net = network_file(([[1]], "gaussian"))
    result = netproof("check", net, "--target", "x^2", "--domain", "x=-1:1", "--json")
    assert result.code == 0
    lower, upper = Fraction(result.json["lower"]), Fraction(result.json["upper"])
    assert lower <= 1 <= upper < lower + Fraction(1, 10**9)
