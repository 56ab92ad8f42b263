"""`check --property`: VNN-LIB files of both versions, against z3 and at exact ties."""

import gzip
import json
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
import z3

from verify import (
    Box,
    Network,
    activation,
    derivative,
    export_vnnlib,
    inputs,
    max_error,
    relu,
    stack,
    sup_error,
)
from verify.kernel import limits

ONE = "(declare-const X_0 Real) (declare-const Y_0 Real)\n"
UNIT = ONE + "(assert (>= X_0 0)) (assert (<= X_0 1))\n"
TWO = """(vnnlib-version <2.0>)
(declare-network net (declare-input X float32 [2, 2]) (declare-output Y real []))
"""


@pytest.fixture
def ask(netproof):
    """The command's result, once the certificate of a decided property has replayed."""

    def run(network, text):
        Path("p.vnnlib").write_bytes(text.encode())
        result = netproof("check", network, "--property=p.vnnlib", "--json", "--certificate=c.json")
        if result.code in (0, 1):
            replayed = netproof("replay", "c.json", "--json")
            assert replayed.code == 0 and replayed.json["verdict"] == result.json["verdict"]
            assert result.json["answer"] == ("unsat", "sat")[result.code]
        return result

    return run


@pytest.mark.parametrize(
    ("condition", "witness"),
    [
        ("(>= Y_0 1)", "1"),
        ("(> Y_0 1)", None),
        ("(>= Y_0 1.00000000000000000000000000001)", None),
        ("(and (>= Y_0 1) (< X_0 1))", None),
        ("(and (>= Y_0 1) (> X_0 0.999999999999))", "1"),
        ("(and (> Y_0 0.5) (<= (* 1e-30 Y_0) 0.5e-30))", None),
        ("(and (< Y_0 0.5) (= (* 3e-9 Y_0) 1e-9))", "1/3"),
        ("(and (> X_0 1) (>= Y_0 0))", None),
        ("(!= Y_0 X_0)", None),
        ("(not (=> (<= 0.25 X_0 0.25) (> Y_0 (/ 1 4))))", "1/4"),
        ("(or (> Y_0 1) (<= (- Y_0) (- 1)))", "1"),
        ("(or (and (<= X_0 0.5) (>= Y_0 0.6)) (and (>= X_0 0.7) (<= Y_0 0.6)))", None),
        ("(or (and (<= X_0 0.5) (>= Y_0 0.6)) (and (>= X_0 0.6) (<= Y_0 0.6)))", "3/5"),
        ("(or (and (>= X_0 2) (>= Y_0 0)) (< Y_0 0))", None),
    ],
)
def test_ties_are_decided_exactly(ask, ramp, condition, witness):
    result = ask(ramp, f"{UNIT}(assert {condition})")
    assert (result.code, result.json["witness"]) == ((1, [witness]) if witness else (0, None))


def random_condition(random, depth):
    if depth:
        parts = (random_condition(random, random.randrange(depth)) for _ in range(3))
        return f"({random.choice(['and', 'and', 'or'])} {' '.join(parts)})"
    left, right = random.sample(["X_0", "X_1", "Y_0", "Y_1", "(- Y_1 X_0)", "0", "1", "1"], 2)
    return f"({random.choice(['<', '<=', '>', '>=', '='])} {left} {right})"


@pytest.mark.parametrize("seed", range(40))
def test_the_answer_is_z3s(ask, seed):
    def outputs(x, y, rectify):
        return [rectify(x - y) - rectify(y), 1 - 2 * rectify(rectify(x) + y - 1)]

    variables = inputs("x y")
    Network(variables, outputs(*variables, relu)).save("net.json")
    text = "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0", "Y_1"))
    text += "(assert (<= (- 1) X_0 1)) (assert (<= (- 1) X_1 1)) (assert (>= Y_1 (- 9)))"
    text += f"(assert (or (> Y_1 1) {random_condition(Random(seed), 2)}))"
    solver, xs = z3.Solver(), z3.Reals("X_0 X_1")
    solver.from_string(text)
    values = outputs(*xs, lambda z: z3.If(z > 0, z, 0))
    solver.add(*(y == value for y, value in zip(z3.Reals("Y_0 Y_1"), values)))
    result = ask("net.json", text).json
    assert result["answer"] == str(solver.check())
    solver.add(*(x == z3.RealVal(at) for x, at in zip(xs, result["witness"] or ())))
    assert result["answer"] == str(solver.check())


