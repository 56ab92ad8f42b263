"""Dynamic programs, sorting networks and lattices, from their weights, with near misses."""

from itertools import combinations, permutations
from random import Random

import pytest
from dense.networks import cube, trained
from gmpy2 import mpq

from verify import (
    Box,
    Network,
    Polytope,
    Reals,
    inputs,
    max_error,
    maximum,
    min_error,
    minimum,
    relu,
    sup_error,
)
from verify.kernel.errors import InputError, Rejected
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.network import Layer, Net
from verify.kernel.problem import about
from verify.kernel.verdict import Goal
from verify.search.dense import find_by_structure
from verify.search.dense.levels import find_by_levels
from verify.search.options import Options
from verify.search.piecewise.folding import find_by_enumeration
from verify.search.solve import solve

HAIR = mpq(1, 2**100)


def variables(count):
    names = [f"x{i}" for i in range(count)]
    return names, inputs(*names)


def disguised(network, seed=0):
    """With the units of each layer shuffled, and each scaled by a positive number."""
    random, net, layers = Random(seed), network.net, []
    moved = {column: (column, 1) for column in range(net.inputs)}
    for layer in net.layers:
        order = list(range(len(layer.rows)))
        scales = [mpq(1)] * len(order)
        if layer is not net.layers[-1]:
            random.shuffle(order)
            scales = [mpq(random.randint(1, 9), random.randint(1, 9)) for _ in order]
        rows = (
            tuple(sorted((moved[j][0], w * scale / moved[j][1]) for j, w in layer.rows[i]))
            for i, scale in zip(order, scales)
        )
        bias = tuple(layer.bias[i] * scale for i, scale in zip(order, scales))
        layers.append(Layer(tuple(rows), bias, layer.activations))
        moved = {old: (new, scales[new]) for new, old in enumerate(order)}
    return Network.of(Net(net.inputs, tuple(layers)))


def spanning_tree(size, flaw=0):
    edges = list(combinations(range(size), 2))
    names, x = variables(len(edges))
    w, total = dict(zip(edges, x)), 0
    w[edges[0]] += flaw
    for v in range(size - 1, 0, -1):
        total += (least := minimum(w[i, v] for i in range(v)))
        pairs = combinations(range(v), 2)
        w = {(i, j): minimum(w[i, j], w[i, v] + w[j, v] - least) for i, j in pairs}

    def is_tree(chosen):
        reached = {0}
        for _ in chosen:
            reached = reached.union(*(edges[k] for k in chosen if reached & {*edges[k]}))
        return len(reached) == size

    trees = filter(is_tree, combinations(range(len(edges)), size - 1))
    target = ", ".join("+".join(names[k] for k in tree) for tree in trees)
    return sup_error(disguised(Network(x, [total])), f"min({target})", on=Reals(*names))


def hat(size, flaw=0):
    names, x = variables(size)
    net = Network(x, [relu(minimum(1 + flaw + a - b for a, b in permutations([0, *x], 2)))])
    listed = ", ".join(["0", *names])
    return sup_error(disguised(net), f"relu(1 + min({listed}) - max({listed}))", on=Reals(*names))


def max_plus(size, flaw=0):
    names, x = variables(4 * size * size)
    a, b, c, d = ([x[(k * size + i) * size :][:size] for i in range(size)] for k in range(4))

    def times(p, q):
        return [[maximum(map(sum, zip(row, column))) for column in zip(*q)] for row in p]

    left, right = times(times(a, b), times(c, d)), times(a, times(b, times(c, d)))
    net = disguised(Network(x, [left[0][0] + flaw, left[1][0]]))
    return sup_error(net, Network(x, [right[0][0], right[1][0]]), on=cube(len(names), 0, "inf"))


@pytest.mark.parametrize("flaw", [0, HAIR])
@pytest.mark.parametrize(("build", "size"), [(spanning_tree, 5), (hat, 4), (max_plus, 2)])
def test_sums_of_maxima_give_the_exact_error(settle, build, size, flaw):
    assert settle(build(size, flaw), engine=find_by_structure).exact == flaw


def test_a_slip_is_refuted_on_an_unbounded_domain(settle):
    names, (a, b, c) = variables(3)
    net = Network([a, b, c], [maximum(a + b, -a - b, a - b) + abs(c)])
    error = sup_error(net, "max(x0, -x0) + abs(x1) + abs(x2)", on=Reals(*names))
    assert settle(error, "<=", mpq(10**6), engine=find_by_structure).status == "refuted"


@pytest.mark.parametrize(
    ("shares", "upper"),
    [
        ([[0, "1/2"], [1, "1/2"]], 0),
        ([[0, "1/2+2^-99"], [1, "1/2-2^-99"]], float("inf")),
        ([[0, "1"], [1, "1"]], Rejected),
        ([[0, "3/2"], [0, "-1"], [1, "1/2"]], Rejected),
        ([[2, "1"]], InputError),
    ],
)
def test_a_mixture_must_be_one(shares, upper):
    (x,) = inputs("x")
    ledger = Ledger(max_error(Network([x], [0 * x]), "abs(x)", on=Reals("x")).problem)
    step = {"rule": "lattice", "mixtures": [[0, 0, shares]]}
    if isinstance(upper, type):
        with pytest.raises(upper):
            ledger.apply(step)
    else:
        assert [*ledger.apply(step).uppers.values()] == [upper]


