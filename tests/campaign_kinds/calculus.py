"""Quantities for the rules `tails`, `tie`, `antiderivative`, `substitution`, `ridge` and `hulls`.

Where a value is known in closed form, mpmath confirms it first. A near miss differs from a true
statement by 2^-300, or by a bump far out, and is offered that statement's proof.
"""

from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import product
from random import Random

import mpmath
import oracles
from campaign_kinds import parts as p
from campaign_kinds.parts import NAMES, Case, Unit, claim_of, written
from oracles.program import INF, SIGNS, Truth, Unsupported, number, residuals

from verify.kernel.calculus.tails import core_of, tails_of
from verify.kernel.certificate import read_problem
from verify.kernel.errors import Rejected
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_constant
from verify.kernel.verdict import Goal
from verify.search.lemmas import settled
from verify.search.solve import solve

HAIR = Fraction(1, 2**300)
_ROUNDING = Fraction(1, 10**105)
_LINE = "-inf", "inf"

# Each unit, spelled in other ways.
_SPELLINGS = {
    "tanh": ("2*sigmoid(2*Z) - 1", "(exp(Z) - exp(-Z))/(exp(Z) + exp(-Z))", "-tanh(-Z)"),
    "sigmoid": ("1/(1 + exp(-Z))", "1 - sigmoid(-Z)", "exp(Z - log(1 + exp(Z)))"),
    "cos": ("1 - 2*sin(Z/2)^2", "sin(Z + pi/2)", "cos(Z - 1)*cos(1) - sin(Z - 1)*sin(1)"),
    "gaussian": ("exp(-Z^2/2)^2", "exp(1 - (Z + 1)^2)*exp(2*Z)"),
    "relu2": ("Z^2 - relu(-Z)^2", "Z*(Z + abs(Z))/2"),
    "exp": ("sqrt(exp(2*Z))", "(1 + tanh(Z/2))/(1 - tanh(Z/2))"),
}
# (unit, rival, value, places): unit(Z) - rival has that supremum, at one of those places or far out
_TIES = (
    ("tanh", "relu(Z)", "0", (0,)),
    ("cos", "1 - Z^2/2 + Z^4/24", "0", (0,)),
    ("sigmoid", "relu(Z)/4", "1/2", (0,)),
    ("gaussian", "1/(1 + Z^2)", "0", (0,)),
    ("relu", "log(1 + exp(Z))", "0", ()),
    ("identity", "exp(Z - 1)", "0", (1,)),
    ("identity", "relu(Z) - log(1 + exp(-abs(Z))) + min(Z, 0)", "log(2)", (0,)),
    ("identity", "Z - Z/(1 + abs(Z))", "1", ()),
    ("identity", "Z - Z*exp(-Z^2)", "exp(-1/2)/sqrt(2)", ("sqrt(1/2)",)),
    ("identity", "Z^4/4", "3/4", (1,)),
    ("tanh", "-1/(1 + exp(2*Z))", "1", ()),
)
# (unit, rival, norm, its power): of unit(Z) - rival over the line, in Z
_INTEGRALS = (
    ("sigmoid", "heaviside(Z)", "l1", "2*log(2)"),
    ("gaussian", "0", "l1", "sqrt(pi)"),
    ("gaussian", "0", "l2", "sqrt(pi/2)"),
    ("identity", "Z - 1/(1 + Z^2)", "l1", "pi"),
    ("identity", "Z - Z*exp(-abs(Z))", "l1", "2"),
)


def _slope(rng):
    return p.small(rng) or Fraction(1)


def _bump(centre, height):
    return f"({height})*relu(1 - abs(x - ({centre})))"


def _inside(claim, points):
    return [point for point in points if oracles.contains(claim["domain"], point)]


def _largest_at(points, network, claim):
    """A lower bound on an extremum, or for `min` an upper one."""
    values = [oracles.objective_at(network, claim, x) for x in _inside(claim, points)]
    if not values:
        raise Unsupported("no sample lies in the domain")
    truth = Truth(max(values) - (1 + abs(max(values))) * _ROUNDING, INF)
    return truth.negated() if claim["norm"] == "min" else truth


