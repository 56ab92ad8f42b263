"""What is measured: a norm of network minus target over a region."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.formula import ZERO, Formula, may_be_undefined, uses, variables_of
from verify.kernel.network import RELU_DERIVATIVE, Net
from verify.kernel.norms import Norm, norm_named
from verify.kernel.region import Region

T = TypeVar("T")


class Side(NamedTuple):
    """One quantity among those whose largest is sought: for an extremum, max of sign * residual."""

    output: int
    sign: int


@dataclass(frozen=True)
class Problem:
    network: Net
    target: tuple[Formula, ...] | Net  # one formula or network output per selected output
    region: Region
    norm: str
    output: int | None = None

    def __post_init__(self) -> None:
        net, names = self.network, self.region.variables
        if self.measure.pointwise and any(RELU_DERIVATIVE in n.activations for n in self.networks):
            object.__setattr__(self, "norm", f"ess{self.norm}")
        if len(names) != net.inputs:
            raise InputError(f"the network has {net.inputs} input(s), the domain {len(names)}")
        if self.output is not None and not 0 <= self.output < net.outputs:
            raise InputError(f"no output {self.output}: they run from 0 to {net.outputs - 1}")
        if isinstance(self.target, Net):
            given = self.target.outputs
            if self.target.inputs != net.inputs:
                raise InputError(
                    f"the network has {net.inputs} input(s), the target {self.target.inputs}"
                )
        else:
            given = len(self.target)
            if unknown := set().union(*map(variables_of, self.target)) - set(names):
                raise InputError(f"the target uses {min(unknown)}, which the domain does not name")
            if "pi" in names and any(uses(formula, "pi") for formula in self.target):
                raise InputError("the target uses the constant pi, but an input has that name")
        if given != self.outputs:
            raise InputError(f"{self.outputs} output(s) need as many targets, not {given}")

    @property
    def outputs(self) -> int:
        return self.network.outputs if self.output is None else 1

    @property
    def networks(self) -> tuple[Net, ...]:
        return (self.network, self.target) if isinstance(self.target, Net) else (self.network,)

    @property
    def measure(self) -> Norm:
        return norm_named(self.norm)

    @property
    def is_extremum(self) -> bool:
        return self.measure.pointwise

    @property
    def may_be_undefined(self) -> bool:
        formulas = () if isinstance(self.target, Net) else self.target
        return any(map(may_be_undefined, formulas)) or any(
            net.may_be_undefined for net in self.networks
        )

    @property
    def sides(self) -> list[Side]:
        """The value is the largest over these sides; for an infimum, minus that."""
        signs = self.measure.signs
        return list({self.side(k, sign): None for k in range(self.outputs) for sign in signs})

    def side(self, output: int, sign: int) -> Side:
        """The one that covers sign * residual, for a sign of the norm."""
        return Side(output, sign if self.measure.pointwise or self.measure.is_signed else 1)

    def residuals(self, algebra: Algebra[T], inputs: Sequence[T]) -> list[T]:
        """Network minus target, for each selected output."""
        return self.less_target(algebra, inputs, algebra.network(self.network, inputs))

    def less_target(self, algebra: Algebra[T], inputs: Sequence[T], outputs: list[T]) -> list[T]:
        if self.output is not None:
            outputs = [outputs[self.output]]
        if isinstance(self.target, Net):
            targets = algebra.network(self.target, inputs)
        else:
            values = dict(zip(self.region.variables, inputs))
            targets = [algebra.formula(formula, values) for formula in self.target]
        return [
            algebra.apply("+", [a, algebra.apply("neg", [b])]) for a, b in zip(outputs, targets)
        ]

    def __str__(self) -> str:
        residual = "net" if self.output is None else f"net[{self.output}]"
        if isinstance(self.target, Net):
            residual += " - other net"
        elif any(formula != 0 for formula in self.target):
            targets = ", ".join(map(str, self.target))
            bare = not any(symbol in targets for symbol in "+-,")
            residual += f" - {targets}" if bare else f" - ({targets})"
        text = self.measure.text.format(residual)
        if self.measure.euclidean and self.outputs > 1:
            text = f"largest {self.measure.text.format(f'any one output of {residual}')}"
        if type(self.network) is Net and any(a.own is not None for a in self.network.activations):
            text += f" (with units {', '.join(self.network.kinds)})"
        return f"{text} over {self.region}"


def about(network: Net, region: Region, norm: str) -> Problem:
    """The norm of `network` itself, as a lemma about a piece of a graph has it."""
    return Problem(network, (ZERO,) * network.outputs, region, norm)
