"""The R-norm of shallow ReLU networks: its value, weight decay, splines and sparse minimisers.

The R-norm of f on a convex body is the least total variation of a signed measure rho with
f = affine + the integral of relu(b.x + c) d rho, over unit vectors b. For finitely many units,
`r_norm` adds up the jumps of the gradient, and rests on the argument that no measure costs less.
"""

# ruff: noqa: F403, I001  (the order of the imports is that of the claims)
from constructions.rnorm.values import *
from constructions.rnorm.decay import *
from constructions.rnorm.measures import *
from constructions.rnorm.minimisers import *
