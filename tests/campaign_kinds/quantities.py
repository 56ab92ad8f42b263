"""The kinds of quantity. Each function draws one `Case`."""

from fractions import Fraction

import oracles
from campaign_kinds import folding
from campaign_kinds import parts as p
from campaign_kinds.parts import EXTREMES, NAMES, Case, claim_of, written

from verify import Box, Network, block, inputs, maximum, median_smoothing, minimum, relu
from verify.kernel.network_file import read_network, write_network

FOLD, ALL_CELLS = "piecewise.folding.find_by_folding", "piecewise.folding.find_by_enumeration"
BRANCH, LATTICE = "dense.find_by_branching", "dense.find_by_structure"
TAYLOR, COMPOSE = "smooth.find_by_taylor_models", "composition.find_by_composition"
ROUNDING = "piecewise.rounding.find_by_rounding"
PIECES, INTERVALS = "rule:pieces", "rule:intervals"
LINEAR = ("relu", "relu", "relu", "leaky_relu", "identity")
SMOOTH = ("sigmoid", "tanh", "gaussian", "cos")
OTHER_NORMS = ("l1", "l2", "lipschitz", "partial", "w1inf", "variation", "pieces")


def _sizes(rng, size, outputs=1):
    widest = 5 - min(size, 2)
    return [
        size,
        *(rng.randint(1, widest) for _ in range(rng.randint(1, 4 - min(size, 2)))),
        outputs,
    ]


def _shaken(rng, layers):
    return written(p.disguised(rng, p.perturbed(rng, layers) if rng.random() < 0.3 else layers))


def _general(rng, size, target, norm, engines, activations=LINEAR, last=None, **domain):
    outputs = rng.choice((1, 1, 1, 2))
    layers = p.random_layers(rng, _sizes(rng, size, outputs), activations, last=last)
    targets = [target(rng, NAMES[:size]) for _ in range(outputs)]
    claim = claim_of(targets, p.random_domain(rng, size, **domain), norm)
    if outputs > 1 and rng.random() < 0.4:
        claim |= {"target": targets[:1], "output": rng.randrange(outputs)}
    return Case(_shaken(rng, layers), claim, engines=engines)


def linear(rng):
    size, engines = rng.choice((1, 1, 2, 2, 3)), (FOLD, BRANCH, BRANCH, PIECES, INTERVALS, LATTICE)
    return _general(rng, size, p.linear_target, rng.choice(EXTREMES), engines)


def quadratic(rng):
    size, engines = rng.choice((1, 1, 2, 2, 2, 3)), (FOLD, ALL_CELLS, PIECES, INTERVALS)
    last = rng.choice((None, ("relu2", "relu")))
    return _general(rng, size, p.quadratic_target, rng.choice(EXTREMES), engines, last=last)


def higher_degree(rng):
    if rng.random() < 0.75:
        return _general(rng, 1, p.higher_target, rng.choice(EXTREMES), (FOLD, PIECES))
    layers = p.random_layers(rng, [2, 2, 1], ("relu", "relu2"))
    claim = claim_of(p.higher_target(rng, "xy"), p.plain_box(rng, 2, 0.1), rng.choice(EXTREMES))
    return Case(written(layers), claim, oracles.by_sampling, (FOLD, PIECES))


def jumps(rng):
    def target(rng, names):
        step = f"({p.small(rng)})*heaviside({p.affine(rng, names)})"
        return rng.choice((step, p.linear_target(rng, names), p.quadratic_target(rng, names)))

    norm, kinds = rng.choice((*EXTREMES, *EXTREMES, "l1", "l2")), ("heaviside", "heaviside", "relu")
    engines = (ALL_CELLS, INTERVALS) * (norm in EXTREMES)
    return _general(rng, rng.choice((1, 2, 2)), target, norm, engines, kinds)


def coinciding_jumps(rng):
    """With every number in {-1, 0, 1}, jumps meet each other, kinks and the domain's faces."""
    size, kinds = rng.choice((1, 2, 2)), ("heaviside", "heaviside", "relu")
    layers = p.random_layers(rng, [size, 4, 3, 1], kinds, lambda r: Fraction(r.randint(-1, 1)))
    domain = p.domain_of(p.box(*(rng.choice(((-1, 1), (0, 1))) for _ in range(size))))
    claim = claim_of(rng.choice(("0", "x", "heaviside(-x)")), domain, rng.choice(EXTREMES))
    return Case(written(layers), claim, engines=(ALL_CELLS, ALL_CELLS, TAYLOR))


def two_networks(rng):
    size = rng.choice((1, 2))
    layers = p.random_layers(rng, _sizes(rng, size), LINEAR)
    norm = rng.choice((*EXTREMES, *EXTREMES, "l1", "lipschitz"))
    other = written(p.disguised(rng, p.perturbed(rng, layers) if rng.random() < 0.7 else layers))
    engines = (FOLD, BRANCH, PIECES) * (norm in EXTREMES)
    return Case(written(layers), claim_of(other, p.random_domain(rng, size), norm), engines=engines)


