"""A family of networks as data: first layers, a block for each k = start..m + offset, last layers.

Every member is built from this data, so a proof about the data is about those very networks.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import Inapplicable, InputError, located
from verify.kernel.fields import Json, choice, fields, integer, items, text
from verify.kernel.formula import Formula, Real, Variable, bits, call, substitute, variables_of
from verify.kernel.induction.series import decide_for_all, expand
from verify.kernel.network import Activation, Layer, Net
from verify.kernel.parser import NAME, parse_formula
from verify.kernel.reals import simplified
from verify.kernel.verdict import Verdict, conjunction

HOMOGENEOUS = ("relu", "identity")
_SECTIONS = ("first", "block", "last")


class Template(NamedTuple):
    """A dense layer whose entries are formulas."""

    weights: tuple[tuple[Formula, ...], ...]
    bias: tuple[Formula, ...]
    activations: tuple[str, ...]

    def entries(self) -> Iterator[Formula]:
        return (entry for row in (*self.weights, self.bias) for entry in row if entry != 0)

    def at(self, values: Mapping[str, mpq]) -> Layer:
        def number(entry: Formula) -> Real:
            return (
                entry if type(entry) is mpq else simplified(cast(Real, substitute(entry, values)))
            )

        rows = (((j, number(w)) for j, w in enumerate(row) if w != 0) for row in self.weights)
        return Layer(
            tuple(tuple(pair for pair in row if pair[1] != 0) for row in rows),
            tuple(map(number, self.bias)),
            tuple(map(Activation, self.activations)),
        )


@dataclass(frozen=True)
class Scheme:
    first: tuple[Template, ...]
    block: tuple[Template, ...]
    last: tuple[Template, ...]
    index: str
    start: int
    parameter: str
    offset: int
    least: int

    def __post_init__(self) -> None:
        if not (self.block and self.last and set(self.last[-1].activations) == {"identity"}):
            raise InputError(
                "a family needs a block, and last layers that end in an identity layer"
            )
        if self.index == self.parameter or not all(
            map(NAME.fullmatch, (self.index, self.parameter))
        ):
            raise InputError("the index and the parameter need two different names")
        if self.repeats(self.least) < 0:
            raise InputError(
                f"at {self.parameter} = {self.least} the range of {self.index} runs backwards"
            )
        for template in (*self.first, *self.last):
            if any(self.index in variables_of(entry) for entry in template.entries()):
                raise InputError(f"only the block may use {self.index}")
        layers = (*self.first, *self.block, *self.block, *self.last)
        if not all(
            each.weights and len(each.weights) == len(each.bias) == len(each.activations)
            for each in layers
        ):
            raise InputError("each layer needs units, with one bias and one activation for each")
        sizes = [self.inputs, *(len(each.bias) for each in layers)]
        if any(len(row) != size for each, size in zip(layers, sizes) for row in each.weights):
            raise InputError("each row needs one weight for each unit of the layer before it")

    @property
    def inputs(self) -> int:
        return len((*self.first, *self.block)[0].weights[0])

    def repeats(self, value: int) -> int:
        return value + self.offset - self.start + 1

    def before_last(self, value: int) -> list[Layer]:
        if value < self.least:
            raise InputError(f"{self.parameter} must be at least {self.least}, not {value}")
        if self.repeats(value) * sum(len(each.bias) for each in self.block) > limits.UNITS:
            raise InputError(f"a network may have at most {limits.UNITS} units")
        fixed = {self.parameter: mpq(value)}
        indices = range(self.start, value + self.offset + 1)
        latest = [t.at({**fixed, self.index: mpq(k)}) for k in indices[-1:] for t in self.block]
        numbers = (
            x for each in latest for x in (*each.bias, *(w for row in each.rows for _, w in row))
        )
        if (
            len(indices) * sum(bits(x) for x in numbers if isinstance(x, mpq))
            > 2 * limits.NETWORK_BITS
        ):
            raise InputError(f"the network's numbers would pass {limits.NETWORK_BITS} bits in all")
        repeated = [t.at({**fixed, self.index: mpq(k)}) for k in indices for t in self.block]
        return [*(template.at(fixed) for template in self.first), *repeated]

    def network(self, value: int) -> Net:
        last = [template.at({self.parameter: mpq(value)}) for template in self.last]
        return Net(self.inputs, (*self.before_last(value), *last))


def write_scheme(scheme: Scheme) -> Json:
    def written(template: Template) -> Json:
        return {
            "weights": [list(map(str, row)) for row in template.weights],
            "bias": list(map(str, template.bias)),
            "activation": list(template.activations),
        }

    return {k: list(map(written, v)) if k in _SECTIONS else v for k, v in vars(scheme).items()}


def read_scheme(document: object) -> Scheme:
    top = fields(document, "family", "first block last index start parameter offset least")
    names = text(top["index"], "index"), text(top["parameter"], "parameter")

    def formulas(value: object) -> tuple[Formula, ...]:
        return tuple(parse_formula(text(entry, "entry"), names) for entry in items(value, "row"))

    def template(value: object) -> Template:
        layer = fields(value, "layer", "weights bias activation")
        kinds = (choice(a, "activation", HOMOGENEOUS) for a in items(layer["activation"], "layer"))
        weights = tuple(map(formulas, items(layer["weights"], "weights")))
        return Template(weights, formulas(layer["bias"]), tuple(kinds))

    with located("family"):
        first, block, last = (tuple(map(template, items(top[s], s))) for s in _SECTIONS)
        start, offset, least = (
            integer(top[name], name, -limits.UNITS, limits.UNITS)
            for name in ("start", "offset", "least")
        )
        return Scheme(first, block, last, names[0], start, names[1], offset, least)


def _never_zero(entry: Formula) -> bool:
    terms = list(expand(entry))
    return len(terms) == 1 and not any(power for _, power, _ in terms[0])


def _count(scheme: Scheme, measure: str) -> Formula:
    def amount(templates: Sequence[Template]) -> int:
        if measure == "nonzero_parameters":
            if not all(_never_zero(entry) for each in templates for entry in each.entries()):
                raise Inapplicable("a weight may be zero for some values of the parameter")
            return sum(1 for each in templates for _ in each.entries())
        return len(templates) if measure == "depth" else sum(len(each.bias) for each in templates)

    once = (*scheme.first, *(scheme.last if measure == "nonzero_parameters" else scheme.last[:-1]))
    if measure == "width":
        outer, inner = (max((len(t.bias) for t in ts), default=0) for ts in (once, scheme.block))
        if inner > outer and scheme.repeats(scheme.least) == 0:
            raise Inapplicable("the first member, which has no block, is narrower than the others")
        return mpq(max(outer, inner))
    constant = amount(once) + amount(scheme.block) * scheme.repeats(0)
    return call(
        "+", call("*", mpq(amount(scheme.block)), Variable(scheme.parameter)), mpq(constant)
    )


def decide_size(
    scheme: Scheme, measure: str, relation: str, bound: Formula, tick: Callable[[], None]
) -> Verdict:
    """`measure` is depth, width, units, nonzero_parameters or largest_parameter."""
    least, label = {scheme.parameter: scheme.least}, measure.replace("_", " ")
    if measure != "largest_parameter":
        return decide_for_all(_count(scheme, measure), relation, bound, least, tick, label)
    if relation[0] != "<":
        raise Inapplicable("only upper bounds on the largest parameter are proved for all members")

    def largest(templates: Sequence[Template], values: Mapping[str, Formula]) -> Formula:
        sizes = {call("abs", substitute(e, values)): None for t in templates for e in t.entries()}
        return call("max", mpq(0), *sizes)

    outer = decide_for_all(
        largest((*scheme.first, *scheme.last), {}), relation, bound, least, tick, label
    )
    # Block k occurs in just the members m = k - offset + j, for j >= 0.
    later = call("+", Variable(scheme.index), Variable(scheme.parameter), mpq(-scheme.offset))
    values, ranges = {scheme.parameter: later}, {scheme.index: scheme.start, scheme.parameter: 0}
    inner = decide_for_all(
        largest(scheme.block, values), relation, substitute(bound, values), ranges, tick
    )
    if outer and not inner:
        # That range may reach below the least member, so a failure in it refutes nothing.
        raise Inapplicable("a weight of the block is not shown to stay within the bound")
    return replace(conjunction([outer, inner]) if inner else outer, parts=())
