"""How the engines share the time, and what an undecided verdict says."""

import time
from fractions import Fraction

import pytest

from verify import Box, Network, Reals, derivative, inputs, l1_error, prove, relu, sup_error
from verify.kernel.errors import Inapplicable, OutOfTime, Rejected
from verify.kernel.verdict import Goal
from verify.search import sidelines, solve
from verify.search.attempt import Attempt
from verify.search.engines import Engine
from verify.search.lemmas import settled
from verify.search.options import Options
from verify.search.smooth import find_by_taylor_models

UNIT = Box(x=(0, 1))
(x,) = inputs("x")


def square(t, m):
    tooth, total = t, t
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total = total - tooth / 4**k
    return total


ERROR = sup_error(Network([x], [square(x, 8)]), "x^2", on=UNIT)
OTHER = sup_error(Network([x], [square(x, 7)]), "x^2", on=UNIT)
FOLDING = next(engine for engine in solve.PLAN if engine.path.endswith("find_by_folding"))


def endless(attempt):
    while True:
        attempt.tick()


def late(attempt):
    attempt.deadline = 0
    raise OutOfTime


def raising(error):
    def engine(_):
        raise error

    return engine


@pytest.fixture
def plan(monkeypatch):
    def planned(*engines):
        for number, engine in enumerate(engines):
            monkeypatch.setattr(solve, f"engine{number}", engine, raising=False)
        made = [
            each if isinstance(each, Engine) else Engine(f"solve.engine{n}", f"at work {n}", bool)
            for n, each in enumerate(engines)
        ]
        monkeypatch.setattr(solve, "PLAN", made)

    for name in ("PATIENCE", "_FIRST_LOOK", "_FOR_THE_VALUE"):
        monkeypatch.setattr(sidelines, name, 0.01)
    return planned


def test_a_false_bound_does_not_wait_for_a_slow_engine(plan):
    plan(endless)
    verdict = prove(ERROR <= "4^-10", timeout=600)
    assert (verdict.status, verdict.method) == ("refuted", "witness")


def test_nor_for_one_that_is_busy_with_a_lemma(plan):
    plan(lambda a: endless(a) if a.is_lemma else settled(a, OTHER.problem, Goal()))
    assert prove(ERROR <= "4^-10", timeout=600).status == "refuted"


def test_a_slow_engine_does_not_use_up_the_time_of_a_quick_one(plan):
    plan(endless, endless, FOLDING)
    verdict = prove(ERROR <= "4^-9", timeout=600)
    assert (verdict.status, verdict.method) == ("proved", "cell merging")


def test_pauses_that_decide_nothing_leave_the_proof_as_it_was(plan, monkeypatch):
    def slow(attempt):
        while attempt.worked < 0.1:
            attempt.tick()

    plan(FOLDING)
    undisturbed = prove(ERROR <= "4^-9")
    plan(slow, FOLDING)
    monkeypatch.setattr(sidelines, "_FIRST_LOOK", 100)
    assert prove(ERROR <= "4^-9").steps == undisturbed.steps


def test_a_pause_comes_after_work_and_takes_none_of_a_lemmas_time():
    owner = Attempt(ERROR.problem, Goal(), Options.within(600))
    lemma, seen = Attempt(OTHER.problem, Goal(), Options.within(60), owner=owner), []

    def pauses():
        yield 0.05
        seen.append(owner.worked)
        time.sleep(0.2)

    before = lemma.deadline
    owner.pause_for(pauses())
    time.sleep(0.06)
    while owner.worked < 0.15:
        lemma.tick()
    assert len(seen) == 1 and seen[0] >= 0.05 and lemma.deadline >= before + 0.2


def test_the_reason_is_the_one_step_that_failed(plan):
    plan(*map(raising, [Inapplicable("no"), Rejected("part 3"), Rejected("4"), Inapplicable("5")]))
    cause, enclosure = prove(ERROR <= "4^-8").reason.split("; ")[:2]
    assert cause == "part 3" and enclosure.startswith("the value is in [3.814e-6, ")
    plan(*map(raising, [Inapplicable("not dense"), Inapplicable("too wide"), Inapplicable("")]))
    assert prove(ERROR <= "4^-8").reason.startswith("too wide; the value")


def test_a_time_limit_names_the_work_and_the_lemma(plan):
    def lemma_then_late(attempt):
        if attempt.is_lemma:
            raise Inapplicable("it is too hard")
        settled(attempt, OTHER.problem, Goal())
        late(attempt)

    plan(raising(Inapplicable("not dense")), lemma_then_late)
    assert prove(ERROR <= "4^-8").reason.startswith(
        "the time limit was reached while at work 1, at the lemma on sup |a part of depth 7 in 1"
        " input(s)| over x in [0, 1] (it is too hard); the value is in"
    )


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        (sup_error(Network([x], [x]), "x/4", on=UNIT) <= "3/4", "so give it a little room"),
        (ERROR <= "4^-9", "try fewer layers"),  # attained too, but room would not help
        (l1_error(Network([x], [square(x, 8)]), on=UNIT) <= 1, "fewer layers, or allow more time"),
        (sup_error(Network([x], [relu(x)]), "x", on=UNIT) <= "1/2", "<= 1.001 is proved, and more"),
        (sup_error(Network([x], [x]), "x + sin(x)", on=Reals("x")) <= 2, "try a bounded domain"),
        (sup_error(derivative(Network([x], [square(x, 8)]), "x"), on=UNIT) <= 2, "sobolev_error"),
    ],
)
def test_the_advice_fits_the_case(plan, statement, advice):
    plan(late)
    reason = prove(statement).reason
    assert advice in reason and "block" not in reason


def test_more_time_is_not_advised_for_an_equality_that_digits_cannot_show(plan):
    def digits_then_late(attempt):
        rough = Attempt(attempt.problem, Goal(digits=8), attempt.options, attempt.ledger)
        find_by_taylor_models(rough)
        late(attempt)

    plan(digits_then_late)
    area = l1_error(Network([x], [0]), "log(2 + x)/(2 + x)", on=UNIT)
    assert "from each side" in prove(area == "(log(3)^2 - log(2)^2)/2").reason
    assert prove(area == "0.36324").status == "refuted"