def test_tensors_are_flattened_by_rows(ask, network_file):
    net = network_file(([[0, 1, 0, 0]], "identity"), inputs=4)
    assert ask(net, TWO + "(assert (!= Y X[0,1]))").code == 0
    assert ask(net, TWO + "(assert (!= Y X [1, 0]))").code == 1


def test_a_smooth_network_is_decided(ask, network_file):
    net = network_file(([[1]], "tanh"))
    assert ask(net, UNIT + "(assert (>= Y_0 0.7616)) (assert (>= Y_0 0.1))").code == 0
    (x,) = ask(net, UNIT + "(assert (>= Y_0 0.76)) (assert (> X_0 0))").json["witness"]
    assert 0.9962 < Fraction(x) <= 1


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_an_export_reads_back_with_its_known_answer(netproof, version):
    x, y = inputs("x y")
    net, box = Network([x, y], [relu(x - y), y]), Box(x=(0, 1), y=(0, 1)) | Box(x=(2, 3), y=3)
    for statement in (max_error(net, on=box) <= 3, sup_error(net, on=box) < 3):
        export = export_vnnlib(statement, "case.vnnlib", version=version)
        assert ("declare-network" in export.path.read_text()) == (version == "2.0")
        result = netproof("check", "case.onnx", "--property", "case.vnnlib")
        assert result.out.split()[0] == export.answer == ("sat" if result.code else "unsat")


def test_a_file_may_be_packed_or_saved_on_windows(netproof, ramp, monkeypatch):
    text = "\ufeff; caf\xe9 (\n" + UNIT + "(assert (> Y_0 1)) ; )"
    packed = gzip.compress(text.replace("\n", "\r\n").encode() + b" " * 2000)
    Path("p.vnnlib.gz").write_bytes(packed)
    assert netproof("check", ramp, "--property", "p.vnnlib.gz").code == 0
    Network.load(ramp).save("net.json.gz")
    assert json.loads(gzip.decompress(Path("net.json.gz").read_bytes()))["inputs"] == 1
    assert netproof("check", "net.json.gz", "--property", "p.vnnlib.gz").code == 0
    Path("cut.vnnlib.gz").write_bytes(packed[:-9])
    netproof("check", ramp, "--property", "cut.vnnlib.gz").refuses("cut.vnnlib.gz", "damaged")
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    netproof("check", ramp, "--property", "p.vnnlib.gz").refuses("unpacks to more than")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "declares 0 input(s)"),
        (ONE, "asserts nothing"),
        (UNIT + "(check-sat)\n(assert (> Y_0 1))", "line 4: an assert after check-sat"),
        (UNIT + "(assert (> Y_0 1)", "line 3: this '(' is never closed"),
        (UNIT + "(assert (> Y_0 1)))", "line 3: expected '('"),
        (UNIT + "(assert\n(> Y_1 1))", "line 4: 'Y_1' is neither"),
        (UNIT + "(assert (> Y_0 0,5))", "'0,5' is neither"),
        (UNIT + "(assert (> Y_0 1e999999999))", "line 3"),
        (UNIT + "(assert (> Y_0 1) (> Y_0 2))", "one condition"),
        (UNIT + "(assert (> (* Y_0 X_0) 1))", "not linear"),
        (UNIT + "(assert (> (/ Y_0 0) 1))", "division by zero"),
        (UNIT + "(asert (> Y_0 1))", "'asert' is unknown"),
        (UNIT + "(assert (>= X_0 1.5))", "the domain is empty"),
        (UNIT + "(declare-const X_1 Real)", "the network has 1 input(s)"),
        (UNIT + "(assert (!= X_0 Y_0))" * 30, "passes the limit"),
        (UNIT + "(assert" + "(not " * 100, "nested"),
        (ONE.replace("Real", "Int"), "must be real"),
        (TWO.replace("2, 2", "1") + "(assert (> X[1] 0))", "no element"),
        (TWO.replace("2, 2", "1") * 2, "a second network"),
        ("(vnnlib-version <3.0>)", "<3.0>"),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(ask, ramp, text, message):
    ask(ramp, text).refuses("p.vnnlib", message)


