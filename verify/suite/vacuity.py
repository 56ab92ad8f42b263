"""Whether a constant function meets an error bound, which then says nothing of the network.

Samples of the target choose the constant, and rule out most bounds at once. Only a proof says yes.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, islice
from math import floor, prod
from typing import cast

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.algebra import Algebra
from verify.kernel.balls import ends, precision
from verify.kernel.errors import Inapplicable, InputError, OutOfTime
from verify.kernel.evaluate import VALUES
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.document import read_theorem
from verify.kernel.families.family import Error, Theorem
from verify.kernel.families.members import region_of
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.intervals import Interval
from verify.kernel.network import IDENTITY, Layer, Net, zero_network
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real, is_narrow
from verify.kernel.verdict import Goal, Verdict
from verify.search.families.samples import samples, spot_checks, theorem_with
from verify.search.options import Options
from verify.search.sampling import corners, inner_span, mixture, scattered
from verify.search.solve import solve
from verify.search.supervision import supervised

_SECONDS = 2.0  # for all the statements of an instance
_SAMPLES, _BITS = 48, 256
_GRAINS = (0, 12, 2, 0, 0)  # of the constants that are tried


class _Target:
    """Its values at some points, with a column for each output."""

    def __init__(self, problem: Problem) -> None:
        nothing = zero_network(problem.network.inputs, problem.outputs)
        self.problem = replace(problem, network=nothing, output=None)
        self.points: list[Sequence[mpq]] = []
        self.columns: list[list[mpq]] = [[] for _ in range(problem.outputs)]
        self._first: list[tuple[mpq, mpq]] = []
        self.varies = False

    def sample(self, point: Sequence[Real]) -> None:
        rational = [enclose_real(x, 30)[0] for x in point]
        if not self.problem.region.contains(rational):
            return
        with suppress(InputError), precision(_BITS):
            found = map(ends, self.problem.residuals(VALUES, rational))
            values = [(-b, -a) for a, b in found if isinstance(a, mpq) and isinstance(b, mpq)]
            if len(values) == len(self.columns) and all(
                is_narrow(a, b, 6) or b - a < mpq(1, 2**128) for a, b in values
            ):
                self._first = self._first or values
                self.varies |= any(b < c or d < a for (a, b), (c, d) in zip(values, self._first))
                self.points.append(rational)
                for column, (low, _) in zip(self.columns, values):
                    column.append(low)

    def _centre(self, column: list[mpq]) -> mpq:
        norm = self.problem.measure
        if norm.p == 1:
            return sorted(column)[len(column) // 2]
        if isinstance(norm.p, mpq):
            return sum(column, ZERO) / len(column)
        return (min(column) + max(column)) / 2

    def constants(self, grain: int) -> Net:
        """With a `grain` they are short numbers, as the best constants often are."""
        values = []
        for column in self.columns:
            centre, spread = self._centre(column), max(column) - min(column)
            if grain and spread:
                step = mpq(2) ** (spread.numerator.bit_length() - spread.denominator.bit_length())
                centre = floor(centre * grain / step + mpq(1, 2)) * step / grain
            values.append(centre)
        size = len(values)
        layer = Layer(((),) * size, tuple(values), (IDENTITY,) * size)
        return Net(self.problem.network.inputs, (layer,))

    def is_out_of_reach(self, bound: mpq) -> bool:
        """For integrals this is an estimate, with a margin that narrows as samples come in."""
        norm, count = self.problem.measure, len(self.points)
        if count < 2:
            return False
        if not isinstance(norm.p, mpq):
            run = sum(abs(a - b) for a, b in zip(*self.points[-2:]))
            return any(
                (0 in norm.orders and max(c) - min(c) > 2 * bound + bound / 2**64)
                or (1 in norm.orders and abs(c[-1] - c[-2]) > 2 * bound * run)
                for c in self.columns
            )
        spans = (map(inner_span, part.spans) for part in self.problem.region.parts)
        volume = sum(prod(high - low for low, high in each) for each in spans)
        mean = max(
            sum((abs(y - centre) for y in c), ZERO) / count
            for c, centre in zip(self.columns, map(self._centre, self.columns))
        )
        margin = 1 + mpq(_SAMPLES, count) ** 2
        return count >= 8 and bool(min(volume, 1) * mean > margin * bound)


def _points(problem: Problem) -> Iterator[Sequence[mpq]]:
    hull = corners(problem.region.parts[0])
    special = [*hull[:4], *hull[-4:], mixture(hull, [1] * len(hull))] if hull else []
    generic = scattered(problem.region)
    return islice(chain(islice(generic, 3), dict.fromkeys(special), generic), _SAMPLES)


class _Polynomials(Algebra[Interval]):
    def rational(self, value: mpq) -> Interval:
        return value, value

    def apply(self, op: str, args: Sequence[Interval]) -> Interval:
        if op == "neg":
            return intervals.scale(-ONE, args[0])
        if op not in ("+", "*"):
            raise Inapplicable(op)
        return reduce(intervals.add if op == "+" else intervals.product, args)


def _is_plainly_below(problem: Problem, bound: Real) -> bool:
    """By plain intervals, which serve in more inputs than the engines can search in a moment."""
    if problem.norm != "sup" or isinstance(problem.target, Net):
        return False
    with suppress(Inapplicable):
        algebra, limit = _Polynomials(), enclose_real(bound, 10)[0]
        for part in problem.region.parts:
            if not (part.is_rational and part.is_bounded_box):
                return False
            found = problem.residuals(algebra, cast(Sequence[Interval], part.spans))
            if not all(-limit < low and high < limit for low, high in found):
                return False
        return True
    return False


def _is_met(problem: Problem, relation: str, bound: Real, options: Options) -> bool:
    if problem.measure.is_signed or not problem.measure.orders:
        return False
    if relation not in ("<=", "<") or (limit := enclose_real(bound, 10)[1]) <= 0:
        return False
    target = _Target(problem)
    for point in _points(problem):
        target.sample(point)
        if target.is_out_of_reach(limit):
            return False
    tried = set()
    for grain in _GRAINS if target.varies else ():
        if (constants := target.constants(grain)) in tried:
            continue
        tried.add(constants)
        if _is_plainly_below(constant := replace(target.problem, network=constants), bound):
            return True
        found = solve(constant, Goal(relation, bound), options)
        if found.status != "refuted":
            return bool(found)
        if found.witness:
            target.sample(found.witness)
        if target.is_out_of_reach(limit):
            break
    return False


def _is_met_throughout(theorem: Theorem, options: Options) -> bool:
    """At far values too, since a rate may well start above the error of a constant."""
    if not isinstance(theorem.subject, Error) or theorem.subject.target.lines:
        return False
    spread = list(samples(*declare_parameters(theorem.parameters, lambda: None)))
    for values in (*spread[-1:], *spot_checks(theorem.parameters), *spread[:4]):
        member = theorem_with(theorem, values)
        error = cast(Error, member.subject)
        nothing = zero_network(len(error.network.inputs), len(error.target.outputs))
        problem = Problem(nothing, error.target.outputs, region_of(error), error.norm)
        if not _is_met(problem, member.relation, cast(Real, member.bound), options):
            return False
    return bool(spread)


def _is_idle(verdict: Verdict, options: Options) -> bool:
    problem, relation, bound = verdict.problem, verdict.relation, verdict.bound
    if problem is None or relation is None or bound is None:
        document = verdict.document or {}
        return "parameters" in document and _is_met_throughout(read_theorem(document), options)
    return (
        verdict.statement == f"{problem} {relation} {bound}"  # and not about floats, say
        and any(True for _ in problem.network.parameters())  # a norm of the target is no error
        and _is_met(problem, relation, bound, options)
    )


def is_vacuous(verdict: Verdict) -> bool:
    """Whether a constant is quickly proved to meet one of its upper bounds on an error."""
    parts = verdict.parts or (verdict,)
    leaves = [leaf for leaf in parts if leaf.problem is not None or leaf.document is not None]
    options = Options.within(_SECONDS, sharpen=False)

    def search() -> bool:
        with suppress(InputError, Inapplicable, OutOfTime):
            return any(map(partial(_is_idle, options=options), leaves))
        return False

    return bool(leaves) and supervised(search, lambda: options.deadline, lambda _: False)
