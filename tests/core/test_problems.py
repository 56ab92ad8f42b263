"""What a problem and its certificate state, and what the core's own rules show of it."""

import json
from dataclasses import replace
from operator import eq, ge, gt, le, lt, ne
from pathlib import Path

import pytest
from forged import forged
from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS
from verify.kernel.calculators.measured import COMPARISON, Measured, decide_measured
from verify.kernel.certificate import check_certificate, replay_steps, write_certificate
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.formula import Variable
from verify.kernel.ledger import Ledger
from verify.kernel.network import zero_network
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_constant, parse_formula
from verify.kernel.problem import Problem
from verify.kernel.region import read_region, write_region
from verify.kernel.verdict import Goal

INTERVALS = {"rule": "intervals"}
OPERATORS = {"<=": le, "<": lt, "==": eq, "!=": ne, ">=": ge, ">": gt}


def network(*slopes):
    layer = {"weights": [[slope] for slope in slopes], "activation": "identity"}
    return read_network({"format": 1, "inputs": 1, "layers": [layer]})


def region(*spans, name="x"):
    parts = [{"box": [span.split(":")]} for span in spans]
    return read_region({"variables": [name], "parts": parts})


def problem(norm="sup", targets=("0",), spans=("0:1",), slopes=(1,), output=None):
    formulas = tuple(parse_formula(target, "x") for target in targets)
    return Problem(network(*slopes), formulas, region(*spans), norm, output)


def witness(x):
    return {"rule": "witness", "point": [x]}


def replayed(given, relation, bound, *steps):
    goal = Goal(relation, None if bound is None else parse_constant(bound))
    return replay_steps(given, goal, list(steps), lambda: None)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (problem(), "sup |net| over x in [0, 1]"),
        (
            problem("min", ["x^2"], ["0:1", "2:oo"]),
            "min (net - x^2) over x in [0, 1] or x in [2, inf)",
        ),
        (problem("l2", ["x + 1"]), "L2 norm of net - (x + 1) over x in [0, 1]"),
        (problem("sup", ["0", "1"], slopes=[1, 2]), "sup |net - (0, 1)| over x in [0, 1]"),
        (problem("max", ["-x"], slopes=[1, 2], output=1), "max (net[1] - (-x)) over x in [0, 1]"),
        (replace(problem(), target=network(3)), "sup |net - other net| over x in [0, 1]"),
    ],
)
def test_a_statement_says_what_is_measured(given, text):
    assert str(given) == text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"norm": "h3"}, "unknown norm 'h3'"),
        ({"network": zero_network(2, 1)}, "has 2 input.*the domain 1"),
        ({"target": zero_network(2, 1)}, "has 1 input.*the target 2"),
        ({"target": zero_network(1, 2)}, "1 output.*targets, not 2"),
        ({"target": ()}, "1 output.*targets, not 0"),
        ({"output": 1}, "no output 1: they run from 0 to 0"),
        ({"output": -1}, "no output -1"),
        ({"target": (Variable("z"), Variable("y"), Variable("x"))}, "the target uses y"),
        (
            {"target": (mpq(0), parse_constant("2*pi")), "region": region("0:1", name="pi")},
            "the constant pi",
        ),
    ],
)
def test_parts_that_do_not_fit_make_no_problem(changes, message):
    with pytest.raises(InputError, match=message):
        replace(problem(), **changes)


def test_an_input_may_be_named_pi():
    given = Problem(network(3), (Variable("pi"),), region("0:1", name="pi"), "max")
    assert replayed(given, ">=", "2", witness("1")).lower == 2


@pytest.mark.parametrize(
    ("norm", "signs"), [("sup", [1, -1]), ("max", [1]), ("min", [-1]), ("l1", [1])]
)
def test_each_measured_output_has_a_side_for_each_sign(norm, signs):
    assert problem(norm, slopes=[1, 2], output=1).sides == [(0, sign) for sign in signs]
    assert len(problem(norm, ["0", "0"], slopes=[1, 2]).sides) == 2 * len(signs)


def test_a_domain_is_written_as_it_was_read():
    box = [["-inf", "pi"], ["1/2", "inf"]]
    given = {
        "variables": ["a", "b"],
        "parts": [{"box": box}, {"box": box, "cuts": [["1", "0", "0"]]}],
    }
    assert write_region(read_region(given)) == given
    assert str(read_region(given)).endswith("b in [1/2, inf), 0 >= -1")
    assert region("\N{MINUS SIGN}Infinity:+ \N{INFINITY}") == region("-inf:inf")


