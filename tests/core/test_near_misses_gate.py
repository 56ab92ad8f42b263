"""Near misses at the gate: ledgers, verdicts, certificates, witnesses and regions."""

import pytest
from forged import forged
from gmpy2 import mpq
from sample_networks import UNIT, certificate, of_x

from verify import Network, inputs, max_error, min_error, relu, sup_error
from verify.kernel import boxes as boxes
from verify.kernel import limits
from verify.kernel.balls import BALLS, INFINITY, RATIONALS
from verify.kernel.calculators.measured import COMPARISON, decide_numbers
from verify.kernel.certificate import check_certificate, read_extended, replay_steps
from verify.kernel.errors import Contradiction, InputError, Rejected
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.parser import parse_constant
from verify.kernel.problem import Side
from verify.kernel.region import Part, Region, Span, read_end
from verify.kernel.verdict import Goal, conjunction, decide, status_from_signs, status_of
from verify.kernel.witness import enclose_largest_side, witness_step

RAMP = of_x(relu)
UP, DOWN = Side(0, 1), Side(0, -1)
ZERO, ONE, TWO = map(mpq, range(3))
ROOT = parse_constant("sqrt(2)")
# Equal to 1, but not by any identity that the kernel knows.
HIDDEN_ONE = parse_constant("sin(1)^2 + cos(1)^2")


@pytest.fixture
def ledger_of(monkeypatch):
    """A ledger to which a rule has handed the given findings."""
    monkeypatch.setattr(boxes, "check_intervals", lambda _, step: Finding(**step["found"]))

    def build(*findings, measure=max_error):
        ledger = Ledger(measure(RAMP, on=UNIT).problem)
        for found in findings:
            ledger.apply({"rule": "intervals", "found": {"method": "given", **found}})
        return ledger

    return build


def test_a_weaker_finding_replaces_nothing(ledger_of):
    ledger = ledger_of(
        {"lower": ZERO, "uppers": {UP: ONE}},
        {"lower": -ONE, "witness": (ONE,), "uppers": {UP: TWO}},
        {"lower": ZERO, "uppers": {UP: ONE}},
    )
    assert (ledger.lower, ledger.upper, ledger.witness, len(ledger.entries)) == (0, 1, None, 1)


def test_the_first_witness_of_a_lower_bound_is_kept(ledger_of):
    witnesses = (None, (ONE,), (TWO,), None)
    assert ledger_of(*({"lower": ONE, "witness": w} for w in witnesses)).witness == (ONE,)


@pytest.mark.parametrize("found", [{"lower": 0.5}, {"uppers": {UP: 0.5}}])
def test_a_float_is_no_bound(ledger_of, found):
    with pytest.raises(Contradiction, match="inexact"):
        ledger_of(found)


def test_a_bound_that_cannot_be_told_from_an_end_decides_nothing(ledger_of):
    above, below = (ledger_of({"lower": a, "uppers": {UP: a + 1}}) for a in (ONE, ZERO))
    for relation in ("<=", "!=", ">="):
        assert status_of(above, Goal(relation, HIDDEN_ONE)) == "undecided"
        assert status_of(below, Goal(relation, HIDDEN_ONE)) == "undecided"
        verdict = decide_numbers("one", ONE, relation, HIDDEN_ONE)
        assert verdict.status == "undecided"
        assert "agree" in verdict.reason


def test_an_infinite_end_still_lets_the_other_one_decide(ledger_of):
    assert status_of(ledger_of({"lower": ONE}), Goal(">", ZERO)) == "proved"
    assert status_of(ledger_of({"uppers": {UP: ZERO}}), Goal("<", ONE)) == "proved"
    assert status_of(ledger_of({"lower": INFINITY}), Goal("<=", ONE)) == "refuted"


def test_a_verdict_says_what_it_decides_and_what_it_trusts(ledger_of):
    ledger, root = ledger_of({"uppers": {UP: ONE}}), parse_constant("sqrt(2)")
    verdict = decide(ledger, Goal("<=", TWO))
    assert verdict.statement == "max (net) over x in [0, 1] <= 2"
    assert (verdict.method, verdict.trusts) == ("given", (RATIONALS,))
    assert decide(ledger, Goal("<=", root)).trusts == (RATIONALS, BALLS)
    assert decide_numbers("one", ONE, "<=", root).trusts == (RATIONALS, BALLS, COMPARISON)
    assert repr(verdict) == f"proved: {verdict.statement}; value [-inf, 1]"
    assert ledger.outline == [f"{verdict.problem} <= 1, by given"]
    ledger.apply(witness_step((ONE,)))
    assert (ledger.methods, repr(decide(ledger, Goal()))[-14:]) == (["given"], "value 1 at (1)")
    least = ledger_of({"uppers": {Side(0, -1): ONE}}, measure=min_error)
    assert least.outline == [f"{least.problem} >= -1, by given"]


def test_a_conjunction_holds_for_all_only_if_each_part_does():
    some = forged(status="proved", statement="some", method="given")
    every = forged(some, scope="all")
    assert conjunction([every, every]).scope == "all"
    assert conjunction([every, some]).scope == conjunction([some, some]).scope == "instances"
    assert [part.scope for part in conjunction([conjunction([every, some]), every]).parts] == [
        "all",
        "instances",
        "all",
    ]


