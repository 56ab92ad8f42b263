"""`hypercube`: the domain of a `fold`."""

from dataclasses import dataclass

from verify.api.measures.families import of_member
from verify.api.networks.families import OfEveryMember, parameters_beside
from verify.api.networks.folds import Folded, numbered
from verify.api.networks.programs import relabelled
from verify.api.notation.domains import Box
from verify.api.notation.numbers import to_formula
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Error, Piece
from verify.kernel.formula import Formula, variables_of


@dataclass(frozen=True)
class AnyHypercube:
    count: Formula
    side: Box

    def measure(
        self, norm: str, network: object, target: object, output: int | None
    ) -> OfEveryMember:
        if not (isinstance(network, Folded) and isinstance(target, Folded)):
            raise InputError("for any number of inputs, the network and the target must be folds")
        if output or not network.count == target.count == self.count:
            raise InputError("the network, the target and the domain need one count and one output")
        labels: dict[str, str] = {}
        blocks = [relabelled(each.block, labels) for each in (network, target)]
        ((low, high),) = self.side.parts[0].spans
        error = Error(blocks[0], blocks[1], (Piece(((low, high),)),), norm)
        return OfEveryMember(parameters_beside(()), error, of_member)


def hypercube(count: object, low: object = 0, high: object = 1) -> Box | AnyHypercube:
    """The inputs x1..x`count`, each from `low` to `high`. `count` may be a theorem's parameter."""
    with located("count"):
        number = to_formula(count, (), varying=True)
    if variables_of(number):
        return AnyHypercube(number, Box(x=(low, high)))
    return Box(**dict.fromkeys(numbered(number), (low, high)))
