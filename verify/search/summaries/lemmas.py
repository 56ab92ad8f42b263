"""Proves the lemmas on a block that a proof turns out to need."""

from verify.kernel.fields import Json
from verify.kernel.formula import ZERO
from verify.kernel.reals import compare
from verify.kernel.summaries.blocks import Block
from verify.kernel.summaries.lemmas import Summary, lemma_at_zero, lemma_on
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps

_SECONDS_FOR_A_RANGE = 10.0


def summary_of(attempt: Attempt, block: Block) -> Summary:
    kinds = ["error", *["slopes"] * (1 in attempt.problem.measure.orders)]
    goal = Goal(digits=4)
    return Summary(block, {k: settled(attempt, lemma_on(block, k), goal) for k in kinds}, {})


def with_range(attempt: Attempt, summary: Summary) -> Summary:
    lemmas = {
        kind: settled(attempt, lemma_on(summary.block, kind), Goal(), _SECONDS_FOR_A_RANGE)
        for kind in ("min", "max")
    }
    return summary._replace(lemmas=summary.lemmas | lemmas)


def with_zeros(attempt: Attempt, summary: Summary) -> Summary:
    """Where an argument is 0, many blocks are exact."""
    block, zeros = summary.block, {}
    for argument, (low, high) in enumerate(block.region.parts[0].spans):
        holds_zero = (low is None or compare(low, ZERO) != 1) and (
            high is None or compare(high, ZERO) != -1
        )
        if holds_zero and not block.region.parts[0].cuts:
            lemma = settled(attempt, lemma_at_zero(block, argument), Goal(digits=2))
            if lemma.upper < summary.lemmas["error"].upper:
                zeros[argument] = lemma
    return summary._replace(zeros=zeros)


def proofs_of(summary: Summary) -> Json:
    zeros = [[argument, upper_steps(lemma)] for argument, lemma in summary.zeros.items()]
    proofs = {kind: upper_steps(lemma) for kind, lemma in summary.lemmas.items()}
    return proofs | ({"zeros": zeros} if zeros else {})
