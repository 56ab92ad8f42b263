"""Quantities for the rules that cut a problem down, and cuts that no search would choose."""

from fractions import Fraction
from itertools import product
from random import Random

import oracles
from campaign_kinds import folding
from campaign_kinds import parts as p
from campaign_kinds.parts import EXTREMES, NAMES, Case, claim_of, written
from gmpy2 import mpq

from verify.kernel.cutting.names import Name
from verify.kernel.cutting.split import WHOLE, Cutter
from verify.kernel.cutting.sums import group_of, terms_of
from verify.kernel.graph import residuals_of
from verify.kernel.verdict import Goal
from verify.search.cutting.adding import settle_groups
from verify.search.cutting.choosing import best_cut, front_of
from verify.search.cutting.gating import settle_gates
from verify.search.cutting.groups import separate_groups, supports_of
from verify.search.cutting.naming import settle_names
from verify.search.cutting.norms import settle_cuts, settle_partials, settle_sum
from verify.search.cutting.rounding import find_by_relaxing_floors
from verify.search.cutting.splitting import settle_pieces
from verify.search.lemmas import settled, upper_steps

_HAIR = Fraction(1, 10**6)


def _random_leaves(attempt):
    """Cuts go along units, so that jumps lie on faces, and along other lines too."""
    rng, size = Random(str(attempt.goal)), attempt.problem.network.inputs
    cutter, done = attempt.ledger.shared(Cutter), {WHOLE}
    for _ in range(rng.choice((1, 3, 10, 30))):
        if not (whole := [number for number in range(len(cutter)) if number not in done]):
            break
        number = rng.choice(whole)
        nodes = cutter.subgraph(number).nodes
        row = best_cut(cutter[number].tile, nodes, front_of(nodes, size))
        if row is None or rng.random() < 0.3:
            row = tuple(mpq(rng.randint(-2, 2)) for _ in range(size + 1))
        if all(child.piece > number for child in cutter.cut(number, row)):
            done.add(number)
    return set(range(len(cutter))) - done


def cut_anywhere(attempt):
    settle_pieces(attempt, attempt.ledger.shared(Cutter), _random_leaves(attempt))


def integrate_anywhere(attempt):
    _random_leaves(attempt)
    settle_cuts(attempt)


def _whole(rng):
    return Fraction(rng.randint(-1, 1))


def _grid(rng, size):
    """Evenly spaced boxes or points."""
    columns = []
    for _ in range(size):
        count, period = rng.randint(2, 4), Fraction(1, rng.randint(1, 4))
        start, width = rng.choice((0, -1)), period * rng.choice((0, 1, 2)) / 3
        columns.append([(start + k * period, start + k * period + width) for k in range(count)])
    return p.domain_of(*(p.box(*spans) for spans in product(*columns)))


def cut_up(rng):
    size, number = rng.choice((1, 2, 2)), rng.choice((p.small, _whole))
    kinds = rng.choice((("relu",), ("heaviside", "relu"), ("heaviside", "heaviside", "relu")))
    outputs = rng.choice((1, 1, 2))
    layers = p.random_layers(rng, [size, 3, 2, outputs], kinds, number)
    target = rng.choice((p.linear_target, p.quadratic_target))
    targets = [target(rng, NAMES[:size]) for _ in range(outputs)]
    domain = _grid(rng, size) if rng.random() < 0.3 else p.random_domain(rng, size, unbounded=0)
    claim = claim_of(targets, domain, rng.choice(EXTREMES))
    return Case(written(p.disguised(rng, layers)), claim, engines=(cut_anywhere,))


def cut_teeth(rng):
    layers, target, domain = folding.folded(rng, rng.choice((1, 1, 2)))
    claim = claim_of(target, domain, rng.choice(EXTREMES))
    return Case(written(layers), claim, engines=(cut_anywhere,))


