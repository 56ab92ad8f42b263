"""Random theorems for all parameters. What is proved is checked on many members, which the same
recipe builds a second time from nothing but Fractions."""

import json
import re
from contextlib import suppress
from fractions import Fraction
from itertools import product
from random import Random
from types import SimpleNamespace

import oracles
from campaign_kinds import damage
from campaign_kinds.judging import RELATIONS, STATEMENTS_PER_TRIAL, Wrong, judge_status
from campaign_kinds.measuring import SECONDS_ALONE, limit
from campaign_kinds.parts import box, claim_of, domain_of, small
from campaign_kinds.symbolic import by_proof_alone
from gmpy2 import mpq

import verify
from verify import Box, Network, Real, Whole, any_network, inputs, theorem
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.family import Parameter
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.parser import parse_formula

F = Fraction
_LATE, _NARROW = 6, F(3, 7)  # where a planted fault begins, and the middle of one that is narrow
NORMS = {
    "sup": verify.sup_error,
    "max": verify.max_error,
    "min": verify.min_error,
    "lipschitz": verify.lipschitz,
    "w1inf": verify.sobolev_error,
    "l1": verify.l1_error,
    "l2": verify.l2_error,
    "pieces": verify.linear_pieces,
    "variation": verify.derivative_variation,
}
SIZES = ("depth", "width", "units", "nonzero_parameters", "largest_parameter")


def _plain_repeat(step, state, times):
    for k in range(1, int(times) + 1):
        state = step(F(k), *state)
    return state


class _Form(dict):
    """An affine form in the input and the units so far; the key None is the constant."""

    def __add__(self, other):
        other = other if isinstance(other, _Form) else {None: other}
        return _Form({key: self.get(key, 0) + other.get(key, 0) for key in {*self, *other}})

    def __mul__(self, scale):
        return _Form({key: c * scale for key, c in self.items()})

    def __truediv__(self, scale):
        return self * (1 / F(scale))

    def __sub__(self, other):
        return self + other * -1

    def __rsub__(self, other):
        return self * -1 + other

    __radd__, __rmul__ = __add__, __mul__


def as_layers(recipe, m, c):
    """A network file with a layer for each unit, through which all before it is carried."""
    units = []

    def relu(z):
        units.append(_Form() + z)
        return _Form({len(units): F(1)})

    output = _Form() + recipe(SimpleNamespace(relu=relu, repeat=_plain_repeat), _Form({0: 1}), m, c)

    def layer(forms, size, activation):
        weights = [[str(form.get(j, 0)) for j in range(size)] for form in forms]
        bias = [str(form.get(None, 0)) for form in forms]
        return {"weights": weights, "bias": bias, "activation": activation}

    layers = [
        layer([*({j: 1} for j in range(size)), z], size, ["identity"] * size + ["relu"])
        for size, z in enumerate(units, 1)
    ]
    last = layer([output], len(units) + 1, "identity")
    return {"format": 1, "inputs": 1, "layers": [*layers, last]}


BUILDER = SimpleNamespace(relu=verify.relu, repeat=verify.repeat)
NUMBERS = SimpleNamespace(relu=lambda z: max(z, 0), repeat=_plain_repeat)
_TEETH = (
    *[lambda r, t: 2 * r(t) - 4 * r(t - F(1, 2))] * 4,
    lambda r, t: 1 - r(2 * t - 1) - r(1 - 2 * t),
    lambda r, t: 3 * r(t) - 6 * r(t - F(1, 3)) + 6 * r(t - F(2, 3)),
    lambda r, t: 3 * r(t) - F(9, 2) * r(t - F(1, 3)),
    lambda r, t: F(3, 2) * r(t) - 3 * r(t - F(1, 2)),
    lambda r, t: 2 * t - 1 + 2 * r(1 - 2 * t),
    lambda r, t: r(t / 2 + F(1, 4)),
)
_ENTRIES = (
    *[lambda r, x, c: x] * 4,
    lambda r, x, c: 1 - x,
    lambda r, x, c: x / 2,
    lambda r, x, c: x * c,
    lambda r, x, c: r(2 * x - 1) + r(1 - 2 * x),
    lambda r, x, c: r(x - c),
)