def _known(case, truth, others):
    """`truth` answers for the case itself, and the oracle `others` once it has been damaged."""
    return case._replace(oracle=lambda *given: truth if given == case[:2] else others(*given))


def _exactly(formula):
    value = number(formula)
    slack = _ROUNDING * any(letter.isalpha() for letter in formula)
    return Truth(value - slack, value + slack, formula)


def _borrowed(twin, bound, attempt):
    """The proof that the case `twin` has that value."""
    problem = read_problem(read_network(twin.network), twin.claim)
    for step in solve(problem, Goal("==", parse_constant(bound)), attempt.options).steps:
        with suppress(Rejected):
            attempt.ledger.apply(step)


def _missed(twin, bound, extra, truth, others):
    claim = twin.claim | {"target": [f"{twin.claim['target'][0]} - ({extra})"]}
    return _known(
        Case(twin.network, claim, engines=(partial(_borrowed, twin, bound),)), truth, others
    )


def identities(rng):
    size, units, terms = rng.choice((1, 1, 2)), [], []
    for name in rng.choices(list(_SPELLINGS), k=rng.randint(1, 3)):
        units.append(unit := Unit([_slope(rng) for _ in range(size)], p.small(rng), name))
        z = " + ".join([f"({unit.bias})", *(f"({w})*{x}" for w, x in zip(unit.weights, NAMES))])
        terms.append(rng.choice(_SPELLINGS[name]).replace("Z", f"({z})"))
    outer = [_slope(rng) for _ in units]
    target = " + ".join(f"({c})*({term})" for c, term in zip(outer, terms))
    span = _LINE if "/(1 - tanh" not in target and rng.random() < 0.6 else (-2, 3)
    claim = claim_of(target, p.domain_of(p.box(*[span] * size)), "sup")
    twin = Case(written([units, [Unit(outer, activation="identity")]]), claim)
    sampled = partial(_largest_at, [[p.generic(rng) for _ in range(size)] for _ in range(6)])
    assert sampled(*twin[:2]).low < _ROUNDING, f"{target} is no identity"
    if rng.random() < 0.4:
        return _known(twin, _exactly("0"), sampled)
    height = rng.choice((HAIR, -HAIR, 1))
    extra = _bump(10 ** rng.choice((1, 2)) if span == _LINE else 1, height)
    extra = rng.choice((extra, str(height), f"({height})*cos(x)"))
    return _missed(twin, "0", extra, _exactly(str(abs(height))), sampled)


def _one_unit(rng, name, rival):
    """scale * (unit(Z) - rival) as a network and a target, with Z = slope * x + shift."""
    slope, shift, scale = _slope(rng), p.small(rng), abs(_slope(rng))
    layers = [[Unit([slope], shift, name)], [Unit([scale], activation="identity")]]
    target = f"({scale})*({rival})".replace("Z", f"(({slope})*x + ({shift}))")
    return written(layers), target, scale, lambda z: (z - shift) / slope


def ties(rng):
    name, rival, peak, places = rng.choice(_TIES)
    network, target, scale, to_x = _one_unit(rng, name, rival)
    span, tied, value = _LINE, [to_x(number(str(z))) for z in places], f"({scale})*({peak})"
    if tied and rng.random() < 0.6:
        x = tied[0] if tied[0].denominator < 100 else None
        span = rng.choice(((-20, 20), (-20, "inf"), *[(x, 20), ("-inf", x)] * (x is not None)))
    twin = Case(network, claim_of(target, p.domain_of(p.box(span)), "max"))
    far = [to_x(Fraction(sign * 200)) for sign in (1, -1)]
    sampled = partial(_largest_at, [[x] for x in (*tied, *far, *map(to_x, range(-6, 7)))])
    gap = number(value) - sampled(*twin[:2]).low
    assert 0 <= gap < (_ROUNDING * 99 if tied else Fraction(1, 50)), f"{target} peaks elsewhere"
    if (chance := rng.random()) < 0.4:
        return _known(twin, _exactly(value), sampled)
    if chance < 0.7 or not tied:
        hair = rng.choice((HAIR, -HAIR))
        return _missed(twin, value, hair, _exactly(f"{value} + ({hair})"), sampled)
    # A tilt lifts the peak by about its square, and only on one side.
    tilt = f"(x - ({tied[0]}))/10^20/(1 + x^2)"
    beside = [
        [tied[0] + sign * Fraction(1, 10**k)] for sign in (1, -1) for k in (8, 20, 22, 24, 26)
    ]
    near = partial(_largest_at, [*beside, tied])
    missed = _missed(twin, value, tilt, None, near)
    return missed._replace(oracle=near)


