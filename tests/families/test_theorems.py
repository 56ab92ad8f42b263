import json
from fractions import Fraction
from pathlib import Path

import pytest
from sample_networks import certificate
from sample_theorems import (
    SIGNED,
    THEOREMS,
    UNIT,
    by_proof_alone,
    contraction,
    hats,
    power,
    sharp,
    square,
    stated,
    x,
)

from verify import (
    Box,
    InputError,
    Network,
    Real,
    Whole,
    activate,
    any_network,
    block,
    min_error,
    prove,
    relu,
    repeat,
    sup_error,
)
from verify.api.measures.families import decide_member
from verify.cli import exit_code_of
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Contradiction, Rejected
from verify.kernel.families.rule import RULES
from verify.search.attack import attack_theorems
from verify.search.families import decision, proofs

HAIR = Fraction(1, 10**30)
STORED = Path(__file__).parents[1] / "stored" / "format-2"


def stored(name):
    return json.loads((STORED / f"theorem-{name}.json").read_text())


def is_proved(statement):
    verdict = prove(statement)
    return (verdict.status, verdict.scope) == ("proved", "all")


@pytest.mark.parametrize("name", THEOREMS)
def test_a_sharp_value_is_proved_and_its_proof_shows_no_other(name):
    document = certificate(sharp(name))
    assert check_certificate(document).scope == "all"
    bound = document["claim"]["bound"]
    for factor in (1 - HAIR, 1 + HAIR):
        document["claim"]["bound"] = f"({bound})*{factor}"
        with pytest.raises(Rejected):
            check_certificate(document)


@pytest.mark.parametrize("name", THEOREMS)
def test_a_near_miss_is_refuted_at_some_values(name):
    verdict = prove(sharp(name, lambda bound: bound * (1 - Fraction(1, 10**6))))
    assert verdict.status == "refuted"
    assert verdict.fails_at


def test_every_rule_is_in_a_stored_certificate():
    text = "".join(path.read_text() for path in STORED.glob("*.json"))
    assert [rule for rule in RULES if f'"{rule}"' not in text] == []


def first_invariant(document):
    return next(iter(document["proof"][0]["invariants"].values()))


def widen(document, end):
    document["claim"]["domain"]["parts"][0]["box"][0][1] = end


DAMAGE = [
    ("enclose", lambda d: d["parameters"][0].update(whole=False)),
    ("enclose", lambda d: d["parameters"][0].update(range=["-1", "inf"])),
    ("enclose", lambda d: widen(d, "1.001")),
    ("enclose", lambda d: d["proof"].pop()),
    ("enclose", lambda d: d["proof"][0].pop("invariants")),
    ("enclose", lambda d: first_invariant(d).update(after="1")),
    ("enclose", lambda d: first_invariant(d)["coordinates"][0].update(highs=["1/2"])),
    ("enclose", lambda d: d["proof"][1].update(point=["0"])),
    ("enclose", lambda d: d["proof"][1].update(point=["2"])),
    ("enclose", lambda d: d.update(proof=[{"rule": "empty"}])),
    ("attain", lambda d: d["claim"].update(relation=">")),
    ("integrate", lambda d: widen(d, "3/4")),
    ("count", lambda d: widen(d, "1/2")),
    ("size", lambda d: d["network"]["lines"][0].update(times="m + 1")),
    ("grid", lambda d: d["proof"][0].update(count="N/2")),
    ("grid", lambda d: d["proof"][0].update(count="N - 1")),
    ("grid", lambda d: d["proof"][0].update(steps=[{"rule": "empty"}])),
    ("grid", lambda d: d["claim"].update(norm="l1")),
    ("grid", lambda d: widen(d, "2")),
    ("uniform", lambda d: widen(d, "1.001")),
    ("uniform", lambda d: d["claim"].update(bound="4^-m/9")),
    ("uniform", lambda d: d["claim"].update(norm="w1,2")),
    ("uniform", lambda d: d["claim"].update(relation="==")),
    ("real", lambda d: d["parameters"][0].update(open="none")),
    ("oracle", lambda d: d["parameters"][1].update(range=["0", "2"])),
    ("member", lambda d: d["parameters"][0].update(range=["1", "3"])),
    ("member", lambda d: d["proof"][0]["parts"].pop()),
    ("member", lambda d: d["claim"].update(bound="1/100")),
    ("empty", lambda d: d["parameters"][1].update(range=["1", "n"])),
]


@pytest.mark.parametrize(("name", "damage"), DAMAGE)
def test_a_damaged_certificate_is_rejected(name, damage):
    damage(document := stored(name))
    with pytest.raises(Rejected):
        check_certificate(document)


@pytest.mark.parametrize(("reach", "status"), [(2, "proved"), (1, "refuted")])
def test_any_network_is_anything_outside_its_box(reach, status):
    def claim(n, delta):
        return sup_error(power(n, delta, reach), x**n, on=SIGNED) <= (n - 1) * delta

    assert prove(stated(claim, n=Whole(2), delta=Real(0, "1/n"))).status == status


def test_a_family_meets_a_lemma_and_serves_as_a_block():
    def twice(m):
        part = block(square(m), "x^2", on=UNIT)
        return sup_error(Network([x], [part(part(x))]), x**4, on=UNIT) <= 3 / 4 ** (m + 1)

    def meets(base):
        return stated(lambda m: any_network("x^2", on=UNIT, within=base**-m).met_by(square(m)))

    assert is_proved(stated(twice))
    assert is_proved(meets(4))
    assert prove(meets(5)).fails_at == (("m", "7"),)


