"""What makes a verdict wrong, and the record of a campaign."""

import operator
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

import oracles

RELATIONS = {
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
STATEMENTS_PER_TRIAL = 4
SLOW_SECONDS = 1.0
_ROUNDING = Fraction(1, 10**90)  # of the oracles' own arithmetic, outside the rationals


class Wrong(Exception):
    """The product said something that an oracle contradicts."""


@dataclass
class Record:
    """Counts by (table, row, column), and one line for each thing that deserves a look."""

    counts: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)
    gaps: list = field(default_factory=list)

    def add(self, other):
        self.counts.update(other.counts)
        self.failures += other.failures
        self.gaps += other.gaps

    def total(self, table, column):
        return sum(n for key, n in self.counts.items() if key[::2] == (table, column))


class Trial(Record):
    """The record of a few statements about one random object."""

    def __init__(self, name, kind):
        super().__init__()
        self.name, self.kind = name, kind

    @contextmanager
    def watching(self, what):
        try:
            yield
        except Wrong as error:
            self._failed("wrong", f"{what}: {error}")
        except Exception:
            self._failed("error", f"{what}: {traceback.format_exc(limit=-4)}")

    def _failed(self, column, text):
        self.counts["kind", self.kind, column] += 1
        self.failures.append(f"{column.upper()} {self.name} {text}")

    def decided(self, decide, forced=False):
        """`decide()`, counted. An engine that is forced to work alone is free to decline."""
        self.counts["kind", self.kind, "statements"] += 1
        start = time.process_time()
        verdict = decide()
        seconds = time.process_time() - start
        status = "declined" if forced and verdict.status == "undecided" else verdict.status
        self.counts["kind", self.kind, status] += 1
        for method in verdict.method.split("; "):
            self.counts["method", method, status] += 1
        if status == "undecided" or (seconds > SLOW_SECONDS and not forced):
            text = f"{verdict.statement[:200]} ({verdict.reason[:300]})"
            self.gaps.append(f"{status} {self.name} in {seconds:.1f} s: {text}")
        return verdict


def plain(value):
    """A number of the product's, as the oracles hold it."""
    if isinstance(value, float) or not hasattr(value, "denominator"):
        return oracles.number(str(value))
    return Fraction(int(value.numerator), int(value.denominator))


def judge_status(status, relation, bound, truth):
    """`bound` is a formula."""
    if bound == truth.formula:
        holds = {RELATIONS[relation](0, 0)}
    else:
        value = oracles.number(bound)
        # A root is rounded even where it is rational, which would turn a tie into a miss.
        if "sqrt" in bound and abs(value - truth.low) <= abs(value) / 10**105:
            value = truth.low
        cases = (truth.low, truth.high, min(max(value, truth.low), truth.high))
        holds = {RELATIONS[relation](case, value) for case in cases}
    if status in ("proved", "refuted") and (status == "proved") not in holds:
        raise Wrong(f"{relation} {bound} is {status}, but the value is {truth}")


def judge_enclosure(verdict, truth):
    lower, upper = plain(verdict.lower), plain(verdict.upper)
    if lower > truth.high or upper < truth.low:
        raise Wrong(f"[{lower}, {upper}] by {verdict.method} misses {truth}")
    if verdict.exact is not None:
        value = plain(verdict.exact)
        if not truth.low - abs(value) * _ROUNDING <= value <= truth.high + abs(value) * _ROUNDING:
            raise Wrong(f"{verdict.exact} by {verdict.method} is not {truth}")


def judge_witness(verdict, network, claim):
    if verdict.witness is None:
        return
    point = list(map(plain, verdict.witness))
    if not oracles.contains(claim["domain"], point):
        raise Wrong(f"the witness {verdict.witness} is outside the domain")
    if claim["norm"] in ("sup", "max", "min"):
        stated = -plain(verdict.upper) if claim["norm"] == "min" else plain(verdict.lower)
        value = oracles.objective_at(network, claim, point)
        if value + (1 + abs(value)) * _ROUNDING < stated:
            raise Wrong(f"the witness {verdict.witness} gives {value}, not {stated}")
