"""Finds the steps that prove a theorem, case by case."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

from verify.kernel.errors import Inapplicable, OutOfTime, Rejected, TooLarge
from verify.kernel.families.case import Case, Cell, Invariants
from verify.kernel.families.cells import split
from verify.kernel.families.extrema import enclose_cell, supremum_norm
from verify.kernel.families.family import Error, Loop, Piece, Size, Theorem
from verify.kernel.families.grid import on_one_cell
from verify.kernel.families.integrals import by_its_supremum, integrate_cell
from verify.kernel.families.kinks import count_cell
from verify.kernel.families.members import problem_of
from verify.kernel.families.rule import certified, check_empty, possible_signs
from verify.kernel.families.space import Space
from verify.kernel.families.symbols import Notes
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO, variables_of
from verify.kernel.functions import INFINITY
from verify.kernel.verdict import RELATIONS, Goal, Verdict
from verify.search.attempt import Attempt, ticker
from verify.search.families.cases import CaseSplitter
from verify.search.families.conjectures import conjectures
from verify.search.families.grids import grid_of
from verify.search.families.invariants import Finder, finders
from verify.search.families.rescaling import find_rescaling, find_stretch
from verify.search.families.schemes import find_fold, find_outliers
from verify.search.families.splitting import Effort, Splitter
from verify.search.families.witnesses import find_witness
from verify.search.options import Options
from verify.search.solve import settle

_CELL_HALVINGS, _CONJECTURE_SPLITS, _REGION_SPLITS, _LEMMA_SPLITS = 3, 40, 8, 12

# Each returns steps, and raises Rejected if the case is not for it or it gives up.
Engine = Callable[[Case, Effort, Options], list[Json]]


def _on_cells(
    case: Case,
    effort: Effort,
    rule: str,
    check: Callable[[Case, Cell, Invariants], object],
    *,
    is_solid: bool,
    only: Finder | None = None,
) -> Json:
    def tree(piece: Piece, finder: Finder) -> object:
        space, inputs = case.start(piece, is_solid=is_solid)

        def leaf(cell: Space) -> None:
            check(case, Cell(cell, inputs), finder)

        return Splitter(inputs, {**case.scope, **inputs}, effort).grow(space, leaf)

    def step(finder: Finder) -> Json:
        trees = [tree(piece, finder) for piece in case.error.domain]
        return {"rule": rule, **finder.written(), "cells": trees}

    failures = []
    for finder in [only] if only else finders(case, effort):
        try:
            return step(finder)
        except Rejected as failure:
            failures.append(finder.explained(failure))
    raise failures[0]


def _require(case: Case, steps: list[Json]) -> list[Json]:
    theorem = case.theorem
    if not possible_signs(case, steps) <= RELATIONS[theorem.relation]:
        found = [line for line in case.outline if "\n" not in line][-1:]
        raise Rejected(
            "; ".join([*found, f"it is not shown to be {theorem.relation} {theorem.bound}"])
        )
    return steps


def by_formulas(case: Case, effort: Effort, options: Options) -> list[Json]:
    subject, relation = case.theorem.subject, case.theorem.relation
    if not isinstance(subject, Error):
        return _require(case, [{"rule": "size" if isinstance(subject, Size) else "compare"}])
    if subject.norm in ("pieces", "variation"):
        return _require(case, [_on_cells(case, effort, "count", count_cell, is_solid=True)])
    if subject.measure.p != INFINITY:
        return _require(
            case, [_on_cells(case, effort, "integrate", integrate_cell, is_solid=False)]
        )
    norm, strict = supremum_norm(case), relation in ("<", ">", "!=")

    def from_above() -> Json:
        check = partial(enclose_cell, strict=strict)
        step = _on_cells(case, effort, "enclose", check, is_solid=1 in norm.orders)
        return step | ({"strict": True} if strict else {})

    from_below = partial(find_witness, case, effort, strict=strict)
    if relation == "==":
        return [from_above(), from_below()]
    if relation == "!=":
        try:
            return [from_above()]
        except Rejected:
            return [from_below()]
    return [from_above() if (relation[0] == "<") != norm.is_infimum else from_below()]


def by_weights(case: Case, effort: Effort, options: Options) -> list[Json]:
    """Where the case has one member, the engines for single networks take it."""
    problem, bound = problem_of(case), case.space.formula_of(case.bound(case.space))
    goal = Goal() if variables_of(bound) else Goal(case.theorem.relation, bound)  # type: ignore[arg-type]
    attempt = Attempt(problem, goal, replace(options, sharpen=False))
    settle(attempt)
    return _require(case, [{"rule": "member", "steps": [e.step for e in attempt.ledger.entries]}])


def by_rescaling(case: Case, effort: Effort, options: Options) -> list[Json]:
    relation, is_infimum = case.theorem.relation, case.error.measure.is_infimum
    if case.error.measure.p != INFINITY and relation in ("<=", "<"):
        return _require(case, [find_stretch(case, options)])
    if relation != "==" and relation[0] != "<>"[is_infimum]:
        raise Inapplicable("rescaling bounds a supremum from above")
    below = [find_witness(case, effort, strict=False)] if relation == "==" else []
    return [*find_rescaling(case, effort, options), *below]


def by_scheme(case: Case, effort: Effort, options: Options) -> list[Json]:
    def steps_of(lemma: Theorem) -> object:
        # There are many guesses, and most of their lemmas are false.
        splits = effort.splits if effort.halvings else min(effort.splits, _LEMMA_SPLITS)
        return _found(lemma, Effort(splits, effort.halvings), options, case.space.tick)

    theorem, is_fold = case.theorem, case.theorem.only_rule == "fold"
    is_exact_fold = is_fold and (theorem.relation, theorem.bound) == ("==", ZERO)
    if theorem.relation != "<=" and not is_exact_fold:
        raise Inapplicable("of such networks, only a bound with <= is proved")
    return [find_fold(case, steps_of) if is_fold else find_outliers(case, options)]


def by_grid(case: Case, effort: Effort, options: Options) -> list[Json]:
    if case.theorem.relation not in ("<=", "<") and case.error.norm == "pieces":
        raise Inapplicable("the pieces on different cells may join")
    step, own = grid_of(case), Effort(effort.splits, max(effort.halvings, _CELL_HALVINGS))
    try:
        return [step | {"steps": _by_cases(on_one_cell(case, step), own, options)}]
    finally:
        effort.splits = own.splits
        effort.suspects += [{name: each[name] for name in case.symbols} for each in own.suspects]


def by_supremum(case: Case, effort: Effort, options: Options) -> list[Json]:
    if case.theorem.relation not in ("<=", "<"):
        raise Inapplicable("a supremum bounds an integral from above")
    own = Effort(effort.splits, effort.halvings)  # where the supremum fails, nothing is suspect
    return [{"rule": "uniform", "steps": _by_cases(by_its_supremum(case), own, options)}]


def by_conjecture(case: Case, effort: Effort, options: Options) -> list[Json]:
    """Members with fewer steps than the induction needs are cases of their own."""
    check = partial(enclose_cell, strict=False)
    for each in conjectures(case):
        node = {"rule": "cases", "split": each.parameter, "at": [str(each.least)]}
        own, first, rest = (
            Effort(min(effort.splits, _CONJECTURE_SPLITS), _CELL_HALVINGS),
            None,
            case,
        )
        if not case.space.holds(case.symbols[each.parameter] - each.least):
            few, rest = map(case.part, split(case.space, node, case.splittable(), case.symbols))
            try:
                first = _by_cases(few, own, options)
            except Rejected:
                break
        with suppress(Rejected):
            finder = Finder(own, unrolls=True, conjecture=each)
            steps = [_on_cells(rest, own, "enclose", check, is_solid=False, only=finder)]
            if case.theorem.relation == "==":
                steps.append(find_witness(rest, own, strict=False))
            return steps if first is None else [node | {"parts": [first, steps]}]
    raise Inapplicable("the theorem is no invariant of its loop")


def by_regions(case: Case, effort: Effort, options: Options) -> list[Json]:
    """A loop may act differently in different parts of the domain, as a sawtooth does outside
    [0, 1]. So each cell gets invariants of its own, if need be after a first step."""
    norm, relation = supremum_norm(case), case.theorem.relation
    loops = (use for b in case.theorem.blocks for use in b.uses() if isinstance(use, Loop))
    if relation not in ("==", ("<=", ">=")[norm.is_infimum]) or not any(loops):
        raise Inapplicable("there is no loop, or no bound from above")
    if case.nesting and not effort.halvings:
        raise Inapplicable("the quick try leaves this to the whole case")
    own, found = Effort(_REGION_SPLITS, 0), list[Json]()
    case.space.notes = Notes()  # what is in doubt here says nothing about the parameters

    def tree(piece: Piece) -> object:
        space, inputs = case.start(piece, is_solid=1 in norm.orders)

        def leaf(cell: Space) -> None:
            for skips, follows in product((False, True), repeat=2):
                finder = Finder(Effort(_REGION_SPLITS, 0), follows=follows, skips=skips)
                with suppress(Rejected):
                    enclose_cell(case, Cell(cell.copy(), inputs), finder, strict=False)
                    found.append(finder.written().get("invariants", {}))
                    return
            raise Inapplicable("no invariant serves on a cell")

        return Splitter(inputs, {**case.scope, **inputs}, own).grow(space, leaf)

    step = {"rule": "enclose", "cells": list(map(tree, case.error.domain)), "invariants": found}
    return [step, *([find_witness(case, effort, strict=False)] if relation == "==" else [])]


def by_emptiness(case: Case, effort: Effort, options: Options) -> list[Json]:
    check_empty(case, step := {"rule": "empty"})
    return [step]


ENGINES: list[Engine] = [
    by_emptiness,
    by_grid,
    by_formulas,
    by_supremum,
    by_conjecture,
    by_weights,
    by_rescaling,
    by_regions,
]


def _steps(case: Case, effort: Effort, options: Options, space: Space) -> list[Json]:
    if case.theorem.only_rule not in ("", "size"):
        return by_scheme(replace(case, space=space.copy(), outline={}), effort, options)
    failures: list[Rejected] = []
    for engine in ENGINES:
        try:
            return engine(replace(case, space=space.copy(), outline={}), effort, options)
        except Rejected as failure:
            failures.append(failure)
            if not (effort.failure or isinstance(failure, Inapplicable)):
                effort.failure = str(failure)
    general = failures[ENGINES.index(by_formulas)]
    raise next((each for each in failures if not isinstance(each, Inapplicable)), general)


def _by_cases(case: Case, effort: Effort, options: Options) -> list[Json]:
    return CaseSplitter(case, effort).grow(case.space, partial(_steps, case, effort, options))  # type: ignore[return-value]


def _found(
    theorem: Theorem, effort: Effort, options: Options, tick: Callable[[], None]
) -> list[Json]:
    try:
        return _by_cases(Case.whole(theorem, tick), effort, options)
    except TooLarge as error:
        raise Inapplicable(str(error)) from None
    except RecursionError:
        raise Inapplicable("the search for a sign is nested too deep") from None


def find_proof(
    theorem: Theorem,
    effort: Effort,
    options: Options,
    until: float = INFINITY,
    is_futile: Callable[[], bool] = lambda: False,
) -> Verdict:
    """Raises `Rejected`, with the reason, if there is none within this effort. The search stops at
    `until`, or once it `is_futile`, but what it has found by then is still checked."""
    deadline = min(until, options.deadline)
    heed_limits = ticker(deadline)

    def tick() -> None:
        heed_limits()
        if is_futile():
            raise OutOfTime

    steps = _found(theorem, effort, replace(options, deadline=deadline), tick)
    return certified(theorem, steps, ticker(options.deadline))
