"""Tables of integers against fractions, around the end of 64 bits and of the room for a table."""

from random import Random

import numpy as np
import pytest
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.calculators.finite.tables import (
    TABLE_BITS,
    Table,
    Tables,
    combined,
    integer_type,
    product,
)
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import rational_value

TABLES = Tables(lambda: None)
TOPS = [0, 1, 3, 2**31, 3 * 2**30, 2**32, 2**62, 2**63 - 1, 2**63, 2**64]


def entries(table, size=3):
    return [table.at(i % len(table.tops)) for i in range(size)]


def random_table(random, size):
    bottom, top = random.choice([1, 1, 3, 2**63]), random.choice(TOPS)
    values = [mpq(random.choice([top, -top, top // 2, 0]), bottom) for _ in range(size)]
    table = Table.of(values)
    assert entries(table, size) == values
    return table


@pytest.mark.parametrize(
    ("op", "arity"),
    [
        *((op, 1) for op in ("neg", "relu", "abs", "heaviside", "floor")),
        *((op, arity) for op in ("+", "*", "max", "min") for arity in (2, 3)),
    ],
)
def test_an_operation_agrees_with_fractions(op, arity):
    random = Random(op)
    for _ in range(100):
        args = [random_table(random, random.choice([1, 3, 3])) for _ in range(arity)]
        expected = [rational_value(op, point) for point in zip(*map(entries, args))]
        result = TABLES.apply(op, args)
        assert entries(result) == expected
        assert result.total(3) == sum(expected)


@pytest.mark.parametrize(("op", "constant"), [("/", "-2/3"), ("^", 0), ("^", 1), ("^", 256)])
def test_quotients_and_powers_by_a_constant(op, constant):
    values, constant = [mpq(-3, 2), mpq(0), mpq(5)], mpq(constant)
    result = TABLES.apply(op, [Table.of(values), TABLES.rational(constant)])
    assert entries(result) == [rational_value(op, [value, constant]) for value in values]


@pytest.mark.parametrize(
    ("op", "last"),
    [("/", [0]), ("/", [1, 2]), ("^", [-1]), ("^", ["1/2"]), ("^", [257]), ("^", [1, 2])],
)
def test_what_is_no_polynomial_of_low_degree_is_declined(op, last):
    with pytest.raises(Inapplicable, match="not piecewise polynomial"):
        TABLES.apply(op, [Table.of([mpq(1), mpq(2)]), Table.of(map(mpq, last))])


def test_a_factor_of_zero_does_not_hide_a_long_operand():
    long, zeros = Table.of([mpq(2**70)] * 3), Table.of([mpq(0)] * 3)
    for table in (product(long, zeros), combined([(mpq(0), long)]), combined([(2**70, zeros)])):
        assert entries(table) == [0, 0, 0]


def test_a_negative_weight_does_not_wrap():
    table = combined([(mpq(-(2**40)), Table.of([mpq(2**40), mpq(0), mpq(1)]))])
    assert entries(table) == [-(2**80), 0, -(2**40)]


def test_machine_integers_are_used_as_far_as_they_reach():
    assert integer_type(2**63 - 1, 10**9) is np.int64
    assert integer_type(2**63, 1) is object


@pytest.mark.parametrize(("bits", "most"), [(768, TABLE_BITS // 1024), (limits.NUMBER_BITS, 4095)])
def test_a_table_may_fill_its_room_and_no_more(bits, most):
    assert integer_type(2**bits - 1, most) is object
    for request in ((2**bits - 1, most + 1), (2**bits, most)):
        with pytest.raises(Inapplicable, match="too long"):
            integer_type(*request)


def test_a_long_constant_is_not_copied_to_too_many_points():
    with pytest.raises(Inapplicable, match="too long"):
        product(Table(np.ones(5000, np.int64)), TABLES.rational(mpq(2) ** 10**6))


def test_long_denominators_are_declined():
    tiny = mpq(1, 2**600000)
    with pytest.raises(Inapplicable, match="too long"):
        product(Table.of([tiny]), Table.of([tiny]))
    with pytest.raises(Inapplicable, match="too long"):
        Table.of([tiny * tiny])
