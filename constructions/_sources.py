"""Who states a claim, and what several families trust.

A claim names authors only if it checks what they state. Our own constants, variants, sharpenings
and controls are OURS, and what we could not read in a source is RECALLED.
"""

LECTURES = 'Schmidt-Hieber, lectures "Statistical theory for deep neural networks"'
FEATURES_TALK = (
    "Hsu, Sanford, Servedio and Vlatakis-Gkaragkounis, talk "
    '"On the approximation power of two-layer networks of random ReLUs"'
)
NORM_TALK = (
    "Ardeshir, Hsu and Sanford, talk "
    '"Intrinsic dimensionality and generalization properties of the R-norm inductive bias"'
)
POSTER = 'Holler and Morina, poster "On the growth of parameters of approximating neural networks"'
OURS = "netproof's own"
RECALLED = "Recalled from the literature, and not checked against a text"
SYMPY = "SymPy's symbolic calculus"
