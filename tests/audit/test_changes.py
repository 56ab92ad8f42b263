import pytest
from forged import forged
from gmpy2 import mpq

from verify.audit.changes import changes
from verify.audit.records import read_record, record_of, write_record
from verify.kernel.balls import INFINITY
from verify.suite.loading import select
from verify.suite.results import Instance, Outcome


def one(body, options=""):
    return f"@claim({options})\ndef c({'m' * options.startswith('m=')}):\n    {body}\n"


def test_one_changed_weight_fails_with_claim_parameter_and_witness(quick):
    claim = "return error(m, {}) <= F(1, 4**m)"
    result = quick.audit_change(
        one(claim.format(0), "m=[2, 3]"), one(claim.format("F(m == 3, 2**300)"), "m=[2, 3]")
    )
    assert result.code == 1
    assert "regressed  paper.c at m=3" in result.out and "m=2" not in result.out
    assert "grew by" in result.out and "witness x = " in result.out


LONG = "F(3**1300 + 1, 7**700)"
ERRATUM = "erratum='typo'"
# Each change is a regression, and the opposite one an improvement.
WORSE = [
    ("exact(1) <= 3", "exact(2) <= 3", "", "grew by 1, from 1 to 2"),
    ("exact(1) <= 3", "exact(1) <= 4", "", "loosened by 1, from <= 3 to <= 4"),
    ("exact(1) < 3", "exact(1) <= 3", "", "loosened, from < 3 to <= 3"),
    ("exact(1) == 1", "exact(1) <= 1", "", "loosened"),
    ("exact(1) == 1", "exact(1) <= 2", "", "from == 1 to <= 2"),
    ("exact(5) >= 3", "exact(4) >= 3", "", "fell by 1"),
    ("exact(5) >= 3", "exact(5) >= 2", "", "loosened by 1"),
    ("exact(1) <= 'pi'", "exact(1) <= 'pi + 2^-150'", "", "loosened"),
    (f"exact({LONG}) <= 10**99", f"exact(2 * {LONG}) <= 10**99", "", "grew by at least"),
    ("square(2).depth <= 9", "square(3).depth <= 9", "", "depth: the true value grew"),
    ("exact(1) <= 3", "True", "expect='tested'", "was proved, now tested"),
    ("exact(9) <= 3", "exact(4) <= 3", ERRATUM, "fell by 5"),
    ("exact(9) <= 3", "exact(9) <= 2", ERRATUM, "changed by 1"),
    (
        "[exact(1, 'a') <= 3, exact(1, 'b') <= 3]",
        "[exact(2, 'b') <= 3, exact(1, 'a') <= 3]",
        "",
        "b: the true value grew",
    ),
    ("[exact(1) <= 5, exact(1) >= 0]", "[exact(1) >= 0, exact(1) <= 6]", "", "loosened"),
]


@pytest.mark.parametrize(("good", "bad", "options", "words"), WORSE)
def test_a_regression_fails_and_its_reverse_passes(quick, good, bad, options, words):
    good, bad = one(f"return {good}", options), one(f"return {bad}", options)
    result = quick.audit_change(good, bad)
    assert result.code == 1 and words in result.out
    result = quick.audit_change(bad, good)
    assert result.code == 0 and "1 improved" in result.out
    assert "1 unchanged" in quick.audit_change(good, good).out


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("exact(2) == 2", "exact(1) == 1", "fell by 1"),
        ("exact(1) <= 3", "exact(1) >= 0", "changed"),
        (f"exact({LONG}) <= 10**99", f"exact({LONG} + F(1, 9**99)) <= 10**99", "digits show"),
        (f"exact(0) <= {LONG}", f"exact(0) <= {LONG} + F(1, 9**99)", "digits show"),
        ("[exact(1) <= 5, exact(2) <= 5]", "[exact(2) <= 5, exact(0) <= 5]", "grew by 1"),
        ("[exact(1, 'a') <= 5, exact(2, 'b') <= 5]", "exact(2, 'b') <= 5", "a: this is no longer"),
        (
            "error(2) <= 1",
            "sup_error(square(2), 'x^2', on=Box(x=(0, F(1, 2)))) <= 1",
            "[0, 1]: this is no longer claimed",
        ),
        ("error(2) <= 1", "error(2, 9) <= 1", "was proved, now refuted; witness x = "),
        ("True", "False", "was tested, now refuted"),
    ],
)
def test_other_regressions(quick, before, after, words):
    result = quick.audit_change(one(f"return {before}"), one(f"return {after}"))
    assert result.code == 1 and words in result.out and "1 regressed" in result.out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[exact(1) <= 5, exact(2) <= 5]", "[exact(2) <= 5, exact(1) <= 5]"),
        ("[exact(1) <= 5, exact(2) <= 5]", "[exact(4) <= 9, exact(1) <= 5, exact(2) <= 5]"),
        ("exact('2*sqrt(3)') <= 5", "exact('sqrt(12)') <= 5"),
        (f"exact({LONG}) * exact('sqrt(12)') >= 0", f"exact(2 * {LONG}) * exact('sqrt(3)') >= 0"),
        ("exact(1) != 0", "exact(2) != 0"),
    ],
)
def test_harmless_changes_pass(quick, before, after):
    assert quick.audit_change(one(f"return {before}"), one(f"return {after}")).code == 0


