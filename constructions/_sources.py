"""What several families cite or trust."""

LECTURES = 'Schmidt-Hieber, lectures "Statistical theory for deep neural networks"'
SYMPY = "SymPy's symbolic calculus"
POSTER = 'Holler and Morina, poster "On the growth of parameters of approximating neural networks"'