def deep(rng):
    layers, target, domain = folding.folded(rng, rng.choice((1, 1, 1, 2)))
    return Case(written(layers), claim_of(target, domain, rng.choice(EXTREMES)), engines=(FOLD,))


def deep_irrational(rng):
    layers, target, _ = folding.folded(rng, 1)
    *hidden, (last,) = layers
    scale, end = (rng.choice(("1", "sqrt(2)", "pi/3", "1/e")) for _ in range(2))
    last = last._replace(weights=[f"({w})*{scale}" for w in last.weights])
    domain = p.domain_of(p.box((0, f"{end}*2/3")))
    claim = claim_of(f"({target})*{scale}", domain, rng.choice(EXTREMES))
    return Case(written([*hidden, [last]]), claim, oracles.by_sampling, (ROUNDING,))


def deep_norms(rng):
    size = rng.choice((1, 1, 1, 1, 2))
    layers, target, domain = folding.folded(rng, size)
    norm = rng.choice(OTHER_NORMS if size == 1 else OTHER_NORMS[:5])
    return Case(written(layers), claim_of(target, domain, norm))


def norms(rng):
    norm = rng.choice(OTHER_NORMS)
    size = 1 if norm in ("variation", "pieces") else rng.choice((1, 2))
    targets = (p.linear_target, p.quadratic_target, p.higher_target)
    target = rng.choice(targets[: 1 if norm == "pieces" else 4 - size])
    last = None if norm == "pieces" else rng.choice((None, None, ("relu2", "relu")))
    flat = 0 if norm in ("partial", "w1inf") else 0.1
    return _general(rng, size, target, norm, (), last=last, flat=flat)


def dense(rng):
    size = rng.choice((1, 2, 2, 4, 5))
    widths = rng.choice(([6, 6], [12], [4, 4, 4]) if size == 1 else ([3, 3], [5]))
    layers = p.random_layers(rng, [size, *widths, 1], ("relu", "relu", "leaky_relu"), p.generic)
    domain = p.random_domain(rng, size, unbounded=0.1)
    claim = claim_of(p.affine(rng, NAMES[:size], p.generic), domain, rng.choice(EXTREMES))
    oracle = oracles.by_z3 if size > 2 or rng.random() < 0.2 else oracles.by_enumeration
    return Case(_shaken(rng, layers), claim, oracle, (BRANCH,))


def maxima(rng):
    names = NAMES[: rng.randint(2, 4)]
    point = inputs(*names)
    rows = [[int(x == y) for y in (*names, 1)] for x in names]
    rows += [[p.small(rng) for _ in range(len(names) + 1)]] * rng.randrange(2)
    name, build = rng.choice((("max", maximum), ("min", minimum)))
    values = [sum(c * x for c, x in zip(row, (*point, 1))) for row in rows]
    network = write_network(Network(point, [build(values)]).net)
    rng.shuffle(rows)
    if rng.random() < 0.5:
        rows[0] = rng.choice((rows[1], [*rows[0][:-1], p.small(rng) / 1000]))
    forms = (" + ".join(f"({c})*{x}" for c, x in zip(row, (*names, 1))) for row in rows)
    target = rng.choice((f"{name}({', '.join(forms)})",) * 3 + (p.affine(rng, names),))
    claim = claim_of(target, p.random_domain(rng, len(names), unbounded=0.4), rng.choice(EXTREMES))
    return Case(network, claim, oracles.by_z3, (LATTICE,))


def _analytic_target(rng, names):
    a = p.affine(rng, names)
    options = (f"sin({a})", f"exp(({a})/2)", f"1/(1 + ({a})^2)", f"log(2 + cos({a}))", f"tanh({a})")
    return rng.choice((*options, f"sqrt(1 + ({a})^2)", f"pi*({a})^3/9", "0"))


def smooth(rng):
    size = rng.choice((1, 1, 1, 1, 2))
    kinds = rng.choice((SMOOTH, SMOOTH, (*SMOOTH, "relu", "relu2"), ("relu", "heaviside", "tanh")))
    layers = p.random_layers(rng, [size, 2, 1], kinds)
    if size == 1 and rng.random() < 0.5:
        layers = p.random_layers(rng, [1, rng.randint(1, 3), 2, 1], SMOOTH)
    a, names = p.affine(rng, NAMES[:size]), NAMES[:size]
    rough = (f"abs({a})^3", f"sqrt(abs({a}))", f"floor({a})", f"max({a}, cos(x))")
    target = (
        rng.choice(rough) if size == 1 and rng.random() < 0.25 else _analytic_target(rng, names)
    )
    claim = claim_of(target, p.plain_box(rng, size, 0.05), rng.choice(EXTREMES))
    return Case(written(layers), claim, oracles.by_sampling, (TAYLOR, TAYLOR, INTERVALS))