@pytest.mark.parametrize(
    ("names", "parts", "message"),
    [
        ([], [{"box": []}], "the domain is empty"),
        (["x"], [], "the domain is empty"),
        (["x"], [{"box": [[1, 0]]}], "x runs from 1 down to 0"),
        (["x"], [{"box": [[0, 1]] * 2}], "needs 1 variables"),
        (["x"], [{"box": [[0, 1]], "cuts": [[1]]}], "needs 1 variables"),
        (["x"], [{"box": [[0, 1, 2]]}], r"parts\[0\]: expected 2 entries"),
    ],
)
def test_a_malformed_domain_is_refused(names, parts, message):
    with pytest.raises(InputError, match=message):
        read_region({"variables": names, "parts": parts})


def test_a_point_must_lie_in_one_part_and_meet_all_its_conditions():
    cut = {"box": [[0, 4], [0, 4]], "cuts": [[-1, 1, 0], [-1, 0, 1]]}
    far = {"box": [["pi", "pi"], [9, 9]]}
    domain = read_region({"variables": ["x", "y"], "parts": [cut, far]})
    inside = {"1 1": True, "4 4": True, "2*pi/2 9": True, "1 0": False, "1 5": False, "1": False}
    assert {p: domain.contains(list(map(parse_constant, p.split()))) for p in inside} == inside
    assert region("0:inf").parts[0].is_rational


@pytest.mark.parametrize(
    ("norm", "spans", "uppers"),
    [
        ("sup", ["1:2", "-5:-4", "0:1"], [2, 5, 14, 7]),
        ("max", ["-3:-2"], [-2, 8]),
        ("min", ["sqrt(2):2"], [-(2**0.5), 7]),
    ],
)
def test_interval_evaluation_bounds_each_side_over_every_part(norm, spans, uppers):
    ledger = Ledger(problem(norm, ["0", "1"], spans, [1, -3]))
    ledger.apply(INTERVALS)
    for true, found in zip(uppers, ledger.uppers.values(), strict=True):
        assert true <= found < true + 1e-6


def test_interval_evaluation_is_exact_at_a_point_and_silent_on_a_ray():
    assert replayed(problem("min", ["x^2"], ["1/3:1/3"]), ">=", "2/9", INTERVALS)
    for ray in ("0:inf", "-inf:0"):
        assert replayed(problem(spans=[ray]), "<=", "9", INTERVALS).upper == INFINITY


@pytest.mark.parametrize("step", [INTERVALS, witness("1")])
def test_the_core_rules_take_extrema_and_their_own_fields_only(step):
    with pytest.raises(Inapplicable, match="does not bound the norm l1"):
        Ledger(problem("l1")).apply(step)
    with pytest.raises(InputError, match="unknown field 'skip'"):
        Ledger(problem()).apply({**step, "skip": True})


@pytest.mark.parametrize(
    ("given", "x", "trusts"),
    [
        (problem(), "1", (RATIONALS,)),
        (problem(targets=["floor(pi*x)"]), "1", (RATIONALS, BALLS)),
        (problem(slopes=[0]), "pi/4", (RATIONALS, BALLS)),
        (problem(spans=["5:6", "0:pi"]), "1", (RATIONALS, BALLS)),
    ],
)
def test_a_witness_names_balls_even_if_its_value_is_rational(given, x, trusts):
    assert Ledger(given).apply(witness(x)).trusts == trusts


@pytest.mark.parametrize(
    ("target", "spans"),
    [
        ("log(x)", ["-1:1"]),
        ("1/x", ["1:2", "0:1"]),
        ("x/x - 9", ["0:1"]),
        ("sqrt((x^2 - 1/2)^2 - 1e-300) - 9", ["0:1"]),
    ],
)
def test_a_witness_proves_nothing_of_a_target_that_is_undefined_elsewhere(target, spans):
    given = problem("max", [f"({target}) - 9"], spans)
    verdict = replayed(given, ">=", "1", witness("1"))
    assert verdict.status == "undecided" and "not shown to be defined" in verdict.reason
    refuted = replayed(given, "<", "1", witness("1"))
    assert refuted.status == "refuted"
    forged = write_certificate(refuted) | {"verdict": "proved"}
    forged["claim"]["relation"] = ">="
    with pytest.raises(Rejected, match="not shown to be defined"):
        check_certificate(forged)


def test_a_target_that_is_defined_nowhere_has_no_norm():
    assert replayed(problem("l1", ["log(-1 - x^2)"]), ">=", "0").status == "undecided"