def floors(rng):
    """The oracle is given the floor as a sum of steps."""
    size = rng.choice((1, 1, 2))
    names, slopes = NAMES[:size], [rng.randint(-4 // size, 4 // size) for _ in range(size)]
    z = " + ".join([f"({p.small(rng, 1)})", *(f"({c})*{x}" for c, x in zip(slopes, names))])
    steps = " + ".join(f"heaviside({z} - ({k}))" for k in range(-4, 6))
    scale, rest = p.small(rng), p.affine(rng, names)
    domain = p.domain_of(p.box(*[(0, 1)] * size))
    claim = claim_of(f"({scale})*floor({z}) + {rest}", domain, rng.choice(EXTREMES))

    def oracle(network, given):
        if given["domain"] != domain:
            raise oracles.Unsupported
        target = [f"({scale})*({steps} - 5) + {rest}"]
        return oracles.by_enumeration(network, given | {"target": target})

    layers = p.random_layers(rng, [size, 2, 1], ("heaviside", "relu"))
    return Case(written(layers), claim, oracle, (cut_anywhere, find_by_relaxing_floors))


def gates(rng):
    """Bits times values, which may leave the range in which a gate is a product."""
    steps = [p.Unit([2, p.small(rng, 1)], p.small(rng, 1), "heaviside") for _ in range(2)]
    first, units = [*steps, p.Unit([0, 1], 0, "identity")], []
    for bit in (0, 1, rng.randrange(2)):
        size, weights = (
            rng.choice((1, 2, -1, -2)),
            [0, 0, rng.choice((1, 1, 2, Fraction(1, 2), -1))],
        )
        weights[bit] = size
        units.append(p.Unit(weights, min(-size, 0) + rng.choice((0, 0, 0, _HAIR, -_HAIR))))
    last = p.Unit([p.small(rng) for _ in units], 0, "identity")
    domain = p.domain_of(p.box((-1, 1), (0, 1)))
    claim = claim_of(rng.choice(("0", "y", "x*y")), domain, rng.choice(EXTREMES))
    return Case(written([first, units, [last]]), claim, engines=(settle_gates,))


def name_anything(attempt):
    rng, (graph, _) = Random(str(attempt.goal)), attempt.ledger.shared(residuals_of)
    names, nodes = [], range(1, len(graph.nodes))
    for _ in range(rng.randint(1, 3)):
        chosen = rng.sample(nodes, min(rng.randint(1, 3), len(nodes)))
        form = {node: mpq(rng.choice((1, 1, -1, 2))) for node in chosen}
        names.append(Name(rng.choice((max(form), chosen[0])), form))
    for output in range(attempt.problem.outputs):
        settle_names(attempt, output, names)


def names(rng):
    size, outputs = rng.choice((1, 2)), rng.choice((1, 1, 2))
    layers = p.random_layers(rng, [size, 2, 2, outputs], ("relu", "relu", "heaviside"))
    targets = [p.linear_target(rng, NAMES[:size]) for _ in range(outputs)]
    domain = _grid(rng, size) if rng.random() < 0.3 else p.random_domain(rng, size, unbounded=0.1)
    claim = claim_of(targets, domain, rng.choice(EXTREMES))
    return Case(written(layers), claim, engines=(name_anything,))


def cut_integrals(rng):
    size, number = rng.choice((1, 2, 2)), rng.choice((p.small, _whole))
    layers = p.random_layers(rng, [size, 3, 2, 1], ("heaviside", "relu", "relu"), number)
    norm = rng.choice(("l1", "l2"))
    target = p.linear_target if norm == "l1" else p.quadratic_target
    domain = p.random_domain(rng, size, flat=0, unbounded=0)
    claim = claim_of(target(rng, NAMES[:size]), domain, norm)
    return Case(written(layers), claim, engines=(integrate_anywhere,))


def partials(rng):
    size = rng.choice((1, 2, 2))
    layers = p.random_layers(rng, [size, 3, 2, 1], ("relu",))
    target = rng.choice((p.linear_target, p.quadratic_target))(rng, NAMES[:size])
    claim = claim_of(target, p.plain_box(rng, size), rng.choice(("lipschitz", "partial", "w1inf")))
    return Case(written(layers), claim, engines=(settle_partials,))


def group_anyhow(attempt):
    """Terms are dealt out at random, and each group's lemma is settled by the search."""
    rng, (_, roots) = Random(str(attempt.goal)), attempt.ledger.shared(terms_of)
    for side in attempt.problem.sides:
        forms = [{}, {}]
        for index, c in roots[side.output].items():
            rng.choice(forms)[index] = c
        groups = []
        for form in forms:
            lemma = settled(attempt, group_of(attempt.ledger, form, side.sign).problem, Goal())
            terms = [[index, str(c)] for index, c in form.items()]
            groups.append({"terms": terms, "lemma": upper_steps(lemma)})
        attempt.ledger.apply({"rule": "sum", **side._asdict(), "groups": groups})


def _separate(attempt):
    graph, roots = attempt.ledger.shared(terms_of)
    return [separate_groups(graph, root, supports_of(graph)) for root in roots]


def group_by_inputs(attempt):
    settle_groups(attempt, _separate(attempt), sharp=True)


def integrate_by_inputs(attempt):
    settle_sum(attempt, _separate(attempt))


def _units_of_one_input(rng, size):
    units = []
    for _ in range(4):
        axis, kind = rng.randrange(size), rng.choice(("relu", "relu", "heaviside"))
        units.append(p.Unit([p.small(rng) * (j == axis) for j in range(size)], p.small(rng), kind))
    last = p.Unit([p.small(rng) for _ in units], p.small(rng), "identity")
    return written([units, [last]])


def separate_inputs(rng):
    network = _units_of_one_input(rng, size := rng.choice((2, 2, 3)))
    target = " + ".join(f"({p.quadratic_target(rng, [name])})" for name in NAMES[:size])
    claim = claim_of(target, p.random_domain(rng, size), rng.choice(EXTREMES))
    return Case(network, claim, engines=(group_anyhow, group_by_inputs))


def separate_integrals(rng):
    target = " + ".join(f"({p.linear_target(rng, [name])})" for name in NAMES[:2])
    domain = p.random_domain(rng, 2, flat=0, unbounded=0, union=0)
    claim = claim_of(target, domain, rng.choice(("l1", "l2", "l2")))
    return Case(_units_of_one_input(rng, 2), claim, engines=(integrate_by_inputs,))