def test_an_erratum_must_keep_each_counterexample(quick):
    options = f"m=[1, 2, 3], {ERRATUM}"
    result = quick.audit_change(
        one("return exact(m) <= 1", options), one("return exact(m - (m == 2)) <= 1", options)
    )
    assert result.code == 1 and "at m=2: value: was refuted, now proved" in result.out


def test_instances_may_come_but_not_go(quick):
    few, many = (one("return exact(m) <= 9", f"m=range({n})") for n in (2, 3))
    result = quick.audit_change(many, few)
    assert result.code == 1 and "at m=2: the instance has disappeared" in result.out
    result = quick.audit_change(few, many)
    assert result.code == 0 and "new        paper.c at m=2" in result.out


def test_parameters_that_print_alike_are_kept_apart(quick):
    sweep = "m=[lambda: {}, lambda: 2, object()]"
    body = "return exact(m() if callable(m) else 0) <= 9"
    result = quick.audit_change(one(body, sweep.format(1)), one(body, sweep.format(2)))
    assert result.code == 1 and result.out.count("regressed  ") == 1


def test_a_failing_claim_is_not_excused_by_the_baseline(quick):
    for body, code in [("return exact(2) <= 1", 1), ("return True", 3)]:
        result = quick.audit_change(one(body), one(body))
        assert result.code == code and "1 unexpected" in result.out


def kinds(project, before, after):
    (entry,) = select([str(project.write(one("return True")))])

    def outcome(figures):
        common = {"status": "proved", "statement": "error <= 1", "method": "", "relation": "<="}
        return Outcome(entry, (Instance({}, forged(**common, bound=mpq(1), **figures)),))

    record = read_record(write_record(record_of(outcome(before))))
    return [(change.kind, change.text) for change in changes(record, outcome(after))]


def between(lower, upper):
    return {"lower": -INFINITY if lower is None else mpq(lower), "upper": mpq(upper)}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (("0.10", "0.12"), ("0.11", "0.13"), ("unsure", "too loosely")),
        (("0.10", "0.12"), ("0.12", "0.13"), ("unsure", "too loosely")),
        (("0.1", "0.1"), ("0.09999999999", "0.10000000001"), None),
        (("0.10", "0.12"), ("0.121", "0.13"), ("regressed", "grew by at least 0.001")),
        (("0.10", "0.12"), ("0.10", "0.9"), ("regressed", "widened")),
        (("0.10", "0.12"), (None, "0.12"), ("regressed", "widened")),
        (("0.10", "0.9"), ("0.10", "0.12"), ("unsure", "too loosely")),
        (("0.10", "0.9"), ("0.09", "0.10"), ("improved", "narrowed")),
        (("0.10", "0.12"), ("0.10", "0.12"), None),
        (("0.10", "0.101"), ("0", "0.09"), ("improved", "fell by at least 0.01")),
    ],
)
def test_an_enclosed_value_moves_only_by_proof(project, before, after, expected):
    found = kinds(project, between(*before), between(*after))
    assert [kind for kind, _ in found] == ([expected[0]] if expected else [])
    assert all(expected[1] in text for _, text in found)


def test_scope_must_not_shrink(project):
    assert kinds(project, {"scope": "all"}, {}) == [
        ("regressed", "the scope was 'all', now 'instances'")
    ]
    assert kinds(project, {}, {"scope": "all"})[0][0] == "improved"


def theorem(bound, sweep="m=[1, 2]"):
    return f"""
        from constructions.mult import MULT, SQUARE
        from verify import theorem
        @theorem({sweep})
        def c():
            return sup_error(MULT, "x*y", on=SQUARE) <= "{bound}"
    """


def test_a_theorem_may_be_tightened_but_only_for_all_values(quick):
    result = quick.audit_change(theorem("2^-m"), theorem("4^-m"))
    assert result.code == 0 and "which implies it" in result.out
    # Tighter at the swept values, and looser from m = 5 on.
    result = quick.audit_change(theorem("4^-m"), theorem("2^(-m - 4)"))
    assert result.code == 1 and "at all values" in result.out and "tightened" in result.out


@pytest.mark.parametrize(
    ("weak", "strong"),
    [
        ((2, "<= 3 * d"), (1, "<= 3 * d")),
        ((1, "<= 3 * d"), (1, "< 3 * d")),
        ((1, "< 3 * d"), (1, "<= 2 * d")),
    ],
)
def test_range_and_strictness_of_a_general_statement(quick, weak, strong):
    body = "from verify import for_all; (d,) = for_all('d', least={}); return d {}"
    weak, strong = one(body.format(*weak)), one(body.format(*strong))
    assert quick.audit_change(weak, strong).code == 0
    assert quick.audit_change(strong, weak).code == 1