@pytest.mark.parametrize(
    ("target", "span"),
    [("sqrt(1 - x^2)", "-1:1"), ("1/(1 + x^2)", "-inf:inf"), ("x^2/pi", "0:inf")],
)
def test_a_witness_is_proof_enough_where_intervals_show_the_target_defined(target, span):
    verdict = replayed(problem("sup", [target], [span]), ">=", "1/2", witness("1"))
    assert verdict.status == "proved" and BALLS in verdict.trusts


def test_a_target_with_no_partial_function_needs_no_balls():
    for given in (problem(), replace(problem(), target=network(3))):
        verdict = replayed(given, ">=", "1", witness("1"))
        assert (verdict.status, verdict.trusts) == ("proved", (RATIONALS,))
    assert replayed(problem(targets=["2/x"]), "<", "1", witness("1")).trusts == (RATIONALS,)


def stored(verdict):
    return json.loads(json.dumps(write_certificate(verdict)))


POINT = ["1/3:1/3"]


@pytest.mark.parametrize(
    ("given", "relation", "value"),
    [
        (problem("max", ["x^2"], POINT), "<=", "2/9"),
        (problem("min", ["1"], POINT, [1, 2], output=1), ">=", "-1/3"),
        (replace(problem("sup", spans=POINT), target=network(3)), "<=", "2/3"),
    ],
)
def test_a_value_that_was_found_is_certified_as_a_bound(given, relation, value):
    document = stored(replayed(given, "<=", None, INTERVALS, witness("1/3")))
    assert (document["claim"]["relation"], document["claim"]["bound"]) == (relation, value)
    verdict = check_certificate(document)
    assert (verdict.status, verdict.problem, verdict.exact) == ("proved", given, mpq(value))
    for end, hair in (("lower", "+ 1e-99"), ("upper", "- 1e-99")):
        check_certificate({**document, end: f"{value} - ({hair})"})
        with pytest.raises(Rejected, match="stated to lie"):
            check_certificate({**document, end: f"{value} {hair}"})
    with pytest.raises(Rejected, match="not refuted"):
        check_certificate({**document, "verdict": "refuted"})


def test_an_undecided_claim_has_no_certificate():
    assert write_certificate(replayed(problem(), "<=", "1")) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 3, "new": 1}, "version 3 needs a newer"), ({"format": 0}, "number from 1 ")],
)
def test_another_format_is_named_before_its_fields(changes, message):
    with pytest.raises(InputError, match=message):
        check_certificate(stored(replayed(problem(), "<=", "2", INTERVALS)) | changes)
    with pytest.raises(InputError, match="expected an object"):
        check_certificate(["family"])


@pytest.mark.parametrize("relation", OPERATORS)
@pytest.mark.parametrize("high", [1, 3])
def test_an_enclosure_decides_just_what_holds_or_fails_throughout(relation, high):
    for bound in range(5):
        truths = {OPERATORS[relation](n, bound) for n in range(1, high + 1)}
        status = "undecided" if len(truths) == 2 else "proved" if True in truths else "refuted"
        measured = Measured(mpq(1), mpq(high), "given")
        verdict = decide_measured("v", measured, Goal(relation, mpq(bound)))
        assert (verdict.status, verdict.statement) == (status, f"v {relation} {bound}")
        assert (verdict.lower, verdict.upper, verdict.relation) == (1, high, relation)
        assert ("narrowed" in verdict.reason) == (status == "undecided")
        assert verdict.exact == (1 if high == 1 else None)


def test_a_measured_value_is_found_once_it_has_its_digits():
    def found(low, high, digits):
        measured = Measured(parse_constant(low), parse_constant(high), "given")
        return decide_measured("v", measured, Goal(digits=digits))

    assert [found("1000", "1001", n).status for n in (3, 4)] == ["proved", "undecided"]
    root = found("sqrt(2)", "sqrt(2)", 30)
    assert (root.status, root.statement, root.relation) == ("proved", "v", None)
    assert root.lower**2 < 2 < root.upper**2
    assert found("1", "sqrt(2)", 3).trusts == (RATIONALS, BALLS, COMPARISON)
    assert found("1", "2", 3).trusts == (RATIONALS, COMPARISON)


def test_the_certificate_in_the_manual_is_accepted():
    page = (Path(__file__).parents[2] / "docs/certificates.md").read_text(encoding="utf-8")
    example = page.split("```json")[1].split("```")[0]
    assert check_certificate(json.loads(example)).status == "proved"


