"""What the suite says about other people's work, held to its rules for every claim."""

import re

import pytest

from constructions import _sources
from constructions._results import features, lectures, norms, poster
from constructions._sources import OURS, RECALLED
from verify import Result
from verify.suite.loading import built_in_names, locate, select

ENTRIES = select([])
CLAIMS = {entry.id: entry.claim for entry in ENTRIES}
FAMILIES = [locate(name)[0][0] for name in built_in_names()]
LISTED = [each for family in FAMILIES for each in family.uncheckable]
RESULTS = [
    value
    for module in (lectures, features, norms, poster)
    for value in vars(module).values()
    if isinstance(value, Result)
]
TALKS = {_sources.LECTURES, _sources.FEATURES_TALK, _sources.NORM_TALK, _sources.POSTER}
TEXTS = {
    **{name: claim.text for name, claim in CLAIMS.items()},
    **{family.name: family.text for family in FAMILIES},
    **{r.heading: f"{r.heading} {r.statement} {r.note} {r.gap}" for r in RESULTS},
    **{f"not checked: {each.label}": each.reason for each in LISTED},
}
# Each accuses named people. Add one only after reading its slide, and the slide before it.
ERRATA = {
    "architecture.matrix_shapes_as_stated",
    "finite_difference.square_as_restated",
    "parity.sum_modulo_two",
    "random_relu.binomial_upper_bound_as_stated",
    "rnorm.decay_with_capped_biases",
    "rnorm.even_measure_without_affine_part",
    "rnorm.few_units_as_counted",
    "rnorm.norm_without_affine_part",
    "rnorm.projection_transposed",
}


def those(condition):
    return {name for name, claim in CLAIMS.items() if condition(claim)}


def roles(claim):
    return {role for _, role in claim.coverage}


def test_the_errata_are_those_that_were_read_against_the_sources():
    assert those(lambda claim: claim.erratum) == ERRATA


@pytest.mark.parametrize("name", sorted(ERRATA))
def test_an_erratum_is_an_error_of_its_source_with_a_correction(name):
    claim = CLAIMS[name]
    ((result, role),) = claim.coverage
    correction = CLAIMS[f"{name.partition('.')[0]}.{claim.corrected}"]
    assert (claim.source, role) == (result.source, "statement")
    assert claim.erratum != "informal"
    assert not re.search(r"\b(no erratum|not an error|our)\b", claim.text, re.IGNORECASE)
    assert "\n\n" in claim.text, "the counterexample follows the statement"
    assert correction.expected == "proved"
    assert result in [each.result for each in correction.coverage]


def test_any_other_refutation_is_a_conjecture_or_a_control_under_our_name():
    refuted = those(lambda claim: claim.expected == "refuted") - ERRATA
    controls = those(lambda claim: claim.text.startswith("Control: "))
    assert refuted - controls == those(lambda claim: claim.text.startswith("Conjecture: "))
    assert controls <= refuted
    assert controls <= those(lambda claim: claim.source == OURS and roles(claim) == {"remark"})


def test_authors_are_named_only_for_what_they_state():
    named = those(lambda claim: claim.source in TALKS)
    assert named
    assert not named & those(lambda claim: "remark" in roles(claim))
    assert not named & those(lambda claim: re.search("[Oo]ur (var|ver|bound)", claim.text))
    assert named <= those(lambda claim: {r.source for r, _ in claim.coverage} == {claim.source})
    variants = ("smooth.", "mhaskar.", "floating_point.", "product.", "entropy.")
    assert not [name for name in named if name.startswith(variants)]


def test_what_is_recalled_has_no_author_and_no_number():
    recalled = those(lambda claim: "recall" in f"{claim.text} {claim.source}".lower())
    assert recalled == those(lambda claim: claim.source == RECALLED) != set()
    numbered = r"(Lemma|Theorem|Proposition|Corollary) [A-Z]?\.?\d|\bpaper\b"
    assert not [name for name, text in TEXTS.items() if re.search(numbered, text)]


def test_every_claim_says_what_it_checks_for_whom():
    assert not those(lambda claim: not (claim.text and claim.source and claim.coverage))
    assert {result for claim in CLAIMS.values() for result, _ in claim.coverage} <= set(RESULTS)
    assert {each.result for each in LISTED} <= set(RESULTS)


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.heading)
def test_a_result_is_checked_or_says_what_is_missing(result):
    own = {role for claim in CLAIMS.values() for each, role in claim.coverage if each == result}
    assert "statement" in own or result.gap or result in [each.result for each in LISTED]
    assert result.whose or "statement" not in own
    assert result.note or result.whose != "repaired"
    assert result.statement
    assert re.match(r"[A-Z]\S* [A-Za-z]", result.heading), "a heading is words, not a label"


def test_headings_differ_and_backticks_pair_up():
    assert len({result.heading for result in RESULTS}) == len(RESULTS)
    assert not [name for name, text in TEXTS.items() if text.count("`") % 2]