def _recipe(rng):
    """(ops, x, m, c) -> the output, for whole m >= 1 and c in [0, 1]"""
    tooth, entry = rng.choice(_TEETH), rng.choice(_ENTRIES)
    base, gain = rng.choice((4, 4, 4, 2, 9, 1)), rng.choice((-1, -1, -1, 1, F(1, 2)))
    kept, reads = (
        rng.choice((1, 1, 1, 1, F(1, 2))),
        rng.choice(("new", "new", "new", "old", "kink")),
    )
    more, through, is_twice = rng.choice((0, 0, 1, -1)), rng.random() < 0.2, rng.random() < 0.15
    mix = rng.choice(
        ((1, 0, 0), (1, 0, 0), (1, 0, 0), (0, 1, 0), (1, 0, -1), tuple(small(rng) for _ in "stx"))
    )
    fault, clips = rng.choice((None,) * 6 + ("late", "later", "narrow")), rng.random() < 0.2

    def recipe(ops, x, m, c):
        def step(k, t, s):
            new = tooth(ops.relu, t)
            read = new if reads == "new" else t if reads == "old" else ops.relu(t - F(1, 4))
            s = s * kept + read * (gain / base**k)
            if fault == "late":
                s = s + new * ((k - _LATE + abs(k - _LATE)) / 1000)
            return new, ops.relu(s) if through else s

        t, s = ops.repeat(step, (entry(ops.relu, x, c),) * 2, times=m + more)
        value = s * mix[0] + t * mix[1] + x * mix[2]
        if fault == "later":
            value = value + x * ((m - _LATE + abs(m - _LATE)) / 1000)
        if fault == "narrow":
            value = value + ops.relu(x * (1 - 1000 * abs(c - _NARROW)))
        value = ops.relu(value) - ops.relu(value - 1) if clips or is_twice else value
        return ops.repeat(step, (value, value), times=m)[1] if is_twice else value

    return recipe, 2 if is_twice else 4


def best_bound(stated):
    """The bound that the prover itself arrives at."""
    reason = by_proof_alone(stated("<=", "-1000"), splits=0).reason
    found = re.search(
        r"only the bound (.*) on the (?:error|slope)|\w (?:<=|=) (.*); it is not", reason
    )
    return found and (found[1] or found[2])


def _replayed(trial, rng, verdict, judge):
    document = json.loads(json.dumps(verdict.document))
    if not check_certificate(document):
        raise Wrong("the certificate does not replay")
    trial.counts["check", "certificates replayed", "count"] += 1
    # Whatever is made of the steps, they must not prove a bound that some member breaks.
    claim, factor = document["claim"], rng.choice(("999999/1000000", "1000001/1000000", "1/2"))
    bound = f"({claim['bound']})*{factor}"
    document |= {"claim": claim | {"bound": bound}, "proof": damage.altered(rng, document["proof"])}
    trial.counts["check", "damaged proofs", "count"] += 1
    with suppress(Rejected, InputError, OutOfTime):
        check_certificate(document, limit(SECONDS_ALONE))
        judge(claim["relation"], bound)


def try_to_prove(trial, rng, stated, relation, bound, judge):
    claim = stated(relation, bound)
    with trial.watching(str(claim)):
        if verdict := trial.decided(lambda: by_proof_alone(claim), forced=True):
            judge(relation, bound)
            _replayed(trial, rng, verdict, judge)


def theorem_of(measured, **ranges):
    """(relation, bound) -> the kernel's theorem"""

    def stated(relation, bound):
        def claim(**values):
            return RELATIONS[relation](measured(**values), bound)

        statement = theorem(**ranges)(claim)()
        return getattr(statement, "theorem", None)

    return stated


def _size(trial, rng, network):
    kind = rng.choice(SIZES)
    members = [(m, c) for m in (1, 2, 3, 4, 5, 9) for c in (F(0), _NARROW, F(1))]
    sizes = {key: F(str(getattr(network(*key), kind))) for key in members}

    def judge(relation, bound):
        for (m, c), size in sizes.items():
            judge_status(
                "proved", relation, str(oracles.number(bound, m=m, c=c)), oracles.Truth.of(size)
            )

    stated = theorem_of(lambda m, c: getattr(network(m, c), kind), m=Whole(1), c=Real(0, 1))
    first, second = sizes[4, F(1)], sizes[5, F(1)]
    bound = f"{first} + ({second - first})*(m - 4) + ({rng.choice((0, 0, -1, 1, 8))})"
    try_to_prove(trial, rng, stated, rng.choice(("<=", "<=", "==")), bound, judge)


