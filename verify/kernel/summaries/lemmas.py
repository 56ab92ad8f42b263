"""What lemmas show of a block."""

from dataclasses import replace
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, integer, items
from verify.kernel.formula import ZERO
from verify.kernel.functions import INFINITY
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Ledger
from verify.kernel.network import RELU_DERIVATIVE
from verify.kernel.problem import Problem, Side
from verify.kernel.region import Region, Span
from verify.kernel.summaries.blocks import Block

LEMMAS = "slopes min max zeros"  # those that a step may give, beside the error's


def lemma_on(block: Block, kind: str) -> Problem:
    """The "error" or its "slopes", or the block's own "min" or "max"."""
    if RELU_DERIVATIVE in block.network.activations:  # its lemmas would leave out null sets
        raise Inapplicable(f"{block.name} has the derivative of a ReLU, which has no value at 0")
    norm = {"error": "sup", "slopes": "partial"}.get(kind, kind)
    target = ZERO if norm == kind else block.formula
    return Problem(block.network, (target,), block.region, norm, block.output)


def lemma_at_zero(block: Block, argument: int) -> Problem:
    """The error where one argument is 0. It is needed only at points of the block's domain."""
    (part,) = block.region.parts
    spans = (*part.spans[:argument], Span(ZERO, ZERO), *part.spans[argument + 1 :])
    face = Region(block.region.variables, (part._replace(spans=spans),))
    return replace(lemma_on(block, "error"), region=face)


class Summary(NamedTuple):
    block: Block
    lemmas: dict[str, Ledger]
    zeros: dict[int, Ledger]

    def error(self, at_zero: int | None = None) -> Interval:
        lemma = self.lemmas["error"] if at_zero is None else self.zeros[at_zero]
        above, below = (lemma.uppers[Side(0, sign)] for sign in (1, -1))
        if not (isinstance(above, mpq) and isinstance(below, mpq)):
            raise Rejected(f"no bound is shown on the error of {self.block.name}")
        return -below, above

    @property
    def steepest(self) -> mpq:
        if "slopes" not in self.lemmas or not isinstance(most := self.lemmas["slopes"].upper, mpq):
            raise Rejected(f"no bound is shown on the slope of the error of {self.block.name}")
        return most

    @property
    def range(self) -> Interval:
        below, above = (
            self.lemmas[k].upper if k in self.lemmas else INFINITY for k in ("min", "max")
        )
        return -below, above

    @property
    def ledgers(self) -> list[Ledger]:
        return [*self.lemmas.values(), *self.zeros.values()]


def read_summary(ledger: Ledger, block: Block, entry: Json) -> Summary:
    kinds = [kind for kind in ("error", "slopes", "min", "max") if kind in entry]
    zeros = {}
    for argument, steps in (items(z, "zeros", 2) for z in items(entry.get("zeros", []), "zeros")):
        argument = integer(argument, "zeros", 0, block.network.inputs - 1)
        zeros[argument] = ledger.lemma(lemma_at_zero(block, argument), steps)
    return Summary(block, {k: ledger.lemma(lemma_on(block, k), entry[k]) for k in kinds}, zeros)