def test_lemmas_nest_up_to_the_limit_and_take_every_new_step():
    ledger = Ledger(max_error(RAMP, on=UNIT).problem)
    for _ in range(limits.LEMMA_DEPTH):
        ledger = ledger.lemma(ledger.problem, [witness_step((ZERO,)), witness_step((ONE,))])
    assert ledger.lower == 1
    with pytest.raises(Rejected, match="nested"):
        ledger.lemma(ledger.problem, [])


def test_one_bad_step_spoils_a_certificate_that_needs_none_of_it():
    document = certificate(sup_error(RAMP, on=UNIT) <= 1)
    for step in (witness_step((TWO,)), {"rule": "trust me"}, "witness"):
        with pytest.raises(Rejected, match=r"proof\[0\]"):
            check_certificate({**document, "proof": [step, *document["proof"]]})
    with pytest.raises(Rejected, match="not a list"):
        replay_steps(sup_error(RAMP, on=UNIT).problem, Goal(), {}, lambda: None)


def test_infinite_ends_keep_their_signs():
    assert [read_extended(end, "end") for end in ("-inf", "inf")] == [-INFINITY, INFINITY]
    for end, upper in (("inf", False), ("-inf", True)):
        with pytest.raises(InputError, match="empty"):
            read_end(end, "end", upper=upper)


def test_a_certificate_speaks_of_the_output_that_it_names():
    (x,) = inputs("x")
    document = certificate(sup_error(Network([x], [x, 2 * x]), on=UNIT, output=0) <= 1)
    assert check_certificate(document).status == "proved"
    document["claim"]["output"] = 1
    with pytest.raises(Rejected):
        check_certificate(document)


def test_a_witness_takes_the_largest_side_and_owns_up_to_balls():
    (x,) = inputs("x")
    problem = sup_error(Network([x], [-3 * x, x]), ["0", "sin(x)"], on=UNIT).problem
    assert enclose_largest_side(problem, (ONE,)) == (3, 3, False)


def test_a_witness_keeps_its_precision_and_avoids_poles():
    ledger = Ledger(max_error(RAMP, "sin(x)/x", on=UNIT).problem)
    coarse, fine = (ledger.apply(witness_step((ONE,), bits)) for bits in (8, 512))
    assert coarse.lower < fine.lower < fine.notes < fine.lower + TWO**-500
    with pytest.raises(InputError, match="undefined at x = 0"):
        ledger.apply(witness_step((ZERO,)))


def test_a_point_a_hair_beyond_a_cut_is_outside():
    region = Region(("x", "y"), (Part((Span(None, ONE), Span(ZERO, None)), ((ONE, -TWO, ONE),)),))
    assert region.contains((ONE, ONE))
    assert not region.contains((ONE, ONE - TWO**-99))
    assert not region.contains((HIDDEN_ONE, TWO))
    assert str(region) == "x in (-inf, 1], y in [0, inf), -2*x + y >= -1"


def test_one_cut_or_one_awkward_end_changes_the_kind_of_a_part():
    unit = Span(ZERO, ONE)
    assert Part((unit,)).is_bounded_box
    assert not Part((unit,), ((ONE, -TWO),)).is_bounded_box
    assert not Part((unit, Span(ZERO, None))).is_bounded_box
    assert not Part((unit, Span(ZERO, parse_constant("pi")))).is_rational


@pytest.mark.parametrize(("names", "cause"), [(("x", "x"), "twice"), (("x", "x+1"), "not a var")])
def test_each_input_has_a_name_of_its_own(names, cause):
    with pytest.raises(InputError, match=cause):
        Region(names, (Part((Span(ZERO, ONE),) * 2),))


@pytest.mark.parametrize(
    ("other", "is_exact"),
    [
        ({"uppers": {DOWN: ONE}}, True),
        ({"uppers": {DOWN: TWO}, "exact": parse_constant("2/sqrt(2)")}, True),
        ({"uppers": {DOWN: mpq(3, 2)}}, False),
        ({"uppers": {DOWN: TWO}, "exact": ROOT * HIDDEN_ONE}, False),
        ({}, False),
    ],
)
def test_a_formula_is_the_value_only_if_no_other_side_can_exceed_it(ledger_of, other, is_exact):
    found = {"uppers": {UP: TWO}, "lower": ONE, "exact": ROOT}
    ledger = ledger_of(found, other, measure=sup_error)
    assert ledger.exact == (ROOT if is_exact else None)
    assert status_of(ledger, Goal("==", ROOT)) == ("proved" if is_exact else "undecided")


def test_bounds_that_cross_are_an_internal_error(ledger_of):
    with pytest.raises(Contradiction, match="lower bound 2 exceeds the upper bound 1"):
        ledger_of({"uppers": {UP: ONE}}, {"lower": TWO})


def test_a_ledger_trusts_what_any_of_its_steps_does(ledger_of):
    ledger = ledger_of({"uppers": {UP: ONE}, "trusts": (BALLS,)}, {"lower": ZERO})
    assert ledger.trusts == (RATIONALS, BALLS)


def test_a_lemma_takes_objects_only(ledger_of):
    ledger = ledger_of()
    with pytest.raises(Rejected, match="not an object"):
        ledger.lemma(ledger.problem, ["witness"])


def test_one_known_sign_can_decide():
    assert status_from_signs(None, 0, "<=") == status_from_signs(0, None, ">=") == "proved"


def test_a_conjunction_is_as_good_as_its_worst_part():
    rising = ("refuted", "undecided", "tested", "proved")
    verdicts = [forged(status=status, statement=status, method="given") for status in rising]
    for start, status in enumerate(rising):
        assert conjunction(verdicts[start:][::-1]).status == status
