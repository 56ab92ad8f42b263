"""Finds the node whose values mark a thin set, and the nodes of the network that imitate it."""

import math
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.derivatives import smoothness
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.integrals.masses import Integrand, interior
from verify.kernel.integrals.slices import Tie
from verify.kernel.integrals.thin import tie_problem
from verify.kernel.nodes import CONSTANT, Apply, Form, Relu, Step
from verify.kernel.problem import about
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.integrals.budget import Samples
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.smooth.numbers import simplest

_MOST_JUMPS, _MOST_TIES = 300, 3
_STEEP = mpq(1, 2**16)  # two kinks that are so close, for the range of their argument, are a ramp
_ALIKE = mpq(1, 16)
_NOISE = mpq(1, 2**256)


def kinks_of(integrand: Integrand) -> dict[int, set[mpq]]:
    """For each node that a unit reads, the values at which one switches."""
    graph, kinks = integrand.graph, defaultdict(set)
    for node in map(graph.nodes.__getitem__, graph.cone(integrand.form)):
        if isinstance(node, Relu | Step):
            kinks[node.argument].add(node.threshold)
        elif isinstance(node, Apply) and len(read := node.args[0].keys() - {CONSTANT}) == 1:
            kinks[min(read)].add(-node.args[0].get(CONSTANT, ZERO) / node.args[0][min(read)])
    return kinks


def jumps_of(integrand: Integrand) -> dict[int, set[mpq]]:
    """The same for the jumps alone, within the domain."""
    graph, jumps = integrand.graph, defaultdict[int, set[mpq]](set)
    ranges = Ranges(GraphCache(graph.clone(), graph.tick), interior(integrand.box))
    for node in map(graph.nodes.__getitem__, graph.cone(integrand.form)):
        if isinstance(node, Step):
            jumps[node.argument].add(node.threshold)
        elif isinstance(node, Apply) and node.function == "floor":
            with suppress(Unbounded):
                (low, high), z = ranges.of(node.args[0]), node.args[0]
                if isinstance(low, mpq) and isinstance(high, mpq) and high - low < _MOST_JUMPS:
                    wholes = range(math.ceil(low), math.floor(high) + 1)
                    jumps[max(z)] |= {(k - z.get(CONSTANT, ZERO)) / z[max(z)] for k in wholes}
    return {n: at for n, at in jumps.items() if at and smoothness(graph, [{n: ONE}]) >= 0}


def ramps_of(kinks: dict[int, set[mpq]], integrand: Integrand) -> dict[int, set[mpq]]:
    """Where an input passes two kinks at once: a network's stand-in for a jump."""
    graph, ramps = integrand.graph, {}
    if smoothness(graph, [integrand.form]) < 0:
        return {}
    for node, (low, high) in enumerate(integrand.box, 1):
        if isinstance(low, mpq) and isinstance(high, mpq):
            pairs = pairwise(sorted(kinks.get(node, ())))
            ramps[node] = {a for a, b in pairs if b - a < (high - low) * _STEEP}
    return {node: at for node, at in ramps.items() if 0 < len(at) < _MOST_JUMPS}


def _alike(samples: Samples, level: int, node: int) -> tuple[mpq, mpq] | None:
    """How far `node` is from an affine function of `level`, and that function's slope."""
    pairs = sorted(zip(samples.of({level: ONE}), samples.of({node: ONE})))
    run, rise = pairs[-1][0] - pairs[0][0], pairs[-1][1] - pairs[0][1]
    if not (run and rise):
        return None
    misfit = samples.spread({node: 1 / rise, level: -1 / run}) + _NOISE
    if misfit > _ALIKE:
        return None
    return misfit, simplest(*sorted(rise / run * (1 + 2 * s * misfit) for s in (1, -1)))


def find_ties(
    attempt: Attempt, integrand: Integrand, samples: Samples, nodes: list[int], slack: mpq
) -> dict[int, tuple[Tie, Json]]:
    """To the first of `nodes`. Each end may miss the samples by `slack` times their spread."""
    level, ties = nodes[0], {}
    fits = [(fit, node) for node in nodes[1:] if (fit := _alike(samples, level, node))]
    for (_, scale), node in sorted(fits)[:_MOST_TIES]:
        gap: Form = {node: 1 / scale, level: -ONE}
        seen, room = samples.of(gap), (samples.spread(gap) + _NOISE) * slack
        above = tie_problem(attempt.ledger, integrand, (node, level), scale)
        below = about(above.network, above.region, "min")
        top = simplest(max(seen) + room, max(seen) + 2 * room)
        bottom = simplest(min(seen) - 2 * room, min(seen) - room)
        most = lemma_for(attempt, above, Goal("<=", top), sharpen=True)
        least = lemma_for(attempt, below, Goal(">=", bottom), sharpen=True)
        if most.upper < INFINITY and least.upper < INFINITY:
            proofs = {"max": upper_steps(most), "min": upper_steps(least)}
            entry = {"node": node, "scale": str(scale), **proofs}
            ties[node] = Tie(scale, (-least.upper, most.upper)), entry
    return ties
