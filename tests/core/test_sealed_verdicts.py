"""Only the kernel makes a proved verdict, nothing outside it changes one, and it owns up to all
that it rests on."""

import copy
import json
import pickle
import statistics
from dataclasses import replace

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, of_x

from verify import (
    Box,
    Cube,
    InputError,
    Points,
    Statement,
    Verdict,
    exact,
    inner_product,
    integral,
    kink_count,
    lattice_count,
    max_error,
    prove,
    relu,
    sup_error,
)
from verify.api.statements.provenance import OWN_CODE
from verify.kernel.calculators.measured import COMPARISON, FINITE, INTEGRATION, KINKS
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import InternalError
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.merger import CellMerger
from verify.kernel.verdict import Goal, decide

RAMP = of_x(relu)
PEAK = max_error(RAMP, on=UNIT)  # 1


class Wishful(Statement):
    def decide(self, options):
        return Verdict(status="proved", statement="2 < 1", method="none")


@pytest.mark.parametrize(
    "forge",
    [
        lambda: prove(Wishful()),
        lambda: replace(prove(PEAK <= 0), status="proved"),
        lambda: replace(prove(PEAK <= 1), bound=mpq(0)),
        lambda: replace(prove(PEAK <= 1), upper=mpq(0)),
        lambda: replace(prove(PEAK <= 1), statement="2 < 1"),
        lambda: replace(prove(PEAK <= 1), scope="all"),
        lambda: replace(prove(PEAK <= 1), parts=(prove(PEAK <= 0),)),
        lambda: replace(prove((PEAK <= 1).trusting("A")), assumes=()),
        lambda: replace(prove(PEAK <= 1), trusts=()),
        lambda: replace(replace(prove(PEAK <= 1), status="undecided"), status="proved"),
    ],
)
def test_no_other_code_makes_a_proved_verdict(forge):
    with pytest.raises(InputError, match="only the kernel"):
        forge()


def test_a_proved_verdict_can_be_sent_and_annotated():
    verdict = prove((PEAK <= 1) & (PEAK >= 1))
    sent = pickle.loads(pickle.dumps(verdict.slim()))
    assert sent and sent.certified and sent.fingerprint == verdict.fingerprint
    assert sent.assuming("A").assumes == ("A",)
    assert copy.deepcopy(verdict) == verdict


@pytest.mark.parametrize(
    "meddle",
    [
        lambda ledger, found: setattr(ledger, "lower", mpq(5)),
        lambda ledger, found: setattr(ledger, "problem", None),
        lambda ledger, found: ledger.uppers.update({(0, 1): mpq(0)}),
        lambda ledger, found: found.uppers.clear(),
        lambda ledger, found: ledger.entries[0].step.update(sign=-1),
        lambda ledger, found: ledger.shared(CellMerger).residuals[0].clear(),
        lambda ledger, found: setattr(ledger.shared(CellMerger), "residuals", [{}]),
        lambda ledger, found: ledger.shared(CellMerger).graph.nodes.pop(),
    ],
)
def test_what_the_search_holds_is_read_only(meddle):
    ledger = Ledger(PEAK.problem)
    found = ledger.apply({"rule": "fold", "output": 0, "sign": 1, "digits": 5})
    with pytest.raises((AttributeError, InternalError)):
        meddle(ledger, found)


def test_a_step_that_changes_later_leaves_the_proof_as_it_was_checked():
    ledger, step = Ledger(PEAK.problem), {"rule": "witness", "point": ["1"]}
    ledger.apply(step)
    step["point"][0] = "0"
    document = write_certificate(decide(ledger, Goal(">=", mpq(1))))
    assert check_certificate(json.loads(json.dumps(document))).status == "proved"


@pytest.mark.parametrize(
    ("number", "own", "calculator"),
    [
        (lambda: exact(1), True, COMPARISON),
        (lambda: -abs(RAMP.depth + exact(1) / 2), True, COMPARISON),
        (lambda: pickle.loads(pickle.dumps(exact("pi"))), True, COMPARISON),
        (lambda: statistics.mean([exact("1/2"), exact("1/3")]), True, COMPARISON),
        (lambda: inner_product([1, 2], [3, 1]), True, INTEGRATION),
        (lambda: exact(2 * RAMP.depth + RAMP(1), "size"), False, COMPARISON),
        (lambda: RAMP.largest_parameter + RAMP.layer_norms()[0], False, COMPARISON),
        (lambda: PEAK.value() / 2, False, COMPARISON),
        (lambda: integral(RAMP, on=UNIT) ** 2, False, INTEGRATION),
        (lambda: lattice_count(1, 2), False, FINITE),
        (lambda: sup_error(RAMP, on=Cube("x")), False, FINITE),
        (lambda: kink_count(RAMP, on=UNIT), False, KINKS),
    ],
)
def test_a_number_says_where_it_came_from(number, own, calculator):
    verdict = prove(number() <= 9)
    assert verdict and not verdict.certified and calculator in verdict.trusts
    assert (verdict.assumes, OWN_CODE in verdict.trusts) == ((OWN_CODE,) * own, own)


def long_target(middle):
    return " + ".join(f"x/{middle if k == 15 else k}" for k in range(1, 30))


@pytest.mark.parametrize(
    "measure",
    [
        lambda net, k: sup_error(net, on=Box(x=(0, k))),
        lambda net, k: sup_error(net, on=Points([0, k], "x")),
        lambda net, k: sup_error(net, {0: k}, on=Points([0], "x")),
        lambda net, k: sup_error(net, long_target(k), on=Cube("x")),
        lambda net, k: 2 * integral(net, on=Box(x=(0, k))),
        lambda net, k: sup_error(net, on=Box(x=(0, k))).value() + 1,
        lambda net, k: net(k),
    ],
)
def test_a_fingerprint_is_of_all_but_the_weights_and_the_bound(measure):
    def fingerprint(net, k, bound):
        return prove(measure(net, k) <= bound).fingerprint

    other = of_x(lambda x: 2 * relu(x))
    assert fingerprint(RAMP, 1, 50) == fingerprint(other, 1, -1) != fingerprint(RAMP, 2, 50)
