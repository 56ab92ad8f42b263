"""Every public name. Users import them from `verify`."""

from verify.api.blocks import block, good_region, median, median_smoothing, trifling_region
from verify.api.builder import Expression, activate, inputs, maximum, minimum, relu
from verify.api.claims import Claim, claim, construction, theorem, uncheckable
from verify.api.domains import Box, Domain, Polytope, Reals
from verify.api.exact import Exact, exact
from verify.api.figures import Curve, ErrorMap, Plot, error_map, figure, graph
from verify.api.layers import layer
from verify.api.network import Network
from verify.api.numbers import Number, sympy_formula
from verify.api.operations import add, compose, pad, stack
from verify.api.quantities import (
    Quantity,
    derivative_error,
    derivative_variation,
    equal,
    error_range,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    min_error,
    sobolev_error,
    sup_error,
    vanishes,
)
from verify.api.repeated import Repeated
from verify.api.statements import Statement, Undecided, all_of, prove
from verify.api.symbols import for_all
from verify.kernel.errors import InputError
from verify.kernel.verdict import Verdict

__all__ = [
    "Box",
    "Claim",
    "Curve",
    "Domain",
    "ErrorMap",
    "Exact",
    "Expression",
    "InputError",
    "Network",
    "Number",
    "Plot",
    "Polytope",
    "Quantity",
    "Reals",
    "Repeated",
    "Statement",
    "Undecided",
    "Verdict",
    "activate",
    "add",
    "all_of",
    "block",
    "claim",
    "compose",
    "construction",
    "derivative_error",
    "derivative_variation",
    "equal",
    "error_map",
    "error_range",
    "exact",
    "figure",
    "for_all",
    "good_region",
    "graph",
    "inputs",
    "l1_error",
    "l2_error",
    "layer",
    "linear_pieces",
    "lipschitz",
    "max_error",
    "maximum",
    "median",
    "median_smoothing",
    "min_error",
    "minimum",
    "pad",
    "prove",
    "relu",
    "sobolev_error",
    "stack",
    "sup_error",
    "sympy_formula",
    "theorem",
    "trifling_region",
    "uncheckable",
    "vanishes",
]

# TEMPORARY: names of modules that are still being written
from verify.api import exchange, features, floats, rnorm
from verify.api.exchange import *  # noqa
from verify.api.features import *  # noqa
from verify.api.floats import *  # noqa
from verify.api.rnorm import *  # noqa

__all__ += exchange.__all__ + features.__all__ + floats.__all__ + rnorm.__all__
