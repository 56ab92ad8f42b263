"""Chooses the moves that prove an inequality with no room to spare."""

import math
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.calculus.inequalities import Inequality
from verify.kernel.calculus.tie import as_rejection
from verify.kernel.errors import Rejected
from verify.kernel.formula import ZERO
from verify.kernel.nodes import argument_of
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.calculus.moves import (
    LONGEST_FACTORED,
    Cut,
    Move,
    across_ties,
    anchors,
    bares_a_pole,
    by_squares,
    cuts_around,
    has_maximum,
    kink_split,
    moved,
    parts_after,
    plain_ending,
    plainly_monotone,
    reads_curved_forms,
)
from verify.search.calculus.probing import Probe, axes_of, is_zero
from verify.search.calculus.variables import (
    far_inputs,
    has_better_variables,
    has_fewer_variables,
    has_idle_direction,
    is_vast,
    is_vast_quotient,
    poles_nearby,
    rescalings,
    roots_at_ends,
    rounder_bases,
    shear,
    slides,
)
from verify.search.lemmas import settled, upper_steps
from verify.search.smooth.numbers import simplest

_MOST_STEPS, _DEEPEST, _LONGEST_GRAPH = 1000, 60, 6000
_SHORT_TRY = 4.0  # seconds, for other variables
_HALVINGS = 1, 2, 3, 4, 6, 9, 13, 20, 32, 48
_DESCENTS = 4, 64
_REACHES = [mpq(2) ** k for k in (-16, -8, -4, -2, 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)]

handed_over: set[Problem] = set()  # lemmas that these tactics have nothing more to say about


class Untrue(Rejected):
    """A point breaks the inequality."""


class History(NamedTuple):
    depth: int = 0
    is_factored: bool = False  # by the last move
    is_straightening: bool = False  # all slanted kinks, so that an input cancels
    is_shortened: bool = False  # a half-line has been cut off
    new_inputs: frozenset[int] = frozenset()  # those that a change of variable has made


