"""Network minus target on a domain that is no `Region`: what balls and finite sets share."""

from typing import NamedTuple

from verify.api.measures.quantities import measure
from verify.api.networks.network import Network
from verify.api.networks.sign_sums import SignSum, to_dimension
from verify.api.notation.domains import Reals
from verify.kernel.calculators.finite.signs import Ensemble
from verify.kernel.errors import InputError
from verify.kernel.formula import Formula
from verify.kernel.network import Net, zero_network
from verify.kernel.problem import Problem

_LONGEST_TARGET = 80


def to_variables(given: int | str) -> tuple[str, ...]:
    """3 stands for "x1 x2 x3"."""
    if isinstance(given, str):
        return Reals(given).variables
    return tuple(f"x{j}" for j in range(1, to_dimension(given) + 1))


class Residual(NamedTuple):
    """`problem` is on the whole space, and has a zero network in the place of each `SignSum`."""

    network: Net | Ensemble
    target: Net | Ensemble | tuple[Formula, ...]
    problem: Problem

    @property
    def details(self) -> object:
        """The target in full, which the text may shorten, and the order of the inputs."""
        formulas = list(map(str, self.target)) if isinstance(self.target, tuple) else None
        return formulas, self.problem.region.variables

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.network.profile if isinstance(self.network, Ensemble) else self.network).kinds

    def __str__(self) -> str:
        output = self.problem.output
        network = "net" if output is None else f"net[{output}]"
        if not isinstance(self.target, tuple):
            return f"{network} - other net"
        if all(formula == 0 for formula in self.target):
            return network
        text = ", ".join(map(str, self.target))
        text = text if len(text) <= _LONGEST_TARGET else f"{text[:40]}...{text[-20:]}"
        return f"{network} - ({text})" if set(text) & set("+-,") else f"{network} - {text}"


def _stand_in(function: object) -> object:
    if not isinstance(function, SignSum):
        return function
    return Network.of(zero_network(function.ensemble.inputs, 1))


def residual(
    network: object, target: object, variables: tuple[str, ...], output: int | None
) -> Residual:
    """Checks the arguments as any other quantity does."""
    if not isinstance(checked := _stand_in(network), Network):
        raise InputError(f"expected a Network or a SignSum, found {type(network).__name__}")
    problem = measure("sup", checked, _stand_in(target), Reals(*variables), output).problem
    if not problem.is_extremum:
        raise InputError(
            "a derivative that jumps may have no value at single points; measure it on a box"
        )
    return Residual(
        network.ensemble if isinstance(network, SignSum) else problem.network,
        target.ensemble if isinstance(target, SignSum) else problem.target,
        problem,
    )
