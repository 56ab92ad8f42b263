"""x^2 from a sawtooth with N pieces a layer, so that L layers make N^L pieces."""

from fractions import Fraction

from verify import Box, Network, claim, construction, inputs, linear_pieces, relu, sup_error

UNIT = Box(x=(0, 1))


@construction
def square(N, L):
    (x,) = inputs("x")
    zigzag, total = x, x
    for level in range(L):
        first, *rest = (relu(zigzag - Fraction(k, N)) for k in range(N))
        zigzag = N * first + 2 * N * sum((-1) ** k * unit for k, unit in enumerate(rest, 1))
        total -= ((N - 1) * first - 2 * sum(rest)) / N ** (2 * level + 1)
    return Network([x], [total])


@claim(N=(2, 3, 7), L=(1, 2, 20))
def error(N, L):
    """It interpolates x^2 at the multiples of N^-L, so it errs by exactly N^(-2L)/4."""
    return sup_error(square(N, L), "x^2", on=UNIT) == Fraction(1, 4 * N ** (2 * L))


@claim(N=(2, 3, 7), L=(1, 20))
def pieces(N, L):
    """It has N^L linear pieces."""
    return linear_pieces(square(N, L), on=UNIT) == N**L
