"""Binary floating-point formats, and rounding to them in exact arithmetic."""

from collections.abc import Callable
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import Call, Formula, Real, Variable, variables_of
from verify.kernel.network import Activation, Layer, Net, Row
from verify.kernel.reals import enclose_at, precisions

MOST_BITS = 2**13
_WIDEST_EXPONENT = 2**14 - 1  # that of IEEE quadruple precision
_TWO = mpq(2)


class Overflow(InputError):
    """A number is too large for a format."""


class FloatFormat(NamedTuple):
    """An IEEE 754 binary format, subnormals included. `bits` counts the leading bit too."""

    name: str
    bits: int
    most_exponent: int

    @property
    def roundoff(self) -> mpq:
        """u: rounding moves a number x by at most u*|x| + `underflow`."""
        return _TWO**-self.bits

    @property
    def underflow(self) -> mpq:
        """Half of the least positive number."""
        return _TWO ** (1 - self.most_exponent - self.bits)

    @property
    def largest(self) -> mpq:
        return (1 - self.roundoff) * _TWO ** (self.most_exponent + 1)

    def spacing(self, value: mpq) -> mpq:
        """The gap between the numbers of the format in the binade of `value`."""
        top, bottom, least = abs(value.numerator), value.denominator, 1 - self.most_exponent
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top < bottom << exponent if exponent > 0 else top << -exponent < bottom
        binade = max(exponent, least) if top else least
        return _TWO ** (binade + 1 - self.bits)

    def _nearest(self, value: Extended) -> Extended:
        if isinstance(value, float):
            return value
        spacing = self.spacing(value)
        steps = value / spacing
        whole, rest = steps.numerator // steps.denominator, steps.numerator % steps.denominator
        # Adding the parity breaks a tie towards the even neighbour, and changes nothing else.
        nearest = spacing * (whole + (2 * rest + whole % 2 > steps.denominator))
        if nearest.numerator.bit_length() - nearest.denominator.bit_length() > self.most_exponent:
            return INFINITY if value > 0 else -INFINITY
        return nearest

    def round_enclosed(self, enclose: Callable[[int], tuple[Extended, Extended]]) -> mpq:
        """Round the number that `enclose(precision)` encloses. Rounding is monotone, so it is
        enough that both ends round alike."""
        for bits in precisions(self.bits + 32):
            low, high = enclose(bits)
            if (nearest := self._nearest(low)) == self._nearest(high):
                return self._finite(nearest)
        raise InputError(f"cannot be told from a point midway between two {self.name} numbers")

    def round(self, value: Real) -> mpq:
        """The nearest number of the format, ties to even. Raises `Overflow` if that is infinite."""
        if isinstance(value, mpq):
            return self._finite(self._nearest(value))
        return self.round_enclosed(lambda bits: enclose_at(value, bits))

    def holds(self, value: Real) -> bool:
        return isinstance(value, mpq) and self._nearest(value) == value

    def is_within(self, other: "FloatFormat") -> bool:
        return self.bits <= other.bits and self.most_exponent <= other.most_exponent

    def _finite(self, value: Extended) -> mpq:
        if isinstance(value, float):
            raise Overflow(f"a number overflows {self.name}")
        return value


FORMATS = {
    each.name: each
    for each in (
        FloatFormat("float16", 11, 15),
        FloatFormat("bfloat16", 8, 127),
        FloatFormat("float32", 24, 127),
        FloatFormat("float64", 53, 1023),
    )
}


def float_format(given: object) -> FloatFormat:
    """A format by name, or by its number of significant bits with a 15-bit exponent."""
    if isinstance(given, str) and given in FORMATS:
        return FORMATS[given]
    if isinstance(given, int) and 2 <= int(given) <= MOST_BITS:
        return FloatFormat(f"{int(given)}-bit precision", int(given), _WIDEST_EXPONENT)
    raise InputError(
        f"unknown float format {quoted(given)}; known: {', '.join(FORMATS)}, "
        f"or a number of bits from 2 to {MOST_BITS}"
    )


def round_network(
    net: Net, form: FloatFormat, note: Callable[[Real, mpq], None] = lambda *_: None
) -> Net:
    """`net` with each weight, bias, slope and constant of an own formula rounded. `note` sees each
    before and after. `Overflow` names the unit."""

    def number(value: Real) -> mpq:
        note(value, nearest := form.round(value))
        return nearest

    def affine(row: Row, bias: Real) -> tuple[Row, Real]:
        weights = ((column, number(weight)) for column, weight in row)
        return tuple(pair for pair in weights if pair[1] != 0), number(bias)

    def formula(part: Formula) -> Formula:
        if isinstance(part, Call) and variables_of(part):
            return Call(part.op, tuple(map(formula, part.args)))
        return part if isinstance(part, Variable) else number(part)

    def activation(given: Activation) -> Activation:
        if given.own is None:
            return Activation(given.name, number(given.slope))
        return Activation.of(formula(given.own), given.mapped(affine).others)

    layers = []
    for index, layer in enumerate(net.layers):
        units = []
        for unit, (row, bias, given) in enumerate(zip(*layer)):
            with located(f"the parameters of layers[{index}], unit {unit}"):
                units.append((*affine(row, bias), activation(given)))
        layers.append(Layer(*zip(*units)))
    return Net(net.inputs, tuple(layers))
