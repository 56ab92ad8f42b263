"""`repeat`: a loop whose number of steps may be a formula in the parameters."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gmpy2 import mpq

from verify.api.networks.builder import Expression, as_expression, invoke, own_units
from verify.api.networks.nodes import Input, Node
from verify.api.networks.programs import Names, relabelled, to_block
from verify.api.notation.domains import comparisons
from verify.api.notation.numbers import to_formula, to_list, to_whole
from verify.api.notation.parameters import Setting, on_symbols, setting, steps_to_make, within
from verify.api.statements.exact import count
from verify.api.statements.symbols import Symbolic
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, located, quoted
from verify.kernel.families.family import Block, Loop, Parameter
from verify.kernel.formula import ONE, Formula, Variable, call, substitute, variables_of

Step = Callable[..., Any]
_SHORT = 3  # a loop of so few steps is written out, even in a theorem


class _Unsteady(InputError):
    """One run of the step does not stand for all."""


def hints_from(conditions: Iterable[str], names: Sequence[str]) -> tuple[tuple[Formula, bool], ...]:
    """Each formula that a condition says is at least 0, or with True, is 0."""
    hints: dict[Formula, bool] = {}
    for condition in conditions:
        pairs = list(comparisons(condition, [*names, *setting().values]))
        for place, (larger, smaller) in enumerate(pairs):
            if (smaller, larger) not in pairs[:place]:
                gap = larger if smaller == 0 else call("+", larger, call("neg", smaller))
                values = {k: v for k, v in setting().values.items() if k not in names}
                hints[substitute(gap, values)] = (smaller, larger) in pairs
    return tuple(hints.items())


def _stepped(step: Step, index: object, state: Sequence[Expression]) -> list[Expression]:
    result = step(index, *state)
    values = (
        [result] if isinstance(result, Expression) else to_list(result, "values of the next state")
    )
    if len(values) != len(state):
        raise InputError(f"the step was given {len(state)} value(s), but returned {len(values)}")
    return list(map(as_expression, values))


def _wishes(step: Step, size: int) -> list[str]:
    """The names of the index and the state, as the step has them."""
    try:
        signature = inspect.signature(step)
        signature.bind(*range(size + 1))
    except ValueError:
        return ["k", *["s"] * size]
    except TypeError:
        raise InputError(
            f"the step must take the index k and the {size} value(s) of the state"
        ) from None
    named = [p.name for p in signature.parameters.values() if p.kind is not p.VAR_POSITIONAL]
    return [*(named or ["k"]), *["s"] * size][: size + 1]


def _with_index(name: str, value: Formula) -> Setting:
    """In a theorem, a formula may name the index as the step does, unless the name is taken."""
    outer = setting()
    if not outer.values or name in ("e", "pi"):
        return outer
    if name in outer.values:
        return outer._replace(hidden=outer.hidden | {name})
    return outer._replace(values={name: value, **outer.values})


def _traced(
    step: Step, state: Sequence[Expression], times: Formula, invariant: Sequence[str]
) -> list[Expression]:
    # In an invariant, the first value of a state s would hide a parameter s_0.
    wishes, names = _wishes(step, len(state)), Names(n.removesuffix("_0") for n in setting().values)
    # In a formula, such an index would pass for an activation's argument or slope, or for exp(1).
    stem = "k" if wishes[0].lstrip("_") in ("z", "slope", "e") else wishes[0]
    index, *own = map(names.like, (stem, *wishes[1:]))
    nodes: dict[Node, str] = {Input(0, name): name for name in own}
    inner = _with_index(wishes[0], Variable(index))
    inner = inner._replace(
        values={**inner.values, index: Variable(index)},
        indices=(*inner.indices, Parameter(index, whole=True, low=ONE, high=times)),
    )

    def run() -> tuple[Block, list[Node]]:
        with on_symbols(inner), own_units():
            given = [Expression({node: ONE}) for node in nodes]
            after = _stepped(step, Symbolic(Variable(index), inner.parameters), given)
            return to_block(nodes, after, since=min(node.serial for node in nodes))

    (body, carried), (again, carried_again) = run(), run()
    if (relabelled(body, {}), carried) != (relabelled(again, {}), carried_again):
        raise _Unsteady(
            "called twice with the same index and state, the step did different things; "
            "it must keep nothing between steps but its state"
        )
    # An invariant has the step's own names, and may name an input that starts the state.
    meant = dict(zip(wishes, (index, *own))) | {
        f"{w}_0": f"{name}_0" for w, name in zip(wishes[1:], own)
    }
    meant = {name: name for name in body.inputs} | meant
    for name, first in zip(own, state):
        if (
            first.offset == 0
            and list(first.terms.values()) == [ONE]
            and isinstance(node := min(first.terms, key=id), Input)
        ):
            meant.setdefault(node.name, f"{name}_0")
    with located("invariant"):
        renamed = {wish: Variable(name) for wish, name in meant.items()}
        hints = tuple(
            (substitute(f, renamed), is_zero) for f, is_zero in hints_from(invariant, list(meant))
        )
    loop = Loop(tuple(own), (), body, index, times, hints)
    return invoke(loop, [*state, *(Expression({node: ONE}) for node in carried)])


def repeat(
    step: Step, state: Iterable[Any], *, times: object, invariant: str | Iterable[str] = ()
) -> tuple[Expression, ...]:
    """The state after `step(k, *state)` has replaced it for k = 1..times. Its units are its own: an
    equal one outside the loop is another unit.

    Where `times` is a formula in parameters, a proof finds what holds after each step. If it does
    not, `invariant` says so, in conditions such as "0 <= t <= 1" on the step's own names.
    """
    if not callable(step) or isinstance(state, Expression):
        raise InputError(
            f"expected repeat(step, (first, values), times=...), found {quoted((step, state))}"
        )
    values = list(map(as_expression, to_list(state, "first values")))
    conditions = [invariant] if isinstance(invariant, str) else to_list(invariant, "conditions")
    if not values:
        raise InputError("the state needs at least one value")
    with located("times"):
        number = steps_to_make(to_formula(times, (), varying=True))
    if variables_of(number):
        return tuple(_traced(step, values, number, conditions))
    if (last := to_whole(number, "times", 0)) > limits.UNITS:
        raise TooLarge(f"a loop may have at most {limits.UNITS} steps")
    if setting().parameters and last > _SHORT:
        try:
            return tuple(_traced(step, values, mpq(last), conditions))
        except InputError as error:
            # Otherwise the step may look at k, as into a list of coefficients.
            if conditions or isinstance(error, _Unsteady):
                raise
    name = _wishes(step, len(values))[0]
    with own_units():
        for index in range(1, last + 1):
            with within(_with_index(name, mpq(index))):
                values = _stepped(step, count(index, "k"), values)
    return tuple(values)
