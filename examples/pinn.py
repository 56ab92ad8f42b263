"""The residual of a trained network for -u'' + u = 1 on [-1, 1], with u(-1) = u(1) = 0.

pinn.json holds a 1-4-4-1 tanh network that was fitted at 41 points. These claims hold between them
too. After training anew, this fails if any of the values has grown, even within its bound:

    netproof audit examples/pinn.py --baseline examples/pinn_baseline.json
"""

from pathlib import Path

from verify import Box, Network, claim, derivative, inputs, l2_error, sobolev_error, sup_error

INTERVAL, ENDS = Box(x=(-1, 1)), Box(x=-1) | Box(x=1)
SOLUTION = "1 - cosh(x)/cosh(1)"


def trained():
    return Network.load(Path(__file__).with_name("pinn.json"))


def residual_of(u):
    (x,) = inputs("x")
    return Network([x], [-derivative(u, 0, order=2)(x) + u(x) - 1])


@claim()
def residual():
    """The equation holds to within 0.0025 everywhere, 0.0011 in L^2 and 0.016 in H^1."""
    left_over = residual_of(trained())
    yield sup_error(left_over, on=INTERVAL) <= "0.0025"
    yield l2_error(left_over, on=INTERVAL) <= "0.0011"
    yield sobolev_error(left_over, on=INTERVAL, p=2) <= "0.016"


@claim()
def boundary():
    """The boundary values are within 3e-5 of 0."""
    return sup_error(trained(), on=ENDS) <= "3e-5"


@claim()
def error():
    """Here the solution is known: the network is within 5e-5 of it, and 1.3e-4 in H^1."""
    yield sup_error(trained(), SOLUTION, on=INTERVAL) <= "5e-5"
    yield sobolev_error(trained(), SOLUTION, on=INTERVAL, p=2) <= "1.3e-4"
