"""`any_network`: a part that is known by its lemma alone."""

from dataclasses import dataclass
from itertools import count
from typing import cast

from verify.api.measures.families import formulas_of
from verify.api.measures.quantities import sup_error
from verify.api.networks.builder import Expression, Input, Node, invoke
from verify.api.networks.network import Network
from verify.api.networks.programs import Names, to_block
from verify.api.notation.domains import Domain, to_domain
from verify.api.notation.numbers import to_formula
from verify.api.statements.statement import Statement
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Oracle
from verify.kernel.formula import ONE, ZERO, Formula, Real, variables_of
from verify.kernel.reals import compare

_labels = count()


@dataclass(eq=False, repr=False)
class AnyNetwork(Network):
    formulas: tuple[Formula, ...]
    on: Domain
    within: Formula

    def met_by(self, network: Network) -> Statement:
        """The statement that `network`, which may be a family, is one of those that this stands
        for."""
        return sup_error(network, list(map(_Written, self.formulas)), on=self.on) <= _Written(
            self.within
        )


@dataclass
class _Written:
    formula: Formula


def any_network(formula: object, *, on: Domain, within: object) -> AnyNetwork:
    """Stands for every function that is within `within` of `formula` (a list for several outputs)
    on the box `on`, and anything at all outside it. All its uses are of one such function."""
    on, given = to_domain(on), formula if isinstance(formula, list | tuple) else [formula]
    if len(on.parts) > 1 or on.parts[0].cuts:
        raise InputError("any_network needs one box")
    with located("formula"):
        if not given or (body := formulas_of(given, (), on.variables)).lines:
            raise InputError("expected a short formula, or one for each output")
    with located("within"):
        distance = to_formula(within, (), varying=True)
        if not variables_of(distance) and compare(cast(Real, distance), ZERO) == -1:
            raise InputError("it must not be negative")
    box = tuple((low, high) for low, high in on.parts[0].spans)
    oracle = Oracle((), (), body, f"f{next(_labels)}", box, distance)
    names = Names()
    nodes: dict[Node, str] = {Input(0, name): names.like(name) for name in on.variables}
    result = AnyNetwork(body.outputs, on, distance)
    result.program = to_block(nodes, invoke(oracle, [Expression({node: ONE}) for node in nodes]))[0]
    result.names = on.variables
    return result
