"""Families of networks, written as the kernel holds them."""

from verify.kernel.induction.scheme import Scheme, Template
from verify.kernel.parser import parse_formula


def tick():
    pass


def formula(text):
    return parse_formula(str(text), "kmn")


def dense(rows, activation="relu", bias=0):
    weights = tuple(tuple(map(formula, row)) for row in rows)
    return Template(weights, (formula(bias),) * len(rows), (activation,) * len(rows))


# m - 1 blocks, each of which widens one value to three and halves it.
BLOCK = dense([[1], [0], ["1/2"]]), dense([[0, 0, 1]])
HALVES = Scheme((dense([[1]]),), BLOCK, (dense([[1]], "identity"),), "k", 1, "m", -1, 2)
