"""What the tests of the rules that cut have in common."""

import json
from fractions import Fraction

from verify import (
    Box,
    prove,
    relu,
)
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.ledger import Ledger

NAMES = [f"x{i}" for i in range(9)]
UNIT, SQUARE, CUBE = Box(x=(0, 1)), Box(x=(0, 1), y=(0, 1)), Box(**dict.fromkeys(NAMES, (0, 1)))


def square(t, m):
    tooth, total = t, t
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total = total - tooth / 4**k
    return total


def require_proof(statement, rule):
    verdict = prove(statement)
    assert verdict
    assert rule in {step["rule"] for step in verdict.steps}
    assert check_certificate(json.loads(json.dumps(write_certificate(verdict))))


def applied(quantity, **step):
    ledger = Ledger(quantity.problem)
    ledger.apply(step)
    return ledger
