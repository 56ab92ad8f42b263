"""Trials of a quantity: statements around its true value, their certificates, and forgeries."""

import json
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from importlib import import_module

import oracles
from campaign_kinds import damage, forging
from campaign_kinds.judging import (
    RELATIONS,
    STATEMENTS_PER_TRIAL,
    Wrong,
    judge_enclosure,
    judge_status,
    judge_witness,
)
from campaign_kinds.quantities import INTERVALS, PIECES, TAYLOR

from verify.kernel.certificate import (
    check_certificate,
    read_problem,
    replay_steps,
    write_certificate,
)
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_constant
from verify.kernel.verdict import Goal, decide
from verify.search.attempt import Attempt, ticker
from verify.search.options import Options
from verify.search.solve import solve

SECONDS = 3.0
SECONDS_ALONE = 0.5


def limit(seconds=SECONDS):
    return ticker(Options.within(seconds).deadline)


def _bound(rng, truth, loose):
    """A formula for the true value itself, or for a hair or a little more to either side."""
    known = [end for end in (truth.low, truth.high) if abs(end) != oracles.INF]
    if not known:
        return rng.choice(("0", "1000", "10^40", "-10^40"))
    if truth.formula and not loose and rng.random() < 0.4:
        return truth.formula
    digits = rng.choice((0, 1, 3) if loose else (3, 8, 20, 40) if truth.formula else (1, 3, 6))
    hair = max(abs(known[0]), Fraction(not truth.formula, 1000)) / 10**digits or Fraction(1, 10**60)
    return str(round((known[0] + rng.choice((1, -1)) * hair) / hair * 16) * Fraction(hair) / 16)


def _alone(problem, goal, options, engine):
    attempt = Attempt(problem, goal, options)
    with suppress(Rejected, OutOfTime):
        if engine == INTERVALS:
            attempt.ledger.apply({"rule": "intervals"})
        elif callable(engine):
            engine(attempt)
        elif engine == PIECES:
            for side in problem.sides:
                step = {"rule": "pieces", **side._asdict(), "digits": 10, "lower": True}
                attempt.ledger.apply(step)
        else:
            module, function = engine.rsplit(".", 1)
            getattr(import_module(f"verify.search.{module}"), function)(attempt)
    return decide(attempt.ledger, goal)


def _replay(trial, verdict):
    document = json.loads(json.dumps(write_certificate(verdict)))
    again = check_certificate(document)
    trial.counts["check", "certificates replayed", "count"] += 1
    if again.status != verdict.status or not (
        verdict.lower <= again.lower and again.upper <= verdict.upper
    ):
        raise Wrong(f"replay gives {again!r} for {verdict!r}")
    return document


def _misstate(trial, rng, document, truth):
    """Keep the proof, or some of it, and claim something else. It may pass only if that is true."""
    relation, bound = rng.choice(list(RELATIONS)), _bound(rng, truth, loose=False)
    claim = document["claim"] | {"relation": relation, "bound": bound}
    proof = [step for step in document["proof"] if rng.random() < 0.8]
    for status in ("proved", "refuted"):
        changes = {"claim": claim, "proof": proof, "verdict": status}
        try:
            judge_status(status, relation, bound, truth)
        except Wrong:
            trial.counts["check", "certificates of false statements", "count"] += 1
            with suppress(Rejected):
                check_certificate(document | changes | {"lower": "-inf", "upper": "inf"})
                raise


def _replay_damaged(trial, rng, case, steps, truth):
    """Whatever steps still pass must enclose the value of the problem that they are now about."""
    network, claim, chance = case.network, case.claim, rng.random()
    if chance < 0.25:
        network, truth = damage.reweighted(rng, network), None
    elif chance < 0.35:
        claim, truth = damage.widened(rng, claim), None
    else:
        steps = damage.altered(rng, steps)
    trial.counts["check", "damaged proofs", "count"] += 1
    problem = read_problem(read_network(network), claim)
    with suppress(Rejected, OutOfTime, oracles.Unsupported):
        verdict = replay_steps(problem, Goal(), steps, limit(SECONDS_ALONE))
        judge_enclosure(verdict, truth or case.oracle(network, claim))
        judge_witness(verdict, network, claim)
        trial.counts["check", "damaged proofs that still hold", "count"] += 1


def _statement(trial, rng, case, problem, truth, engine, *, value):
    loose = case.origin is not None or engine == INTERVALS
    usual = ">=" if case.claim["norm"] == "min" else "<="
    relation = usual if loose or rng.random() < 0.6 else rng.choice(list(RELATIONS))
    bound = None if value else _bound(rng, truth, loose)
    goal = Goal(relation, bound and parse_constant(bound), rng.choice((4, 6, 10)))
    options = Options.within(SECONDS_ALONE if engine else SECONDS, sharpen=rng.random() < 0.5)
    verdict = trial.decided(
        lambda: _alone(problem, goal, options, engine) if engine else solve(problem, goal, options),
        forced=bool(engine),
    )
    judge_enclosure(verdict, truth)
    judge_witness(verdict, case.network, case.claim)
    if bound:
        judge_status(verdict.status, relation, bound, truth)
    for feature, key in (("guards", "active"), ("peeled units", "peel")):
        trial.counts["check", f"proofs with {feature}", "count"] += any(
            step.get(key) for step in verdict.steps
        )
    if verdict.status != "undecided":
        _misstate(trial, rng, document := _replay(trial, verdict), truth)
        with suppress(Rejected, InputError, OutOfTime):  # any other exception is an internal error
            check_certificate(damage.altered(rng, document), limit(SECONDS_ALONE))
    return json.loads(json.dumps(verdict.steps))


def draw(kind, rng):
    """A case that its oracle can answer, and the answer."""
    while True:
        case = kind(rng)
        with suppress(oracles.Unsupported):
            return case, case.oracle(case.network, case.claim)


def measure(kind, trial, rng):
    case, truth = draw(kind, rng)
    network = replace(read_network(case.network), origin=case.origin)
    problem, honest = read_problem(network, case.claim), []
    for number in range(STATEMENTS_PER_TRIAL):
        engine = rng.choice(case.engines) if case.engines and number % 2 else None
        with trial.watching(f"statement {number} by {engine or 'every engine'}"):
            steps = _statement(
                trial, rng, case, problem, truth, engine, value=number == rng.randrange(2)
            )
            _replay_damaged(trial, rng, case, steps, truth)
            honest = honest or steps
    with trial.watching("forged steps"):
        ledger = Ledger(problem, limit(SECONDS_ALONE))
        if case.oracle is oracles.by_enumeration:
            forging.forge_folds(trial, rng, ledger, honest)
        if TAYLOR in case.engines:
            forging.forge_taylor_moves(trial, rng, ledger)
        judge_enclosure(decide(ledger, Goal()), truth)
