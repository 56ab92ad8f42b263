"""Hoelder-smooth functions: local Taylor polynomials, glued by hats, in a sparse ReLU network.

Let n = ceil(beta) - 1. A function on the unit cube in r variables lies in the ball of radius K if
the sup norms of its derivatives up to order n, and the (beta - n)-Hoelder seminorms of those of
order n, add up to at most K. For a on the grid {0, 1/M, ..., 1}^r, the hat H_a is the product of
the relu(1 - M |x_j - a_j|), and P_a is f's Taylor polynomial of degree n at a.

The network follows the paper as recalled, with fewer layers. Its weights are rational: an
irrational coefficient of P_a is rounded down to a multiple of 4^(-m-4), and the error bound allows
for that.
"""

from constructions.holder.claims import *  # noqa: F403
from constructions.holder.network import approximant  # noqa: F401
