"""The certificate of a proof by induction: that of the least member, plus the family."""

from collections.abc import Callable
from dataclasses import replace

from verify.kernel.certificate import FORMAT, read_problem, write_problem
from verify.kernel.errors import InputError, Rejected, located
from verify.kernel.fields import Json, choice, fields, items, text
from verify.kernel.induction.rule import Theorem, check_induction
from verify.kernel.induction.scheme import read_scheme, write_scheme
from verify.kernel.network_file import read_network, write_network
from verify.kernel.parser import parse_formula
from verify.kernel.verdict import RELATIONS, Verdict


def certified(theorem: Theorem, step: Json, tick: Callable[[], None]) -> Verdict:
    verdict = check_induction(theorem, step, tick)
    claim = {"relation": theorem.relation, "bound": str(theorem.bound)}
    document = {
        "generator": "netproof",
        "format": FORMAT,
        "claim": {**write_problem(theorem.problem), **claim},
        "verdict": verdict.status,
        "proof": [step],
        "family": write_scheme(theorem.scheme),
        "network": write_network(theorem.problem.network),
    }
    return replace(verdict, document=document)


def check_document(document: Json, tick: Callable[[], None]) -> Verdict:
    top = fields(document, "certificate", "format family network claim verdict", "proof generator")
    claim = fields(top["claim"], "claim", "target domain norm relation bound", "output")
    choice(top["verdict"], "verdict", ("proved",))
    scheme = read_scheme(top["family"])
    with located("network"):
        problem = read_problem(read_network(top["network"]), claim)
    with located("claim.bound"):
        bound = parse_formula(text(claim["bound"], "formula"), [scheme.parameter])
    theorem = Theorem(
        scheme, problem, choice(claim["relation"], "claim.relation", RELATIONS), bound
    )
    try:
        (step,) = items(top.get("proof"), "proof", 1)
        return check_induction(theorem, step, tick)
    except InputError as error:
        raise Rejected(str(error)) from None
