"""Squares and products that feed each other, for the rule `summaries`. Nothing is marked."""

from fractions import Fraction

from campaign_kinds import folding
from campaign_kinds import parts as p
from campaign_kinds.parts import EXTREMES, Case, claim_of, written

from verify import Network, inputs, relu
from verify.kernel.network_file import read_network, write_network

SUMMARIES = "summaries.find_by_summaries"


def _square(rng):
    layers = folding.square(rng, 3)
    layers = p.perturbed(rng, layers) if rng.random() < 0.2 else layers
    return Network.of(read_network(written(p.disguised(rng, layers))))


def nested_squares(rng):
    (x,), inner, outer = inputs("x"), _square(rng), _square(rng)
    a, f = rng.choice(((x, "x"), (1 - x, "(1 - x)"), (relu(2 * x - 1), "relu(2*x - 1)")))
    scale, shift = rng.choice(((1, 0), (1, 0), (-1, 1), (Fraction(1, 2), Fraction(1, 4))))
    scale *= rng.choice((1, 1, 1, 1, Fraction(65, 64)))
    first, side, last = inner(a), rng.choice((0, p.small(rng))), p.small(rng) or 1
    network = Network([x], [last * outer(scale * first + shift) + side * first])
    target = f"({last})*(({scale})*{f}^2 + {shift})^2 + ({side})*{f}^2 + {rng.choice('000x')}/99"
    norm = rng.choice((*EXTREMES, *EXTREMES, "l2", "lipschitz", "w1inf"))
    claim = claim_of(target, p.domain_of(p.box((0, 1))), norm)
    return Case(write_network(network.net), claim, engines=(SUMMARIES,))
