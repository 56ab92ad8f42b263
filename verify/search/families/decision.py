"""Decides a theorem: a proof for all values, or a member that breaks it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, product

from gmpy2 import mpq

from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.document import read_theorem, write_theorem
from verify.kernel.families.family import Error, Lipschitz, Theorem
from verify.kernel.formula import ONE, ZERO
from verify.kernel.verdict import Verdict
from verify.search.attempt import ticker
from verify.search.families.attack import breaks, is_open_to_points
from verify.search.families.proofs import find_proof
from verify.search.families.samples import Values, label_of, samples, theorem_with, with_adversary
from verify.search.families.splitting import Effort
from verify.search.options import Judge, Options

# A share of the error that is allowed, and the slope of the error outside the box.
_ADVERSARIES = ((ONE, ZERO), (-ONE, ZERO), (ONE, mpq(1000)), (-ONE, mpq(-1000)))
_POINTS = ((ONE, ONE), (ZERO, ZERO), (ONE, ZERO), (ONE / 2, ONE / 2), (ONE / 3, ONE * 5 / 7))
_SECONDS_TO_TRY, _SECONDS_TO_GLIMPSE = 8.0, 0.5
_SECONDS_UNDISTURBED, _SHARE_TO_GLIMPSE = 0.15, 1 / 8
_LATE = "the time limit was reached"
_FIRST_MEMBERS, _SECONDS_A_MEMBER, _SECONDS_TO_REFUTE = 6, 4.0, 20.0


class _Members:
    def __init__(self, theorem: Theorem, judge: Judge, options: Options) -> None:
        self._theorem, self._judge, self._options = theorem, judge, replace(options, sharpen=False)
        self._tried: list[Values] = []
        self.held: list[Values] = []

    def _choices(self, values: Values) -> Iterator[tuple[list[str], Theorem]]:
        member, place = theorem_with(self._theorem, values), [label_of(values)] * bool(values)
        if not member.oracles:
            yield place, member
        for share, outside in _ADVERSARIES if member.oracles else ():
            side = "above" if share > 0 else "below"
            how = f"each any_network as far {side} its formula as it may be"
            how += ", and steep outside its box" * bool(outside)
            if any(isinstance(each, Lipschitz) for each in member.oracles):
                shape = "a kink in the middle of its box" if outside else "a plane"
                how += f", and each any_function {shape}, with slopes as steep as they may be"
            yield [*place, f"with {how}"], with_adversary(member, share, outside)

    def _refuted(self, verdict: Verdict, values: Values, place: str) -> Verdict:
        verdict = replace(verdict, fails_at=tuple((name, str(x)) for name, x in values.items()))
        if isinstance(self._theorem.subject, Error):
            return replace(verdict, statement=f"{'at ' * bool(values)}{place}, {verdict.statement}")
        return replace(
            verdict,
            statement=str(self._theorem),
            witness=tuple(values.values()),
            variables=tuple(values),
            relation=None,
            bound=None,
        )

    def samples(self, most: int | None) -> Iterator[Values]:
        ranges = declare_parameters(self._theorem.parameters, ticker(self._options.deadline))
        yield from islice(samples(*ranges), most)

    def breaks_at_a_point(self, values: Values) -> bool:
        """Whether one of a few plain points breaks the bound."""
        theorem = self._theorem
        if isinstance(theorem.subject, Error) and is_open_to_points(theorem):
            size = len(theorem.subject.network.inputs)
            points = ([each[axis % 2] for axis in range(size)] for each in _POINTS)
            tick = ticker(time.monotonic() + _SECONDS_TO_GLIMPSE / 2)
            with suppress(InputError, OutOfTime):  # too large
                cases = product(self._choices(values), points)
                return any(breaks(member, 0, shares, tick) for (_, member), shares in cases)
        return False

    def refutation(self, candidates: Iterator[Values]) -> Verdict | None:
        end = min(self._options.deadline, Options.within(_SECONDS_TO_REFUTE).deadline)
        for values in candidates:
            if Options.within(0).deadline > end:
                break
            if values in self._tried:
                continue
            self._tried.append(values)
            statuses = set()
            with suppress(InputError):  # too large, or outside the ranges
                for place, member in self._choices(values):
                    deadline = min(
                        self._options.deadline, Options.within(_SECONDS_A_MEMBER).deadline
                    )
                    verdict = self._judge(member, replace(self._options, deadline=deadline))
                    if verdict.status == "refuted":
                        return self._refuted(verdict, values, ", ".join(place))
                    statuses.add(verdict.status)
            self.held += [values] * (statuses == {"proved"} and not self._theorem.oracles)
        return None


class _Glimpses:
    """Looks at members in turn, until a plain point breaks one."""

    def __init__(self, members: _Members) -> None:
        self._members, self._unseen = members, members.samples(4 * _FIRST_MEMBERS)
        self._start, self._spent = time.monotonic(), 0.0
        self.broken: list[Values] = []

    def look(self, seconds: float) -> bool:
        """Goes on until it has taken that long in all."""
        while not self.broken and self._spent < seconds:
            start, values = time.monotonic(), next(self._unseen, None)
            if values is None:
                break
            self.broken += [values] * self._members.breaks_at_a_point(values)
            self._spent += time.monotonic() - start
        return bool(self.broken)

    def meanwhile(self) -> bool:
        """A search for a proof that is not over at once gives a share of its time to this."""
        waited = time.monotonic() - self._start - _SECONDS_UNDISTURBED
        return self.look(min(waited * _SHARE_TO_GLIMPSE, _SECONDS_TO_GLIMPSE))


def refutation_at(theorem: Theorem, values: Values, judge: Judge, options: Options) -> Verdict:
    if (verdict := _Members(theorem, judge, options).refutation(iter([values]))) is None:
        raise Rejected(f"the theorem is not refuted at {label_of(values)}")
    return verdict


def decide_theorem(theorem: Theorem, judge: Judge, options: Options) -> Verdict:
    """A quick try comes first, since the inequality that fails in it tells which members to look
    at."""
    members, reason = _Members(theorem, judge, options), _LATE
    read_theorem(write_theorem(theorem))  # so that a fault in it is the user's error, not a reason
    with suppress(OutOfTime):
        seconds = min(_SECONDS_TO_TRY, (options.deadline - time.monotonic()) / 3)
        for effort, deadline, most in (
            (Effort(splits=150, halvings=0), time.monotonic() + seconds, _FIRST_MEMBERS),
            (Effort(2000, 40), options.deadline, None),
        ):
            glimpses = _Glimpses(members)
            try:
                return find_proof(theorem, effort, options, deadline, glimpses.meanwhile)
            except Rejected as failure:
                reason = str(failure)
            except OutOfTime:
                if reason == _LATE and effort.failure:
                    reason += f"; at the first try, {effort.failure}"
                ticker(options.deadline)()
            if glimpses.look(_SECONDS_TO_GLIMPSE):
                reason = f"it seems false at {label_of(*glimpses.broken)}, which was not decided"
            first, suspects = members.samples(most), {label_of(v): v for v in effort.suspects[::-1]}
            verdict = members.refutation(
                chain(
                    glimpses.broken,
                    islice(first, 2),
                    islice(suspects.values(), _FIRST_MEMBERS),
                    first,
                )
            )
            if verdict is not None:
                return verdict
    held = "; ".join(map(label_of, members.held[:8]))
    reason += f". It is proved for {held}" if held else ""
    return Verdict(status="undecided", statement=str(theorem), method="induction", reason=reason)
