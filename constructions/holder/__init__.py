"""Hölder-smooth functions: local Taylor polynomials, glued by hats, in a sparse ReLU network.

Let `n = ceil(beta) - 1`. A function on the unit cube in `r` variables lies in the ball of radius
`K` if the sup norms of its derivatives up to order `n`, and the Hölder seminorms with exponent
`beta - n` of those of order `n`, add up to at most `K`. For `a` on the grid of step `1/M`, the hat
`H_a` is the product of the `relu(1 - M*abs(x_j - a_j))`, and `P_a` is the Taylor polynomial of
degree `n` at `a`.

The network is ours, after a recalled construction. Its weights are rational: an irrational
coefficient of `P_a` is rounded down to a multiple of `4^(-m - 4)`, and the error bound allows for
that.
"""

from constructions.holder.cell import error  # noqa: F401
from constructions.holder.claims import *  # noqa: F403
from constructions.holder.network import approximant  # noqa: F401
