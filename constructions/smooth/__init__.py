"""Deep ReLU networks for smooth functions, and the size of their parameters.

Let f and its partial derivatives up to order `q` lie in [-1, 1] on the unit cube in `d` variables.
For `N = n^d` and `L = ell^d`, cut each axis into `K = (N*L)^(2/d)` cells. The network finds the
cell of its input, looks up f's Taylor coefficients there, and evaluates the polynomial. It goes
wrong on strips of width `delta` between the cells, and medians of shifted copies repair that.

This is a variant of the construction by Lu, Shen, Yang and Zhang that Holler and Morina modify, and
neither group's own network. It looks up by indicators instead of interpolation, stores bits as the
ternary digits 0 and 2, and has a simpler square and product. It is checked for a few functions, at
small sizes.
"""

from constructions.smooth.assembly import approximant  # noqa: F401
from constructions.smooth.lemmas import *  # noqa: F403
from constructions.smooth.parameters import *  # noqa: F403
from constructions.smooth.stages import product, square  # noqa: F401
from constructions.smooth.theorem import *  # noqa: F403
