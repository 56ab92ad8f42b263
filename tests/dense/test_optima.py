"""Branch and bound finds the exact optimum, by the word of z3 and of plain enumeration."""

from fractions import Fraction
from functools import reduce
from itertools import combinations, pairwise, product
from random import Random

import numpy as np
import pytest
import z3
from dense.networks import cube, trained
from gmpy2 import mpq

from verify import (
    Box,
    InputError,
    Network,
    Polytope,
    add,
    compose,
    layer,
    max_error,
    min_error,
    sup_error,
)
from verify.kernel.algebra import Algebra


class Terms(Algebra):
    def rational(self, value):
        return z3.RealVal(str(value))

    def apply(self, op, args):
        return {
            "+": lambda: z3.Sum(args),
            "*": lambda: z3.simplify(z3.Product(args)),
            "/": lambda: args[0] / args[1],
            "neg": lambda: -args[0],
            "relu": lambda: z3.If(args[0] > 0, args[0], 0),
            "abs": lambda: z3.Abs(args[0]),
            "max": lambda: reduce(lambda a, b: z3.If(a > b, a, b), args),
            "min": lambda: reduce(lambda a, b: z3.If(a < b, a, b), args),
        }[op]()


def assert_optimal(verdict):
    """z3 finds the value at the witness, and no better one in the domain."""
    assert verdict.status == "proved" and verdict.lower == verdict.upper
    problem, terms, solver = verdict.problem, Terms(), z3.SolverFor("QF_LRA")
    number, x = terms.rational, z3.RealVector("x", problem.network.inputs)
    value = number(-verdict.upper if problem.norm == "min" else verdict.upper)
    residuals = problem.residuals(terms, x)
    sides = [sign * residuals[output] for output, sign in problem.sides]

    def inside(part):
        for xi, (low, high) in zip(x, part.spans):
            yield from (xi >= number(end) for end in [low] if end is not None)
            yield from (xi <= number(end) for end in [high] if end is not None)
        for cut in part.cuts:
            yield z3.Sum([number(c) * xi for c, xi in zip(cut, [1, *x])]) >= 0

    solver.add(z3.Or([z3.And(*inside(part)) for part in problem.region.parts]))
    at_witness = [xi == number(w) for xi, w in zip(x, verdict.witness)]
    assert solver.check(*at_witness, z3.Or([side == value for side in sides])) == z3.sat
    assert solver.check(z3.Or([side > value for side in sides])) == z3.unsat


def awkward_network(random, inputs, outputs):
    """Few distinct weights, so that ties, plateaus and dead or duplicate units abound."""
    weights = [0, 0, 1, 1, -1, -1, 2, "-1/2", "1/3"]
    weights += random.choice([[], [], [], ["10^-20"], ["-10^15", "10^-15"], ["1+2^-70"]])
    sizes = [inputs, *(random.randint(1, 4) for _ in range(random.randint(0, 3))), outputs]
    return Network.from_layers(
        layer(
            [random.choices(weights, k=before) for _ in range(after)],
            random.choices(weights, k=after),
            random.choices(["relu"] * 5 + ["identity", "leaky_relu"], k=after),
            slope=random.choice(["1/10", -1, 3]),
        )
        for before, after in pairwise(sizes)
    )


def awkward_quantity(seed):
    random = Random(seed)
    inputs, outputs = random.randint(1, 4), random.choice([1, 1, 2])
    last = f"x{inputs - 1}"
    spans = [(-1, 1), (-1, 1), (0, 1), ("-1/3", "7/10"), "1/10", 0, (0, "10^-12")]
    cuts = [f"x0 + {last} <= 1/5", f"x0 - {last}/3 >= 0", f"x0 + 2*{last} == 1/5", "x0 <= 0"]

    def part():
        box = Box(**{f"x{i}": random.choice(spans) for i in range(inputs)})
        try:
            return box.where(*random.sample(cuts, random.choice([0, 0, 1, 2])))
        except InputError:
            return box

    formulas = ["0", "abs(x0)", f"max(x0, -{last}, 1/3)", f"min(x0, 0) + {last}"]
    target = random.choice(
        [random.choices(formulas, k=outputs), awkward_network(random, inputs, outputs)]
    )
    measure = random.choice([max_error, min_error, sup_error])
    domain = part() if random.random() < 0.7 else part() | part()
    return measure(awkward_network(random, inputs, outputs), target, on=domain)


@pytest.mark.parametrize("seed", range(100))
def test_awkward_problems_agree_with_z3(settle, seed):
    assert_optimal(settle(awkward_quantity(seed)))


