"""The rules `rescale`, `fold` and `outliers`."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from sample_networks import certificate
from sample_theorems import SIGNED, UNIT, stated, x, y

from verify import (
    Box,
    InputError,
    Network,
    Real,
    Reals,
    Whole,
    activate,
    any_function,
    any_network,
    fold,
    good_region,
    hypercube,
    maximum,
    median_smoothing,
    prove,
    relu,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected
from verify.kernel.families.space import Space
from verify.kernel.families.symbols import Symbol

STORED = Path(__file__).parents[1] / "stored" / "format-2"
LESS = 1 - Fraction(1, 100)


def quotient(factor=1):
    def claim(h):
        net = Network([x], [activate("sin", h * x) / h])
        return sup_error(net, x, on=SIGNED) <= factor * h**2 / 6 * Fraction(1001, 1000)

    return stated(claim, h=Real(0, 1, open="low"))


def steep(factor=1):
    def claim(K):
        net = Network([x], [activate("silu", K * x) / K])
        return sup_error(net, relu(x), on=Reals("x")) <= factor * Fraction(279, 1000) / K

    return stated(claim, K=Real(1, "inf"))


def products(factor=1, shape="tree"):
    def claim(r, delta):
        near = any_network("x*y", on=Box(x=(0, 1), y=(0, 1)), within=delta)
        times = Network([x, y], [1 - relu(1 - relu(near(x, y)))])
        error = sup_error(fold(times, r, shape=shape), fold("x*y", r, shape=shape), on=hypercube(r))
        return error <= factor * (r - 1) * delta

    return stated(claim, r=Whole(1), delta=Real(0, 1))


def chains(factor=1):
    return products(factor, "chain")


def unclipped(factor=1):
    def claim(r, delta):
        times = any_network("x*y", on=Box(x=(-2, 2), y=(-2, 2)), within=delta)
        network, target = (fold(each, r, shape="chain") for each in (times, "x*y"))
        return sup_error(network, target, on=hypercube(r)) <= factor * (r - 1) * delta

    return stated(claim, r=Whole(1), delta=Real(0, "1/r"))


def squares(factor=1):
    def claim(r, delta):
        net = fold(Network([x, y], [x + y]), r, each=any_network("x^2", on=UNIT, within=delta))
        return sup_error(net, fold("x + y", r, each="x^2"), on=hypercube(r)) <= factor * r * delta

    return stated(claim, r=Whole(1), delta=Real(0, 1))


def smoothing(factor=1, widest="1/(3*K)", smoothed=median_smoothing):
    def claim(K, delta, L, eps):
        f = any_function(on=UNIT, lipschitz=L)
        inner = any_network(f, on=good_region("x", cells=K, delta=delta), within=eps)
        error = sup_error(smoothed(inner, cells=K, delta=delta), f, on=UNIT)
        return error <= eps + factor * L * delta

    sizes = Real(0, "inf")
    return stated(claim, K=Whole(1), delta=Real(0, widest, open="low"), L=sizes, eps=sizes)


SAMPLES = [quotient, steep, products, chains, unclipped, squares, smoothing]


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_is_proved_and_its_proof_shows_no_smaller_bound(sample):
    document = certificate(sample())
    assert check_certificate(document).scope == "all"
    document["claim"]["bound"] = f"({document['claim']['bound']})*{LESS}"
    with pytest.raises(Rejected):
        check_certificate(document)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_near_miss_is_refuted(sample):
    verdict = prove(sample(LESS), timeout=120)
    assert verdict.status == "refuted", verdict.reason
    assert verdict.fails_at


def largest_copy(inner, cells, delta):
    larger = Network([x, y], [maximum(x, y)])
    return Network([x], [larger(inner(x - delta), inner(x + delta))])


@pytest.mark.parametrize(
    "change",
    [{"widest": "1/(2*K)"}, {"smoothed": largest_copy}, {"smoothed": lambda inner, **_: inner}],
    ids=["wide strips", "no median", "no copies"],
)
def test_copies_that_cannot_outvote_a_strip(change):
    verdict = prove(smoothing(**change), timeout=120)
    assert verdict.status == "refuted", verdict.reason


def line_with(holder, key):
    """The first line, at any depth, that has this field."""
    if isinstance(holder, dict) and key in holder:
        return holder
    parts = holder.values() if isinstance(holder, dict) else holder
    found = (line_with(part, key) for part in parts if isinstance(part, dict | list))
    return next(filter(None, found), None)


def box(document):
    return document["claim"]["domain"]["parts"][0]["box"]


def replaced(document, old, new):
    text = json.dumps(document)
    assert old in text
    document.update(json.loads(text.replace(old, new)))


DAMAGE = [
    ("expand", lambda d: d["parameters"][0].update(open="none")),
    ("expand", lambda d: d["parameters"][0].update(range=["-1", "1"])),
    ("expand", lambda d: box(d)[0].__setitem__(1, "1.01")),
    ("expand", lambda d: line_with(d, "expand")["expand"].update(order=2)),
    ("expand", lambda d: line_with(d, "expand").pop("expand")),
    ("expand", lambda d: line_with(d, "expand").update(steps=[])),
    (
        "expand",
        lambda d: line_with(d, "expand")["let"].update(x={"be": "x^2", "range": ["0", "1"]}),
    ),
    ("expand", lambda d: line_with(d, "expand")["let"].update(x={"be": "x", "range": ["0", "1"]})),
    ("expand", lambda d: line_with(d, "expand")["let"].update(x={"be": "h", "range": ["0", "1"]})),
    ("fold", lambda d: d["parameters"][0].update(whole=False)),
    ("fold", lambda d: d["parameters"][0].update(range=["0", "inf"])),
    ("fold", lambda d: box(d)[0].__setitem__(1, "1.01")),
    ("fold", lambda d: d["claim"].update(norm="l1")),
    ("fold", lambda d: d["claim"].update(relation="<")),
    ("fold", lambda d: line_with(d["network"], "fold").update(fold="chain")),
    ("fold", lambda d: d["proof"][0].update(slope="0.99")),
    ("fold", lambda d: d["proof"][0].update(gap="0")),
    ("fold", lambda d: d["proof"][0].update(gap="(r - 1)*delta")),
    ("fold", lambda d: d["proof"][0].update(range=["0", "1/2"])),
    ("fold", lambda d: d["proof"][0]["lemmas"].pop()),
    ("fold", lambda d: d.update(proof=[{"rule": "enclose", "cells": [None]}])),
    ("fold", lambda d: replaced(d, "u2", "left_leaves")),
    ("outliers", lambda d: d["parameters"][0].update(whole=False)),
    ("outliers", lambda d: d["parameters"][1].update(range=["0", "1/(3*K - 1/100)"])),
    ("outliers", lambda d: box(d)[0].__setitem__(1, "1.01")),
    ("outliers", lambda d: d["claim"].update(norm="lipschitz")),
    ("outliers", lambda d: d["claim"].update(relation="<")),
    ("outliers", lambda d: replaced(d, '["K", "delta"]', '["K", "1.01*delta"]')),
    ("outliers", lambda d: replaced(d, '["K", "delta"]', '["K + 1", "delta"]')),
    ("outliers", lambda d: line_with(d["claim"], "slopes").update(any="g")),
    ("outliers", lambda d: line_with(d["network"], "strips").update(within="2*eps")),
    ("outliers", lambda d: d["proof"][0]["lemmas"].pop()),
    ("outliers", lambda d: d["proof"][0]["lemmas"].append([])),
    ("outliers", lambda d: d.update(proof=[{"rule": "enclose", "cells": [None]}])),
]


@pytest.mark.parametrize(("name", "damage"), DAMAGE)
def test_a_damaged_certificate_is_rejected(name, damage):
    damage(document := json.loads((STORED / f"theorem-{name}.json").read_text()))
    with pytest.raises(Rejected):
        check_certificate(document)


def test_the_two_folds_of_a_certificate_have_one_count():
    document = json.loads((STORED / "theorem-fold.json").read_text())
    line_with(document["network"], "fold").update(count="r + 1")
    with pytest.raises(InputError, match="one count"):
        check_certificate(document)


def test_a_step_that_jumps_has_no_slope():
    def claim(r, delta):
        net = fold(Network([x, y], [activate("heaviside", x - y)]), r, each=Network([x], [x]))
        return sup_error(net, fold("heaviside(x - y)", r), on=hypercube(r)) <= delta

    verdict = prove(stated(claim, r=Whole(1), delta=Real(0, 1)), timeout=120)
    assert verdict.status == "undecided"
    assert "may jump" in verdict.reason


def test_a_fold_joins_in_its_order():
    less = Network([x, y], [x - y])
    assert fold(less, 5)(1, 2, 4, 8, 16) == ((1 - 2) - (4 - 8)) - 16
    assert fold(less, 5, shape="chain")(1, 2, 4, 8, 16) == 1 - 2 - 4 - 8 - 16


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fold("x*y", 0), "count must be"),
        (lambda: fold("x*y", 10**9), "at most"),
        (lambda: fold("x*y", 3, shape="ring"), "shape"),
        (lambda: fold("x*w", 3), "step"),
        (lambda: fold(Network([x], [x]), 3), "2 input"),
        (lambda: fold("x*y", 3, each=Network([x], [x])), "both"),
        (lambda: any_function(on=UNIT, lipschitz=-1), "negative"),
        (
            lambda: any_network(any_function(on=UNIT, lipschitz=1), on=Box(t=(0, 1)), within=1),
            "same inputs",
        ),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_new_symbol_never_replaces_one():
    space = Space(lambda: None)
    carried, fresh = space.declare(Symbol(), "#1"), space.declare(Symbol())
    assert carried != fresh
    assert len(space.symbols) == 2


def test_a_tournament_of_any_size_is_the_maximum():
    def claim(r):
        tournament = fold(Network([x, y], [y + relu(x - y)]), r)
        return sup_error(tournament, fold("max(x, y)", r), on=hypercube(r)) == 0

    document = prove(stated(claim, r=Whole(1))).document
    assert check_certificate(document)
    with pytest.raises(Rejected, match="do not show"):
        check_certificate(document | {"claim": document["claim"] | {"bound": "1/1000"}})
