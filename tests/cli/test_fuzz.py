"""Seeded fuzzing of the readers: only InputError or Rejected may come out.

NETPROOF_FUZZ=50 runs fifty times as many trials.
"""

import copy
import json
import os
import re
from collections import Counter
from fractions import Fraction
from itertools import count
from pathlib import Path
from random import Random

import pytest
from gmpy2 import mpq

from verify import (
    Box,
    Network,
    Repeated,
    block,
    inputs,
    layer,
    median_smoothing,
    prove,
    relu,
    sup_error,
)
from verify.formats.files import json_bytes, parse_json, read_json
from verify.kernel.balls import ends, precision
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import FUNCTIONS
from verify.kernel.ledger import RULES
from verify.kernel.network_file import read_network, write_network
from verify.kernel.parser import parse_formula
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, decide
from verify.search.attempt import Attempt
from verify.search.dense import find_by_branching
from verify.search.options import Options
from verify.search.solve import settle

EFFORT = int(os.environ.get("NETPROOF_FUZZ", "1"))
POINT = {"x": mpq(3, 7), "y": mpq(2)}
ATOMS = ["x", "y", "pi", "e", "0", "1", "2", "7", "0.25", "1e-3", ".5", "3.", "1/3", "10^30"]
SCRAPS = [*ATOMS, *FUNCTIONS, *"+-*/^(),.:= _'\"\\\0\n\ud800\N{MINUS SIGN}\N{SUPERSCRIPT TWO}"]
ODD_VALUES = [
    *(None, True, False, [], {}, [[]], [None], {"rule": "fold"}, "", " ", "x", "\ud800", "relu"),
    *(-1, 0, 1, 2, 3, 64, 10**6, 2**31, 2**64, -(2**64), "1/2", "-1/3", "0", "1/0", "0.5", "pi"),
    *("sqrt(2)", "inf", "-inf", "nan", "10^400", "10^-400", "9^9^9", "10^5000", "m", "k", "2^m"),
    *("x^2", "1/x", "log(x)", "floor(x)", "tanh", "heaviside", "relu2", "min", "l1", "<", "=="),
]


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(ATOMS)
    a, b = (random_formula(rng, depth - 1) for _ in range(2))
    name = rng.choice(FUNCTIONS)
    called = f"{name}({a}, {b})" if name in ("min", "max", "binomial") else f"{name}({a})"
    operator = rng.choice(["+", "-", "*", "/", "*-", "/-", "^", "**"])
    return rng.choice([called, f"-{a}", f"{a}{operator}{b}", f"({a}) {operator} ({b})"])


def enclosure(formula):
    with precision(128):
        try:
            return ends(VALUES.formula(formula, POINT))
        except InputError:
            return -float("inf"), float("inf")


def test_a_formula_keeps_its_tree_and_value_through_text():
    rng, compared = Random(0), 0
    for _ in range(1000 * EFFORT):
        text = random_formula(rng, 4)
        try:
            formula = parse_formula(text, "xy")
        except InputError:
            continue
        assert parse_formula(str(formula), "xy") == formula, text
        # With numbers in place of the variables, a rational value never passes through text.
        direct = re.sub(r"\b[xy]\b", lambda name: f"({POINT[name[0]]})", text)
        try:
            (low, high), (least, most) = map(enclosure, (formula, parse_formula(direct)))
        except InputError:
            continue
        assert low <= most and least <= high, text
        compared += isinstance(high - low, mpq) and isinstance(most - least, mpq)
    assert compared > 500


def test_a_damaged_formula_is_read_or_refused_with_its_column():
    rng, refused = Random(1), 0
    for _ in range(2000 * EFFORT):
        text = random_formula(rng, 2)
        for _ in range(rng.randint(1, 3)):
            cut = rng.randint(0, len(text))
            text = text[:cut] + rng.choice(SCRAPS) + text[cut + rng.randint(0, 2) :]
        try:
            parse_formula(text, "xy")
        except InputError as error:
            assert "column" in str(error) and str(error).isprintable(), text
            refused += 1
    assert refused > 1000