@pytest.mark.parametrize(("norm", "end"), [("max", "upper"), ("min", "lower")])
def test_an_inexact_value_is_certified_by_its_safe_end(norm, end):
    given = problem(norm, ["pi"], POINT)
    verdict = replayed(given, "<=", None, INTERVALS, witness("1/3"))
    document, low, high = stored(verdict), str(verdict.lower), str(verdict.upper)
    assert mpq(document["lower"]) < mpq(low) < mpq(high) < mpq(document["upper"])
    assert document["claim"]["bound"] == document[end]
    assert check_certificate(document).status == "proved"
    for narrower in ({"lower": high}, {"upper": low}):
        with pytest.raises(Rejected, match=rf"the steps put the value in \[{low}, {high}\]"):
            check_certificate(document | narrower)


def test_an_upper_bound_shows_a_target_defined_where_one_interval_evaluation_does_not():
    given = problem("sup", ["1/(x^2 - x + 1)"])
    halves = {
        "rule": "taylor",
        "bits": 64,
        "moves": [["split", 1, "1/2"], *[["ranges"], ["end"]] * 2],
    }
    assert replayed(given, ">=", "1", witness("0")).status == "undecided"
    assert replayed(given, ">=", "1", witness("0"), halves).status == "proved"


def test_neither_an_empty_part_nor_a_total_output_hides_a_pole():
    parts = [{"box": [[0, 1]], "cuts": [[-2, 1]]}, {"box": [[0, 1]]}]
    domain = read_region({"variables": ["x"], "parts": parts})
    for target, status in (("2/x", "undecided"), ("2*x", "proved")):
        given = replace(problem("sup", ["0", target], slopes=[1, 1]), region=domain)
        assert replayed(given, ">=", "1", witness("1")).status == status


def test_a_witness_needs_two_bits():
    ledger = Ledger(problem(targets=["pi"]))
    assert ledger.apply({**witness("0"), "bits": 2}).lower < mpq(22, 7)
    with pytest.raises(InputError, match="bits: expected a whole number from 2"):
        ledger.apply({**witness("0"), "bits": 1})


def cut_cube(size, least, norm):
    """The zero network, on the points of [0, 1]^size whose first coordinate is at least `least`."""
    part = {"box": [[0, 1]] * size, "cuts": [[-least, 1] + [0] * (size - 1)]}
    region = read_region({"variables": [f"x{i}" for i in range(size)], "parts": [part]})
    return Problem(zero_network(size, 1), (mpq(0),), region, norm)


def test_nothing_is_proved_on_a_domain_that_its_cuts_leave_empty():
    assert replayed(cut_cube(2, 1, "max"), "<=", "1", INTERVALS).status == "proved"
    with pytest.raises(InputError, match="the domain is empty"):
        replayed(cut_cube(2, 2, "max"), "<=", "1", INTERVALS)


def test_a_domain_with_too_many_corners_needs_a_witness_or_a_plain_box():
    given, point = cut_cube(20, 1, "sup"), {"rule": "witness", "point": ["1"] * 20}
    assert replayed(given, "<=", "1", INTERVALS, point).status == "proved"
    verdict = replayed(given, "<=", "1", INTERVALS)
    assert verdict.status == "undecided" and "not shown to have any point" in verdict.reason
    (part,) = given.region.parts
    union = replace(given.region, parts=(part, part._replace(cuts=())))
    assert replayed(replace(given, region=union), "<=", "1", INTERVALS).status == "proved"


def test_a_negative_bound_on_a_norm_shows_the_domain_empty():
    step = {"rule": "branch", "output": 0, "upper": "-1", "trees": [[""]]}
    with pytest.raises(Rejected, match=r"proof\[1\]: the domain is empty"):
        replayed(cut_cube(2, 5, "sup"), "<=", "1", step | {"sign": 1}, step | {"sign": -1})


@pytest.mark.parametrize(
    ("lower", "upper", "trusts", "stated"),
    [
        (-(2**30), 16 - 2**30, BALLS, (-64 - 2**30, 80 - 2**30)),
        (2**30, INFINITY, BALLS, (2**30 - 1024, INFINITY)),
        (-INFINITY, 2**30, BALLS, (-INFINITY, 2**30 + 1024)),
        (3, 3, BALLS, (3, 3)),
        (1, 2, RATIONALS, (1, 2)),
    ],
)
def test_a_certificate_leaves_room_for_other_roundings_of_balls(lower, upper, trusts, stated):
    ends = {"lower": lower, "upper": upper}
    exact = {name: mpq(end) if isinstance(end, int) else end for name, end in ends.items()}
    verdict = replayed(problem("max"), "<=", "2", INTERVALS)
    document = write_certificate(forged(verdict, trusts=(trusts,), bound=None, **exact))
    assert (document["lower"], document["upper"]) == tuple(map(str, stated))
    assert document["claim"]["bound"] == (None if upper == INFINITY else document["upper"])
