"""A Kolmogorov-Arnold representation whose outer function is smooth, and its ReLU network.

Write x in [0, 1] in binary, x = 0.a_1 a_2 ..., taking each bit as large as possible, so that
1 = 0.111... Put phi(x) = sum of 2 a_j 3^(-d(j-1)) and Psi(x) = sum of 3^-p phi(x_p): the ternary
digits of Psi(x) are the doubled bits of x_1, ..., x_d in turn. Lambda undoes this on the Cantor
set, and g = f(Lambda). A subscript K means that K bits of each coordinate are kept.
"""

from constructions.kolmogorov.networks import *  # noqa: F403
from constructions.kolmogorov.representation import *  # noqa: F403