def families(trial, rng):
    (x,), (recipe, exactly) = inputs("x"), _recipe(rng)
    norm = rng.choice((*NORMS, "sup", "sup", "max"))
    target = "0" if norm in ("pieces", "variation") else rng.choice(("x^2", "x^2", "0", "x"))
    claim = claim_of(target, domain_of(box((0, 1))), norm)
    members = [(m, c) for m in range(1, exactly) for c in (F(1), _NARROW)]
    truths = {
        key: oracles.by_enumeration(as_layers(recipe, F(key[0]), key[1]), claim) for key in members
    }
    points = [F(rng.randrange(2**j + 1), 2**j) for j in range(1, 14)] + [F(0), F(1), F(1, 3)]

    def network(m, c):
        return Network(
            [x], [recipe(BUILDER, x, m if not isinstance(m, int) else verify.exact(m), c)]
        )

    def judge(relation, bound):
        for (m, c), truth in truths.items():
            judge_status(
                "proved", relation, f"({bound})".replace("m", str(m)).replace("c", f"({c})"), truth
            )
        signs = {"sup": (1, -1), "w1inf": (1, -1), "max": (1,), "min": (-1,)}.get(norm, ())
        is_above = relation[0] in ("=", ">" if norm == "min" else "<")
        for m, c, sign in product(
            (5, _LATE + 3, 12), (F(0), _NARROW, F(1)), signs if is_above else ()
        ):
            limit = oracles.number(bound, m=m, c=c) * (-1 if norm == "min" else 1)
            for at in points:
                if sign * (recipe(NUMBERS, at, F(m), c) - oracles.number(target, x=at)) > limit:
                    raise Wrong(f"at m = {m}, c = {c}, x = {at} the bound {bound} fails")

    stated = theorem_of(
        lambda m, c: NORMS[norm](network(m, c), target, on=Box(x=(0, 1))), m=Whole(1), c=Real(0, 1)
    )
    # Sharp on two members, and geometric. Other members may well break it.
    first, second = (truths[min(m, exactly - 1), F(1)] for m in (2, 3))
    rate = F(1)
    if first.low and second.low / first.low > 0:
        rate = (second.low / first.low).limit_denominator(16) or rate
    fitted = f"({first.formula or first.low})*({rate})^(m - 2)"
    for turn in range(STATEMENTS_PER_TRIAL - 1):
        hair = rng.choice((0, 0, 0, F(-1, 10**20), F(1, 10**20), 1))
        bound = f"{(turn == 0 and best_bound(stated)) or fitted} + ({hair})*({rate})^m"
        try_to_prove(
            trial,
            rng,
            stated,
            rng.choice(("<=", "<=", "==", ">=", "<", ">")) if turn else "<=",
            bound,
            judge,
        )
    _size(trial, rng, network)


_BLOCKS = (
    *[("x*y", lambda x, y: x * y)] * 2,
    ("y^2", lambda x, y: y**2),
    ("y/2 + x/2", lambda x, y: y / 2 + x / 2),
    ("2*y^2 - 1", lambda x, y: 2 * y**2 - 1),
    ("y*(1 - y)", lambda x, y: y * (1 - y)),
    ("x*y/2 + 1/2", lambda x, y: x * y / 2 + F(1, 2)),
    ("abs(y) - x/2", lambda x, y: abs(y) - x / 2),
)


