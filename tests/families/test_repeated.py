import pytest
from gmpy2 import mpq
from sample_networks import SQUARE, UNIT, certificate, status

from constructions.mult import MULT
from constructions.parabola import PARABOLA, STEP_BIAS, STEP_WEIGHTS, TARGET
from verify import Box, InputError, Repeated, Undecided, error_range, for_all, prove, sup_error
from verify.api.measures.families import decide_member
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected
from verify.search.families.attack import theorem_to_attack
from verify.search.families.samples import theorem_with
from verify.search.options import Options

RIGHT = ("0 <= p - q <= 4^-k", "h + p - q >= 0")
IDENTITY = "h + 2*(p - q) - 4^k*(p - q)^2"


def parabola(*, weights=STEP_WEIGHTS, bias=STEP_BIAS, last=(1, -1, 1)):
    return Repeated(
        first=[([["1/2"], [1], [0]], [0, "-1/2", 0])],
        block=[(weights, bias)],
        over="k = 2..m",
        last=[([last], None, "identity")],
        state="p q h",
    )


def sharp(family, bound="4^(-m - 1)", on=UNIT):
    return prove(sup_error(family, TARGET, on=on) <= bound)


def test_the_invariant_is_found_or_given():
    for family in (
        PARABOLA,
        PARABOLA.with_invariant(*RIGHT),
        PARABOLA.with_invariant(*RIGHT, target=IDENTITY),
    ):
        verdict = sharp(family)
        assert (verdict.status, verdict.scope) == ("proved", "all")
    assert sharp(PARABOLA, on=Box(x=("1/7", "5/6"))).scope == "all"
    assert status(error_range(MULT, on=SQUARE).within(0, 1)) == "proved"


def test_a_member_has_no_scope_beyond_itself():
    assert prove((sup_error(PARABOLA, TARGET, on=UNIT) <= "2^-m").at(m=5)).scope == "instances"


@pytest.mark.parametrize("bound", ["4^(-m - 1) - 16^-m/1000", "5^-m", "4^(-m - 1)*(1 - 1e-9)"])
def test_a_bound_that_fails_for_some_m_is_refuted(bound):
    assert sharp(PARABOLA, bound).status == "refuted"


def test_strict_bounds():
    assert status(sup_error(PARABOLA, TARGET, on=UNIT) < "4^-m") == "proved"
    assert status(sup_error(PARABOLA, TARGET, on=UNIT) < "4^(-m - 1)") == "refuted"


@pytest.mark.parametrize(
    "family",
    [
        parabola(bias=[0, STEP_BIAS[1], "heaviside(k - 100)/1000"]),
        parabola(bias=[0, STEP_BIAS[1], "2^(k - 299)"]),
        parabola(last=(1, -1, "1 + relu(m - 99)")),
    ],
)
def test_a_family_that_first_goes_wrong_at_100(family):
    statement = sup_error(family, TARGET, on=UNIT) <= "4^(-m - 1)"
    assert [status(statement.at(m=m)) for m in (90, 100)] == ["proved", "refuted"]
    verdict = prove(statement)
    assert (verdict.status, verdict.scope) == ("refuted", "instances")


@pytest.mark.parametrize(
    ("inequalities", "target", "failing"),
    [
        (("4^-k/2 <= p - q <= 4^-k", RIGHT[1]), IDENTITY, "the base fails"),
        (("0 <= p - q <= 2*8^-k", RIGHT[1]), IDENTITY, "the step from k to k + 1 fails"),
        ((*RIGHT, "h <= 0"), IDENTITY, "the step from k to k + 1 fails: h <= 0"),
        (RIGHT, "h + 2*(p - q) - 2*2^k*(p - q)^2", "the step from k to k + 1 fails: h = "),
        (("h*p >= 0",), IDENTITY, "not linear"),
    ],
)
def test_a_wrong_invariant_names_the_failing_step(monkeypatch, inequalities, target, failing):
    monkeypatch.setattr("verify.search.families.samples._STEPS", (0, 1))
    verdict = sharp(PARABOLA.with_invariant(*inequalities, target=target))
    assert (verdict.status, verdict.scope) == ("undecided", "instances")
    assert failing in verdict.reason


def coordinates(document):
    (invariant,) = document["proof"][0]["invariants"].values()
    return invariant["coordinates"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document["network"]["lines"][3]["body"]["lines"][1].update(
            at=["p - q - 8^-k"]
        ),
        lambda document: document["network"]["lines"][3].update(times="m - 2"),
        lambda document: coordinates(document)[0].update(highs=["1/8"]),
        lambda document: coordinates(document).pop(),
        lambda document: document["claim"].update(relation=">="),
        lambda document: document["claim"]["domain"]["parts"][0].update(box=[["0", "1.001"]]),
    ],
)
def test_a_damaged_induction_is_rejected(damage):
    document = certificate(sup_error(PARABOLA, TARGET, on=UNIT) <= "4^(-m - 1)")
    damage(document)
    with pytest.raises(Rejected):
        check_certificate(document)


def test_sizes_for_all_members():
    assert [status(MULT.depth == f) for f in ("m + 4", "m + 5", "5")] == [
        "proved",
        "refuted",
        "refuted",
    ]
    assert [status(MULT.units <= f) for f in ("6*m + 24", "30*m - 1")] == ["proved", "refuted"]
    assert [status(MULT.width < f) for f in (7, "m + 5")] == ["proved", "refuted"]
    growing = parabola(bias=[0, 0, "2^k"]).largest_parameter
    assert [status(growing <= f) for f in ("2^m", "2^(m - 1)", 2**20)] == [
        "proved",
        "refuted",
        "refuted",
    ]
    assert status(parabola(bias=[0, 0, "k - 7"]).nonzero_parameters == "8*m - 2") == "refuted"


def test_inequalities_in_whole_numbers():
    d, q = for_all("d q", least=(3, 1))
    assert prove(d * q**2 - 12 * q + d**2 + 6 >= 0).scope == "all"
    assert prove(d * q**2 - 12 * q + d**2 + 6 > 3).witness == (3, 2)
    (n,) = for_all("n")
    assert status(2**n * 100 > n**3) == "proved"
    assert prove(n**2 * 2**100 >= 2**n - 1).witness == (114,)
    assert status((n + 1) ** 2 == n**2 + 2 * n + 1) == "proved"


def test_a_symbol_cannot_steer_python():
    (k,) = for_all("k")
    with pytest.raises(Undecided):
        bool(k == 100)
    assert not k < 0
    with pytest.raises(InputError, match="range"):
        range(k)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"over": "k = 1..2*m"}, "range such as"),
        ({"over": "k = 5..m"}, "backwards"),
        ({"state": "a b"}, "state"),
        ({"last": [([["k"]], None, "identity")]}, "only the block"),
        ({"block": [([[1], [1]],)]}, "one weight"),
    ],
)
def test_malformed_families_are_refused(options, cause):
    good = {"block": [([[1]],)], "last": [([[1]], None, "identity")], "over": "k = 1..m"}
    with pytest.raises(InputError, match=cause):
        Repeated(**{**good, **options})


def test_a_member_is_built_from_a_certificate_too():

    theorem = theorem_to_attack(prove(MULT.nonzero_parameters == "16*m + 25"))
    assert decide_member(theorem_with(theorem, {"m": mpq(2)}), Options.within(60))