def sorter(size, rounds, backward=False):
    _, x = variables(size)
    wires = list(x[::-1] if backward else x)
    for i in (i for turn in range(rounds) for i in range(turn % 2, size - 1, 2)):
        wires[i : i + 2] = minimum(wires[i : i + 2]), maximum(wires[i : i + 2])
    return Network(x, wires)


@pytest.mark.parametrize("ends", [("-inf", "inf"), (0, "inf"), ("-inf", 0), (-2, 5)])
def test_a_sorting_network_needs_all_its_rounds(settle, ends):
    domain, other = cube(9, *ends), sorter(9, 9, backward=True)
    verdict = settle(sup_error(disguised(sorter(9, 9)), other, on=domain), engine=find_by_structure)
    assert (verdict.exact, verdict.method) == (0, "the 0-1 principle")
    short = sup_error(sorter(9, 8), other, on=domain)
    assert settle(short, "<=", mpq(6), engine=find_by_structure).status == "refuted"


@pytest.mark.parametrize(
    ("formula", "ends", "cone", "upper"),
    [
        ("max(x0, x1) - min(x0, x1) + 1", (0, 2), False, 3),
        ("min(x0, x1) - x0 + 1", ("-inf", "inf"), True, 1),
        ("x0 - abs(x0)", ("-inf", "inf"), True, 0),
        ("-x0 - x1", ("-2^-99", "inf"), True, float("inf")),
        ("x0 + x1", ("-inf", "2^-99"), True, float("inf")),
        ("-x0 - x1", (0, "inf"), True, 0),
        # Each of these is higher inside than at any corner.
        ("min(x0, 1 - x0)", (0, 1), False, None),
        ("-abs(x0 - x1 + 2^-99)", (0, 1), False, None),
        ("-abs(x0 + x1 - 1) - abs(x0 - x1)", (0, 1), False, None),
        ("min(x0, 2*x1 - x0) - 3*x1/4 - relu(x1 - x0)", (0, 1), False, 0.25),
        ("relu(x0 - 1)", (0, "inf"), True, None),
        ("x0*(1 - x0)", (0, 1), False, None),
        ("x0", (0, "inf"), False, None),
    ],
)
def test_corners_bound_only_what_compares_its_inputs(formula, ends, cone, upper):
    _, x = variables(2)
    ledger = Ledger(min_error(Network(x, [0 * x[0]]), formula, on=cube(2, *ends)).problem)
    if upper is None:
        with pytest.raises(Rejected):
            ledger.apply({"rule": "zero_one", "cone": cone})
    else:
        assert [*ledger.apply({"rule": "zero_one", "cone": cone}).uppers.values()] == [upper]


def lattice(seed, size, most):
    random, (x, y) = Random(seed), inputs("x y")

    def form():
        return sum(random.randint(-most, most) * v for v in (x, y, 1))

    minima = [minimum(form() for _ in range(size)) for _ in range(size)]
    return disguised(Network([x, y], [maximum(minima)]))


DOMAINS = [
    Box(x=(-2, 1), y=(0, 3)),
    Polytope("x y", "x >= -1", "y >= -1", "x + 2*y <= 1") | Box(x=1, y=(-1, 4)),
]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("norm", [max_error, min_error, sup_error])
def test_level_sets_agree_with_listing_cells(settle, seed, norm):
    quantity = norm(lattice(seed, 4, (2, 1000)[seed % 2]), on=DOMAINS[seed // 2 % 2])
    listed = settle(quantity, engine=find_by_enumeration).exact
    assert settle(quantity, engine=find_by_levels).exact == listed


@pytest.mark.parametrize(
    ("norm", "domain"), [(max_error, Reals("x y")), (min_error, Box(x=(-9, 9), y=(-9, 9)))]
)
def test_a_level_a_hair_too_low_is_rejected(settle, norm, domain):
    quantity = norm(lattice(0, 16, 1000), on=domain)
    verdict = settle(quantity, engine=find_by_structure)
    (step,) = (step for step in verdict.steps if step["rule"] == "level_set")
    assert verdict.lower == verdict.upper
    cuts = list(step["cuts"])
    for change in (
        {"upper": f"{step['upper']} - 2^-200"},
        {"cuts": cuts[:-1]},
        {"cuts": [*cuts, 0]},
    ):
        with pytest.raises(Rejected):
            Ledger(quantity.problem).apply({**step, **change})


def as_subgraph(quantity):
    problem = quantity.problem
    graph = Graph(problem.network.inputs)
    return about(
        graph.subgraph(problem.residuals(graph, graph.inputs)), problem.region, problem.norm
    )


def test_a_piece_of_a_graph_is_settled_as_its_network_is():
    for quantity in (
        hat(4, HAIR),
        sup_error(sorter(6, 5), sorter(6, 6), on=cube(6)),
        min_error(lattice(1, 12, 99), on=DOMAINS[0]),
        max_error(trained((4, 12, 12, 1), 0), on=cube(4)),
    ):
        piece = as_subgraph(quantity)
        whole, part = (solve(p, Goal(), Options.within(60)) for p in (quantity.problem, piece))
        assert (part.lower, part.upper, part.method) == (whole.exact, whole.exact, whole.method)
        assert "layers" not in vars(piece.network)
