"""Every public name. Users import them from `verify`."""

from verify.api.blocks import block, good_region, median, median_smoothing, trifling_region
from verify.api.builder import Expression, activate, inputs, maximum, minimum, relu
from verify.api.claims import Claim, claim, construction, theorem, uncheckable
from verify.api.computed import Computed
from verify.api.cube import Cube, Points, correlation
from verify.api.domains import Box, Domain, Polytope, Reals
from verify.api.exact import Exact, exact
from verify.api.exchange import OnnxExport, VnnlibExport, export_onnx, export_vnnlib, from_arrays
from verify.api.experiments import Estimate, probability, quantile
from verify.api.figures import Curve, ErrorMap, Plot, error_map, figure, graph
from verify.api.floats import (
    BitsNeeded,
    bits_needed,
    float_outputs,
    float_report,
    float_run,
    float_weights,
    round_weights,
)
from verify.api.integrals import FeatureSpan, gram_matrix, inner_product, integral
from verify.api.lattice import lattice_count, lattice_points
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
from verify.api.rnorm import Ball, kink_count, r_norm
from verify.api.shallow import (
    least_norm_spline,
    path_norm,
    rebalance,
    reduce_units,
    shallow,
    weight_decay,
)
from verify.api.signs import SignSum
from verify.api.statements import Statement, Undecided, all_of, prove
from verify.api.symbols import for_all
from verify.api.widths import min_width, success_probability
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
    "Reals",
    "Repeated",
    "SignSum",
    "Statement",
    "Undecided",
    "Verdict",
    "VnnlibExport",
    "activate",
    "add",
    "all_of",
    "bits_needed",
    "block",
    "claim",
    "compose",
    "construction",
    "correlation",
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
    "for_all",
    "from_arrays",
    "good_region",
    "gram_matrix",
    "graph",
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
