"""Random theorems on the sizes of loops, on wide layers, and on sequences that converge."""

from fractions import Fraction
from itertools import product

import mpmath
import oracles
from campaign_kinds.judging import RELATIONS, STATEMENTS_PER_TRIAL, Wrong, judge_status
from campaign_kinds.parts import box, claim_of, domain_of, small
from campaign_kinds.theorems import (
    BUILDER,
    NORMS,
    NUMBERS,
    SIZES,
    as_layers,
    best_bound,
    theorem_of,
    try_to_prove,
)

from verify import Box, Network, Real, Whole, any_network, exact, inputs, relu, repeat, sup_error

F = Fraction
_HAIR, _SPECIAL = F(1, 10**6), F(3, 7)


def _judge_by(truths, *names):
    def judge(relation, bound):
        for key, truth in truths.items():
            there = bound
            for name, value in zip(names, key):
                there = there.replace(name, f"({value})")
            judge_status("proved", relation, there, truth)

    return judge


_ARGUMENTS = (
    lambda k, m, c, x, t: x - k / m,
    lambda k, m, c, x, t: x - (k + 1) / m,
    lambda k, m, c, x, t: x - c * k,
    lambda k, m, c, x, t: x - (k - 4) ** 2,
    lambda k, m, c, x, t: x,
    lambda k, m, c, x, t: t / 2 + c,
    lambda k, m, c, x, t: t / 2 + _SPECIAL,
    lambda k, m, c, x, t: t - 1,
)


def loop_sizes(trial, rng):
    """Deep or wide, with two running sums, and units that are equal in some members only."""
    (x,), first, second = inputs("x"), rng.choice(_ARGUMENTS), rng.choice((*_ARGUMENTS, None, None))
    first, second = rng.choice((_ARGUMENTS[5:7], (first, second), (first, second)))
    mix, weight = [rng.choice((0, 1, 1, -1, 3)) for _ in range(4)], rng.choice((1, 3, "k"))
    moves, is_nested, after = rng.random() < 0.6, rng.random() < 0.2, rng.choice((0, 0, 1, 2))

    def network(m, c):
        def step(k, t, a, b):
            u = relu(first(k, m, c, x, t))
            v = u if second is None else relu(second(k, m, c, x, t))
            v = relu(v - u / 2 + 1) if is_nested else v
            return u if moves else t, a + u * (k if weight == "k" else weight), b + 2 * v

        value = sum(w * each for w, each in zip(mix, (*repeat(step, (x, 0, 0), times=m), x)))
        for _ in range(after):
            value = relu(value + 1) + x
        return Network([x], [value + relu(x + 1 / m)])

    members = {(m, c): network(exact(m), c) for m in (4, 5, 6, 9) for c in (F(0), _SPECIAL, F(1))}
    for _ in range(STATEMENTS_PER_TRIAL):
        kind, low = rng.choice((*SIZES, "largest_parameter")), rng.choice((4, 5, 6, 9))
        high = low if kind == "largest_parameter" else None
        sizes = {
            key: F(str(getattr(each, kind)))
            for key, each in members.items()
            if low <= key[0] <= (high or 9)
        }
        stated = theorem_of(
            lambda m, c, kind=kind: getattr(network(m, c), kind), m=Whole(low, high), c=Real(0, 1)
        )
        fitted = str(max(sizes.values()) + rng.choice((0, -_HAIR, -_HAIR)))
        judge = _judge_by({key: oracles.Truth.of(size) for key, size in sizes.items()}, "m", "c")
        try_to_prove(trial, rng, stated, "<=", (not high and best_bound(stated)) or fitted, judge)


def sums_on_grids(trial, rng):
    """Ramps or hats at j/m, one of which may be too heavy."""
    (x,), norm = inputs("x"), rng.choice(("sup", "max", "l1", "l2", "l2", "pieces", "lipschitz"))
    is_hat, gain, more = rng.random() < 0.4, rng.choice((2, 2, 2, 1)), rng.choice((0, 0, -1, 1))
    fault = rng.choice((0, 0, F(1, 100)))
    reads = rng.choice((lambda r, x: x,) * 3 + (lambda r, x: 1 - x, lambda r, x: r(x) + r(x * -1)))

    def recipe(ops, x, m, _):
        x = reads(ops.relu, x)

        def step(j, s):
            if is_hat:
                z = x * m - j
                return (
                    s + (ops.relu(z + 1) - 2 * ops.relu(z) + ops.relu(z - 1)) * (j / m) ** gain,
                )
            return (s + ops.relu(x - j / m) * ((gain + fault * (j - 5 + abs(j - 5))) / m),)

        return ops.repeat(step, (x * (0 if is_hat else 1 / m),), times=m + more)[0]

    target = "0" if norm == "pieces" else "x^2"
    claim = claim_of(target, domain_of(box((0, 1))), norm)
    truths = {(m,): oracles.by_enumeration(as_layers(recipe, F(m), 0), claim) for m in (2, 3, 7)}

    def measured(m):
        network = Network([x], [recipe(BUILDER, x, exact(m), 0)])
        return NORMS[norm](network, target, on=Box(x=(0, 1)))

    stated, truth = theorem_of(measured, m=Whole(2)), truths[3,]
    power = {"pieces": 1, "lipschitz": -1}.get(norm, -2)
    for _ in range(STATEMENTS_PER_TRIAL):
        factor = rng.choice((1, 1, 1 - _HAIR, 1 + _HAIR, 2))
        bound = f"({truth.formula or truth.low})*(m/3)^({power})*{factor}"
        relation = rng.choice(("<=", "<=", "<=", "==", ">=", "<"))
        try_to_prove(trial, rng, stated, relation, bound, _judge_by(truths, "m"))