def test_decimals_are_read_as_fraction_reads_them():
    rng = Random(2)
    for _ in range(1000 * EFFORT):
        whole, part = ("".join(rng.choices("0019", k=rng.choice([1, 3, 17, 120]))) for _ in "ab")
        mantissa = rng.choice([whole, f"{whole}.", f".{part}", f"{whole}.{part}"])
        exponent = rng.choice(["", "e0", "e-07", "E+12", "e-324", "e1000"])
        text = rng.choice(["", "-", "+"]) + mantissa + exponent
        assert parse_formula(text) == parse_formula(f" {text} ") == Fraction(text), text


def places(value):
    """Every (container, key) in a document."""
    if isinstance(value, list | dict):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(rng, document, part=None):
    """A copy with values replaced, nudged, dropped, repeated, wrapped or taken from elsewhere."""
    document = copy.deepcopy(document)
    everywhere = list(places(document))
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        container, key = rng.choice(list(places(document.get(part))) or list(places(document)))
        old, change = container[key], rng.randrange(8)
        if change == 0:
            del container[key]
        elif change == 1 and isinstance(container, list):
            container.insert(key, copy.deepcopy(old))
        elif change == 2:
            container[key] = [old]
        elif change == 3:
            other, name = rng.choice(everywhere)
            present = name in other if isinstance(other, dict) else name < len(other)
            container[key] = copy.deepcopy(other[name]) if present else None
        elif change == 4 and type(old) is int:
            container[key] = old + rng.choice([-1, 1])
        elif change == 4 and isinstance(old, str):
            container[key] = rng.choice([old[1:], old[:-1], old * 2, f"-{old}"])
        else:
            container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return parse_json(json_bytes(document))


NETWORK = {
    "format": 1,
    "inputs": 2,
    "layers": [
        {"weights": [["1/2", 1], [0, "sqrt(2)"]], "bias": [0, "-1"], "activation": ["relu", "cos"]},
        {"sparse": [[[1, "3"], [0, "-1"]], []], "activation": "leaky_relu", "slope": "0.01"},
        {"weights": [["1", "-1"]], "bias": ["pi"], "activation": "identity"},
    ],
}


def test_a_network_with_a_changed_structure_is_refused_or_survives_writing():
    rng, read = Random(3), 0
    for _ in range(2000 * EFFORT):
        try:
            net = read_network(mutated(rng, NETWORK))
        except InputError:
            continue
        assert read_network(parse_json(json_bytes(write_network(net)))) == net
        read += 1
    assert 100 * EFFORT < read < 1000 * EFFORT


def test_a_network_with_changed_bytes_is_read_or_refused():
    rng, clean, refused = Random(4), json.dumps(NETWORK).encode(), 0
    for _ in range(2000 * EFFORT):
        cut = rng.choice([0, rng.randrange(len(clean))])
        scrap = rng.choice(
            [rng.randbytes(2), b"\0", b"\xff\xfe", *map(str.encode, '[]{},:"\\e-.9')]
        )
        try:
            read_network(parse_json(clean[:cut] + scrap + clean[cut + rng.randint(0, 3) :]))
        except InputError:
            refused += 1
    assert refused > 1500


def certificate_of(network, target, domain, norm="sup", engine=settle):
    formulas = (parse_formula(target, domain.variables),)
    goal = Goal(digits=2)
    attempt = Attempt(Problem(network.net, formulas, domain.region, norm), goal, Options.within(60))
    engine(attempt)
    return write_certificate(decide(attempt.ledger, goal))


def by_intervals(attempt):
    attempt.ledger.apply({"rule": "intervals"})
    attempt.offer((mpq(1),))


def by_pieces(attempt):
    for sign in (1, -1):
        step = {"rule": "pieces", "output": 0, "sign": sign, "digits": 3, "lower": True}
        attempt.ledger.apply(step)


