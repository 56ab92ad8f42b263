"""A plausible slip, and the counterexample that netproof finds.

The teeth add up to x - x^2 on [0, 1]. Extending that to [-1, 1] by symmetry needs |x| in both
places, but here only the teeth get it. Samples from [0, 1] would never show it.
"""

from fractions import Fraction

from verify import Box, Network, claim, inputs, relu, sup_error


def square(m, *, flawed):
    (x,) = inputs("x")
    tooth, total = abs(x), relu(x) if flawed else abs(x)
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total -= tooth / 4**k
    return Network([x], [total])


def within_bound(network, m):
    return sup_error(network, "x^2", on=Box(x=(-1, 1))) <= Fraction(1, 4 ** (m + 1))


@claim(m=(1, 4), erratum="false as written", corrected="corrected")
def as_written(m):
    """relu(x) minus m teeth of |x| is within 4^-(m+1) of x^2 on [-1, 1]."""
    return within_bound(square(m, flawed=True), m)


@claim(m=(1, 4, 100))
def corrected(m):
    """|x| minus those teeth is."""
    return within_bound(square(m, flawed=False), m)
