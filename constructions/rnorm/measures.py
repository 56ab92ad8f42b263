"""Functions as measures over units: the affine part, even measures, density and projections."""

from fractions import Fraction
from random import Random

from constructions.rnorm.notation import (
    INTERVAL,
    LINE,
    SEEDS,
    TALK,
    Statements,
    Unit,
    nonzero,
    random_units,
)
from verify import (
    Ball,
    Box,
    Exact,
    Network,
    Reals,
    Statement,
    activate,
    claim,
    compose,
    equal,
    exact,
    inputs,
    layer,
    least_norm_spline,
    lipschitz,
    path_norm,
    r_norm,
    shallow,
    sup_error,
    uncheckable,
)

RAMP: list[Unit] = [(1, [1], 0)]

UNCHECKABLE = [
    uncheckable(
        "R-FNORM",
        "The formula for the norm through the Radon transform is about smooth functions on all of "
        "R^d, not about a network with finitely many units.",
    )
]


def _with_affine_terms(f: Network) -> Exact:
    return r_norm(f, on=INTERVAL).value() + abs(f(0)) + abs(f(1) - f(0))


@claim(source=TALK, covers="R-FNORM", erratum="false as written", corrected="equivalent_norms")
def norm_without_affine_part() -> Statement:
    """With no free affine part, the least cost is |f|_R + |f(0)| + sum |f(e_k) - f(0)|.

    relu(x) is a network of cost 1, and the formula gives 2.
    """
    return path_norm(shallow(RAMP)) >= _with_affine_terms(shallow(RAMP))


@claim(source=TALK, covers="R-FNORM", seed=SEEDS)
def equivalent_norms(seed: int) -> Statements:
    """On [-1, 1], with |c| <= 1, a network with no free affine part makes f at a cost between 1/3
    and 2 times |f|_R + |f(0)| + |f(1) - f(0)|.

    That bounds the least cost from above. From below it is checked for this network alone.
    """
    random = Random(seed)
    # These units vanish at 0, and two more with kinks at the ends make up the affine part.
    inner: list[Unit] = [
        (nonzero(random), [1 if t >= 0 else -1], Fraction(-abs(t), 8))
        for t in random.sample(range(-7, 8), 5)
    ]
    value, slope = nonzero(random), nonzero(random)
    f = shallow(inner, linear=[slope], constant=value)
    plain = shallow(inner + [(Fraction(value + side * slope, 2), [side], 1) for side in (1, -1)])
    return [
        path_norm(plain) <= 2 * _with_affine_terms(f),
        path_norm(plain) >= _with_affine_terms(f) / 3,
        equal(plain, f, on=INTERVAL),
    ]


def _even(units: list[Unit]) -> Network:
    """The network of the even part of the measure: (b, c) and (-b, -c) share each weight."""
    halves = ((Fraction(a, 2), [s * w for w in b], s * c) for a, b, c in units for s in (1, -1))
    return shallow(halves)


@claim(source=TALK, covers="R-FNORM", erratum="false as written", corrected="even_measure")
def even_measure_without_affine_part() -> Statement:
    """With no free affine part, an even measure is optimal.

    relu(x) fits (0, 0) and (1, 1) at cost 1. An even measure of mass 1 mixes functions
    |x + c|/2, whose slope is at most 1/2, so it needs mass 2.
    """
    steepest = lipschitz(_even(RAMP), on=LINE).value()
    return exact(1 / steepest, "least mass of an even measure") <= path_norm(shallow(RAMP))


@claim(source=TALK, covers="R-FNORM", seed=SEEDS)
def even_measure(seed: int) -> Statements:
    """With a free affine part, a measure's even part makes the same function at no more cost."""
    units = random_units(seed, 2, 6)
    return [
        r_norm(_even(units), shallow(units), on=Reals("x y")) == 0,
        path_norm(_even(units)) <= path_norm(shallow(units)),
    ]


@claim(
    source=TALK,
    covers="R-FNORM",
    erratum="false as written",
    corrected="density",
    mass=(1, 10**3, 10**30),
)
def every_continuous_function(mass: int) -> Statement:
    """Every continuous function is the network of some finite measure.

    A measure of a given mass makes a function with no slope above that mass, but sqrt|x| has a
    steeper chord from 0 to 1/(2 * mass)^2.
    """
    x = Fraction(1, (2 * mass) ** 2)
    return exact(exact(f"sqrt({x})") / x, "slope of a chord of sqrt|x|") <= mass


@claim(source=TALK, covers="R-FNORM", n=(1, 4, 16))
def density(n: int) -> Statement:
    """Networks do come arbitrarily near: a spline with 2n pieces is within 1/(4n) of sqrt|x|."""
    knots = [Fraction(k, n) for k in range(-n, n + 1)]
    net = least_norm_spline([(t * abs(t), abs(t)) for t in knots])
    # With x = t|t|, which runs over [-1, 1] as t does, the error is piecewise polynomial.
    (t,) = inputs("t")
    in_t = Network([t], [net(activate("relu2", t) - activate("relu2", -t))])
    return sup_error(in_t, "abs(t)", on=Box(t=(-1, 1))) == Fraction(1, 4 * n)


_ROW = (Fraction(3, 5), Fraction(4, 5))


@claim(source=TALK, covers="R-PROJ", erratum="typo", corrected="projection")
def projection_transposed() -> Statement:
    """The k x d matrix W of a projection satisfies W^T W = I.

    W^T W is d x d and has rank k. For W = (3/5, 4/5) its first entry is 9/25; W W^T is meant.
    """
    return exact(_ROW[0] ** 2, "first entry of W^T W") == 1


@claim(source=TALK, covers="R-PROJ", seed=SEEDS)
def projection(seed: int) -> Statements:
    """If W W^T = I, then g(Wx) has on a domain the norm that g has on that domain's image."""
    g = shallow(random_units(seed, 1, 12))
    f = compose(g, Network.from_layers([layer([_ROW], activation="identity")]))
    reach = sum(_ROW)
    return [
        r_norm(f, on=Ball(2)) == r_norm(g, on=INTERVAL).value(),
        r_norm(f, on=Box(x=(-1, 1), y=(-1, 1))) == r_norm(g, on=Box(t=(-reach, reach))).value(),
    ]