@pytest.mark.parametrize(
    ("shape", "activation", "domain"),
    [
        ((2, 5, 4, 1), "relu", cube(2)),
        ((3, 4, 4, 2), "leaky_relu", cube(3)),
        ((9, 4, 3, 1), "leaky_relu", cube(9, 0, "1/2")),
        ((10, 10, 3, 1), "identity", cube(10)),
        ((2, 6, 3, 1), "relu", Polytope("x y", "x + y <= 1", "x - y <= 1", "y - 3*x <= 1")),
        ((20, 5, 1), "relu", cube(20, 0, "inf").where("+".join(cube(20).variables) + " == 1")),
    ],
)
def test_trained_networks_agree_with_z3(settle, shape, activation, domain):
    assert_optimal(settle(sup_error(trained(shape, 1, activation), on=domain)))


@pytest.mark.parametrize("seed", range(3))
def test_one_hidden_layer_peaks_where_two_lines_cross(settle, seed):
    network = trained((2, 24, 1), seed)
    first = network.net.layers[0]
    lines = [(row[0][1], row[1][1], bias) for row, bias in zip(first.rows, first.bias)]
    lines += [(mpq(a), mpq(1 - a), mpq(c)) for a, c in product((0, 1), (1, -1))]
    crossings = [
        ((b * f - c * e) / det, (c * d - a * f) / det)
        for (a, b, c), (d, e, f) in combinations(lines, 2)
        if (det := a * e - b * d)
    ]
    values = [network.enclose(p)[0][0] for p in crossings if max(map(abs, p)) <= 1]
    assert settle(max_error(network, on=cube(2))).exact == max(values)
    assert settle(min_error(network, on=cube(2))).exact == min(values)


@pytest.mark.parametrize(
    ("shape", "radius"),
    [((2, 32, 32, 32, 1), 1), ((4, 16, 16, 1), 1), ((50, 24, 24, 1), 20), ((784, 16, 8, 1), 200)],
)
def test_large_networks_get_an_exact_value_that_no_sample_beats(settle, shape, radius):
    network, end = trained(shape, 2), Fraction(1, radius)
    verdict = settle(max_error(network, on=cube(shape[0], -end, end)))
    assert verdict.upper == network.enclose(verdict.witness)[0][0]
    noise = np.random.default_rng(0).normal(0, 1 / radius, (300, shape[0]))
    near = np.array(verdict.witness, float) + noise * np.geomspace(1e-6, 1, 300)[:, None]
    samples = network.evaluate_numpy(np.clip(near, -1 / radius, 1 / radius))
    assert samples.max() <= float(verdict.upper) + 1e-12


@pytest.mark.parametrize("scale", ["10^60", "10^-60", "10^-400"])
def test_the_size_of_the_output_does_not_matter(settle, scale):
    network = trained((2, 4, 4, 1), 3)
    assert_optimal(settle(max_error(add(network, weights=[scale]), on=cube(2))))


def test_a_plateau_is_proved_flat(settle):
    clip = Network.from_layers([layer([[1]], ["-1/2"]), layer([[1]], [0], "identity")])
    network = trained((4, 16, 16, 1), 4)
    assert settle(min_error(network, on=cube(4))).exact < mpq(1, 2)
    assert settle(min_error(compose(clip, network), on=cube(4))).exact == 0


def test_a_network_without_biases_peaks_where_every_unit_switches(settle):
    network = trained((2, 6, 5, 1), 0, bias=0)
    verdict = settle(max_error(network, "5*abs(x0) + 5*abs(x1)", on=cube(2)))
    assert (verdict.exact, verdict.witness) == (0, (0, 0))


def test_a_needle_far_below_float_resolution_is_found(settle):
    needle = "relu(1 - 2^80 * abs(x0 - 1/3))"
    verdict = settle(min_error(add(trained((2, 4, 1), 0), weights=["1/100"]), needle, on=cube(2)))
    assert verdict.witness[0] == mpq(1, 3)
    assert_optimal(verdict)


def test_two_copies_of_a_network_cancel_without_a_split(settle):
    network = trained((30, 20, 20, 1), 0)
    verdict = settle(sup_error(network, network, on=cube(30)))
    assert verdict.exact == 0
    assert all(len(tree) == 1 for step in verdict.steps for tree in step.get("trees", []))


def test_an_irrational_end_gives_an_enclosure(settle):
    network = Network.from_layers([layer([[1, 1], [1, -1]]), layer([[2, -1]], [0], "identity")])
    verdict = settle(max_error(network, on=Box(x=(0, "sqrt(2)"), y=(0, "sqrt(2)"))))
    assert verdict.status == "proved"
    assert verdict.lower**2 < 32 < verdict.upper**2
