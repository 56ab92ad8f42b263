"""Certificates of format 1. Some of their steps steer rules that now work otherwise.

Where those no longer fit, a new proof of the stored statement is sought, and checked as any other.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gmpy2 import mpq

from verify.kernel.certificate import FORMAT, read_problem, read_statement
from verify.kernel.compose.median import MOST_CELLS
from verify.kernel.compose.wiring import Affine, Wiring
from verify.kernel.errors import Rejected
from verify.kernel.families.family import Block, Error, Parameter, Piece, Theorem
from verify.kernel.families.members import outputs_of
from verify.kernel.fields import Json, choice, fields, integer, rational, text
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.network import RELU, Layer, Net
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_formula
from verify.kernel.region import Part, Region, Span
from verify.kernel.summaries import blocks as summaries
from verify.kernel.verdict import RELATIONS, Goal
from verify.search.attempt import Attempt
from verify.search.composition import Assembled, Blueprint, Smoothed
from verify.search.families.layered import read_layered
from verify.search.families.proofs import find_proof
from verify.search.families.splitting import Effort
from verify.search.options import DEFAULT_TIMEOUT, Options
from verify.search.solve import settle

_CHANGED_RULES = ("fold", "integral", "slopes", "kinks", "taylor", "blocks", "lattice", "branch")


def is_outdated(document: Json) -> bool:
    if "family" in document:
        return bool(document.get("format") == 1)
    pending = [document.get("proof")] if document["format"] == 1 and "lower" in document else []
    while pending:
        if isinstance(entry := pending.pop(), dict):
            if entry.get("rule") in _CHANGED_RULES:
                return True
            pending += entry.values()
        elif isinstance(entry, list):
            pending += entry
    return False


def _theorem_of(document: Json) -> Theorem:
    top = fields(document, "certificate", "format family network claim verdict", "proof generator")
    claim = fields(top["claim"], "claim", "target domain norm relation bound", "output")
    choice(top["verdict"], "verdict", ("proved",))
    layered = read_layered(top["family"])
    problem = read_problem(read_network(top["network"]), claim)
    names, least = problem.region.variables, {layered.parameter: mpq(layered.least)}
    if not isinstance(problem.target, tuple) or len(names) != layered.inputs:
        raise Rejected("the family needs the inputs of the domain, and formulas as its targets")
    state = [f"{layered.parameter}{layered.index}{j}" for j in range(len(layered.block[-1].bias))]
    network, graph = layered.program(state, names), Graph(len(names))
    if outputs_of(graph, network, graph.inputs, least, graph.tick) != graph.network(
        problem.network, graph.inputs
    ):
        raise Rejected("the network is not the family's least member")
    pieces = tuple(
        Piece(tuple((low, high) for low, high in spans), cuts)
        for spans, cuts in problem.region.parts
    )
    error = Error(network, Block(names, (), problem.target), pieces, problem.norm, problem.output)
    bound = parse_formula(text(claim["bound"], "claim.bound"), least)
    parameter = Parameter(layered.parameter, whole=True, low=mpq(layered.least))
    return Theorem(
        (parameter,), error, choice(claim["relation"], "claim.relation", RELATIONS), bound
    )


@dataclass(frozen=True)
class _StoredWiring(Assembled):
    stored: Blueprint

    def blueprint(self) -> Blueprint:
        return self.stored


def _affine(pairs: list[Any]) -> Affine:
    weights = {wire - 1: rational(c, "wires") for wire, c in pairs}
    constant = weights.pop(-1, ZERO)
    return tuple(weights.items()), constant


def _blueprint(step: Json) -> Blueprint:
    """In format 1, wire 0 is the constant 1, and a use of no block is a ReLU."""
    wiring, parts, blocks = step["wiring"], list[Net](), {}
    for number, entry in enumerate(wiring["blocks"]):
        lemmas = [lemma for lemma in step["lemmas"] if lemma["block"] == number]
        sides = zip(*([[rational(x, "box") for x in ends] for ends in e["box"]] for e in lemmas))
        spans = tuple(Span(min(a for a, _ in side), max(b for _, b in side)) for side in sides)
        region = Region(tuple(entry["variables"]), (Part(spans),))
        parts.append(_with_lead(read_network(entry["network"]), lemmas[0]["outputs"][0]["error"]))
        blocks[number] = tuple(
            summaries.Block(entry["name"], parts[-1], parse_formula(f, region.variables), region, k)
            for k, f in enumerate(entry["formulas"])
        )
    unit = Net(1, (Layer((((0, ONE),),), (ZERO,), (RELU,)),))
    uses = ((len(parts) if n is None else n, tuple(map(_affine, a))) for n, *a in wiring["uses"])
    outputs = tuple(map(_affine, wiring["outputs"]))
    return Blueprint(Wiring((*parts, unit), tuple(uses), outputs), blocks)


def _with_lead(network: Net, steps: list[Json]) -> Net:
    """With the blocks or the smoothing that a stored proof names."""
    for step in steps:
        if step["rule"] == "blocks":
            return replace(network, origin=_StoredWiring(_blueprint(step)))
        if step["rule"] == "median":
            inner = _with_lead(read_network(step["network"]), step["good"])
            cells = integer(step["cells"], "cells", 1, MOST_CELLS)
            return replace(network, origin=Smoothed(inner, cells, rational(step["delta"], "delta")))
    return network


def with_new_proof(document: Json) -> Json:
    if "family" in document:
        effort, options = Effort(splits=2000, halvings=0), Options.within(DEFAULT_TIMEOUT)
        return find_proof(_theorem_of(document), effort, options).document or {}
    problem, goal, _, lower, upper = read_statement(document)
    with suppress(KeyError, IndexError, TypeError, ValueError):  # a damaged proof is no lead
        problem = replace(problem, network=_with_lead(problem.network, document["proof"]))
    options = Options.within(DEFAULT_TIMEOUT, sharpen=False)
    attempt = Attempt(problem, goal, options)
    ends = [Goal(sign, x) for sign, x in ((">=", lower), ("<=", upper)) if not isinstance(x, float)]
    for each in (goal, *ends):
        attempt = Attempt(problem, each, options, attempt.ledger)
        if not attempt.decided:
            settle(attempt)
    return {**document, "format": FORMAT, "proof": [e.step for e in attempt.ledger.entries]}
