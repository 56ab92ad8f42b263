"""What floating point does to a network and to the statements about it."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from verify.api.measures.quantities import Quantity
from verify.api.networks.network import Network, to_network
from verify.api.notation.numbers import Number, to_reals
from verify.api.statements.exact import Exact, Numbers, from_real
from verify.api.statements.provenance import Provenance
from verify.api.statements.statement import (
    Comparison,
    Statement,
    all_of,
    conjuncts,
    sole_part,
    to_options,
)
from verify.kernel.errors import InputError, quoted
from verify.kernel.floats.program import in_format, program_to_judge
from verify.kernel.floats.reference import reference_run
from verify.kernel.floats.rounding import MOST_BITS, FloatFormat, float_format
from verify.kernel.verdict import Goal, Status, Verdict
from verify.search.float_run import FloatReport, FloatSearch, find_float_report
from verify.search.options import DEFAULT_DIGITS, DEFAULT_TIMEOUT, Options


def round_weights(network: Network, dtype: str | int) -> Network:
    """`network` with its parameters rounded to "float16", "bfloat16", "float32" or "float64", or to
    a number of significant bits."""
    return Network.of(in_format(to_network(network).net, float_format(dtype)), network.names)


def float_outputs(network: Network, point: Sequence[Number], dtype: str | int) -> Numbers[Exact]:
    """The outputs of the reference run at `point`, rounded: it repeats a witness."""
    form, net = float_format(dtype), to_network(network).net
    inputs = list(map(form.round, to_reals(point)))
    if len(inputs) != net.inputs:
        raise InputError(f"the network has {net.inputs} input(s), not {len(inputs)}")
    outputs = reference_run(program_to_judge(net, form), inputs)
    origin = Provenance.of((inputs, form.name))
    return Numbers(from_real(value, "output", origin) for value in outputs)


def _comparison(statement: object) -> Comparison:
    if not (isinstance(statement, Comparison) and statement.problem.is_extremum):
        found = statement.problem.norm if isinstance(statement, Comparison) else statement
        raise InputError(
            "a float run needs a bound on sup_error, max_error or min_error "
            f"(the norms sup, max and min); found {quoted(found)}"
        )
    return statement


@dataclass(eq=False, repr=False)
class _InFloats(Statement):
    comparison: Comparison
    form: FloatFormat
    weights_only: bool

    def decide(self, options: Options) -> Verdict:
        search = FloatSearch(self.comparison.problem, self.form, options)
        goal = Goal(self.comparison.relation, self.comparison.bound, options.digits)
        return search.weights_verdict(goal) if self.weights_only else search.run_verdict(goal)


def _in_floats(statement: object, dtype: str | int, *, weights_only: bool) -> Statement:
    form = float_format(dtype)
    return all_of(_InFloats(_comparison(each), form, weights_only) for each in conjuncts(statement))


def float_weights(statement: Statement, dtype: str | int) -> Statement:
    """`statement` for the network with rounded weights, evaluated exactly."""
    return _in_floats(statement, dtype, weights_only=True)


def float_run(statement: Statement, dtype: str | int) -> Statement:
    """`statement` for the worst run in floats: rounded weights, inputs of that format, sums in any
    order. An overflow counts as an infinite error."""
    return _in_floats(statement, dtype, weights_only=False)


def float_report(
    subject: Statement | Quantity,
    dtype: str | int,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    digits: int = DEFAULT_DIGITS,
) -> FloatReport:
    """Both verdicts on a comparison, or the best bounds on a quantity."""
    options = to_options(timeout, digits)
    given = _comparison(subject.request() if isinstance(subject, Quantity) else sole_part(subject))
    goal = Goal(given.relation, given.bound, options.digits)
    return find_float_report(given.problem, goal, float_format(dtype), options)


class BitsNeeded(NamedTuple):
    """The float run is refuted at `too_few` significant bits, and proved at `enough`."""

    too_few: int | None
    enough: int | None


def bits_needed(statement: Statement, *, timeout: float = DEFAULT_TIMEOUT) -> BitsNeeded:
    """Bracket the precision at which `statement` starts to hold in floats.

    Rounding is not monotone in the precision, so each figure speaks of that precision alone.
    """
    options = to_options(timeout, sharpen=False)

    @cache
    def status(bits: int) -> Status:
        return float_run(statement, bits).decide(options).status

    top = 16
    while status(top) != "proved" and top < MOST_BITS and time.monotonic() < options.deadline:
        top *= 2
    enough = None
    if status(top) == "proved":
        start = 2 if top == 16 else top // 2 + 1
        top = enough = bisect_left(range(top), True, start, key=lambda b: status(b) == "proved")
    if status(top) == "refuted":
        return BitsNeeded(top, None)
    too_few = bisect_left(range(top), True, 2, key=lambda bits: status(bits) != "refuted") - 1
    return BitsNeeded(too_few if too_few >= 2 else None, enough)