@pytest.mark.parametrize(("lag", "status"), [(0, "proved"), (1, "refuted")])
def test_functions_that_are_not_piecewise_linear(lag, status):
    def shrinks(n, q):
        return sup_error(contraction(n, q), 0, on=SIGNED) <= q ** (n + lag)

    def gaussian(m):
        network = Network([x], [activate("exp", -square(m)(x))])
        return sup_error(network, "exp(-x^2)", on=UNIT) <= 1 / 4 ** (m + 1 + lag)

    assert prove(stated(shrinks, n=Whole(1), q=Real(0, 1))).status == status
    assert prove(stated(gaussian)).status == status


@pytest.mark.parametrize("invariant", [(), "s == min(1, relu(j - N*x))"])
def test_hats_add_up_to_one(invariant):
    def claim(N):
        return sup_error(hats(N, invariant=invariant), 1, on=UNIT) <= 0

    assert is_proved(stated(claim, N=Whole(1)))


def test_a_failed_proof_names_the_step_and_the_loop():
    def claim(N):
        return sup_error(hats(N, invariant="s == min(1, relu(j - 2*N*x))"), 1, on=UNIT) <= 0

    with pytest.raises(Rejected, match=r"the step from j to j \+ 1 fails.*invariant="):
        by_proof_alone(stated(claim, N=Whole(1)))


@pytest.mark.parametrize("name", ["enclose", "integrate", "count", "size", "compare"])
def test_the_attack_finds_a_false_proof(name):
    verdict = prove(sharp(name))
    attack_theorems([verdict], decide_member)
    verdict.document["claim"]["bound"] = f"({verdict.document['claim']['bound']})*3/4"
    with pytest.raises(Contradiction):
        attack_theorems([verdict], decide_member)


def test_a_slip_ends_the_search_for_a_proof(monkeypatch):
    def endless(case, *_):
        while True:
            case.space.tick()

    monkeypatch.setattr(proofs, "ENGINES", [endless])
    monkeypatch.setattr(decision, "_SECONDS_TO_TRY", 10**6)
    slip = stated(lambda m: sup_error(square(m), x**2, on=UNIT) <= 5**-m)
    assert prove(slip, timeout=10**4).status == "refuted"


def test_a_fault_in_a_narrow_range_is_found():
    def claim(c):
        network = Network([x], [relu(x * (1 - 10**6 * abs(c - Fraction(5, 11))))])
        return sup_error(network, 0, on=UNIT) <= Fraction(1, 2)

    ((_, value),) = prove(stated(claim, c=Real(0, 1))).fails_at
    assert abs(Fraction(value) - Fraction(5, 11)) < Fraction(1, 10**6)


@pytest.mark.parametrize(
    "steer",
    [
        lambda m: 1 if m == 100 else m,
        lambda m: m or 1,
        lambda m: len(range(m)),
        lambda m: {100: 1}.get(m, m),
        lambda m: min(m, 99),
        lambda m: 1 if str(m) == "1" else m + 1,
    ],
)
def test_python_cannot_branch_on_a_parameter(steer):
    with pytest.raises(InputError, match="parameter"):
        stated(lambda m: sup_error(square(steer(m)), x**2, on=UNIT) <= 1)


def test_a_step_cannot_branch_on_its_index():
    with pytest.raises(InputError, match="parameter"):
        stated(lambda m: repeat(lambda k, t: (t if k < 50 else 2 * t,), (x,), times=m))


def test_assert_needs_a_proof():
    assert stated(lambda m: sup_error(square(m), x**2, on=UNIT) <= 4**-m)
    assert not stated(lambda m: sup_error(square(m), x**2, on=Box(x=(0, 2))) <= 4**-m)

    def asserts(m):
        assert sup_error(square(m), x**2, on=UNIT) <= 5**-m
        return m >= 1

    with pytest.raises(InputError):
        stated(asserts)


def test_one_definition_gives_the_theorem_and_its_members(tmp_path, capsys):
    (paper := tmp_path / "paper.py").write_text(
        "from verify import *\n"
        "(x,) = inputs('x')\n"
        "@theorem(m=Whole(1), M=Real(1, 'inf'))\n"
        "def halved(m, M):\n"
        "    net = Network([x], repeat(lambda k, t: (relu(t) / 2,), (x,), times=m))\n"
        "    return sup_error(net, 0, on=Box(x=(0, M))) <= M / 2**m\n"
    )
    member, net = ["--set", "m=3", "--set", "M=2"], str(tmp_path / "net.json")
    for more, scope in (([], "all"), (member, "instances")):
        run = ["run", str(paper), "--json", "--jobs", "1", "--out", str(tmp_path), *more]
        assert exit_code_of(run) == 0
        assert json.loads(capsys.readouterr().out)["claims"][0]["scope"] == scope
    assert exit_code_of(["export", f"{paper}::halved", *member, "--out", net]) == 0
    assert exit_code_of(["eval", net, "--at", "1"]) == 0
    assert capsys.readouterr().out.endswith("1/8\n")


def test_a_single_member_bounds_an_infimum_from_the_right_side():
    def claim(m):
        unit = activate("tanh", m * x)
        return min_error(Network([x], [unit**2 - unit]), 0, on=UNIT) <= "-1/4"

    document = by_proof_alone(stated(claim, m=Whole(1, 1))).document
    assert [step["rule"] for step in document["proof"]] == ["member"]
    for change in ({"bound": "-0.2501"}, {"relation": ">=", "bound": "0"}):
        with pytest.raises(Rejected, match="do not show"):
            check_certificate(document | {"claim": document["claim"] | change})
