"""Finds the variables in which a theorem is an ordinary problem, and has that problem solved."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.cells import split
from verify.kernel.families.family import Piece
from verify.kernel.families.rescale import (
    Excesses,
    changed,
    excesses_on,
    ordinary_problem,
    without_common_powers,
)
from verify.kernel.families.space import Space
from verify.kernel.families.stretch import error_in, stretched
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.translation import unknowns_in
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, status_of
from verify.search.attempt import Attempt
from verify.search.families.splitting import Effort, written
from verify.search.lemmas import upper_steps
from verify.search.options import Options
from verify.search.solve import settle

_MOST_CHANGES, _CHANGES_TRIED = 48, 3
_MORE_TERMS, _SHRINK, _MOST_SHRINKS = 8, 4, 4
_SHARE_OF_TIME, _DIGITS = 2 / 3, 7


def _let(old: Excesses, name: str, value: Sum) -> Json:
    """With the narrowest range that can be shown."""
    space, (own,) = old.space, old.names[name].names
    symbol, found = space.symbols[own], [*space.extent(value), ZERO]
    for end in (*symbol.lows, *symbol.highs):
        with suppress(Rejected):
            found += space.extent(value.replaced(own, end.value))
    finite = [end for end in found if isinstance(end, mpq)]
    low = max((end for end in finite if space.holds(value - end)), default=-INFINITY)
    high = min((end for end in finite if space.holds(-value + end)), default=INFINITY)
    return {"be": written(space, value, old.names), "range": [str(low), str(high)]}


def _arguments(excesses: Excesses) -> list[Sum]:
    space = excesses.space
    names = sorted(space.sources(*excesses.sums), key=lambda name: space.symbols[name].rank)
    return [z for name in names for z in space.symbols[name].arguments]


def _for_input(old: Excesses, name: str) -> list[Sum]:
    """What the units read of it, also counted from an end of its range; and its share of that."""
    space, x = old.space, old.names[name]
    (own,), found = x.names, []
    ends = [end.value for end in (*space.symbols[own].lows, *space.symbols[own].highs)]
    for z in _arguments(old):
        if (slope := z.grouped(own.__eq__).get(((own, 1, 1),))) and space.is_fixed(slope):
            slope = slope.normalised()[1] * (space.sign(slope) or 1)
            rest = z.grouped(space.varies).get((), NOTHING)
            with suppress(Rejected):
                root = -rest * space.inverse(z.grouped(own.__eq__)[(own, 1, 1),])
                found += [slope * (x - origin) for origin in (root, NOTHING, *ends)]
    if len(ends) == 2 and space.names_in(ends):
        with suppress(Rejected):
            found.append((x - ends[0]) * space.inverse(ends[1] - ends[0]))
    return [each for each in dict.fromkeys(found) if each.names != {own}]


def _for_parameter(case: Case, old: Excesses, name: str) -> list[Sum]:
    """Its products with earlier parameters, as they occur in a unit or at an end of the domain."""
    space, x, found = old.space, old.names[name], []
    if space.symbols[name].whole:
        return []
    sums = _arguments(old)
    for each in old.names.keys() - case.symbols.keys():
        symbol = space.symbols[own := min(old.names[each].names)]
        with suppress(Rejected):
            sums += [z.replaced(own, e.value) for z in sums for e in (*symbol.lows, *symbol.highs)]
    for end in (*space.symbols[name].lows, *space.symbols[name].highs):
        with suppress(Rejected):
            sums.append(x * space.inverse(end.value))
    for term in (term for z in sums for term in z.terms):
        fixed = Sum({tuple(factor for factor in term if factor[0] in case.symbols): ONE})
        if len(fixed.names) > 1 and space.latest(fixed.names) == name:
            found.append(fixed)
    return list(dict.fromkeys(found))


def _steps_to_zero(excesses: Excesses) -> list[str]:
    """The parameters that come arbitrarily close to 0, and by which something is divided."""
    space, sums = excesses.space, [*excesses.sums, *_arguments(excesses)]
    read = space.names_in(_arguments(excesses))
    return [
        name
        for name, (low, high) in excesses.box.items()
        if low == 0 and high < INFINITY and name in excesses.names and name in read
        if space.holds(Sum.symbol(name), strict=True) and not space.varies(name)
        if any(f and min(f.factors_of(name))[0] < 0 for f in sums)
        or any(len(f.factors_of(name)) > 1 for f in excesses.sums)
    ]


def _unknowns(excesses: Excesses) -> list[str]:
    space = excesses.space
    return unknowns_in(space, *(without_common_powers(space, f) for f in excesses.sums))


def _cost(excesses: Excesses) -> tuple[int, int, int]:
    """Few variables, then few unbounded parameters, then few unbounded inputs."""
    space, unknowns = excesses.space, _unknowns(excesses)
    unbounded = [n for n in unknowns if not all(isinstance(e, mpq) for e in excesses.box[n])]
    fixed = [name for name in unbounded if not space.varies(name)]
    return len(unknowns), len(fixed), len(unbounded)


def _changes(case: Case, old: Excesses) -> list[tuple[Json, Excesses]]:
    """The most promising first."""
    space, choices = old.space, []
    for name, x in old.names.items():
        values = _for_parameter(case, old, name) if name in case.symbols else _for_input(old, name)
        if name in case.symbols and not space.symbols[name].whole:
            low, high = space.extent(x)
            values += [space.inverse(x)] if low > 0 and high == INFINITY else []
        lets: list[Json] = [{}]
        for value in values:
            with suppress(Rejected):
                lets.append({name: _let(old, name, value)})
        choices.append(lets)
    # The inputs change alike, since units that read several would otherwise keep the parameter.
    size = len(case.symbols)
    alike = [
        [lets[min(place, len(lets) - 1)] for lets in choices[size:]]
        for place in range(max(map(len, choices[size:])))
    ]
    found = []
    for first, rest in islice(product(product(*choices[:size]), alike), _MOST_CHANGES):
        merged = {name: let for each in (*first, *rest) for name, let in each.items()}
        with suppress(Rejected, InputError):
            found.append((merged, changed(old, merged)))
    return sorted(found, key=lambda pair: _cost(pair[1]))


def _ways(case: Case, old: Excesses, *, may_expand: bool) -> Iterator[tuple[Json, Excesses]]:
    changes = _changes(case, old)
    for lets, excesses in changes[:_CHANGES_TRIED]:
        left = _unknowns(excesses)
        is_idle = any(name in case.symbols and name not in left for name in lets)
        if is_idle or _cost(excesses) > _cost(changes[0][1]):
            continue
        steps = [name for name in _steps_to_zero(excesses) if may_expand and name in left]
        for name in steps:
            powers = (power for f in excesses.sums for power, _ in f.factors_of(name))
            yield (
                {"let": lets, "expand": {"in": name, "order": max(0, *powers) + _MORE_TERMS}},
                excesses,
            )
        if not steps:
            yield {"let": lets}, excesses


class _TooLong(Rejected):
    """An expansion has failed, which may do for steps up to `longest`."""

    def __init__(self, failure: Rejected, name: str, longest: mpq, *, is_reciprocal: bool) -> None:
        super().__init__(str(failure))
        self.node = {"split": name, "at": [str(1 / longest if is_reciprocal else longest)]}
        self.order = -1 if is_reciprocal else 1


def _with_a_share_of_time(options: Options) -> Options:
    now = time.monotonic()
    return replace(options, deadline=now + (options.deadline - now) * _SHARE_OF_TIME, sharpen=False)


class _Rescaler:
    def __init__(self, case: Case, options: Options) -> None:
        self._case, self._options = case, options

    def _solved(self, problem: Problem) -> list[Json]:
        relation = "<=" if "=" in self._case.theorem.relation else "<"
        attempt = Attempt(problem, Goal(relation, ZERO), _with_a_share_of_time(self._options))
        try:
            reason = settle(attempt)
        except InputError as error:  # the box is larger than the theorem's ranges
            raise Rejected(f"in other variables, {error}") from None
        if status_of(attempt.ledger, attempt.goal) != "proved":
            raise Rejected(f"the bound is not shown over {problem.region}: {reason}".rstrip(": "))
        return upper_steps(attempt.ledger)

    def _piece(self, case: Case, piece: Piece, *, may_expand: bool) -> Json:
        failures: list[Rejected] = []
        for way, excesses in _ways(case, excesses_on(case, piece), may_expand=may_expand):
            try:
                return {**way, "steps": self._solved(ordinary_problem(excesses, way.get("expand")))}
            except Inapplicable as failure:
                failures.append(failure)
            except Rejected as failure:
                if "expand" in way:
                    name = way["expand"]["in"]
                    longest = mpq(excesses.box[name][1]) / _SHRINK
                    raise _TooLong(
                        failure, name, longest, is_reciprocal=name in way["let"]
                    ) from None
                failures.append(failure)
        raise failures[0] if failures else Inapplicable("no change of variables was found")

    def steps(self, space: Space, shrinks: int | None) -> list[Json]:
        """The steps that are too long for an expansion are a case apart. With None, there is no
        expansion."""
        case, may_expand = replace(self._case, space=space), shrinks is not None
        try:
            pieces = [self._piece(case, each, may_expand=may_expand) for each in case.error.domain]
        except _TooLong as failure:
            if not shrinks:
                raise
            node, order = failure.node, failure.order
            short, long = split(space, node, case.symbols, {})[::order]
            parts = [self.steps(short, shrinks - 1), self.steps(long, None)]
            return [{"rule": "cases", **node, "parts": parts[::order]}]
        return [{"rule": "rescale", "pieces": pieces}]


def find_rescaling(case: Case, effort: Effort, options: Options) -> list[Json]:
    """Bounds a supremum from above. It is tried once for each choice of the whole parameters."""
    wholes = tuple(x for name, x in case.scope.items() if case.space.symbols[name].whole)
    if wholes in effort.rescaled or len(wholes) == len(case.symbols):
        raise Inapplicable("no real parameter is left to scale out")
    rescaler = _Rescaler(case, options)
    effort.rescaled.add(wholes)
    try:
        steps = rescaler.steps(case.space, _MOST_SHRINKS)
    except _TooLong:  # a remainder spoils a bound that is attained for every step
        steps = rescaler.steps(case.space, None)
    effort.rescaled.remove(wholes)
    return steps


def find_stretch(case: Case, options: Options) -> Json:
    """Bounds an integral from above."""
    old, inputs = error_in(case), case.error.network.inputs
    choices = [_for_input(old, name) or [old.names[name]] for name in inputs]
    for chosen in islice(product(*choices), _MOST_CHANGES):
        with suppress(Rejected, InputError):
            lets = {name: _let(old, name, value) for name, value in zip(inputs, chosen)}
            problem, _ = stretched(case, old, lets)
            attempt = Attempt(problem, Goal(digits=_DIGITS), _with_a_share_of_time(options))
            settle(attempt)
            return {"rule": "stretch", "let": lets, "steps": upper_steps(attempt.ledger)}
    raise Inapplicable("the parameters do not scale out of the integral")