# The step from a product, the target, and where the input lies.
_ITERATIONS = (
    (lambda mult, x, r: mult(r, 2 - mult(x, r)), "1/x", F(1, 2)),
    (lambda mult, x, r: r + 1 - mult(x, r), "1/x", F(1, 2)),
    (lambda mult, x, r: r + (x * x - mult(r, r)) / 2, "x", F(3, 4)),
    (lambda mult, x, r: mult(x, r) / 2 + F(1, 2), "1/(2 - x)", F(0)),
)


def iterations(trial, rng):
    """Towards a fixed point, with an inexact product."""
    (step, target, low), (x,) = rng.choice(_ITERATIONS), inputs("x")

    def iterated(ops, mult, x, n):
        return ops.repeat(lambda k, r: (step(mult, x, r),), (1,), times=n)[0]

    def error(n, delta):
        mult = any_network("x*y", on=Box(x=(-3, 3), y=(-3, 3)), within=delta)
        return sup_error(Network([x], [iterated(BUILDER, mult, x, n)]), target, on=Box(x=(low, 1)))

    def judge(relation, bound):
        places = (low, (low + 1) / 2, F(1))
        for n, delta, at, sign in product((1, 2, 3, 5, 7), (0, F(1, 100)), places, (1, -1)):
            value = iterated(NUMBERS, lambda a, b, e=sign * delta: a * b + e, at, n)
            if abs(value - oracles.number(target, x=at)) > oracles.number(bound, n=n, delta=delta):
                raise Wrong(f"at n = {n}, delta = {delta}, x = {at} the bound {bound} fails")

    stated = theorem_of(error, n=Whole(1), delta=Real(0, "1/100"))
    for _ in range(STATEMENTS_PER_TRIAL):
        first, rate = rng.choice((1, 1, "1/2", "499/1000")), rng.choice((2, 2, 2, "(2001/1000)", 3))
        bound = f"{first}/{rate}^n + {rng.choice((1, '19/10', 2, 8, 8))}*delta"
        try_to_prove(trial, rng, stated, "<=", bound, judge)


def _sequence(rng):
    """A formula in n that falls like 1/n, its value, and the least n."""
    a, centre = small(rng) or F(1), rng.choice((1, 1, 2, F(1, 2)))
    name = rng.choice(("exp", "log", "sin", "cos", "tanh", "atan", "sqrt"))

    def f(c, function=name):
        return getattr(mpmath, function)(mpmath.mpf(c.numerator) / c.denominator)

    def at(times):
        return f"{name}({centre} + ({a * times})/n)"

    text, value = rng.choice(
        (
            (f"(1 + ({a})/n)^n - exp({a})", lambda n: f(1 + a / n, "mpf") ** n - f(a, "exp")),
            (f"{at(1)} - {name}({centre})", lambda n: f(centre + a / n) - f(F(centre))),
            (
                f"n*({at(1)} - 2*{at(F(1, 2))} + {at(0)})",
                lambda n: n * (f(centre + a / n) - 2 * f(centre + a / 2 / n) + f(F(centre))),
            ),
            (
                f"n*({at(1)} - 2*{at(F(2, 3))} + {at(F(1, 3))})",
                lambda n: (
                    n * sum(w * f(centre + a * j / 3 / n) for j, w in enumerate((0, 1, -2, 1)))
                ),
            ),
        )
    )
    return text, value, 2 * int(abs(a)) + 3


def smooth_sequences(trial, rng):
    """Differences of a smooth function, or (1 + a/n)^n, against their first terms in 1/n."""
    text, value, least = _sequence(rng)
    with mpmath.workdps(80):
        values = {n: F(mpmath.nstr(value(n), 50)) for n in (least, least + 1, 30, 10**9)}

    def judge(relation, bound):
        for n, each in values.items():
            if not RELATIONS[relation](each, oracles.number(bound, n=n)):
                raise Wrong(f"at n = {n}, {text} is {float(each)}")

    stated = theorem_of(lambda n: exact(text), n=Whole(least))
    for _ in range(STATEMENTS_PER_TRIAL):
        first = (values[10**9] * 10**9).limit_denominator(1000) * rng.choice((1, F(49, 50), 2, 0))
        bound = f"({first})/n + ({rng.choice((0, 0, F(1, 10), -1, 1, -5, 5))})/n^2"
        try_to_prove(trial, rng, stated, rng.choice(("<=", ">=")), bound, judge)
