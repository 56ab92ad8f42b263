"""The R-norm that parity on {-1, 1}^d takes, as a ridge function and otherwise.

Norms are taken on the ball of radius `sqrt(d)`. Below, `m = floor(d/2)`, `p = d - 2*m` and
`B = binomial(d - 2, m - 1)`. The talk's sawtooth is for even `d`; the shift by `p`, the exact
constants and the optimal interpolant are ours. Claims that take any dimension sweep `d`; those tied
to chosen ones call it size, so that setting `d` leaves them alone.
"""

# ruff: noqa: F403, I001  (the order of the imports is that of the claims)
from constructions.parity.networks import *
from constructions.parity.ridges import *
from constructions.parity.averages import *
from constructions.parity.optimum import *
from constructions.parity.sampling import *
