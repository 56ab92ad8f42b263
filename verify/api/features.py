"""The public names for random features."""

from verify.api.experiments import Estimate, probability, quantile
from verify.api.integrals import FeatureSpan, gram_matrix, inner_product, integral
from verify.api.lattice import lattice_count, lattice_points
from verify.api.widths import min_width, success_probability

__all__ = [
    "Estimate",
    "FeatureSpan",
    "gram_matrix",
    "inner_product",
    "integral",
    "lattice_count",
    "lattice_points",
    "min_width",
    "probability",
    "quantile",
    "success_probability",
]