def _quadrature(network, claim, ends):
    """Of an integral norm over the intervals between `ends`, which lie in the domain."""
    program, power = residuals(network, claim), 1 + (claim["norm"] == "l2")
    with suppress(OverflowError):
        value = mpmath.fp.quad(lambda *x: abs(program.run(x, float, mpmath.fp)[0]) ** power, *ends)
        return Fraction(value ** (1 / power))
    raise Unsupported("a value is too large for floats")


def _no_answer(*_):
    raise Unsupported("only the case itself is known")


def antiderivatives(rng):
    name, rival, norm, power = rng.choice(_INTEGRALS)
    network, target, scale, to_x = _one_unit(rng, name, rival)
    value = f"({scale})*({abs(to_x(1) - to_x(0))}*{power})^(1/{norm[1]})"
    twin = Case(network, claim_of(target, p.domain_of(p.box(_LINE)), norm))
    ends = sorted(float(to_x(sign * z)) for z in (0, 1, 10, 100, 10**4) for sign in (1, -1))
    assert abs(_quadrature(*twin[:2], [ends]) / number(value) - 1) < 1e-3, (
        f"{value} is not the norm"
    )
    if rng.random() < 0.5:
        return _known(twin, _exactly(value), _no_answer)
    # Far out the bump is all there is, so it adds nearly its own integral.
    least = number(value) + Fraction(1, 10**50)
    return _missed(twin, value, _bump(10**6, "1/1000"), Truth(least, INF), _no_answer)


def any_reach(attempt):
    rng = Random(str(attempt.goal))
    reach = parse_constant(rng.choice(("1/2", "4", "5", "16", "1000")))
    core = settled(attempt, core_of(attempt.problem, reach), Goal(digits=2), 0.3)
    step = {"rule": "tails", "reach": str(reach), "terms": rng.choice((1, 2, 3, 8))}
    step["halvings"] = [0] * len(tails_of(attempt.problem, reach))
    attempt.ledger.apply(step | {"lemma": [entry.step for entry in core.entries]})


def _far_out(centre, network, claim):
    """A lower bound, from points out to 10^30, or from the surroundings of 0 and of `centre`."""
    size, norm = len(claim["domain"]["variables"]), claim["norm"]
    sizes = [Fraction(1, 2), 1, 2, 3, 5, 8, 17, 40, 1001, 10**6, 10**30][:: 2 * size - 1]
    line = [Fraction(x) for x in (centre, centre + Fraction(1, 2), 0, *sizes, *(-s for s in sizes))]
    points, program = _inside(claim, product(line, repeat=size)), residuals(network, claim)
    if norm in SIGNS:
        return _largest_at(points, network, claim)
    if norm == "lipschitz":
        step = Fraction(1, 10**9)
        pairs = [(x, (x[0] + step,)) for x in points if _inside(claim, [(x[0] + step,)])]
        rises = (abs(program.run(a)[0] - program.run(b)[0]) for a, b in pairs)
        return Truth(max(rises) / step - Fraction(1, 10**60), INF)
    windows = [(a, a + 1) for a in (1, -2, centre) if len(_inside(claim, [[a], [a + 1]])) == 2]
    values = (_quadrature(network, claim, [list(map(float, each))]) for each in windows)
    return Truth(max(values, default=0) * Fraction(9, 10) - Fraction(1, 1000), INF)


