"""What a bound on an L^p norm allows, and what samples suggest."""

from itertools import islice

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, precision
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO
from verify.kernel.integrals.masses import BITS, Integrand
from verify.kernel.intervals import Interval, rounded
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Form
from verify.kernel.reals import enclose_real
from verify.kernel.smooth.images import root
from verify.search.attempt import Attempt
from verify.search.refuting.batches import Batches
from verify.search.sampling import scattered

_SAMPLES, _SAMPLE_BITS = 32, 512


def mass_allowed(attempt: Attempt, integrand: Integrand) -> mpq:
    """The p-th power of the bound. Use inside `with precision(bits)`."""
    level = enclose_real(attempt.goal.bound or ZERO, 30)[0]
    if level <= 0:
        raise Inapplicable("")
    return mpq(integrand.power((level, level))[0])


def height_for(mass: Extended, measure: Extended, p: mpq) -> mpq:
    """The constant that has that mass on a set of that measure, or a little less."""
    if not (isinstance(mass, mpq) and isinstance(measure, mpq) and mass > 0 and measure > 0):
        return ZERO
    with precision(BITS):
        return mpq(rounded(root((mass / measure,) * 2, p), 48)[0])


def uncertainty(enclosure: Interval) -> Extended:
    low, high = enclosure
    return high - low if isinstance(low, mpq) and isinstance(high, mpq) else INFINITY


def steps_of(ledger: Ledger) -> list[object]:
    return [entry.step for entry in ledger.entries]


class Samples:
    """The nodes that the residual reads, at a few generic points of the domain."""

    def __init__(self, attempt: Attempt, integrand: Integrand) -> None:
        self.points = list(islice(scattered(attempt.problem.region), _SAMPLES))
        if not self.points:
            raise Inapplicable("")
        self._batches = Batches(integrand.graph, [integrand.form], _SAMPLE_BITS)
        self._values = self._batches.values(self.points)

    def of(self, form: Form) -> list[mpq]:
        return self._batches.of(self._values, form)

    def spread(self, form: Form) -> mpq:
        return max(values := self.of(form)) - min(values)