def test_options_that_would_be_ignored_or_lose_a_file_are_refused(netproof, ramp):
    Path("p.vnnlib").write_text(UNIT)
    for option in ("--bound=1", "--norm=sup", "--domain=x=0:1", "--float=float32", "--digits=3"):
        netproof("check", ramp, "--property=p.vnnlib", option).refuses(option.split("=")[0])
    netproof("check", ramp, "--property=p.vnnlib", "--certificate=p.vnnlib").refuses("overwrite")
    netproof("check", ramp).refuses("--domain")


@pytest.mark.parametrize(
    ("condition", "old", "new"),
    [
        ("(> Y_0 1)", '"relation":">"', '"relation":">="'),
        ("(> Y_0 1)", '"bound":"1"', '"bound":"1-2^-99"'),
        ("(>= Y_0 2)", '"bound":"2"', '"bound":"1"'),
        ("(>= Y_0 2)", '["0","1"]', '["0","2"]'),
        ("(and (>= Y_0 1) (< X_0 1))", '"penalty":"1"', '"penalty":"-1"'),
        ("(>= Y_0 1)", '"relation":">="', '"relation":">"'),
        ("(>= Y_0 1)", '"proof":["1"]', '"proof":["1+2^-99"]'),
    ],
)
def test_a_changed_certificate_is_rejected(ask, netproof, ramp, condition, old, new):
    ask(ramp, f"{UNIT}(assert {condition})")
    text = Path("c.json").read_text()
    assert old in text
    Path("c.json").write_text(text.replace(old, new))
    assert netproof("replay", "c.json").code == 1


def test_every_case_needs_its_proof(ask, netproof, ramp):
    ask(ramp, UNIT + "(assert (or (> Y_0 1) (<= Y_0 -1)))")
    document = json.loads(Path("c.json").read_text())
    Path("c.json").write_text(json.dumps(document | {"proof": document["proof"][:1]}))
    assert netproof("replay", "c.json").code == 1


def slope_of_a_ramp(*beside):
    (x,) = inputs("x")
    slope = derivative(Network([x], [relu(x)]), "x")
    stack(slope, *(Network([x], [output(x)]) for output in beside)).save("slope.json")
    return "slope.json"


@pytest.mark.parametrize(
    ("inputs_in", "witness"),
    [
        ("(or (<= -2 X_0 -1) (= X_0 1))", ["1"]),
        ("(= X_0 1)", ["1"]),
        ("(or (<= -3 X_0 -2) (= X_0 -1))", None),
        ("(<= -2 X_0 0)", None),
    ],
)
def test_a_derivative_counts_at_a_lone_point_but_not_at_its_kink(ask, inputs_in, witness):
    result = ask(slope_of_a_ramp(), f"{ONE}(assert {inputs_in}) (assert (>= Y_0 0.5))")
    assert (result.code, result.json["witness"]) == (int(bool(witness)), witness)


@pytest.mark.parametrize(
    "step", ["heaviside(z)", "sign(z) + 1", "floor(z) + 1", "1 - ceil(-z)", "where(z >= 0, 1, 0)"]
)
def test_a_step_beside_a_derivative_counts_at_its_jump(ask, step):
    network = slope_of_a_ramp(lambda x: activation(step)(x - 1))
    result = ask(network, f"{UNIT}(declare-const Y_1 Real) (assert (>= Y_1 0.5))")
    assert (result.code, result.json["witness"]) == (1, ["1"])


def test_the_kink_of_a_derivative_is_no_witness(ask, netproof):
    assert ask(slope_of_a_ramp(), f"{ONE}(assert (<= -2 X_0 0)) (assert (>= Y_0 0.5))").code == 0
    forged = json.loads(Path("c.json").read_text()) | {"verdict": "refuted", "proof": ["0"]}
    Path("c.json").write_text(json.dumps(forged))
    assert netproof("replay", "c.json", "--json").json["verdict"] == "rejected"