def loops_of_blocks(trial, rng):
    """A block of which only its distance from a formula is known, applied n times."""
    (formula, gate), reach = rng.choice(_BLOCKS), rng.choice((1, 2, 2))
    low, most = rng.choice((-1, 0, F(1, 2))), rng.choice(("1/n", "1/4^n", "1/100", "1"))
    clips, (x,) = rng.random() < 0.5, inputs("x")

    def iterated(ops, block, x, n):
        def step(k, p):
            value = block(x, p)
            return (ops.relu(value + 1) - ops.relu(value - 1) - 1 if clips else value,)

        return ops.repeat(step, (x,), times=n)[0]

    def error(n, delta):
        on = Box(x=(-1, 1), y=(-reach, reach))
        ideal = iterated(BUILDER, gate, x, n)
        network = Network([x], [iterated(BUILDER, any_network(formula, on=on, within=delta), x, n)])
        return verify.sup_error(network, ideal, on=Box(x=(low, 1)))

    def judge(relation, bound):
        for n, share, at, seed in product((1, 2, 3, 5), (1, F(1, 9)), (low, 1, F(3, 4)), range(4)):
            delta = oracles.number(most, n=n) * share

            def exact(x, y):
                return oracles.number(formula, x=x, y=y)

            def block(x, y, delta=delta, seed=seed):
                sign = (1, -1)[seed] if seed < 2 else Random(hash((seed, x, y))).choice((1, -1))
                return exact(x, y) + sign * delta if abs(y) <= reach else F(50)

            gap = iterated(NUMBERS, block, F(at), n) - iterated(NUMBERS, exact, F(at), n)
            if not RELATIONS[relation](abs(gap), oracles.number(bound, n=n, delta=delta)):
                raise Wrong(f"at n = {n}, delta = {delta}, x = {at} the error is {gap}")

    stated = theorem_of(error, n=Whole(1), delta=Real(0, most))
    for _ in range(STATEMENTS_PER_TRIAL):
        growth = rng.choice(
            ("n", "n", "2", "(2^n - 1)", "(4^n - 1)/3", "(2 - 2/2^n)", "(3^n - 1)/2")
        )
        try_to_prove(
            trial, rng, stated, "<=", f"{growth}*delta*{rng.choice((1, 1, '0.999999'))}", judge
        )


def _formula(rng, names, depth):
    if depth == 0:
        return rng.choice(
            (*names, *names, f"({small(rng)})", f"{rng.choice(('2', '(1/2)', '(3/2)'))}^m")
        )
    a, b = _formula(rng, names, depth - 1), _formula(rng, names, rng.randrange(depth))
    sums = (f"({a} + {b})", f"({a} - {b})", f"{a}*{b}") * 3
    rare = (
        f"{a}/(1 + {b}^2)" if depth == 1 else f"{a}/m",
        f"heaviside({a})",
        f"floor({a})",
        f"({a})^m",
    )
    return rng.choice((*sums, f"relu({a})", f"abs({a})", f"max({a}, {b})", f"({a})^2", *rare))


def formulas(trial, rng):
    """The bounds of a formula in parameters and inputs, which every theorem rests on."""
    ranges = {
        "m": ("1", rng.choice((None, None, "5"))),
        "a": rng.choice((("-1", "1"), ("0", "1/m"), ("1", None), ("0", "2^-m"))),
        "x": rng.choice((("0", "1"), ("-1", "1"), ("a", "a + 1"), ("-m", "m"))),
        "y": rng.choice((("0", "1"), ("x - 1", "x"), ("-1/2", "3"))),
    }
    ends = {
        name: [end and parse_formula(end, ranges) for end in pair] for name, pair in ranges.items()
    }
    points = []
    for _ in range(60):
        point = {"m": F(rng.randint(1, 5 if ranges["m"][1] else 9))}
        for name in "axy":
            low, high = (end and oracles.number(end, **point) for end in ranges[name])
            share = rng.choice((0, 1, F(1, 2), F(rng.randrange(100), 99)))
            point[name] = low + share * (20 if high is None else high - low)
        points.append(point)
    for _ in range(STATEMENTS_PER_TRIAL):
        text = _formula(rng, list(ranges), rng.randint(1, 3))
        trial.counts["kind", trial.kind, "statements"] += 1
        with trial.watching(f"{text} for {ranges}"), suppress(Rejected, InputError, OutOfTime):
            _check_bounds(text, ends, points)
            trial.counts["kind", trial.kind, "proved"] += 1


def _check_bounds(text, ends, points):
    space, scope = declare_parameters([Parameter(n, n == "m", *ends[n]) for n in "ma"], limit())
    for name in "xy":
        low, high = (closed(space.formula(end, scope)) for end in ends[name])
        scope[name] = space.declare(Symbol(lows=low, highs=high), name)
    f = space.formula(parse_formula(text, scope), scope)
    values = [oracles.number(text, **point) for point in points]
    for sign in (1, -1):
        least = min(sign * value for value in values)
        if space.holds(f * sign - mpq(least), strict=True):
            raise Wrong(f"{sign} times it is shown to exceed {least}, which it attains")
        if least < space.extent(f * sign)[0]:
            raise Wrong(f"its extent misses {sign * least}")
        if (low := space.below(f * sign)) is not None:
            for point, value in zip(points, values):
                if sign * value < oracles.number(str(space.formula_of(low)), **point):
                    raise Wrong(f"{space.formula_of(low)} is no lower bound at {point}")
