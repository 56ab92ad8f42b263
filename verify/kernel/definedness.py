"""Whether the target has a value on the whole domain. If not, there is nothing to prove of it."""

from dataclasses import replace

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Rejected
from verify.kernel.formula import Call
from verify.kernel.ledger import Ledger
from verify.kernel.network import Net, zero_network
from verify.kernel.problem import Problem

_INTERVAL_EVALUATION = {"rule": "taylor", "bits": 128, "moves": [["ranges"], ["end"]]}


def is_defined(ledger: Ledger) -> bool:
    """True only if that is shown. No rule gives a finite upper bound across a pole, whereas a
    lower bound may never have met it."""
    return ledger.upper < INFINITY or ledger.shared(_is_plainly_defined)


def _is_plainly_defined(ledger: Ledger) -> bool:
    target, region = ledger.problem.target, ledger.problem.region
    if isinstance(target, Net) or not ledger.problem.may_be_undefined:
        return True
    # tanh of the target is bounded wherever the target is defined, even on an unbounded part.
    squashed = tuple(Call("tanh", (formula,)) for formula in target)
    zero = zero_network(len(region.variables), len(target))
    for part in region.parts:
        lemma = Ledger(Problem(zero, squashed, replace(region, parts=(part,)), "max"))
        try:
            lemma.apply(_INTERVAL_EVALUATION)
        except Rejected:
            return False
        if lemma.upper == INFINITY:
            return False
    return True
