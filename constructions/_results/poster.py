"""Holler and Morina's poster."""

from functools import partial

from constructions._sources import POSTER
from verify import result

_result = partial(result, source=POSTER)

FULL_ERROR = _result(
    "The error of a trained network",
    "The error is a sum of terms for approximation, generalization and optimization, two of "
    "which grow with a bound `c` on the parameters.",
    whose="ours",
)
LEAST_PARAMETERS = _result(
    "The least size of the parameters",
    "The size of a network function is the least sup norm of parameters that realise it, and "
    "that minimum is attained. A larger architecture can lower it.",
    whose="ours",
)
MHASKAR = _result(
    "Mhaskar's shallow approximation",
    "With a smooth activation, of the order of `N` units approximate a function of smoothness "
    "`q` at the rate `N^-q`.",
    whose="ours",
    note="The poster gives the form of the network. The bias, the step `h` and the constant are "
    "ours.",
    gap="Only `q = 2` and particular targets are checked.",
)
EXPONENTIAL_GROWTH = _result(
    "Exponential growth of the parameters",
    "For a target of limited smoothness and a Gaussian or logistic activation, the parameters of "
    "those networks grow exponentially along a subsequence.",
    whose="ours",
    note="The figures depend on our step `h`.",
    gap="Growth along an infinite sequence is not checked. Two targets are, at the listed sizes.",
)
DEEP = _result(
    "Deep approximation of smooth functions",
    "Some ReLU network with a width of the order `N*log(N)` and a depth of the order "
    "`L^2*log(L)` has an error of the order `(N*L)^(-2*q/d)`.",
    whose="ours",
    note="The poster gives no weights. Ours is a variant that looks up by indicators, stores "
    "bits as ternary digits and has a simpler product.",
)
MEDIAN = _result(
    "Smoothing by medians",
    "A ReLU network computes the median of three numbers. For a suitable `delta`, medians of "
    "copies shifted by `delta` repair a network that is wrong on thin strips.",
    whose="authors",
    note="The formula for the median is the poster's. The networks that it repairs, and the "
    "condition on `delta`, are ours.",
    gap="The smoothing is not checked in more than three variables.",
)
POLYNOMIAL_GROWTH = _result(
    "Polynomial growth of the parameters",
    "The parameters of the deep network are of the order `max(N^((6*q - 3)/d)*L^((6*q - 2)/d), "
    "N*L*(N + L^2))`.",
    whose="ours",
    note="Our variant is measured, with `delta = 1/(3*K^q)`.",
    gap="Our formula for the largest parameter is checked against the weights at a few sizes only. "
    "It is compared with the poster's for `d <= 3`, where `N` and `L` are `d`-th powers.",
)
BY_WIDTH = _result(
    "Comparison at equal width",
    "With one exception among the results compared, the bound grows more slowly than theirs in "
    "most cases, in particular for `d >= 3`.",
    whose="repaired",
    note="The transcription has a root sign between two monomials, which we read as their maximum.",
    gap="Upper bounds are compared, with the other results' exponents as the poster gives them.",
)
BY_WEIGHTS = _result(
    "Comparison at equal numbers of weights",
    "With `W` non-zero weights, the bound grows more slowly than that of Gühring and Raslan if "
    "`18*q <= 7*d + 8`, and otherwise only if `5*q <= 8*d + 4`.",
    whose="repaired",
    note="The transcription has `3*q - 4` in the exponent, and a root sign. We read `9*q - 4` "
    "and a maximum, which is what the first table gives and what the poster's two "
    "conditions need.",
    gap="Upper bounds are compared, with the other result's exponent as the poster gives it.",
)
