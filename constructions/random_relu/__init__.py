"""How many random ReLU features it takes to approximate a Lipschitz function.

Norms are root mean squares on [-1, 1]^d. A feature is relu(w.x - b) with |w| = 1, and MinWidth(f)
is the least r for which r independent features span a function within eps of f with probability
0.9. Q(k, d) counts the integer vectors of norm at most k in dimension d. The explicit constants and
the distribution of the features are derived here; the talk gives orders of growth.
"""

from constructions.random_relu.counts import *  # noqa: F403
from constructions.random_relu.experiments import *  # noqa: F403
from constructions.random_relu.lower_bounds import *  # noqa: F403
from constructions.random_relu.trigonometric import *  # noqa: F403
from constructions.random_relu.upper_bound import *  # noqa: F403