@pytest.fixture(scope="module")
def certificates():
    x, y = inputs("x y")
    line, square = Box(x=(0, 1)), Box(x=(0, 1), y=(0, 1))
    teeth = Repeated(
        first=[([["1/2"], [1], [0]], [0, "-1/2", 0])],
        block=[([["1/2", "-1/2", 0], [1, -1, 0], [1, -1, 1]], [0, "-2^(1 - 2*k)", 0])],
        over="k = 2..m",
        last=[([[1, -1, 1]], None, "identity")],
        state="p q h",
    )
    parabola = "x*(1 - x)"
    ridges = Network([x, y], [relu(x - y) - relu(2 * x + y - 1) + relu(3 * y - x - 1)])
    deep = Network([x, y], [relu(ridges(x, y) + x) - relu(y - 2 * ridges(x, y) - 1)])
    smooth = Network.from_layers([layer([[2], [-1]], [0, 1], "tanh"), layer([[1, 1]], [0], "cos")])
    part = block(teeth(1), parabola, on=line)
    nested = Network([x], [part(part(x))])
    stairs = Network(
        [x], [Fraction(1, 4) + 3 * (relu(x - Fraction(1, 3)) - relu(x - Fraction(1, 2)))]
    )
    smoothed = median_smoothing(stairs, cells=2, delta="1/6")
    statements = {
        "blocks": sup_error(nested, f"{parabola}*(1 - {parabola})", on=line) <= 1,
        "median": sup_error(smoothed, "x", on=line) <= 1,
        "enclose": sup_error(teeth, parabola, on=line) <= "2^-m",
    }
    return {rule: write_certificate(prove(each)) for rule, each in statements.items()} | {
        "witness": certificate_of(Network([x], [relu(x)]), "0", line, engine=by_intervals),
        "intervals": certificate_of(Network([x], [relu(x)]), "-1", line, engine=by_intervals),
        "fold": certificate_of(teeth(4), parabola, line),
        "pieces": certificate_of(ridges, "x*y", square.where("x + y <= 3/2"), engine=by_pieces),
        "integral": certificate_of(teeth(3), parabola, line, "l1"),
        "slopes": certificate_of(deep, "0", square, "lipschitz"),
        "kinks": certificate_of(teeth(3), "0", line, "variation"),
        "taylor": certificate_of(smooth, "sqrt(x + 1)*x^2", line),
        "branch": certificate_of(deep, "x", square, engine=find_by_branching),
        "lattice": certificate_of(Network([x, y], [x + relu(y - x)]), "max(x, y)", square),
        "nearby": certificate_of(teeth(4), f"{parabola}*pi/3", line),
        "rnorm": certificate_of(ridges, "0", square, "rnorm"),
    }


def stored(rule):
    documents = map(read_json, sorted(Path(__file__).parents[1].glob("stored/format-2/*.json")))
    return next(each for each in documents if rule in [step["rule"] for step in each["proof"]])


def limited(most):
    ticks = count()

    def tick():
        if next(ticks) > most:
            raise OutOfTime

    return tick


@pytest.mark.parametrize("rule", [*RULES, "enclose"])
def test_a_damaged_certificate_is_replayed_or_refused(certificates, rule):
    document, rng, endings = certificates.get(rule) or stored(rule), Random(rule), Counter()
    assert rule in [step["rule"] for step in document["proof"]]
    ticks = count()
    replayed = check_certificate(parse_json(json_bytes(document)), lambda: next(ticks))
    assert replayed.status == document["verdict"]
    most = 2000 + 2 * next(ticks)
    parts = ["proof", "proof", "claim", "family" if "family" in document else None]
    for _ in range((150 if rule in certificates else 40) * EFFORT):
        damaged = mutated(rng, document, rng.choice(parts))
        try:
            endings[check_certificate(damaged, limited(most)).status] += 1
        except (InputError, Rejected, OutOfTime) as error:
            endings[type(error)] += 1
    assert endings[Rejected] and endings[InputError] and endings[OutOfTime] < 8 * EFFORT
