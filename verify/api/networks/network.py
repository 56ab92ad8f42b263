"""The network as users hold it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from functools import cached_property, wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from gmpy2 import mpq

from verify.api.networks.blueprints import applied_networks, origin_of
from verify.api.networks.builder import Expression, apply_network, as_expression, invoke
from verify.api.networks.families import OfEveryMember, parameters_beside
from verify.api.networks.layers import WrittenLayer
from verify.api.networks.layout import lay_out
from verify.api.networks.members import net_of
from verify.api.networks.nodes import Input
from verify.api.networks.programs import Names, block_of_net, is_family, to_block
from verify.api.notation.names import split_names
from verify.api.notation.numbers import Number, is_varying, to_list, to_reals, to_weight, to_whole
from verify.api.statements.exact import (
    Count,
    Exact,
    Numbers,
    count,
    from_real,
    is_zero,
    largest,
    magnitude,
)
from verify.api.statements.provenance import Provenance
from verify.api.statements.statement import Statement
from verify.formats.networks import load_network, save_network, way_in
from verify.kernel.balls import Extended
from verify.kernel.display import Displayed
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.families.family import Block, Error, Parameter, Piece, Size, Theorem, Use
from verify.kernel.floats.program import derived_from
from verify.kernel.formula import ZERO, Call, Real, call
from verify.kernel.network import Layer, Net
from verify.search.evaluation.values import enclose_outputs, exact_outputs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_MOST_TERMS, _MOST_LEVELS = 10**6, 200
T = TypeVar("T")


def _size(measure: Callable[[Network], T]) -> Callable[[Network], T]:
    """Of a family, it is a quantity to compare with a formula."""

    @wraps(measure)
    def size(network: Network) -> T:
        if network.program is None:
            return measure(network)
        return network._of_every_member(network.program, measure.__name__)  # type: ignore[no-any-return]

    return size


class Network(Displayed):
    """An exact, immutable, fully connected network: `Network([x, y], [relu(x - y) + y])`."""

    names: tuple[str, ...] = ()  # empty if the inputs have no names
    program: Block | None = None  # of a family, which has no `net`
    parameters: tuple[Parameter, ...] = ()  # of a family that is not a theorem's

    @cached_property
    def net(self) -> Net:
        raise InputError(
            "this is a family of networks, of which errors and sizes can be stated; "
            "for anything else take one member, as with --set"
        )

    def __init__(
        self, inputs: Iterable[Expression], outputs: Iterable[Expression | Number]
    ) -> None:
        if isinstance(inputs, Expression) or isinstance(outputs, Expression):
            raise InputError("give the inputs and the outputs as lists: Network([x], [y])")
        nodes = [_input_node(value) for value in to_list(inputs, "inputs")]
        values = [as_expression(value) for value in to_list(outputs, "outputs")]
        if len(set(nodes)) < len(nodes) or not values:
            raise InputError("a network needs distinct inputs and at least one output")
        names = tuple(node.name for node in nodes)
        self.names = names if len(set(names)) == len(names) else ()
        if is_family(values):
            self.program = to_block(dict(zip(nodes, map(Names().like, names))), values)[0]
            return
        self.net = lay_out(nodes, values)
        applied = applied_networks(values)
        origin, source = origin_of(nodes, values, applied), derived_from(*applied)
        if origin is not None or source is not None:
            self.net = replace(self.net, origin=origin, source=source)

    @staticmethod
    def of_program(program: Block, names: tuple[str, ...] = ()) -> Network:
        network = Network.__new__(Network)
        network.program, network.names = program, names
        return network

    @classmethod
    def of(cls, net: Net, names: tuple[str, ...] = ()) -> Network:
        network = cls.__new__(cls)
        network.net, network.names = net, names
        return network

    @classmethod
    def from_layers(cls, layers: Iterable[WrittenLayer], *, inputs: int | None = None) -> Network:
        """From `layer(...)`s, first to last. `inputs` is needed if the first one is sparse."""
        written = to_list(layers, "layers")
        if not written or not all(isinstance(each, WrittenLayer) for each in written):
            raise InputError("expected a list of layer(weights, bias, activation)")
        inputs = written[0].columns if inputs is None else to_whole(inputs, "inputs", 1)
        if inputs is None:
            raise InputError("the first layer is sparse, so give the number of inputs")
        sizes = [inputs, *(len(each.layer.rows) for each in written)]
        for index, (each, size) in enumerate(zip(written, sizes)):
            if each.columns not in (None, size):
                raise InputError(
                    f"layers[{index}]: {each.columns} weight(s) a row for {size} incoming value(s)"
                )
        return cls.of(Net(inputs, tuple(each.layer for each in written)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Network:
        if not isinstance(path, str | PathLike):
            raise InputError(f"expected a file's path, found {quoted(path)}{way_in(path)}")
        return cls.of(load_network(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        save_network(self.net, Path(path))

    def to_sympy(self, *names: Any) -> Any:
        """The output in these SymPy symbols, or real ones of these names; a list for several."""
        from verify.search.evaluation.symbolic import network_to_sympy

        default = self.names or [f"x{index}" for index in range(self.net.inputs)]
        symbols = all(getattr(name, "is_Symbol", False) for name in names)
        given = names if symbols else split_names(names)
        outputs = network_to_sympy(self.net, self._checked(given or default))
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        if self.program is not None:
            return f"<Family of networks: {self.inputs} input(s), {self.outputs} output(s)>"
        sizes = f"depth {self.depth}, width {self.width}"
        return f"<Network: {self.inputs} input(s), {self.outputs} output(s), {sizes}>"

    @overload
    def __call__(self, *point: Number) -> Exact: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *point: Expression | Number) -> Expression: ...
    def __call__(self, *point: Expression | Number) -> Any:
        """The output, exact at numbers and a part of a larger network at expressions.

        Several outputs come as a tuple.
        """
        symbolic = any(isinstance(value, Expression) for value in point)
        if not symbolic and (self.program or any(map(is_varying, point))):
            return self._at_every_member(self._checked(point))
        values = self.apply(point) if symbolic else self.evaluate(point)  # type: ignore[arg-type]
        return values[0] if len(values) == 1 else tuple(values) if symbolic else values

    def _at_every_member(self, point: Sequence[Any]) -> Any:
        def of_member(theorem: Theorem) -> Statement:
            error = cast(Error, theorem.subject)
            at = cast("list[Real]", [low for low, _ in error.domain[0].box])
            value = Network.of(net_of(error.network, {})).evaluate(at)[error.output or 0]
            return value._compared(theorem.relation, theorem.bound)

        block, box = (
            self.program or block_of_net(self.net),
            Piece(tuple((x, x) for x in map(to_weight, point))),
        )
        zero, parameters = Block(block.inputs, (), (ZERO,)), parameters_beside(self.parameters)
        errors = (Error(block, zero, (box,), "max", output) for output in range(self.outputs))
        values = tuple(OfEveryMember(parameters, error, of_member) for error in errors)
        return values[0] if len(values) == 1 else values

    def _checked(self, point: Sequence[Any]) -> Sequence[Any]:
        given = to_list(point, "one value for each input")
        if len(given) != (size := len(self.program.inputs) if self.program else self.net.inputs):
            raise InputError(f"the network has {size} input(s), not {len(given)}")
        return point if isinstance(point, Sized) else given

    def apply(self, arguments: Sequence[Expression | Number]) -> list[Expression]:
        values = list(map(as_expression, self._checked(arguments)))
        if self.parameters:
            raise InputError(f"call the family with its {self.parameters[0].name} first")
        if self.program is None:
            return apply_network(self.net, values)
        return invoke(Use((), (), self.program), values)

    def _of_every_member(self, program: Block, kind: str) -> Any:
        return OfEveryMember(
            parameters_beside(self.parameters), Size(program, kind), size_of_member
        )

    def evaluate(self, point: Sequence[Number]) -> Numbers[Exact]:
        """Every output at `point`, exactly; as a formula where it is irrational."""
        at = to_reals(self._checked(point))
        values, origin = exact_outputs(self.net, at), Provenance.of(at)
        return Numbers(from_real(_manageable(value), "output", origin) for value in values)

    def enclose(self, point: Sequence[Number], digits: int = 15) -> list[tuple[Extended, Extended]]:
        """Proved bounds below and above on every output at `point`."""
        return enclose_outputs(
            self.net, to_reals(self._checked(point)), to_whole(digits, "digits", 1)
        )

    def evaluate_numpy(self, points: ArrayLike, dtype: DTypeLike = "float64") -> NDArray[Any]:
        """Rounded outputs at many points: shape (n, inputs) gives (n, outputs)."""
        from verify.search.evaluation.floats import batch_outputs

        return batch_outputs(self.net, points, dtype)

    def evaluate_mpmath(self, point: Sequence[Any], digits: int = 50) -> list[Any]:
        """Rounded outputs as `mpf`s, computed with `digits` decimal digits throughout."""
        from verify.search.evaluation.multiprecision import mpmath_outputs

        given = [x if hasattr(x, "_mpf_") else to_reals([x])[0] for x in self._checked(point)]
        return mpmath_outputs(self.net, given, to_whole(digits, "digits", 1))

    @property
    def inputs(self) -> Count:
        return count(len(self.program.inputs) if self.program else self.net.inputs, "inputs")

    @property
    def outputs(self) -> Count:
        return count(len(self.program.outputs) if self.program else self.net.outputs, "outputs")

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of unit, such as ("gate z*z2", "relu"); identity units are left out."""
        return self.net.kinds

    @property
    def widths(self) -> Numbers[Count]:
        """The size of each hidden layer."""
        return Numbers(count(len(layer.rows), "layer width") for layer in self.net.hidden)

    @property
    @_size
    def depth(self) -> Count:
        """The number of hidden layers."""
        return count(len(self.net.hidden), "depth")

    @property
    @_size
    def width(self) -> Count:
        """The size of the largest hidden layer."""
        return count(max((len(layer.rows) for layer in self.net.hidden), default=0), "width")

    @property
    @_size
    def units(self) -> Count:
        return count(sum(len(layer.rows) for layer in self.net.hidden), "hidden units")

    @property
    @_size
    def nonzero_parameters(self) -> Count:
        # An irrational weight can be 0 without looking it, as sqrt(2) - sqrt(2) is.
        return count(
            sum(not is_zero(each) for each in self.net.parameters()), "non-zero parameters"
        )

    @property
    @_size
    def largest_parameter(self) -> Exact:
        """The largest absolute value of a weight or bias."""
        return from_real(largest(list(map(magnitude, self.net.parameters()))), "largest parameter")

    @property
    def layers(self) -> list[tuple[list[list[Exact]], list[Exact], list[str]]]:
        """(weights, bias, activations) of each layer, dense, as `layer` takes them."""
        if any(each.others for each in self.net.activations):
            raise InputError("a gate has several rows of weights; save the network to see them")
        sizes, layers = [self.net.inputs, *(len(each.rows) for each in self.net.layers)], []
        for (rows, bias, activations), size in zip(self.net.layers, sizes):
            weights = [[from_real(r.get(j, ZERO)) for j in range(size)] for r in map(dict, rows)]
            layers.append((weights, list(map(from_real, bias)), [a.name for a in activations]))
        return layers

    def layer_norms(self, norm: str = "inf") -> Numbers[Exact]:
        """Per weight matrix: operator norm "inf" or "1", "frobenius", or "max" over the entries."""
        label = f"{norm}-norm of layer"
        layers = enumerate(self.net.layers)
        return Numbers(from_real(_matrix_norm(layer, norm), f"{label} {i}") for i, layer in layers)


