"""Errors of families: of networks, targets or domains that depend on parameters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from gmpy2 import mpq

from verify.api.networks.builder import Expression, as_expression
from verify.api.networks.families import OfEveryMember, parameters_beside
from verify.api.networks.members import net_of
from verify.api.networks.network import Network, size_of_member
from verify.api.networks.programs import block_of_net, is_family, relabelled, to_block, with_inputs
from verify.api.networks.targets import input_nodes
from verify.api.notation.domains import Domain
from verify.api.notation.names import require_one_order
from verify.api.notation.numbers import is_varying, to_formula
from verify.api.notation.parameters import setting
from verify.api.statements.statement import Comparison, Statement
from verify.api.statements.symbols import joined
from verify.kernel.certificate import read_problem, write_problem
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Block, Error, Piece, Size, Theorem, Unit
from verify.kernel.families.members import region_of
from verify.kernel.formula import ZERO, Call, Formula, Real, substitute
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network
from verify.kernel.problem import Problem
from verify.kernel.verdict import Verdict
from verify.search.options import Options

_LONGEST_FORMULA = 2000


def as_replayed(problem: Problem) -> Problem:
    """The problem that its certificate will give back. Rounding in balls follows the shape of a
    formula, which arithmetic or SymPy may have built otherwise than the parser does."""
    net = problem.network
    if net.is_rational and isinstance(problem.target, Net) and problem.target.is_rational:
        return problem
    with suppress(InputError):  # too large for a certificate, but not for a proof
        if not net.is_rational:
            net = replace(read_network(write_network(net)), origin=net.origin, source=net.source)
        return read_problem(net, write_problem(problem))
    return problem


def is_of_family(network: Network, target: object, on: Domain) -> bool:
    given = target if isinstance(target, list | tuple) else [target]
    written = [
        each for each in given if not isinstance(each, Expression | Network) and not callable(each)
    ]
    return (
        any(getattr(each, "program", None) is not None for each in (network, target))
        or is_family([each for each in given if isinstance(each, Expression)])
        or on.is_varying
        or any(is_varying(each, on.variables) for each in written)
    )


def _block(network: Network, names: Sequence[str]) -> Block:
    if len(names) != network.inputs:
        raise InputError(f"the network has {network.inputs} input(s), the domain {len(names)}")
    return with_inputs(network.program or block_of_net(network.net), names)


def _length(formula: Formula, lengths: dict[str, int]) -> int:
    if isinstance(formula, Call):
        return 1 + sum(_length(arg, lengths) for arg in formula.args)
    return 1 if isinstance(formula, mpq) else lengths.get(formula.name, 1)


def _as_formulas(block: Block) -> Block:
    """If it has units alone, and their formulas are short."""
    values: dict[str, Formula] = {}
    lengths: dict[str, int] = {}
    for line in block.lines:
        if not isinstance(line, Unit) or len(block.lines) > 40:
            return block
        lengths[line.name] = _length(line.formula, lengths)
        if lengths[line.name] > _LONGEST_FORMULA:
            return block
        values[line.name] = substitute(line.formula, values)
    return Block(block.inputs, (), tuple(substitute(each, values) for each in block.outputs))


def formulas_of(
    given: Sequence[Any], own: Sequence[str], names: Sequence[str], more: Sequence[str] = ()
) -> Block:
    """From expressions, whose inputs go by the names `own` or `names`, or from formulas."""
    if any(isinstance(each, Expression) for each in given):
        values = list(map(as_expression, given))
        return _as_formulas(to_block(dict(zip(input_nodes(values, own, names), names)), values)[0])
    return Block(
        tuple(names), (), tuple(to_formula(each, [*names, *more], varying=True) for each in given)
    )


def _target(target: object, network: Network, names: Sequence[str], outputs: int) -> Block:
    if isinstance(target, Network):
        require_one_order(tuple(names), network.names, target.names)
        return _block(target, names)
    given: Sequence[Any] = target if isinstance(target, list | tuple) else [target]
    block = formulas_of(given, network.names, names, [each.name for each in network.parameters])
    is_zero = given is not target and block.outputs == (ZERO,)
    return block._replace(outputs=block.outputs * outputs) if is_zero else block


def of_member(theorem: Theorem) -> Statement:
    error = cast(Error, theorem.subject)
    target = net_of(error.target, {}) if error.target.lines else error.target.outputs
    problem = Problem(net_of(error.network, {}), target, region_of(error), error.norm, error.output)
    return Comparison(as_replayed(problem), theorem.relation, cast(Real, theorem.bound))


def decide_member(theorem: Theorem, options: Options) -> Verdict:
    """Of a theorem about a network, with no parameter left."""
    of_subject = size_of_member if isinstance(theorem.subject, Size) else of_member
    return of_subject(theorem).decide(options)


def of_every_value(problem: Problem) -> OfEveryMember:
    """For a bound that depends on the parameters, where nothing else does."""
    if problem.region.strips:
        raise InputError("on a domain with strips, a bound cannot depend on a parameter")
    target = Network.of(problem.target) if isinstance(problem.target, Net) else problem.target
    network = Network.of(problem.network)
    return family_error(problem.norm, network, target, Domain(problem.region), problem.output)


def family_error(
    norm: str, network: Network, target: object, on: Domain, output: int | None
) -> OfEveryMember:
    if network.names and set(network.names) == set(on.variables):
        if isinstance(target, Network) and set(target.names) != set(on.variables):
            # It is the domain that names this target's inputs, in its own order.
            with located("target"):
                require_one_order(network.names, on.variables)
        on = on.ordered(network.names)
    require_one_order(network.names, names := on.variables)
    if taken := set(names) & setting().values.keys():
        raise InputError(f"{min(taken)} names both an input and a parameter")
    if output is not None and output >= network.outputs:
        raise InputError(f"no output {output}: they run from 0 to {network.outputs - 1}")
    outputs, labels = int(network.outputs) if output is None else 1, dict[str, str]()
    block = relabelled(_block(network, names), labels)
    with located("target"):
        goal = relabelled(_target(target, network, names, outputs), labels)
    if len(goal.outputs) != outputs:
        raise InputError(f"{outputs} output(s) need as many targets, not {len(goal.outputs)}")
    if norm == "lipschitz" and outputs > 1:
        raise InputError("the Lipschitz constant is that of one output; pick one with output=")
    pieces = tuple(
        Piece(tuple((low, high) for low, high in spans), cuts) for spans, cuts in on.parts
    )
    own = joined(network.parameters, target.parameters if isinstance(target, Network) else ())
    return OfEveryMember(
        parameters_beside(own), Error(block, goal, pieces, norm, output), of_member
    )
