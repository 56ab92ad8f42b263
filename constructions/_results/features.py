"""The talk on random ReLU features."""

from functools import partial

from constructions._sources import FEATURES_TALK
from verify import result

_result = partial(result, source=FEATURES_TALK)

MIN_WIDTH = _result(
    "The least width",
    "MinWidth(f) is the least `r` for which `r` random ReLUs span, with probability 0.9, a "
    "function within `eps` of f in mean square.",
    whose="ours",
    note="This is a definition. The distributions and the experiments are ours.",
    gap="MinWidth is found for one function only, and estimated for another.",
)
UPPER_BOUND = _result(
    "The upper bound on the width",
    "For some distribution of the features, every `L`-Lipschitz function has a MinWidth of at "
    "most a fixed power of Q(2L/eps, d), the number of lattice points in a ball.",
    whose="ours",
    note="The talk gives neither the distribution nor a constant. Ours assume `L/eps >= 1/2`.",
)
LOWER_BOUND = _result(
    "The lower bound on the width",
    "For every distribution, some `L`-Lipschitz function has a MinWidth of at least a constant "
    "times Q(L/(18 eps), d).",
    whose="ours",
)
VOLUME = _result(
    "Lattice points and the volume of the ball",
    "As `k` grows, Q(k, d) is asymptotic to the volume of the ball of radius `k`, which "
    "Stirling's formula approximates. The order of the error is the generalized circle problem.",
    whose="authors",
    note="The finite bounds are ours.",
)
BINOMIAL = _result(
    "Binomial bounds on the lattice count",
    "For `d` large against `k^2`, Q(k, d) is at least the number of subsets of at most `k^2` "
    "coordinates, and at most `binomial(k^2 + 2*d - 1, k^2)`.",
    whose="authors",
)
REGIMES = _result(
    "The three regimes of the width",
    "The width is polynomial in `d` at fixed `L/eps`, polynomial in `L/eps` at fixed `d`, and "
    "exponential in `d` if `L/eps` is of the order `sqrt(d)`.",
)
TRUNCATION = _result(
    "Truncating the trigonometric series",
    "An `L`-Lipschitz function is within `eps/2` of a combination of orthonormal sinusoids in pi "
    "alpha.x/2, with whole vectors alpha of norm at most `2*L/eps`.",
    whose="ours",
    note="The talk does not say on which cube they are orthonormal. We project on products of "
    "cosines, which lie in their span.",
)
MIXTURE = _result(
    "Sinusoids as mixtures of ReLUs",
    "Under a suitable distribution, polynomially many random ReLUs approximate a trigonometric "
    "polynomial with bounded coefficients.",
    whose="ours",
    gap="The representation as a mixture is checked, and the width that follows from it is not.",
)
HARD_FUNCTION = _result(
    "An explicit hard function",
    "If the distribution is symmetric in the coordinates, a sine of a sum of coordinates is hard "
    "to approximate.",
    whose="ours",
    note="The talk leaves out the constant factor and the number of terms. We supply both.",
)
DIMENSION = _result(
    "The dimension lemma",
    "Among `N` orthonormal functions, one is at an expected squared distance of at least `1 - "
    "r/N` from a random space of expected dimension `r`.",
    whose="ours",
    gap="The lemma is about every Hilbert space. Only particular spaces and functions are checked.",
)
DEPTH_SEPARATION = _result(
    "No separation of depths by Lipschitz functions",
    "At constant error in mean square, no 1-Lipschitz function separates networks of polynomial "
    "size and depth 2 from those of depth 3.",
)
KERNELS = _result(
    "Kernel methods and parities",
    "To reach the mean square error `eps` on every parity, a kernel method needs `(1 - eps)*2^d` "
    "examples.",
    whose="ours",
    gap="The bound is about every kernel and all queries. Four kernels are checked, on small "
    "cubes.",
)
