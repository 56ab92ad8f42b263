"""The talk on the R-norm."""

from functools import partial

from constructions._sources import NORM_TALK
from verify import result

_result = partial(result, source=NORM_TALK)

DECAY = _result(
    "Weight decay as a sum of outer weights",
    "For ReLU networks, weight decay is equivalent to a penalty on the outer weights of units "
    "with normalised inner weights and bounded biases.",
    whose="ours",
    gap="Only particular networks are rescaled.",
)
MEASURES = _result(
    "Networks as measures",
    "Training over all finite widths is equivalent to a convex problem over signed measures, and "
    "an even measure attains its minimum.",
    whose="ours",
)
FUNCTION_SPACE = _result(
    "What infinite networks represent",
    "Effectively, every continuous function is an infinite network. The function space is that "
    "of the functions of finite norm.",
    whose="ours",
    gap="Only one function is approximated.",
)
RADON = _result(
    "The norm through the Radon transform",
    "For a smooth function, the least mass of a measure is an integral of its Radon transform, "
    "the R-norm, plus terms for its affine part.",
    whose="ours",
)
SUM_OF_WEIGHTS = _result(
    "The R-norm of a finite network",
    "If its units lie on distinct hyperplanes, the R-norm of a network is the sum of the sizes "
    "of its outer weights.",
    whose="ours",
    note="We take the inner weights to be normalised, and the hyperplanes to meet the interior "
    "of the domain.",
    gap="That no measure costs less is assumed, and only particular networks are checked.",
)
VARIATION = _result(
    "The R-norm on a line",
    "In one variable, the R-norm is the total variation of the derivative.",
    whose="ours",
    gap="That no measure costs less is assumed, and only particular functions are checked.",
)
REPRESENTER = _result(
    "The representer theorem",
    "On `n` points, the regularised problem has a minimiser with at most `n + 1 - d` units.",
    whose="ours",
    gap="Particular networks are reduced to that size. That a minimiser exists is not checked.",
)
RATES = _result(
    "Rates of regression",
    "Regularising by the R-norm gives rates that adapt to low-dimensional structure.",
)
PROJECTION = _result(
    "The R-norm under a projection",
    "A function of an orthogonal projection of its input has the R-norm of the function of fewer "
    "variables.",
    whose="repaired",
    note="We read W W^T = I for W^T W = I.",
    gap="Only one projection, from the plane to a line, is checked.",
)
SPLINES = _result(
    "Least-norm interpolation on a line",
    "The linear spline is an interpolant of least R-norm, and there may be others.",
    whose="authors",
    gap="Only particular data are checked.",
)
RIDGE_PARITY = _result(
    "Parity as a ridge function",
    "On the cube of signs, parity is a function of the sum of the coordinates. That takes `d` "
    "ReLUs, and an R-norm of the order `d^(3/2)`.",
    whose="repaired",
    note="The talk's sum modulo 2 is for bits, so we use its form for signs. The constants are "
    "ours.",
)
SEPARATION = _result(
    "Least-norm interpolants of parity are no ridge functions",
    "Ridge functions within 1/2 of parity need an R-norm of the order `d^(3/2)`, while the least "
    "norm of an interpolant is of the order `d`.",
    whose="ours",
    gap="Orders of growth are not checked. The norms of particular networks are computed in the "
    "listed dimensions, and the lower bounds that make them the least are assumed.",
)
RIDGE_BOUND = _result(
    "The lower bound for ridge functions",
    "Along a path of flipped signs parity alternates, which forces a norm of the order `d^(3/2)` "
    "on a ridge function.",
    whose="ours",
    gap="The bound for every direction is assumed. Its arithmetic, and particular directions, "
    "are checked.",
)
AVERAGE = _result(
    "Parity as an average of sawtooths",
    "For even `d`, a scaled average of sawtooths along all sign vectors equals parity, and has "
    "an R-norm of the order `d`.",
    whose="authors",
    note="The width of the teeth, the form for odd `d` and the constants are ours.",
)
CORRELATION = _result(
    "The lower bound for all interpolants",
    "No unit correlates much with parity, which forces an R-norm of the order `d` on every "
    "interpolant.",
    whose="ours",
    gap="The bound on every unit's correlation is assumed. The best unit, and those with small "
    "whole weights, are checked.",
)
SAMPLES = _result(
    "Interpolants of a random sample",
    "Least-norm interpolants of `n` random points are near parity from `n` of the order `d^3` "
    "on, and far from it below `d^2`, up to logarithms.",
    whose="ours",
)