class Tactics:
    """Use inside `with precision(BITS)`."""

    def __init__(
        self, attempt: Attempt, probes: Sequence[Probe] = (), *, has_lemmas: bool = True
    ) -> None:
        self._attempt, self._steps, self._has_lemmas = attempt, 0, has_lemmas
        self._probes = {probe.claim: probe for probe in probes}
        self._may_hand_over_ties = False
        self._plans: dict[Hashable, list[Move]] = {}

    def proof(self, claim: Inequality) -> list[Move]:
        """Lemmas are left until the plan is whole. Only a second plan gives others a tie."""
        self._steps, self._may_hand_over_ties = 0, False
        try:
            plan = self.prove(claim)
        except Untrue:
            raise
        except Rejected:
            if not self._has_lemmas:
                raise
            self._steps, self._may_hand_over_ties = 0, True
            plan = self.prove(claim)
        return [self._lemma(move[0]) if isinstance(move[0], Inequality) else move for move in plan]

    def probe(self, claim: Inequality) -> Probe:
        if claim not in self._probes:
            self._probes[claim] = Probe(claim)
        if self._probes[claim].counterexample is not None:
            raise Untrue("the bound does not hold everywhere")
        return self._probes[claim]

    def prove(self, claim: Inequality, history: History = History()) -> list[Move]:  # noqa: B008
        self._steps += 1
        if parts_after(claim, ["range"]) is not None:
            return [["range"]]
        is_long = len(claim.graph.nodes) > _LONGEST_GRAPH
        if self._steps > _MOST_STEPS or history.depth > _DEEPEST or is_long:
            raise Rejected("no short proof of the tie was found")
        # Both sides of a split often lead to the same face.
        key = claim.graph.subgraph([claim.form]), claim.box, claim.almost
        if key not in self._plans:
            history = history._replace(depth=history.depth + 1)
            self._plans[key] = self._unprobed(claim, history) or self._probed(claim, history)
        return self._plans[key]

    def _unprobed(self, claim: Inequality, history: History) -> list[Move] | None:
        """By a move that needs no samples, which are dear in several inputs."""
        if history.depth == 1 and has_idle_direction(claim):
            with suppress(Rejected):
                return self._straightened(claim, history._replace(is_straightening=True))
        if history.is_straightening:
            return self._straightened(claim, history)
        axes = axes_of(claim)
        for axis in axes if axes[1:] and not claim.switches else ():
            if (move := plainly_monotone(claim, axis)) is not None:
                return self._by(claim, move, history)
        if axes[1:] and (far_inputs(claim) or axes[2:]) and not claim.switches:
            return by_squares(claim)
        return None

    def _straightened(self, claim: Inequality, history: History) -> list[Move]:
        if claim.switches:
            forms = map(argument_of, claim.switches.values())
            shears = (move for form in forms for move in shear(claim, form, history.new_inputs))
            if (move := kink_split(claim) or next(shears, None)) is None:
                raise Rejected("a kink cannot be straightened")
            return self._by(claim, move, history)
        # The normal form is a polynomial in exponentials, and they are best kept below 1.
        for axis in sorted(history.new_inputs):
            if 0 <= claim.sides[axis][0] < claim.sides[axis][1]:
                return self._by(claim, ["change", axis + 1, *[f"-x{axis + 1}"] * 2], history)
        return self._by(claim, ["factors", 0, []], history._replace(is_straightening=False))

    def _probed(self, claim: Inequality, history: History) -> list[Move]:
        probe = self.probe(claim)
        has_tie = probe.is_tied
        if not claim.form:
            return self._by_lemma(claim, history)
        is_slope = not self._attempt.problem.is_extremum and self._has_lemmas
        if (has_tie or is_slope) and history.depth == 1 and not probe.vanishes:
            with suppress(Rejected):
                if has_tie and reads_curved_forms(claim):
                    return [self._lemma(claim)]
                if has_better_variables(claim) or (is_slope and has_fewer_variables(claim)):
                    return [self._lemma(claim, _SHORT_TRY)]
        if has_tie and has_maximum(claim) and not probe.vanishes:
            return self._by(claim, ["unfold"], history)
        for move in self._rewritings(claim, probe, history, has_tie=has_tie):
            with suppress(Rejected):
                return self._by(claim, move, history)
        if not probe.axes:
            raise Rejected(f"the constant {claim.graph.real(claim.form)} is not seen to be 0")
        is_bounded = all(None not in claim.box[axis] for axis in probe.axes)
        if has_tie or not (is_bounded and self._has_lemmas):
            if (split := kink_split(claim)) is not None and not bares_a_pole(claim, split):
                return self._by(claim, split, history)
            for move in self._reductions(claim, probe, history, has_tie=has_tie):
                with suppress(Rejected):
                    return self._by(claim, move, history)
        is_quadratic = claim.graph.degree(claim.form) == 2 and not claim.switches
        if is_quadratic and probe.axes[1:] and probe.samples and not (is_bounded or has_tie):
            with suppress(Rejected):
                top, _ = probe.peak(probe.samples[0][1], to_the_top=True)
                return self._by(claim, ["concave", list(map(str, top))], history)
        if far_inputs(claim) > 1 and not has_tie and len(claim.graph.nodes) <= LONGEST_FACTORED:
            with suppress(Rejected):
                return self._by_descent(claim, history)
        if len(probe.axes) == 1 and not is_bounded:
            return self._by_far_end(claim, probe.axes[0], history)
        if probe.ties and not probe.vanishes:
            with suppress(Rejected):
                return self._at_tie(claim, probe, history)
        return self._by_lemma(claim, history)

    def _by(self, claim: Inequality, move: Move, history: History) -> list[Move]:
        if (parts := parts_after(claim, move)) is None:
            raise Rejected(f"the move {move[0]} does not apply")
        history = history._replace(is_factored=move[0] == "factors")
        if move[0] == "change":
            history = history._replace(new_inputs=history.new_inputs | {move[1] - 1})
        # Whatever is likely to fail goes first.
        left = (
            []
            if history.is_straightening
            else [p for p in parts if parts_after(p, ["range"]) is None]
        )
        hard = [part for part in left if left[1:] and self.probe(part).ties]
        proofs = {part: self.prove(part, history) for part in dict.fromkeys([*hard, *parts])}
        return [move, *(each for part in parts for each in proofs[part])]

    def _by_lemma(self, claim: Inequality, history: History) -> list[Move]:
        if not (self._has_lemmas or history.new_inputs or history.is_shortened):
            raise Rejected("no move settles it")
        if not (claim.form and self.probe(claim).is_tied):
            return [[claim]]
        if not (self._may_hand_over_ties or claim.graph.degree(claim.form) <= 2):
            raise Rejected("no move settles the tie")
        return [self._lemma(claim)]

    def _lemma(self, claim: Inequality, most: float = math.inf) -> Move:
        problem = claim.as_problem()
        seconds = min((self._attempt.deadline - time.monotonic()) * 0.7, most)
        handed_over.add(problem)
        try:
            with as_rejection():
                lemma = settled(self._attempt, problem, Goal("<=", ZERO), max(seconds, 0.01))
        finally:
            handed_over.discard(problem)
        if lemma.lower > 0:
            raise Untrue("the bound does not hold everywhere")
        if lemma.upper > 0:
            raise Rejected("a lemma near the tie was left open")
        return ["lemma", upper_steps(lemma)]

    def _rewritings(
        self, claim: Inequality, probe: Probe, history: History, *, has_tie: bool
    ) -> Iterator[Move]:
        """Those that remove an input, a pole or a zero."""
        is_short = len(claim.graph.nodes) <= LONGEST_FACTORED
        poles = poles_nearby(claim)
        is_quotient = is_vast_quotient(claim)
        if is_quotient and is_short and not has_tie:
            yield from islice(rounder_bases(claim, history.new_inputs), 1)
        is_wanted = has_tie or poles or is_quotient or bool(history.new_inputs)
        is_wanted = probe.vanishes or (is_short and is_wanted)
        ways = (0,) if is_quotient else (0, 1)  # powers have nothing to expand
        for expanded in ways if is_wanted and not history.is_factored else ():
            move: Move = ["factors", expanded, []]
            if (parts := parts_after(claim, move)) is None:
                continue
            if parts_after(parts[0], ["range"]) is not None:
                yield move
            elif not probe.vanishes:
                if kink_split(claim) is None:
                    yield from self._factorings(claim, probe, parts[0], expanded)
                # A root may stay if its square has been completed: this multiplies that out.
                is_cleared = len(parts[0].graph.partial) <= bool(history.new_inputs)
                if (poles and not poles_nearby(parts[0])) or (is_quotient and is_cleared):
                    yield move
        yield from slides(probe)
        if has_tie and probe.axes[1:] and (rest := parts_after(claim, ["drop"])):
            after = self._probes.setdefault(rest[0], Probe(rest[0]))
            if len(after.axes) < len(probe.axes) and after.counterexample is None:
                yield ["drop"]
        yield from rescalings(claim, history.new_inputs)
        if history.is_factored and not probe.ties:
            yield from self._widenings(claim, probe)

    def _factorings(
        self, claim: Inequality, probe: Probe, rest: Inequality, expanded: int
    ) -> Iterator[Move]:
        if (after := self._probes.setdefault(rest, Probe(rest))).counterexample is not None:
            return  # a factor that was dropped is 0 there
        is_eased = any(after.at(tie) < 0 for tie in probe.ties)
        is_eased |= probe.has_unnamed_tie and not (after.has_unnamed_tie or after.ties)
        if is_eased or len(after.axes) < len(probe.axes):
            yield ["factors", expanded, []]
        is_far = is_vast(claim) and not rest.graph.partial
        factors = claim.factors(expanded=bool(expanded))[1] if probe.ties or is_far else []
        probes = list(map(Probe, factors)) if factors[1:] else []
        zeros = sum(any(is_zero(each.at(tie)) for tie in probe.ties[:8]) for each in probes)
        if zeros > 1 or (is_far and probes):
            signs = [-1 if each.counterexample is None else 1 for each in probes]
            yield ["factors", expanded, signs]

    def _widenings(self, claim: Inequality, probe: Probe) -> Iterator[Move]:
        """A zero just outside the box is as bad as a tie, and is better made one."""
        for axis in probe.axes:
            low, high = claim.sides[axis]
            if isinstance(low, mpq) and isinstance(high, mpq) and low * high > 0:
                near, far = sorted((low, high), key=abs)
                point = probe.samples[0][1]
                if abs(near) * 16 < abs(far) and is_zero(probe.at(moved(point, axis, ZERO))):
                    yield ["widen", axis + 1, *map(str, sorted((ZERO, far)))]

    def _reductions(
        self, claim: Inequality, probe: Probe, history: History, *, has_tie: bool
    ) -> Iterator[Move]:
        """Those that hold on the whole box."""
        yield ["unfold"]
        for node in claim.switches.values():
            yield from shear(claim, argument_of(node), history.new_inputs)
        if not has_tie:
            return
        yield from roots_at_ends(claim, history.new_inputs)
        if probe.vanishes:
            yield from anchors(claim, probe)
            return
        crossed = {a: [t for t in probe.ties[:6] if not probe.is_flat(t, a)] for a in probe.axes}
        for axis, direction in product(sorted(crossed, key=lambda a: -len(crossed[a])), (-1, 1)):
            end = claim.box[axis][direction > 0]
            on_face = all(tie[axis] == end for tie in crossed[axis])
            on_face &= bool(crossed[axis]) or not any(crossed.values())
            if end is not None and on_face and (probe.ties or not probe.has_unnamed_tie):
                yield ["monotone", axis + 1, direction]
        for form in across_ties(probe):
            yield from shear(claim, form, history.new_inputs)

    def _by_descent(self, claim: Inequality, history: History) -> list[Move]:
        """Cuts off a half-line along which it plainly falls, whatever the other inputs are."""
        for axis, sign, reach in product(axes_of(claim), (1, -1), _DESCENTS):
            end, start = claim.sides[axis][::-sign]
            if isinstance(end, mpq) or not isinstance(start, mpq):
                continue
            split = ["split", axis + 1, str(sign * (max(sign * start, ZERO) // 1 + reach))]
            near, far = (parts_after(claim, split) or [claim, claim])[::sign]
            parts = parts_after(far, move := ["monotone", axis + 1, -sign])
            if parts and (ending := plain_ending(parts[1])):
                history = history._replace(is_shortened=far_inputs(near) < 2)
                beyond = [move, *self.prove(parts[0], history), *ending]
                proofs = [self.prove(near, history), beyond]
                return [split, *(each for proof in proofs[::sign] for each in proof)]
        raise Rejected("it does not plainly fall along any input")

    def _by_far_end(self, claim: Inequality, axis: int, history: History) -> list[Move]:
        low = claim.sides[axis][0]
        if claim.box[axis] == (None, None):
            if all(self._far_end(claim, axis, sign) for sign in (1, -1)):
                return self._by(claim, ["split", axis + 1, "0"], history)
        elif found := self._far_end(claim, axis, sign := 1 if isinstance(low, mpq) else -1):
            split, leading = found
            near = (parts_after(claim, split) or [])[sign < 0]
            proofs = [self.prove(near, history), [leading]][::sign]
            return [split, *proofs[0], *proofs[1]]
        return self._by_lemma(claim, history)

    def _far_end(self, claim: Inequality, axis: int, sign: int) -> tuple[Move, Move] | None:
        start = claim.sides[axis][sign < 0]
        offset = max(mpq(start) * sign, ZERO) if isinstance(start, mpq) else ZERO
        for terms, reach in product((3, 10), _REACHES):
            split = ["split", axis + 1, str(sign * simplest(offset + reach, offset + 2 * reach))]
            parts = parts_after(claim, split) or []
            if len(parts) == 2 and parts_after(parts[sign > 0], ["leading", terms]) is not None:
                return split, ["leading", terms]
        return None

    def _at_tie(self, claim: Inequality, probe: Probe, history: History) -> list[Move]:
        """Settles a small box around one tie, and goes on with the rest."""
        tie = probe.ties[0]
        axes = [axis for axis in probe.axes if not probe.is_flat(tie, axis)]
        inner = [axis for axis in axes if tie[axis] not in claim.box[axis]]
        for axis in inner if axes[1:] else ():
            halves = parts_after(claim, split := ["split", axis + 1, str(tie[axis])])
            if halves and all(plainly_monotone(half, axis) for half in halves):
                return self._by(claim, split, history)
        moves: list[Move] = [
            ["monotone", axis + 1, 1 if tie[axis] == claim.box[axis].high else -1]
            for axis in axes
            if axis not in inner
        ]
        moves.insert(0 if not moves else len(moves), ["concave", list(map(str, tie))])
        boxes = [cuts_around(claim, tie, axes, halvings) for halvings in _HALVINGS]
        for move in moves:
            if not self._is_promising(claim, boxes[-2], move):
                continue
            for cuts in [[], *boxes] if move[0] == "concave" else boxes:
                if self._is_promising(claim, cuts, move):
                    return self._within(claim, cuts, move, history)
        if inner:
            return self._by(claim, ["split", inner[0] + 1, str(tie[inner[0]])], history)
        raise Rejected("no move settles the tie")

    def _is_promising(self, claim: Inequality, cuts: Sequence[Cut], move: Move) -> bool:
        for axis, at, side in cuts:
            low, high = claim.box[axis]
            claim = claim.on(axis, *((at, high) if side > 0 else (low, at)))
        with suppress(Untrue):
            parts = parts_after(claim.tidied(), move)
            return parts is not None and all(map(self.probe, parts))
        return False

    def _within(
        self, claim: Inequality, cuts: Sequence[Cut], move: Move, history: History
    ) -> list[Move]:
        if not cuts:
            return self._by(claim, move, history)
        (axis, at, side), *rest = cuts
        if len(parts := parts_after(claim, split := ["split", axis + 1, str(at)]) or []) != 2:
            raise Rejected("no move settles the tie")
        outer, inner = parts[::side]
        proofs = [self._within(inner, rest, move, history), self.prove(outer, history)][::-side]
        return [split, *proofs[0], *proofs[1]]
