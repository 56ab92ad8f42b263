"""False theorems that lie close to a proof, and Python that says other than it seems to."""

from fractions import Fraction
from itertools import count

import pytest
from sample_theorems import UNIT, by_proof_alone, stated, tooth, x, y

from verify import (
    Box,
    InputError,
    Network,
    Real,
    Repeated,
    Whole,
    activate,
    activation,
    any_function,
    any_network,
    exact,
    fold,
    for_all,
    good_region,
    hypercube,
    inputs,
    layer,
    median_smoothing,
    min_error,
    prove,
    relu,
    repeat,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected

AROUND = Real(-3, "41/10")  # no spot check lands on 0 or 1


def index_named_e(m):
    total = repeat(lambda e, s: (exact("e"),), (0,), times=m // 100)
    return sup_error(Network([x], total), on=UNIT) <= m // 100


def parameter_named_as_a_first_value(m, t_0):
    net = Network([x], repeat(lambda k, t: (tooth(t),), (x,), times=m))
    return sup_error(net, on=UNIT) <= t_0


def input_named_as_a_first_value(m):
    t, t_0 = inputs("t t_0")
    last, _ = repeat(lambda k, t, s: (tooth(t), s + t_0), (t, 0), times=m)
    return sup_error(Network([t, t_0], [last]), on=Box(t=(0, 1), t_0=0)) <= 0


def outputs_of_one_network_cancel(c):
    a, b = Network([x], [relu(x), -c * relu(x)])(x)
    return Network([x], [a + b]).depth == 1


def a_unit_becomes_a_number(c):
    deep = relu(relu(x) - 1)
    return Network([x], [relu(deep + relu(c * x + 1) - 1) - relu(deep)]).depth == 3


@pytest.mark.parametrize(
    ("function", "ranges", "member"),
    [
        (parameter_named_as_a_first_value, {"m": Whole(1), "t_0": Real(0, 0)}, {"m": 2, "t_0": 0}),
        (input_named_as_a_first_value, {"m": Whole(1)}, {"m": 2}),
        (outputs_of_one_network_cancel, {"c": Real(Fraction(1, 2), 9)}, {"c": 1}),
        (a_unit_becomes_a_number, {"c": Real(-1, 1)}, {"c": 0}),
        (lambda c: Network([x], [x**c]).depth == 1, {"c": AROUND}, {"c": 1}),
        (lambda c: Network([x, y], [c * x * y]).depth == 1, {"c": AROUND}, {"c": 0}),
        (lambda c: Network([x, y], [x / (c * y + 1)]).depth == 1, {"c": AROUND}, {"c": 0}),
        (index_named_e, {"m": Whole(94, 100)}, {"m": 100}),
    ],
)
def test_what_a_member_refutes_has_no_proof(function, ranges, member):
    statement = stated(function, **ranges)
    assert prove(statement.at(**member)).status == "refuted"
    with pytest.raises(Rejected):
        by_proof_alone(statement)


def test_a_parameter_may_be_named_as_a_first_value():
    def claim(m, s_0):
        net = Network([x], repeat(lambda k, s: (s + s_0 * relu(x),), (x,), times=m))
        return sup_error(net, x, on=UNIT) <= m * s_0

    assert by_proof_alone(stated(claim, m=Whole(1), s_0=Real(0, 1)))


@pytest.mark.parametrize("times", [lambda m: m // 100, lambda m: m + 10**8, lambda m: 9])
def test_a_step_may_keep_nothing_even_if_no_small_member_shows_it(times):
    def claim(m):
        weights = count(1)
        total = repeat(lambda k, s: (s + next(weights) * x,), (0,), times=times(m))
        return sup_error(Network([x], total), on=UNIT) <= times(m)

    with pytest.raises(InputError, match="must keep nothing between steps"):
        stated(claim)


def test_a_formula_may_not_name_an_index_that_has_two_meanings():
    def inner(k, s):
        return repeat(lambda k, u: (u + exact("k"),), (s,), times=5)

    def nested(m):
        return sup_error(Network([x], repeat(inner, (x,), times=m)), on=UNIT) >= 0

    def beside_a_parameter(k):
        return sup_error(Network([x], inner(k, x)), on=UNIT) >= 5 * k

    for claim, ranges in ((nested, {}), (beside_a_parameter, {"k": Whole(1)})):
        with pytest.raises(InputError, match="k names both the step's index and"):
            stated(claim, **ranges)


def test_a_lemma_is_met_only_with_its_inputs_in_its_own_order():
    lemma = any_network("x - y", on=Box(x=(0, 1), y=(0, 1)), within=0)
    assert lemma.met_by(Network([x, y], [x - y]))
    with pytest.raises(InputError, match="different orders"):
        lemma.met_by(Network([y, x], [x - y]))


@pytest.mark.parametrize(
    "claim",
    [
        lambda m, on: sup_error(Network([x], [m * x]), "sqrt(x)", on=on) >= m - 1,
        lambda m, on: sup_error(Network([x], [m * x + activate("sqrt", x)]), on=on) >= m,
    ],
)
def test_a_witness_counts_only_if_the_error_has_a_value_everywhere(claim):
    assert by_proof_alone(stated(lambda m: claim(m, UNIT)))
    with pytest.raises(Rejected):
        by_proof_alone(stated(lambda m: claim(m, Box(x=(-1, 1)))))


def test_a_loop_of_layers_is_not_sized_by_what_its_first_step_reads():
    family = Repeated(block=[([[1]], [0])], last=[([[1]], [0], "identity")], over="k = 1..m")
    document = prove(family.nonzero_parameters == "m + 1").document
    document["network"]["lines"][0]["at"], document["claim"]["bound"] = ["0"], "1"
    with pytest.raises(Rejected, match="takes units as they are"):
        check_certificate(document)


def test_cuts_must_leave_a_point_for_all_parameters():
    def claim(M):
        on = Box(x=(M, "inf"), y=(0, 1)).where("x + y <= 100", "y >= 1/2")
        return min_error(Network([x, y], [x + y]), on=on) >= M

    assert by_proof_alone(stated(claim, M=Whole(0, 99)))
    with pytest.raises((Rejected, InputError), match="empty"):
        by_proof_alone(stated(claim, M=Whole(0, 100)))


@pytest.mark.parametrize("step", [lambda slope, s: (s**slope,), lambda z, s: (s**z,)])
def test_an_index_is_not_taken_for_a_part_of_an_activation(step):
    def claim(m):
        net = Network([x], repeat(step, (x,), times=m // 100))
        return sup_error(net, on=Box(x=(1, 2))) <= 2

    statement = stated(claim)
    assert prove(statement.at(m=200)).status == "refuted"
    assert prove(statement.at(m=100)).status == "proved"


def test_a_parameter_is_not_taken_for_a_variable_of_its_name():
    total = Network([x, y], [x + y])

    def folded(r, x):
        return sup_error(fold(total, r), fold("x + y", r, each=x), on=hypercube(r)) <= 0

    def layered(m):
        family = Repeated(block=[([[1]], [1 / m])], last=[([[1]], [0], "identity")], over="k=1..m")
        return sup_error(family(m + m // 100), on=UNIT) <= 2

    for claim, ranges in ((folded, {"r": Whole(10**8), "x": Real(0, 1)}), (layered, {})):
        with pytest.raises(InputError, match="names both a parameter or index and a variable"):
            stated(claim, **ranges)


@pytest.mark.parametrize("signs", [(1, 0), (0, 1)])
def test_nothing_is_proved_of_functions_that_cannot_exist(signs):
    def claim(K):
        L, eps, delta = *(1 - sign * K / 100 for sign in signs), 1 / (3 * K)
        f = any_function(on=UNIT, lipschitz=L)
        inner = any_network(f, on=good_region("x", cells=K, delta=delta), within=eps)
        return sup_error(median_smoothing(inner, cells=K, delta=delta), f, on=UNIT) <= 2

    assert by_proof_alone(stated(claim, K=Whole(1, 100)))
    with pytest.raises(Rejected, match="may be negative"):
        by_proof_alone(stated(claim, K=Whole(1)))


def test_a_value_for_a_parameter_is_not_given_to_an_index_of_its_name():
    family = Repeated(block=[([[1]], ["k"])], last=[([[1]], [0], "identity")], over="k = 1..m")

    def claim(k, m):
        return sup_error(family(m), on=UNIT) <= k + 1

    for attempt in (
        lambda: (sup_error(family, on=UNIT) <= for_all("k")[0] + 1).at(k=0),
        lambda: stated(claim, k=Whole(0), m=Whole(10**8)).at(k=0),
        lambda: stated(lambda k: sup_error(family(k), on=UNIT) >= 0, k=Whole(10**8)),
    ):
        with pytest.raises(InputError, match="k names both a parameter and an index"):
            attempt()


def test_a_target_that_the_domain_names_needs_the_order_of_the_network():
    a, b = inputs("a b")

    def claim(m):
        net = Network([x, y], repeat(lambda k, s: (relu(s),), (x,), times=m))
        return sup_error(net, Network([a, b], [a]), on=Box(y=(0, 1), x=(0, 2))) <= 0

    with pytest.raises(InputError, match="different orders"):
        stated(claim, m=Whole(10**8))


def test_a_written_layer_takes_no_parameter_for_its_slope():
    def claim(m):
        return sup_error(Network.from_layers([layer([[1]], slope=m)]), on=UNIT) <= 1

    with pytest.raises(InputError, match="slope: a number is needed"):
        stated(claim)


@pytest.mark.parametrize(
    "unit",
    [
        lambda c: activation("z/c")(x),
        lambda c: activation("z*log(c^2)")(x),
        lambda c: activate("leaky_relu", x, slope=1 / c),
    ],
)
def test_a_size_needs_units_that_exist_for_all_parameters(unit):
    def claim(c):
        return Network([x], [unit(c)]).depth == 1

    assert by_proof_alone(stated(claim, c=Real(1, 2)))
    with pytest.raises(Rejected):
        by_proof_alone(stated(claim, c=AROUND))


def test_a_size_needs_units_that_exist_in_every_step():
    def claim(m, formula):
        steps = repeat(lambda k, s: (activation(formula)(s),), (x,), times=m)
        return Network([x], steps).depth == m

    assert by_proof_alone(stated(lambda m: claim(m, "z/factorial(k)")))
    with pytest.raises(Rejected):
        by_proof_alone(stated(lambda m: claim(m, "z/(k - 50)")))


def test_a_member_has_no_gate_where_the_builder_makes_none():
    def claim(m):
        return Network([x], repeat(lambda k, p: (p * x,), (1,), times=m)).depth <= m

    assert by_proof_alone(stated(claim))


def test_a_witness_does_not_hide_a_pole_in_a_branch_that_it_avoids():
    def claim(c):
        return sup_error(Network([x], [x]), "where(x >= 1/2, 0, 1/c)", on=UNIT) >= 1

    assert by_proof_alone(stated(claim, c=Real(1, 2)))
    with pytest.raises(Rejected):
        by_proof_alone(stated(claim, c=AROUND))


def test_an_input_is_not_taken_for_an_index_of_its_name():
    def claim(m):
        (k,) = inputs("k")
        last = repeat(lambda k, s: (relu(s),), (activate("sqrt", k),), times=m)
        return sup_error(Network([k], last), on=Box(k=(-1, 1))) >= 1

    with pytest.raises((Rejected, InputError)):
        by_proof_alone(stated(claim))


def test_a_weight_of_zero_does_not_hide_a_pole():
    def plain(c):
        return sup_error(Network([x], [x + 0 * (x / c)]), x, on=UNIT) <= c**2

    def in_a_step(m):
        last = repeat(lambda k, s: (s + 0 * x / (k - 50),), (x,), times=m)
        return sup_error(Network([x], last), on=UNIT) <= 1

    assert prove(stated(plain, c=Real(1, 2))) and prove(stated(in_a_step, m=Whole(1, 49)))
    for claim, ranges in ((plain, {"c": AROUND}), (in_a_step, {})):
        with pytest.raises(InputError, match="drops out of the statement"):
            stated(claim, **ranges)


def from_a_table(key):
    try:
        return {50: 7}[key]
    except (KeyError, ValueError):
        return 1


def test_a_refusal_that_the_function_catches_still_counts():
    def in_steps(m, times):
        last = repeat(lambda k, s: (from_a_table(k) * s,), (x,), times=times)
        return sup_error(Network([x], last), on=UNIT) <= 1 + 1 / m

    for claim in (lambda m: from_a_table(m) <= 1 + 1 / m, lambda m: in_steps(m, m)):
        with pytest.raises(InputError, match="cannot be a key"):
            stated(claim)
    assert prove(stated(lambda m: in_steps(m, 50))).status == "refuted"


def with_a_long_loop(m, weight):
    last = repeat(lambda k, s: (relu(s),), (weight * x,), times=m + 10**8)
    return sup_error(Network([x], last), on=UNIT) <= 1


def with_many_layers(m, weight):
    last = [([[weight]], [0], "identity")]
    family = Repeated(block=[([[1]], [0])], last=last, over="k = 1..n")
    return sup_error(family(m + 10**8), on=UNIT) <= 1


def with_many_inputs(m, weight):
    net = fold(Network([x, y], [weight * x + y]), m)
    return sup_error(net, fold("x + y", m), on=hypercube(m)) <= 0


@pytest.mark.parametrize("claim", [with_a_long_loop, with_many_layers, with_many_inputs])
def test_symbols_are_compared_with_numbers_though_no_member_can_be_built(claim):
    assert prove(stated(lambda m: claim(m, 1), m=Whole(10**8)))
    with pytest.raises(InputError, match="states something else"):
        stated(lambda m: claim(m, 1 + isinstance(m, int)), m=Whole(10**8))


def test_a_function_that_cannot_be_run_on_numbers_is_refused():
    with pytest.raises(InputError, match="no member is small enough"):
        stated(lambda m: with_many_inputs(m + 10**8, 1))


def test_a_pasted_parameter_is_not_taken_for_a_variable_of_its_name():
    def claim(r, y):
        count, total = r // 100 + 1, Network([x, other], [x + other])
        return sup_error(fold(total, count), fold(f"x + {y}", count), on=hypercube(count)) <= 0

    other = y
    with pytest.raises(InputError, match="names both a parameter or index and a variable"):
        stated(claim, r=Whole(1), y=Real(0, 1))


def test_a_parameter_may_be_pasted_into_a_target_a_bound_and_an_operand():
    def claim(m):
        yield sup_error(Network([x], [m * x]), f"{m}*x^2", on=UNIT) <= f"{m}/4"
        yield m <= f"{m + 1}^2"

    assert prove(stated(claim))


def test_a_member_is_the_network_that_the_function_builds():
    def claim(m):
        units = activation("log(1 + exp(z))")(m * x) + activate("leaky_relu", x, slope="1/3")
        return sup_error(Network([x], [units]), on=UNIT) <= 2 * m

    assert stated(claim).at(m=30).problem.network == claim(30).problem.network


def test_a_refutation_needs_a_member_that_the_function_states():
    def claim(n):
        within = 1 - n / 50
        return sup_error(any_network("x", on=UNIT, within=within), x, on=UNIT) <= within

    with pytest.raises(InputError, match="within: it must not be negative"):
        prove(stated(claim, n=Whole(0)))
