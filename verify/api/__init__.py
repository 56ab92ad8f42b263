"""Every public name. Users import them from `verify`.

Each folder imports only from those before it in this list:
notation, statements, networks, measures, experiments.
"""

from verify.api.blocks import block, median, median_smoothing, trifling_region
from verify.api.exchange import OnnxExport, VnnlibExport, export_onnx, export_vnnlib, from_arrays
from verify.api.experiments.estimates import Estimate, probability, quantile
from verify.api.experiments.widths import min_width, success_probability
from verify.api.figures import Curve, ErrorMap, Plot, error_map, figure, graph
from verify.api.measures.computed import Computed
from verify.api.measures.finite import Cube, Points, correlation
from verify.api.measures.floats import (
    BitsNeeded,
    bits_needed,
    float_outputs,
    float_report,
    float_run,
    float_weights,
    round_weights,
)
from verify.api.measures.grids import good_region
from verify.api.measures.hypercubes import hypercube
from verify.api.measures.integrals import FeatureSpan, gram_matrix, inner_product, integral
from verify.api.measures.lattice import lattice_count, lattice_points
from verify.api.measures.lemmas import any_function, any_network
from verify.api.measures.quantities import (
    Quantity,
    derivative_error,
    derivative_variation,
    equal,
    error_range,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    lp_error,
    max_error,
    min_error,
    sobolev_error,
    sup_error,
    vanishes,
)
from verify.api.measures.rnorm import Ball, kink_count, r_norm
from verify.api.networks.builder import (
    Expression,
    activate,
    activation,
    inputs,
    maximum,
    minimum,
    relu,
)
from verify.api.networks.derivative import derivative
from verify.api.networks.folds import fold
from verify.api.networks.layers import layer
from verify.api.networks.loops import repeat
from verify.api.networks.network import Network
from verify.api.networks.operations import add, compose, pad, stack
from verify.api.networks.repeated import Repeated
from verify.api.networks.shallow import (
    least_norm_spline,
    path_norm,
    rebalance,
    reduce_units,
    shallow,
    weight_decay,
)
from verify.api.networks.sign_sums import SignSum
from verify.api.notation.domains import Box, Domain, Polytope, Reals
from verify.api.notation.numbers import Number, sympy_formula
from verify.api.notation.parameters import Real, Whole
from verify.api.statements.claims import Claim, claim, construction, theorem, uncheckable
from verify.api.statements.exact import Exact, exact
from verify.api.statements.results import Result, result
from verify.api.statements.statement import Statement, Undecided, all_of, prove
from verify.api.statements.symbols import for_all
from verify.kernel.errors import InputError
from verify.kernel.verdict import Verdict
from verify.search.float_run import FloatReport

__all__ = [
    "Ball",
    "BitsNeeded",
    "Box",
    "Claim",
    "Computed",
    "Cube",
    "Curve",
    "Domain",
    "ErrorMap",
    "Estimate",
    "Exact",
    "Expression",
    "FeatureSpan",
    "FloatReport",
    "InputError",
    "Network",
    "Number",
    "OnnxExport",
    "Plot",
    "Points",
    "Polytope",
    "Quantity",
    "Real",
    "Reals",
    "Repeated",
    "Result",
    "SignSum",
    "Statement",
    "Undecided",
    "Verdict",
    "VnnlibExport",
    "Whole",
    "activate",
    "activation",
    "add",
    "all_of",
    "any_function",
    "any_network",
    "bits_needed",
    "block",
    "claim",
    "compose",
    "construction",
    "correlation",
    "derivative",
    "derivative_error",
    "derivative_variation",
    "equal",
    "error_map",
    "error_range",
    "exact",
    "export_onnx",
    "export_vnnlib",
    "figure",
    "float_outputs",
    "float_report",
    "float_run",
    "float_weights",
    "fold",
    "for_all",
    "from_arrays",
    "good_region",
    "gram_matrix",
    "graph",
    "hypercube",
    "inner_product",
    "inputs",
    "integral",
    "kink_count",
    "l1_error",
    "l2_error",
    "lattice_count",
    "lattice_points",
    "layer",
    "least_norm_spline",
    "linear_pieces",
    "lipschitz",
    "lp_error",
    "max_error",
    "maximum",
    "median",
    "median_smoothing",
    "min_error",
    "min_width",
    "minimum",
    "pad",
    "path_norm",
    "probability",
    "prove",
    "quantile",
    "r_norm",
    "rebalance",
    "reduce_units",
    "relu",
    "repeat",
    "result",
    "round_weights",
    "shallow",
    "sobolev_error",
    "stack",
    "success_probability",
    "sup_error",
    "sympy_formula",
    "theorem",
    "trifling_region",
    "uncheckable",
    "vanishes",
    "weight_decay",
]
