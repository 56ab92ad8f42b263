"""Pictures of the built-in results. Each is computed from the networks themselves."""

from collections.abc import Iterator
from fractions import Fraction

from constructions.mhaskar import CUBE, least_parameter_bounds, mhaskar
from constructions.mult import SQUARE, mult
from constructions.parabola import parabola
from constructions.parity.sums import optimal_sum, ridge_sum
from constructions.sawtooth import sawtooth
from constructions.smooth.assembly import Design, approximant, cellwise
from verify import (
    Ball,
    Box,
    Curve,
    ErrorMap,
    Exact,
    Network,
    Plot,
    error_map,
    exact,
    figure,
    float_outputs,
    graph,
    r_norm,
    sup_error,
)

UNIT = Box(x=(0, 1))
CUBIC = "x^3/6"
Sample = tuple[list[Fraction], Fraction]  # a point, and the target there


@figure(about="sawtooth")
def sawtooths() -> Plot:
    """Each layer folds the interval once more: `k` layers of two units give `2^k` pieces."""
    return Plot(*(graph(sawtooth(k), on=UNIT, label=f"k = {k}") for k in (1, 2, 3)), x="x")


@figure(about="parabola")
def parabola_errors() -> Iterator[Plot]:
    """The sum of `m` teeth interpolates `x*(1 - x)`. Each further tooth quarters the error."""
    sums = [graph(parabola(m), on=UNIT, label=f"m = {m}") for m in (1, 2, 3)]
    target = [(x, x * (1 - x)) for x in (Fraction(j, 64) for j in range(65))]
    yield Plot(*sums, Curve("x(1 - x)", target, "dashed"), x="x", title="S_m")
    errors = (graph(parabola(m), "x*(1 - x)", on=UNIT, label=f"m = {m}") for m in (1, 2, 3))
    yield Plot(*errors, x="x", title="S_m - x(1 - x)")


@figure(about="mult")
def mult_error() -> Iterator[Plot | ErrorMap]:
    """First, the error of Mult_m repeats on congruent cells, which lets a proof merge them. Second,
    the stated bound `2^-m`, and the exact error, proved from the weights at each `m`."""
    yield error_map(mult(2), "x*y", on=SQUARE, title="Mult_2(x, y) - xy")
    depths = range(1, 13)
    true = [(m, sup_error(mult(m), "x*y", on=SQUARE).value()) for m in depths]
    yield Plot(
        Curve("true error", true, "joined dots"),
        Curve("stated bound", [(m, f"2^-{m}") for m in depths], "dashed"),
        x="m",
        log="y",
        title="sup |Mult_m(x, y) - xy|",
    )


@figure(about="smooth")
def median_repair() -> Iterator[Plot]:
    """For `x^3/6`, `q = 2`, `N = 2` and `L = 1`, the network is accurate on the cells, but
    not on the trifling strips between them. At most one of three shifted copies is in a strip, so
    their median is accurate everywhere. Mind the two scales. The network is our variant of the
    authors' construction."""
    before, after = cellwise(CUBIC, Design(1, 2, 2, 1)), approximant(CUBIC, 1, 2, 2, 1)
    yield Plot(graph(before, CUBIC, on=UNIT), x="x", y="error", title="Before the median")
    yield Plot(graph(after, CUBIC, on=UNIT), x="x", y="error", title="After the median")


@figure(about="growth")
def parameter_growth() -> Iterator[Plot]:
    """First, the least largest parameter of any `4*N + 1` logistic units that compute our version
    of Mhaskar's approximant of `abs(x)^3` outgrows `1000^N`. Second, the largest parameter of our
    variant of the deep ReLU network for x^3/6 (q = 2, L = 1) grows like a power of N, which is a
    straight line on these axes."""
    least = [(N, least_parameter_bounds(N, CUBE, "sigmoid")[0]) for N in range(2, 13)]
    yield Plot(
        Curve("lower bound", least, "joined dots"),
        Curve("1000^N", [(N, 1000**N) for N, _ in least], "dashed"),
        x="N",
        log="y",
        title="Shallow and smooth: exponential",
    )
    sizes = (2, 3, 4, 6, 8, 12)
    largest = [(n, approximant(CUBIC, 1, 2, n, 1).largest_parameter) for n in sizes]
    yield Plot(
        Curve("largest parameter", largest, "joined dots"),
        Curve("bound 3G", [(n, 3 * Design(1, 2, n, 1).growth) for n in sizes], "dashed"),
        x="N",
        log="xy",
        title="Deep ReLU: polynomial",
    )


@figure(about="parity")
def parity_norms() -> Plot:
    """The R-norm of parity's interpolants: near `2*d^(3/2)` for our ridge network, but of the order
    `d` for our best one. They agree for `d = 2` and `d = 3`."""
    dimensions = (2, 3, 4, 8, 16, 32, 64, 128, 256, 512)
    curves = (
        Curve(
            label,
            [(d, r_norm(build(d), on=Ball(d, f"sqrt({d})")).value()) for d in dimensions],
            "joined dots",
        )
        for label, build in (("ridge: d^1.5", ridge_sum), ("optimal: d", optimal_sum))
    )
    return Plot(*curves, x="d", y="R-norm", log="xy")


def _worst(network: Network, dtype: str | None, samples: list[Sample]) -> Exact:
    """The largest error at the samples, in exact arithmetic or in a simulated run in floats."""
    outputs = (
        network(*point) if dtype is None else float_outputs(network, point, dtype)[0]
        for point, _ in samples
    )
    errors = (output - goal for output, (_, goal) in zip(outputs, samples))
    return exact(max(abs(error.enclose(6)[0]) for error in errors))


def _breakdown(
    networks: dict[int, Network], dtypes: tuple[str, ...], samples: list[Sample]
) -> Iterator[Curve]:
    for dtype in (None, *dtypes):
        errors = [(size, _worst(network, dtype, samples)) for size, network in networks.items()]
        yield Curve(dtype or "exact", errors, "joined dots")


@figure(about="floating_point")
def float_breakdown() -> Iterator[Plot]:
    """The largest error at a few sample points. Floats ruin our version of Mhaskar's network, whose
    huge weights have to cancel. Mult_m, whose parameters are at most 1, only stops improving at the
    precision of the format, to which its inputs are rounded too."""
    line: list[Sample] = [([x], abs(x) ** 3) for x in (Fraction(j, 8) for j in range(-8, 9))]
    shallow = {N: mhaskar(N, CUBE, "sigmoid") for N in range(2, 7)}
    curves = _breakdown(shallow, ("float64",), line)
    yield Plot(*curves, x="N", y="error", log="y", title="After Mhaskar, for |x|^3")
    pairs = [(Fraction(3 * j % 17 + 1, 19), Fraction(7 * j % 23 + 1, 29)) for j in range(8)]
    square: list[Sample] = [([x, y], x * y) for x, y in pairs]
    curves = _breakdown({m: mult(m) for m in range(2, 36, 4)}, ("float64", "float32"), square)
    yield Plot(*curves, x="m", y="error", log="y", title="Mult_m")
