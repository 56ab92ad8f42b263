"""A slice of the differential campaign, and evidence that the campaign and its oracles can fail."""

from fractions import Fraction
from random import Random
from unittest.mock import Mock

import campaign
import oracles
import pytest
from campaign_kinds import parts, quantities, symbolic
from gmpy2 import mpq

from verify.kernel import verdict
from verify.kernel.balls import INFINITY
from verify.kernel.calculus import inequalities, normal, tails
from verify.kernel.cutting import gates, names, powers
from verify.kernel.dense import maxima, zero_one
from verify.kernel.families import bounds, folds, outliers
from verify.kernel.integrals import strips
from verify.kernel.piecewise import extrema, fold, merging, moments, pieces, slopes, tallies
from verify.kernel.region import Span
from verify.kernel.summaries import enclosures, lemmas

METHODS = {
    "Taylor models",
    "branch and bound",
    "cell merging",
    "cell merging behind the last units",
    "cell merging, with the constants rounded",
    "composition of lemmas",
    "every piece in turn",
    "exact integration over merged cells",
    "exact slopes on merged cells",
    "induction over the repeated block",
    "kinks counted on merged cells",
    "maxima of affine forms",
    "the median smoothing lemma",
}


def test_no_verdict_is_wrong_and_every_method_proves_something(monkeypatch):
    monkeypatch.setattr(symbolic, "SECONDS", 1.0)  # most of it would go on false theorems
    trials = range(len(campaign.ROUND) + campaign.ROUND.index("induction"))  # one round of theorems
    record = campaign.run_campaign(trials)
    for kind in ("deep", "smoothed", "composed"):  # their methods prove only some of their trials
        record.add(campaign.run_campaign(range(12), kind=kind))
    record.add(campaign.run_trial(0, "deep", 97))  # few trials have their last units peeled
    assert record.failures == []
    assert record.total("kind", "statements") == 4 * (len(trials) + 3 * 12 + 1)
    assert {method for method in METHODS if not record.counts["method", method, "proved"]} == set()
    assert record.total("kind", "refuted") > len(trials) / 2
    assert record.total("kind", "undecided") < len(trials) / 20


_FOLD_ERROR = folds._error
FAULTS = {
    "unchecked guards": ("deep", fold.Fold, "_check_guards", lambda *_: None),
    "forgetful merges": ("deep", tallies.ExtremeTallies, "merged", lambda _, kept, *__: kept),
    "careless pruning": ("deep", merging, "ge", lambda *_: True),
    "lost tilts": ("deep_norms", slopes, "_corners", lambda tilts: tilts[:1]),
    "lost volume": ("deep_norms", moments.MomentTallies, "merged", lambda _, kept, *__: kept),
    "no interior peaks": ("quadratic", extrema, "_stationary_points", lambda *_: ()),
    "no jumps onto a face": ("jumps", pieces, "keep", lambda *_: None),
    "flat pieces": ("norms", slopes, "partials", lambda *_, **__: [{}]),
    "exact blocks": ("composed", lemmas.Summary, "error", lambda *_: (mpq(0), mpq(0))),
    "errors that add nothing": ("nested_squares", enclosures, "product", lambda a, b: b),
    "forgotten errors": ("induction", bounds.Bounds, "_opened", lambda s, f: s.parts(f).ideal),
    "exact steps": ("folds", folds, "_error", lambda a, _, *rest: _FOLD_ERROR(a, _ and a, *rest)),
    "no copy on a strip": ("outvoted", outliers._Votes, "_at_once", lambda *_: [()]),
    "corners of anything": ("comparators", zero_one._Cube, "_above", lambda *_: 0),
    "every form is beaten": ("sums_of_maxima", maxima.Maxima, "_is_below", lambda *_: True),
    "strips of no measure": ("strips", strips, "strip_measure", lambda *_: mpq(0)),
    "every gate is tight": ("gates", gates, "Ranges", lambda *_: Mock(of=lambda _: (0, 0))),
    "names that do not vary": ("names", names, "_span", lambda *_: Span(mpq(0), mpq(0))),
    "roots forgotten": ("cut_integrals", powers, "_power", lambda value, _: value),
    "no far ends": ("tails", tails, "joined", lambda _, core, __: (-INFINITY, dict(core))),
    "every range fits": ("ties", inequalities.Inequality, "by_range", lambda _: []),
    "hairs cut off": (
        "identities",
        normal.Normal,
        "rational",
        lambda s, v: s.one.scaled(v * (abs(v) > 1e-60)),
    ),
    "ties broken": ("linear", verdict, "RELATIONS", verdict.RELATIONS | {"<=": {-1}}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_planted_in_the_kernel_is_found(fault, monkeypatch):
    kind, *patch = FAULTS[fault]
    monkeypatch.setattr(*patch)
    assert any(campaign.run_trial(0, kind, n).total("kind", "wrong") for n in range(40))


def test_the_command_fails_on_a_wrong_verdict(monkeypatch, capsys):
    arguments = ["--count", "20", "--kind", "linear"]
    assert campaign.main(arguments) == 0
    assert "statements: 20," in capsys.readouterr().out
    monkeypatch.setattr(*FAULTS["ties broken"][1:])
    assert campaign.main(arguments) == 1
    assert "WRONG [--seed 0 --kind linear --trial" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(15))
def test_enumeration_and_z3_agree(seed):
    network, claim, *_ = quantities.linear(Random(seed))
    assert oracles.by_enumeration(network, claim) == oracles.by_z3(network, claim)


@pytest.mark.parametrize(
    ("norm", "target", "value"),
    [
        ("sup", "x^2", "2"),
        ("min", "x^2", "-2"),
        ("max", "x^2", "1/4"),
        ("l1", "1", "3/2"),
        ("l2", "0", "sqrt(3)"),
        ("lipschitz", "x^2", "3"),
        ("w1inf", "5", "5"),
        ("variation", "x^2", "8"),
        ("pieces", "relu(x - 1)", "3"),
    ],
)
def test_enumeration_gives_the_values_found_by_hand(norm, target, value):
    absolute = [[parts.Unit([1]), parts.Unit([-1])], [parts.Unit([1, 1], activation="identity")]]
    claim = parts.claim_of(target, parts.domain_of(parts.box((-1, 2))), norm)
    truth = oracles.by_enumeration(parts.written(absolute), claim)
    assert abs(truth.low - oracles.number(value)) < Fraction(1, 10**70)
