import json
import subprocess
import sys
from fractions import Fraction

import pytest
from sample_networks import SQUARE, UNIT, certificate, of_x, square

from constructions.mult import MULT, mult
from constructions.product import cube, product
from verify import (
    Box,
    Reals,
    activate,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    min_error,
    relu,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import InputError, Rejected
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Relu
from verify.kernel.piecewise.merger import GuardsFailed

SHARP = Fraction(1, 4**10)
STATEMENTS = {
    "fold": sup_error(mult(8), "x*y", on=SQUARE) <= SHARP,
    "minimum": min_error(square(9), "x^2", on=UNIT) >= 0,
    "pieces": sup_error(of_x(lambda x: activate("heaviside", x)), on=Reals("x")) <= 1,
    "integral": l2_error(square(9), "x^2", on=UNIT) <= "4^-9/sqrt(30)",
    "slopes": lipschitz(square(9), on=UNIT) <= 2 - Fraction(1, 2**9),
    "kinks": linear_pieces(square(9), on=UNIT) <= 512,
    "blocks": sup_error(product(3, 8), "x1*x2*x3", on=cube(3)) <= 2 * SHARP,
    "induction": sup_error(MULT, "x*y", on=SQUARE) <= "4^(-m - 2)",
}


@pytest.fixture(params=STATEMENTS)
def document(request):
    return certificate(STATEMENTS[request.param])


def test_a_certificate_replays(document):
    assert check_certificate(document).status == "proved"


def test_a_tighter_bound_is_rejected(document):
    claim = document["claim"]
    claim["bound"] = f"({claim['bound']}) {'+' if claim['norm'] == 'min' else '-'} 2^-300"
    with pytest.raises(Rejected):
        check_certificate(document)


def test_a_changed_weight_is_rejected(document):
    layers = document["network"]["layers"]
    if "parameters" in document:
        document["network"]["lines"][0]["at"][0] += " + 1/7"
    else:
        layers[-1]["weights"][0][0] = "-3/2"
        layers[0]["bias"][0] = "1/7"
    with pytest.raises(Rejected):
        check_certificate(document)


def test_every_step_is_needed(document):
    steps = document["proof"]
    for index in range(len(steps)):
        with pytest.raises(Rejected):
            check_certificate({**document, "proof": steps[:index] + steps[index + 1 :]})


def test_unknown_rules_fields_and_versions_are_errors(document):
    first, *rest = document["proof"]
    for step in ({**first, "rule": "trust me"}, {**first, "skip": True}):
        with pytest.raises(Rejected):
            check_certificate({**document, "proof": [step, *rest]})
    with pytest.raises(InputError, match="newer"):
        check_certificate({**document, "format": 3})


def test_a_refutation_replays_but_not_as_a_proof():
    document = certificate(sup_error(mult(8), "x*y", on=SQUARE) < SHARP)
    assert check_certificate(document).status == "refuted"
    with pytest.raises(Rejected, match="not proved"):
        check_certificate({**document, "verdict": "proved"})


def test_a_found_value_is_certified_too():
    document = certificate(sup_error(square(3), "x^2", on=UNIT))
    assert (
        check_certificate(document).exact
        == Fraction(document["claim"]["bound"])
        == Fraction(1, 256)
    )
    for field, value in (("lower", "1/255"), ("upper", "1/257")):
        with pytest.raises(Rejected, match="stated to lie"):
            check_certificate({**document, field: value})


def ledger_and_unit(sign):
    ledger = Ledger(max_error(of_x(lambda x: sign * relu(x)), "x/2", on=Box(x=(-1, 2))).problem)
    nodes = ledger.shared(polynomial_residuals_of).graph.nodes
    return ledger, next(index for index, node in enumerate(nodes) if isinstance(node, Relu))


FOLD = {"rule": "fold", "output": 0, "sign": 1, "digits": 10}


@pytest.mark.parametrize("guess", ["active", "inactive"])
def test_a_unit_that_switches_cannot_be_assumed_stable(guess):
    ledger, unit = ledger_and_unit(1)
    for _ in range(2):  # the failed run must not be remembered as a good one
        with pytest.raises(GuardsFailed):
            ledger.apply({**FOLD, guess: [unit]})
    assert ledger.upper == float("inf")


@pytest.mark.parametrize(("sign", "slope"), [(1, "0"), (1, "1"), (-1, "-1/2"), (-1, "3/2")])
def test_only_a_negative_unit_may_be_relaxed_and_only_by_a_slope_in_0_1(sign, slope):
    ledger, unit = ledger_and_unit(sign)
    with pytest.raises(Rejected, match="negative weight"):
        ledger.apply({**FOLD, "peel": {"unit": unit, "slope": slope, "then": None}})


def test_a_peeled_bound_is_no_lower_bound():
    ledger, unit = ledger_and_unit(-1)
    ledger.apply({**FOLD, "peel": {"unit": unit, "slope": "1", "then": None}, "lower": True})
    assert (ledger.lower, ledger.upper) == (-float("inf"), Fraction(3, 2))
    ledger.apply({**FOLD, "lower": True})
    assert ledger.lower == ledger.upper == Fraction(1, 2)


def test_a_loose_fold_encloses_but_is_no_lower_bound():
    problem = max_error(square(6), "x^2 + x/7 - x^2/3", on=UNIT).problem
    exact, loose = Ledger(problem), Ledger(problem)
    exact.apply({**FOLD, "lower": True})
    loose.apply({**FOLD, "lower": True, "loose": True, "cells": 200})
    assert loose.lower < exact.lower == exact.upper <= loose.upper
    with pytest.raises(Rejected, match="do not merge"):
        Ledger(problem).apply({**FOLD, "cells": 8})


@pytest.mark.parametrize("rule", ["integral", "slopes", "kinks"])
def test_a_rule_does_not_speak_of_another_norm(rule):
    with pytest.raises(Rejected, match="does not bound"):
        ledger_and_unit(1)[0].apply({"rule": rule, "output": 0, "digits": 10})
    for step in (FOLD, {"rule": "witness", "point": ["1"]}, {"rule": "intervals"}):
        with pytest.raises(Rejected, match="does not bound"):
            Ledger(l2_error(square(1), on=UNIT).problem).apply(step)


def test_replay_loads_no_search_and_no_heavy_library(tmp_path):
    paths = [tmp_path / f"{name}.json" for name in STATEMENTS]
    for path, statement in zip(paths, STATEMENTS.values()):
        path.write_text(json.dumps(certificate(statement)))
    script = (
        "import sys; from verify.cli import exit_code_of; code = exit_code_of(sys.argv[1:]);"
        "print(code, sorted({'sympy', 'hypothesis', 'onnx', 'verify.search'} & set(sys.modules)))"
    )
    command = [sys.executable, "-O", "-c", script, "replay", *paths]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "0 []"
