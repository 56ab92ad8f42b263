"""`any_network`: a part that is known by its lemma alone."""

from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar, cast, overload

from verify.api.measures.families import formulas_of
from verify.api.measures.grids import AnyGrid, Cells, Grid
from verify.api.measures.quantities import sup_error
from verify.api.networks.builder import Expression, invoke
from verify.api.networks.network import Network, to_network
from verify.api.networks.nodes import Input, Node
from verify.api.networks.programs import Names, to_block
from verify.api.notation.domains import Domain, to_domain
from verify.api.notation.names import require_one_order
from verify.api.notation.numbers import to_formula
from verify.api.notation.parameters import setting
from verify.api.statements.statement import Statement
from verify.api.statements.symbols import Symbolic
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Block, Ends, Lipschitz, Oracle, Patchy
from verify.kernel.formula import ONE, ZERO, Formula, Real, variables_of
from verify.kernel.reals import compare

N = TypeVar("N", bound=Network)
_labels = count()


@dataclass(eq=False, repr=False)
class AnyNetwork(Network):
    formulas: tuple[Formula, ...]
    on: Domain
    within: Formula

    def met_by(self, network: Network) -> Statement:
        """The statement that `network`, which may be a family, is one of those that this stands
        for."""
        require_one_order(self.names, to_network(network).names)
        error = sup_error(network, list(map(_Written, self.formulas)), on=self.on)
        return error <= Symbolic(self.within, setting().parameters)


@dataclass
class _Written:
    formula: Formula


def _distance(given: object, place: str) -> Formula:
    with located(place):
        distance = to_formula(given, (), varying=True)
        if not variables_of(distance) and compare(cast(Real, distance), ZERO) == -1:
            raise InputError("it must not be negative")
    return distance


def _box(on: Domain, whose: str) -> tuple[Ends, ...]:
    if len(to_domain(on).parts) > 1 or on.parts[0].cuts:
        raise InputError(f"{whose} needs one box")
    return tuple((low, high) for low, high in on.parts[0].spans)


def _calling(network: N, oracle: Oracle) -> N:
    names = Names()
    nodes: dict[Node, str] = {Input(0, name): names.like(name) for name in oracle.body.inputs}
    network.program = to_block(nodes, invoke(oracle, [Expression({node: ONE}) for node in nodes]))[
        0
    ]
    network.names = oracle.body.inputs
    return network


class AnyFunction(Network):
    """A target that is known by its slopes alone."""

    def __call__(self, *point: Any) -> Any:
        """At a number too it is a value in a network, such as the height of a hat."""
        return self.apply(point)[0]


def any_function(*, on: Domain, lipschitz: object) -> Network:
    """Stands for every function on the box `on` that changes by at most `lipschitz` times the
    length of any step along an axis."""
    box, slope = _box(on, "any_function"), _distance(lipschitz, "lipschitz")
    oracle = Lipschitz((), (), Block(on.variables, (), (ZERO,)), f"f{next(_labels)}", box, slope)
    return _calling(AnyFunction.__new__(AnyFunction), oracle)


def _near_any_function(target: object, on: Domain | AnyGrid, within: object) -> Network:
    variables = on.variables if isinstance(on, AnyGrid) else to_domain(on).variables
    if not (isinstance(target, AnyFunction) and target.program and target.names == variables):
        raise InputError("on this domain, any_network needs an any_function of the same inputs")
    label, distance = f"f{next(_labels)}", _distance(within, "within")
    if isinstance(on, Cells | Grid | AnyGrid):
        cube = ((ZERO, ONE),) * len(variables)
        oracle: Oracle = Patchy((), (), target.program, label, cube, distance, *on.gaps)
    else:
        oracle = Oracle((), (), target.program, label, _box(on, "any_network"), distance)
    return _calling(Network.__new__(Network), oracle)


@overload
def any_network(formula: Network, *, on: object, within: object) -> Network: ...  # type: ignore[overload-overlap]
@overload
def any_network(formula: object, *, on: Domain, within: object) -> AnyNetwork: ...
def any_network(formula: object, *, on: Any, within: object) -> Network:
    """Stands for every function that is within `within` of `formula` (a list for several outputs)
    on the box `on`, and anything at all outside it. All its uses are of one such function.

    With an `any_function` for the formula, `on` may also be a `good_region`.
    """
    if isinstance(formula, AnyFunction) or isinstance(on, AnyGrid):
        return _near_any_function(formula, on, within)
    box, given = (
        _box(on, "any_network"),
        formula if isinstance(formula, list | tuple) else [formula],
    )
    with located("formula"):
        if not given or (body := formulas_of(given, (), on.variables)).lines:
            raise InputError("expected a short formula, or one for each output")
    distance = _distance(within, "within")
    oracle = Oracle((), (), body, f"f{next(_labels)}", box, distance)
    return _calling(AnyNetwork(body.outputs, on, distance), oracle)
