"""The graph of a problem, and the numbers of its nodes."""

from gmpy2 import mpq
from piecewise.by_hand import ledger_for
from sample_networks import UNIT

from verify import max_error
from verify.kernel.piecewise.circuit import residuals_of


def test_a_constant_reaches_a_step_through_the_circuit():
    circuit = ledger_for(max_error, "x", UNIT).shared(residuals_of).circuit
    steps = [circuit.step(circuit.rational(mpq(k, 2))) for k in (-1, 0, 1)]
    assert steps == [circuit.rational(mpq(k)) for k in (0, 1, 1)]