def tails(rng):
    """Units with asymptotes, of which one may be a bump far out, against decaying targets."""
    size, centre = rng.choice((1, 1, 1, 1, 2)), rng.choice((1, -1)) * rng.choice((9, 10**3, 10**9))
    kinds = rng.choice((("tanh", "sigmoid", "gaussian"), ("gaussian",), ("tanh", "cos", "relu")))
    first, (last,) = p.random_layers(rng, [size, 2, 1], kinds)
    if rng.random() < 0.5:
        first.append(Unit([1, *[0] * (size - 1)], -centre, "gaussian"))
        last = last._replace(weights=[*last.weights, rng.choice((5, -5, Fraction(1, 8)))])
    z = f"({p.affine(rng, NAMES[:size])})"
    shapes = ("0", "Z/(1 + abs(Z))", "atan(Z)", "erf(Z)", "sqrt(1 + Z^2) - abs(Z)", "Z/(1 + Z^2)")
    shapes += ("Z^3*exp(-Z^2)", "log(2 + Z^2)/sqrt(1 + Z^2)", "Z*sigmoid(Z) - relu(Z)")
    norm = rng.choice((*p.EXTREMES, *("lipschitz", "l1", "l2") * (size == 1)))
    spans = [rng.choice((_LINE, _LINE, (-1, "inf"), ("-inf", 2))) for _ in range(size)]
    claim = claim_of(rng.choice(shapes).replace("Z", z), p.domain_of(p.box(*spans)), norm)
    return Case(written([first, [last]]), claim, partial(_far_out, centre), (any_reach,))


def _by_corners(network, claim):
    rng, box = Random(0), [list(map(number, span)) for span in claim["domain"]["parts"][0]["box"]]
    inner = ([a + (b - a) * rng.randint(0, 8) / 8 for a, b in box] for _ in range(40))
    return _largest_at([*product(*box), *inner], network, claim)


def _on_a_box(network, claim):
    if claim["norm"] in SIGNS:
        return _by_corners(network, claim)
    box = [[float(number(end)) for end in span] for span in claim["domain"]["parts"][0]["box"]]
    grid = product(*([a + (b - a) * (k + 0.5) / 24 for k in range(24)] for a, b in box))
    program, area = residuals(network, claim), (box[0][1] - box[0][0]) * (box[1][1] - box[1][0])
    mean = sum(program.run(point, float, mpmath.fp)[0] ** 2 for point in grid) / 24**2
    value = Fraction((mean * area) ** 0.5)
    return Truth.of(value, value / 10 + Fraction(1, 100))


def ridges(rng):
    norm = rng.choice((*p.EXTREMES, "l2", "l2"))
    size = 2 if norm == "l2" else rng.choice((2, 3, 5))
    direction = [_slope(rng) / 3 for _ in range(size)]
    first, last = p.random_layers(rng, [1, 2, 1], ("tanh", "sigmoid", "gaussian", "cos"))
    first = [unit._replace(weights=[unit.weights[0] * c for c in direction]) for unit in first]
    z = " + ".join(f"({c})*{x}" for c, x in zip(direction, NAMES))
    claim = claim_of(rng.choice((f"sin({z})", f"({z})^2", "0")), p.plain_box(rng, size), norm)
    return Case(written([first, last]), claim, _on_a_box)


def hulls(rng):
    kinds = rng.choice((("tanh",), ("tanh", "sigmoid", "gaussian", "relu", "relu2")))
    layers = p.random_layers(rng, [4, 3, 1], kinds, p.generic)
    claim = claim_of(rng.choice(("0", "x*y/4")), p.plain_box(rng, 4), rng.choice(p.EXTREMES))
    return Case(written(layers), claim, _by_corners, ("smooth.hulls.find_by_hulls",))
