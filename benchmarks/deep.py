"""Deep ReLU constructions, from shuffled and rescaled weights, certificates included."""

from collections.abc import Iterator
from fractions import Fraction

from benchmarks.harness import Row, measure, require
from benchmarks.peers import disguised, enumerated_product_error, z3_proves_product_bound
from constructions.mult import MULT, SQUARE, mult
from constructions.product import cube, numbered, product
from verify import prove, sup_error
from verify.formats.files import json_bytes
from verify.kernel.certificate import write_certificate


def sharp(m):
    return Fraction(1, 4 ** (m + 2))


def certified(statement):
    verdict = prove(statement)
    require(verdict, repr(verdict))
    return json_bytes(write_certificate(verdict))


def _warm_up():
    certified(sup_error(mult(2), "x*y", on=SQUARE) == sharp(2))


def ours(m):
    _warm_up()
    network = disguised(mult(m))
    return lambda: len(certified(sup_error(network, "x*y", on=SQUARE) == sharp(m)))


def on_a_polytope(m):
    _warm_up()
    error = sup_error(disguised(mult(m)), "x*y", on=SQUARE.where("x + 0.317*y <= 0.9"))
    return lambda: len(certified(error == sharp(m)))


def composed(r, m):
    _warm_up()
    network, target = product(r, m), "*".join(numbered(r))
    return lambda: len(certified(sup_error(network, target, on=cube(r)) <= (r - 1) * sharp(m)))


def for_all_m():
    import sympy  # noqa: F401

    return lambda: len(certified(sup_error(MULT, "x*y", on=SQUARE) <= "4^(-m - 2)"))


def by_z3(m):
    import z3  # noqa: F401

    network = mult(m)
    return lambda: require(z3_proves_product_bound(network, sharp(m)), "z3 finds a counterexample")


def by_enumeration(m):
    network = mult(m)
    return lambda: require(enumerated_product_error(network) == sharp(m), "enumeration disagrees")


def rows() -> Iterator[Row]:
    yield Row("Mult_3, sharp error", measure(ours, 3), "z3", measure(by_z3, 3), 2)
    z3, peer = measure(by_z3, 4, limit=120), "z3 on Mult_4"
    yield Row("Mult_4, sharp error", measure(ours, 4), "z3", z3, 100)
    enumeration = measure(by_enumeration, 8, repeats=1, limit=180)
    yield Row("Mult_8, sharp error", measure(ours, 8), "gmpy2 enumeration", enumeration, 300)
    shallower = measure(ours, 256)
    yield Row("Mult_256, sharp error", shallower, peer, z3, 1, 500)
    yield Row("Mult_1000, sharp error", measure(ours, 1000), peer, z3, 1, 500)
    yield Row(
        "Mult_2560, sharp error",
        measure(ours, 2560, repeats=2),
        "ours on Mult_256",
        shallower,
        1 / 25,
    )
    yield Row("Mult_64, sharp error under a slanting edge", measure(on_a_polytope, 64))
    yield Row("Product of 64 numbers, m = 40", measure(composed, 64, 40), peer, z3, 1)
    yield Row("Mult_m for all m, by induction", measure(for_all_m), peer, z3, 1)
