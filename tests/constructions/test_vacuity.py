"""No constant function meets an error bound of the suite. The bounds are not proved here."""

from dataclasses import replace

import pytest

from constructions import holder, mhaskar, mult, product, smooth
from verify import Network, inputs, sup_error
from verify.api.statements.statement import Comparison, conjuncts
from verify.kernel.verdict import Verdict
from verify.suite.loading import select
from verify.suite.vacuity import is_vacuous

MEASURES = {"sup_error", "l1_error", "l2_error", "_mhaskar_bound", "_mult_bound"}
BOUNDED = [
    entry
    for entry in select([])
    if MEASURES & set(entry.claim.function.__code__.co_names) and entry.claim.expected == "proved"
]


def met_by_a_constant(statement):
    open_verdict = Verdict(status="undecided", statement="", method="none")
    return any(
        is_vacuous(
            replace(
                open_verdict,
                statement=f"{part.problem} {part.relation} {part.bound}",
                problem=part.problem,
                relation=part.relation,
                bound=part.bound,
            )
        )
        for part in conjuncts(statement)
        if isinstance(part, Comparison)
    )


@pytest.mark.parametrize("entry", BOUNDED, ids=lambda entry: entry.id)
def test_no_constant_meets_the_bound(entry):
    claim = entry.claim
    assert not [each for each in claim.instances() if met_by_a_constant(claim.statement(each))]


@pytest.mark.parametrize(
    ("claim", "parameters"),
    [
        (mhaskar.error, {"activation": "sigmoid", "target": mhaskar.RAMP, "N": 16}),
        (smooth.error, {"f": "x^3/6", "d": 1, "q": 2, "n": 2, "ell": 1}),
        (holder.whole_network, {"f": "x*y/4", "r": 2, "beta": 2, "m": 8}),
        (product.stated_error, {"r": 8, "m": 6}),
        (mult.error, {"m": 1}),
    ],
)
def test_smaller_sizes_are_seen_to_be_vacuous(claim, parameters):
    assert met_by_a_constant(claim.statement(parameters))


@pytest.mark.parametrize("case", holder.glued_taylor.instances(), ids=lambda case: case["f"])
def test_nor_does_one_meet_the_bound_on_the_taylor_polynomials(case):
    cube = holder.unit_cube(case["r"])
    variables = inputs(" ".join(cube.variables))
    radius = sum(holder.norm_bounds(case["f"], case["r"], holder.degree_of(case["beta"])))
    error = sup_error(Network(variables, variables[:1]), case["f"], on=cube)
    assert not met_by_a_constant(error <= f"{radius}*{case['M']}^-({case['beta']})")