def awkward_smooth(rng):
    """Narrow spikes, irrational numbers, and domains that are not plain boxes."""
    size = rng.choice((1, 1, 1, 2))
    layers = p.random_layers(rng, [size, 2, 1], ("sigmoid", "tanh", "gaussian", "gaussian", "relu"))
    domain = p.random_domain(rng, size, unbounded=0.25 * (size == 1))
    (weights, bias, *rest), (last,) = layers[0][0], layers[1]
    if size == 1 and rng.random() < 0.5:
        steep = Fraction(10) ** rng.choice((3, 9, 30, -30))
        layers[0][0] = p.Unit([steep * w for w in weights], steep * bias, *rest)
    if rng.random() < 0.3:
        layers[1] = [last._replace(weights=[f"({w})*sqrt(2)" for w in last.weights])]
    if rng.random() < 0.15:
        domain = p.domain_of(p.box(*[("-sqrt(2)", "pi")] * size))
    a = p.affine(rng, NAMES[:size])
    target = rng.choice(("0", f"tanh({a})", f"exp(-({a})^2)", f"1/(1 + ({a})^2)"))
    claim = claim_of(target, domain, rng.choice(EXTREMES))
    return Case(written(layers), claim, oracles.by_sampling, (TAYLOR, TAYLOR, INTERVALS))


def smooth_norms(rng):
    layers = p.random_layers(rng, [1, rng.randint(1, 2), 1], SMOOTH)
    claim = claim_of(_analytic_target(rng, "x"), p.plain_box(rng, 1), rng.choice(OTHER_NORMS[:6]))
    return Case(written(layers), claim, oracles.by_sampling)


def kinks_by_taylor(rng):
    """Taylor models on problems whose values are known exactly."""
    norm = rng.choice((*EXTREMES, *OTHER_NORMS[:6]))
    target = rng.choice((p.linear_target, p.quadratic_target, p.higher_target))
    kinds = (*LINEAR, *["heaviside"] * (norm in (*EXTREMES, "l1", "l2")))
    last = rng.choice((None, ("relu2",)))
    return _general(rng, 1, target, norm, (TAYLOR,), kinds, last, unbounded=0.1, cut=0.1)


def _network(layers):
    return Network.of(read_network(written(layers)))


def _assembled(network, target, norm):
    domain = p.domain_of(p.box(*[(0, 1)] * network.net.inputs))
    claim = claim_of(target, domain, norm)
    return Case(write_network(network.net), claim, engines=(COMPOSE,), origin=network.net.origin)


def composed(rng):
    def approximate(layers, formula, **spans):
        layers = p.perturbed(rng, layers) if rng.random() < 0.2 else layers
        return block(_network(layers), formula, on=Box(**spans))

    (x,) = inputs("x")
    square = approximate(folding.square(rng, rng.randint(1, 2)), "x^2", x=(0, 1))
    times = approximate(folding.product(rng, 1), "x*y", x=(0, 1), y=(0, 1))
    wires = [(x, "x"), (1 - x, "1 - x"), (relu(2 * x - 1), "relu(2*x - 1)")]
    for _ in range(rng.randint(1, 2)):
        (a, f), (b, h) = rng.choice((wires[-1], rng.choice(wires))), rng.choice(wires)
        if rng.random() < 0.3:
            scale, shift = rng.choice(((Fraction(1, 2), Fraction(1, 4)), (Fraction(9, 8), 0)))
            a, f = scale * a + shift, f"{scale}*({f}) + {shift}"
        wires.append(
            (square(a), f"({f})^2") if rng.random() < 0.6 else (times(a, b), f"({f})*({h})")
        )
    (a, f), (b, h), scale = wires[-1], rng.choice(wires), rng.choice((0, p.small(rng)))
    target = rng.choice((f"{f} + ({scale})*({h})",) * 3 + ("x",))
    return _assembled(Network([x], [a + scale * b]), target, rng.choice(EXTREMES))


def smoothed(rng):
    """A staircase that is wild on its strips, and now and then just beyond them."""
    cells, (x,) = rng.randint(1, 3), inputs("x")
    delta = Fraction(1, cells * rng.choice((3, 3, 4, 10, 2)))
    target = rng.choice((p.linear_target, p.quadratic_target))(rng, "x")
    levels = [oracles.number(target, x=Fraction(k, cells)) for k in range(cells)]
    inner = levels[0] + p.small(rng) * 9 * relu(-x) + p.small(rng) * 9 * relu(x - 1)
    for k in range(1, cells):
        end, width = Fraction(k, cells), delta * rng.choice((1, 1, 1, Fraction(9, 8)))
        a, b, c = (relu(x - end + share * width) / width for share in (1, Fraction(1, 2), 0))
        inner += (levels[k] - levels[k - 1]) * (a - c) + 9 * p.small(rng) * (a - 2 * b + c)
    network = median_smoothing(Network([x], [inner]), cells=cells, delta=delta)
    return _assembled(network, target, rng.choice(EXTREMES))
