"""Certificates: a statement with the steps that decide it. docs/certificates.md specifies them."""

from collections.abc import Callable
from typing import cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, INFINITY, Extended
from verify.kernel.errors import InputError, Rejected, located
from verify.kernel.fields import (
    Json,
    choice,
    fields,
    integer,
    items,
    rational,
    real,
    require_format,
    text,
)
from verify.kernel.formula import Formula
from verify.kernel.ledger import Ledger
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network
from verify.kernel.parser import parse_formula
from verify.kernel.problem import Problem
from verify.kernel.region import read_region, write_region
from verify.kernel.verdict import RELATIONS, Goal, Verdict, decide

FORMAT = 2


def write_problem(problem: Problem) -> Json:
    target = problem.target
    claim = {
        "target": write_network(target) if isinstance(target, Net) else list(map(str, target)),
        "domain": write_region(problem.region),
        "norm": problem.norm,
    }
    return claim if problem.output is None else {**claim, "output": problem.output}


def read_problem(network: Net, claim: Json) -> Problem:
    region = read_region(claim["domain"])
    target: tuple[Formula, ...] | Net
    with located("claim.target"):
        if isinstance(given := claim["target"], dict):
            target = read_network(given)
        else:
            texts = given if isinstance(given, list) else [given]
            target = tuple(parse_formula(text(t, "formula"), region.variables) for t in texts)
    output = integer(claim["output"], "output", 0, limits.UNITS) if "output" in claim else None
    return Problem(network, target, region, text(claim["norm"], "claim.norm"), output)


def _stated_enclosure(verdict: Verdict) -> tuple[Extended, Extended]:
    """A little wider than what balls gave, since another version of Arb may round otherwise."""
    lower, upper = verdict.lower, verdict.upper
    if BALLS not in verdict.trusts:
        return lower, upper
    widths = [4 * (upper - lower)] if isinstance(lower, mpq) and isinstance(upper, mpq) else []

    def moved(end: Extended, sign: int) -> Extended:
        return end + sign * min([abs(end) / 2**20, *widths]) if isinstance(end, mpq) else end

    return moved(lower, -1), moved(upper, 1)


def write_certificate(verdict: Verdict) -> Json | None:
    """None for a verdict that rests on no proof steps, or decides nothing."""
    problem = verdict.problem
    if problem is None or verdict.status not in ("proved", "refuted"):
        return verdict.document
    relation, bound = verdict.relation, verdict.bound
    lower, upper = _stated_enclosure(verdict)
    if bound is None:
        # A value was sought: state the bound that was found for it.
        relation, end = (">=", lower) if problem.measure.is_infimum else ("<=", upper)
        bound = None if isinstance(end, float) else end
    return {
        "generator": "netproof",
        "format": FORMAT,
        "claim": {
            **write_problem(problem),
            "relation": relation,
            "bound": None if bound is None else str(bound),
        },
        "verdict": verdict.status,
        "lower": str(lower),
        "upper": str(upper),
        "proof": list(verdict.steps),
        "network": write_network(problem.network),
    }


def read_extended(value: object, place: str) -> Extended:
    if value in ("inf", "-inf"):
        return INFINITY if value == "inf" else -INFINITY
    return rational(value, place)


def replay_steps(problem: Problem, goal: Goal, steps: object, tick: Callable[[], None]) -> Verdict:
    """The verdict that `steps` support. Raises `Rejected` if one is malformed or does not hold."""
    ledger = Ledger(problem, tick)
    if not isinstance(steps, list):
        raise Rejected("the proof is not a list of steps")
    for index, step in enumerate(steps):
        try:
            if not isinstance(step, dict):
                raise Rejected("not an object")
            ledger.apply(step)
        except (InputError, Rejected) as error:
            raise Rejected(f"proof[{index}]: {error}") from None
    return decide(ledger, goal, "the steps do not settle the claim")


def read_statement(document: object) -> tuple[Problem, Goal, str, Extended, Extended]:
    """The problem and the claim, with the verdict and the enclosure that are stated for them."""
    top = fields(
        document, "certificate", "format network claim verdict lower upper", "proof generator"
    )
    claim = fields(top["claim"], "claim", "target domain norm relation bound", "output")
    with located("network"):
        network = read_network(top["network"])
    problem = read_problem(network, claim)
    bound = None if claim["bound"] is None else real(claim["bound"], "claim.bound")
    goal = Goal(choice(claim["relation"], "claim.relation", RELATIONS), bound)
    stated = choice(top["verdict"], "verdict", ("proved", "refuted"))
    lower, upper = read_extended(top["lower"], "lower"), read_extended(top["upper"], "upper")
    return problem, goal, stated, lower, upper


def check_certificate(document: object, tick: Callable[[], None] = lambda: None) -> Verdict:
    """Replay a certificate. Raises `Rejected` unless it shows all that it states."""
    if isinstance(document, dict):
        require_format(document.get("format", FORMAT), FORMAT)  # before fields that may be newer
        if "parameters" in document:
            from verify.kernel.families.rule import check_document

            return check_document(document, tick)
        if "property" in document:
            from verify.kernel.properties import check_property_document

            return check_property_document(document, tick)
        if "family" in document:
            raise Rejected("a family of format 1 has to be migrated")
    problem, goal, stated, lower, upper = read_statement(document)
    steps = items(cast(Json, document).get("proof", []), "proof")
    verdict = replay_steps(problem, goal, steps, tick)
    found = f"the steps put the value in [{verdict.lower}, {verdict.upper}]"
    if verdict.status != stated:
        causes = "; ".join(filter(None, (verdict.reason, found)))
        raise Rejected(f"{verdict.statement} is not {stated}: {causes}")
    if not (lower <= verdict.lower and verdict.upper <= upper):
        raise Rejected(f"the value is stated to lie in [{lower}, {upper}], but {found}")
    return verdict
