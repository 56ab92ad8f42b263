"""Wide layers, and units that are equal in some members."""

from fractions import Fraction

import pytest
from sample_theorems import UNIT, by_proof_alone, interpolant, square, stated, x

from verify import (
    Network,
    Real,
    Whole,
    exact,
    fold,
    inputs,
    l2_error,
    linear_pieces,
    prove,
    relu,
    repeat,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected


def two_sums(m, c):
    def step(k, t, a, b):
        u = relu(t / 2 + 1)
        return u, a + k * u, b + k * u

    t, a, b = repeat(step, (x, 0, 0), times=m + 4)
    return Network([x], [a + b - 2 * (m + 4) * t]).largest_parameter


def equal_at_one_value(m, c):
    return Network([x], [relu(x - c) + relu(x - Fraction(3, 7))]).largest_parameter


def steps_meet(m, c):
    (total,) = repeat(lambda k, s: (s + relu(x - (k - 4) ** 2 / 100) * 5,), (0,), times=m)
    return Network([x], [total]).largest_parameter


@pytest.mark.parametrize(
    ("size", "bound", "too_small"),
    [
        (two_sums, "2*m + 8", "m + 4"),
        (equal_at_one_value, "2", "1.999"),
        (steps_meet, None, "5"),
        (lambda m, c: interpolant(m).width, "m + 1", "m"),
        (lambda m, c: interpolant(m).units, "m + 1", "m"),
        (lambda m, c: interpolant(m).largest_parameter, "1", "0.999"),
        (lambda m, c: linear_pieces(interpolant(m), on=UNIT), "m", "m - 1"),
        (lambda m, c: l2_error(interpolant(m), x**2, on=UNIT), "sqrt(1/30)/m^2", "0.18257/m^2"),
    ],
)
def test_a_bound_and_a_near_miss(size, bound, too_small):
    def claim(most):
        return stated(
            lambda m, c: size(m, c) <= most, m=Whole(2, 9 if not bound else None), c=Real(0, 1)
        )

    assert bound is None or by_proof_alone(claim(bound))
    with pytest.raises(Rejected):
        by_proof_alone(claim(too_small))


def test_a_member_whose_weight_vanishes_has_no_unit_there():
    claim = stated(lambda c: Network([x], [relu(c * x + 1)]).depth <= 1, c=Real(0, 1))
    assert by_proof_alone(claim)
    assert not claim.at(c=0).value


def test_those_near_misses_are_false():
    assert two_sums(exact(4), 0) == 14
    assert equal_at_one_value(1, Fraction(3, 7)) == 2
    assert steps_meet(exact(5), 0) == 10


def test_the_pieces_of_cells_may_join():
    def claim(N):
        (total,) = repeat(
            lambda j, s: (s + relu(x - j / N) - relu(x - (j + 1) / N),), (0,), times=N
        )
        return linear_pieces(Network([x], [total]), on=UNIT) <= N

    document = by_proof_alone(stated(claim, N=Whole(3))).document
    document["claim"]["relation"] = "=="
    with pytest.raises(Rejected):
        check_certificate(document)


@pytest.mark.parametrize(
    ("shape", "bound", "too_small"),
    [("tree", "m + 2*ceil(log2(r))", "m + 2*log2(r)"), ("chain", "m + 2*r - 2", "m + 2*r - 3")],
)
def test_the_depth_of_a_fold(shape, bound, too_small):
    def depth(r, m):
        a, b = inputs("a b")
        return fold(
            Network([a, b], [relu(relu(a - b) - 1) + b]), r, each=square(m), shape=shape
        ).depth

    document = by_proof_alone(
        stated(lambda r, m: depth(r, m) <= bound, r=Whole(1), m=Whole(1))
    ).document
    assert check_certificate(document)
    document["claim"]["bound"] = too_small
    with pytest.raises(Rejected, match="do not show"):
        check_certificate(document)
    false = stated(lambda r, m: depth(r, m) <= too_small, r=Whole(1), m=Whole(1))
    assert prove(false).status == "refuted"


def shallow_fold():
    a, b = inputs("a b")
    claim = stated(lambda m: fold(Network([a, b], [a + b]), m).depth <= 0)
    return by_proof_alone(claim).document


@pytest.mark.parametrize("is_folded", [False, True])
@pytest.mark.parametrize(("argument", "output"), [("relu(x) - y", "u"), ("x - y", "relu(u - 1)")])
def test_spelled_out_layers_hide_no_unit_in_a_formula(argument, output, is_folded):
    def document(argument, output):
        unit = {"let": "u", "be": "relu(_1)", "at": [argument]}
        block = {"inputs": ["x", "y"], "lines": [unit], "outputs": [output], "layers": [1]}
        written = shallow_fold()
        written["network"]["lines"][-1]["body"] = block
        written["claim"]["bound"] = "ceil(log2(m))" if is_folded else "1"
        return written if is_folded else written | {"network": block}

    assert check_certificate(document("x - y", "u"))
    with pytest.raises(Rejected, match="not an affine form"):
        check_certificate(document(argument, output))


def test_spelled_out_layers_hold_no_fold():
    document = shallow_fold()
    document["network"]["lines"].insert(0, {"let": "u", "be": "relu(_1)", "at": ["x"]})
    assert check_certificate(document)  # the builder drops a unit that nothing reads
    document["network"]["layers"] = [1, 1]
    with pytest.raises(Rejected, match="holds no fold"):
        check_certificate(document)