def to_network(given: object) -> Network:
    if isinstance(given, Network):
        return given
    advice = "; make one with Network([x], [value])" if isinstance(given, Expression) else ""
    advice += "; unpack the list with *" if isinstance(given, list | tuple) else ""
    raise InputError(f"expected a Network, found {quoted(given)}{advice}{way_in(given)}")


def _manageable(value: Real) -> Real:
    """A unit's formula recurs wherever it is read, so that an output's can grow exponentially."""
    pending = [(value, 0)]
    for _ in range(_MOST_TERMS):
        term, level = pending.pop()
        if level > _MOST_LEVELS:
            break
        if isinstance(term, Call):
            pending += [(argument, level + 1) for argument in term.constant_args]
        if not pending:
            return value
    raise TooLarge(
        f"an exact output would be a formula of over {_MOST_TERMS} terms or {_MOST_LEVELS} levels; "
        "use enclose for proved bounds, or evaluate_mpmath"
    )


def _input_node(value: Expression) -> Input:
    if isinstance(value, Expression) and value.offset == 0 and len(value.terms) == 1:
        ((node, weight),) = value.terms.items()
        if isinstance(node, Input) and weight == 1:
            return node
    raise InputError("each input of a network must come unchanged from inputs(...)")


def _matrix_norm(layer: Layer, norm: str) -> Real:
    rows = [*layer.rows, *(row for each in layer.activations for row, _ in each.others)]
    entries = [(i, j, weight) for i, row in enumerate(rows) for j, weight in row]
    if norm == "frobenius":
        return call("sqrt", sum((weight * weight for _, _, weight in entries), mpq(0)))
    if norm not in ("inf", "1", "max"):
        raise InputError(f"unknown layer norm {norm!r}; known: inf, 1, frobenius, max")
    sums: dict[object, Real] = {}
    for i, j, weight in entries:
        group = {"inf": i, "1": j, "max": (i, j)}[norm]
        sums[group] = sums.get(group, ZERO) + magnitude(weight)
    return largest(list(sums.values()))


def size_of_member(theorem: Theorem) -> Statement:
    size = cast(Size, theorem.subject)
    measured = getattr(Network.of(net_of(size.network, {})), size.kind)
    return cast(Statement, measured._compared(theorem.relation, theorem.bound))
