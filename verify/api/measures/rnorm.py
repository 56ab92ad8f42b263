"""The R-norm, on the usual domains and on balls."""

from collections.abc import Callable
from dataclasses import replace

from gmpy2 import mpq

from verify.api.measures.computed import Computed
from verify.api.measures.quantities import Quantity, measure
from verify.api.measures.residuals import Residual, residual, to_variables
from verify.api.networks.network import Network
from verify.api.networks.sign_sums import SignSum
from verify.api.notation.domains import Domain
from verify.api.notation.numbers import Number, to_real
from verify.kernel.calculators.finite.signs import Ensemble
from verify.kernel.calculators.measured import KINKS, Measured
from verify.kernel.errors import InputError, located
from verify.kernel.formula import ZERO, Real
from verify.kernel.problem import Problem
from verify.kernel.reals import compare
from verify.kernel.shallow.constants import greatest
from verify.kernel.shallow.rnorm import (
    METHOD,
    Kinks,
    kinks_in_ball,
    kinks_in_region,
    norm_of,
    trusts_of,
)

_LABELS = {"rnorm": "R-norm of {} over {}", "kinks": "number of kinks of {} inside {}"}


class Ball:
    """Ball(3, "sqrt(3)") is the Euclidean ball about 0 in x1, x2, x3; Ball("x y") names them."""

    def __init__(self, variables: int | str, radius: Number = 1) -> None:
        self.variables = to_variables(variables)
        with located("radius"):
            self.radius = to_real(radius)
            if compare(self.radius, ZERO) != 1:
                raise InputError(f"expected a positive number, found {self.radius}")

    def __repr__(self) -> str:
        return f"the ball of radius {self.radius} in R^{len(self.variables)}"

    def measure(self, norm: str, network: object, target: object, output: int | None) -> Computed:
        """What `r_norm(network, target, on=self)` and `kink_count` return."""
        if norm not in _LABELS:
            raise InputError("on a ball, only r_norm and kink_count are computed; use a Box")
        given = residual(network, target, self.variables, output)

        def compute(tick: Callable[[], None]) -> Measured:
            if isinstance(given.network, Ensemble) and given.target == (ZERO,):
                planes, total = given.network.kinks_in_ball(self.radius, tick)
                value = total if norm == "rnorm" else mpq(planes)
                method = f"{METHOD}, pairing each sign vector with its opposite"
                profile = given.network.profile.parameters()
                trusts = trusts_of(given.problem, self.radius, value, *profile)
                return Measured(value, value, method, None, trusts)
            problem = _written_out(given)
            return _measured(norm, problem, kinks_in_ball(problem, self.radius, tick), self.radius)

        return Computed(_LABELS[norm].format(given, self), compute, KINKS, given)


def _written_out(given: Residual) -> Problem:
    network, target = given.network, given.target
    return replace(
        given.problem,
        network=network.expanded() if isinstance(network, Ensemble) else network,
        target=target.expanded() if isinstance(target, Ensemble) else target,
    )


def _measured(norm: str, problem: Problem, outputs: list[Kinks], *compared: Real) -> Measured:
    value = greatest(norm_of(kinks) if norm == "rnorm" else mpq(len(kinks)) for kinks in outputs)
    return Measured(value, value, METHOD, None, trusts_of(problem, value, *compared))


def _on_region(
    network: Network | SignSum, target: object, on: Domain, output: int | None
) -> Quantity:
    network = network.network() if isinstance(network, SignSum) else network
    target = target.network() if isinstance(target, SignSum) else target
    return measure("rnorm", network, target, on, output)


def r_norm(
    network: Network | SignSum, target: object = 0, *, on: Domain | Ball, output: int | None = None
) -> Quantity | Computed:
    """The R-norm of network - target on a convex domain: the least sum of |a| with which units
    a * relu(b.x + c), |b| = 1, and a free affine part make up that function there."""
    if isinstance(on, Ball):
        return on.measure("rnorm", network, target, output)
    return _on_region(network, target, on, output)


def kink_count(
    network: Network | SignSum, target: object = 0, *, on: Domain | Ball, output: int | None = None
) -> Computed:
    """The number of hyperplanes across which a shallow network - target bends inside the domain:
    the fewest ReLU units that, with a free affine part, make up that function there."""
    if isinstance(on, Ball):
        return on.measure("kinks", network, target, output)
    if not isinstance(norm := _on_region(network, target, on, output), Quantity):
        raise InputError("kink_count needs one network, not a family")
    problem = norm.problem
    given = Residual(problem.network, problem.target, problem)

    def compute(tick: Callable[[], None]) -> Measured:
        return _measured("kinks", problem, kinks_in_region(problem, tick))

    return Computed(_LABELS["kinks"].format(given, on), compute, KINKS, given)
