"""Reads a property of either version, with every number exact.

The standard's own parser takes version 2.0 alone, and does its arithmetic in floats.
"""

import math
import re
from collections.abc import Iterable
from itertools import chain, combinations, pairwise, product
from pathlib import Path
from typing import TypeAlias

from gmpy2 import mpq

from verify.formats.files import read_unpacked
from verify.formats.vnnlib.syntax import Group, Term, read_groups
from verify.kernel import limits
from verify.kernel.dense.boxes import outer_ends
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.fields import rational
from verify.kernel.formula import ONE, ZERO, bits
from verify.kernel.network import Net
from verify.kernel.properties import Case, Condition, Property, column_names
from verify.kernel.region import Part, Region, Span

_Affine: TypeAlias = dict[int, mpq]  # by column
_Cases: TypeAlias = list[list[Condition]]  # any one list, in full
_CONSTANT = -1
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TENSOR = re.compile(r"([^\s\[]*)\s*(?:\[\s*([0-9]{1,9}(?:\s*,\s*[0-9]{1,9})*)?\s*\])?")
_REAL_TYPES = ("real", "float16", "bfloat16", "float32", "float64")
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "=": "!=", "!=": "="}
_SPELLINGS = {"==": "=", "distinct": "!="}
_MOST_CONDITIONS = limits.JSON_ENTRIES // 4


def _shown(term: Term) -> str:
    return quoted(term) if isinstance(term, str) else "a bracket"


def _operator(group: Group) -> tuple[str, list[Term]]:
    if not group.items or not isinstance(group.items[0], str):
        raise InputError("expected a name or an operator after '('")
    return group.items[0], group.items[1:]


def _tensor(term: Term) -> tuple[str, list[int]]:
    if not (isinstance(term, str) and (match := _TENSOR.fullmatch(term))):
        raise InputError(f"expected a name and whole numbers, as in X[0, 1]; found {_shown(term)}")
    return match[1], list(map(int, match[2].split(","))) if match[2] else []


def _sum(terms: Iterable[tuple[mpq, _Affine]]) -> _Affine:
    total: _Affine = {}
    for scale, form in terms:
        for column, c in form.items():
            total[column] = total.get(column, ZERO) + scale * c
    if max(map(bits, total.values()), default=0) > limits.NUMBER_BITS:
        raise InputError(f"a number passes the limit of {limits.NUMBER_BITS} bits")
    return {column: c for column, c in total.items() if c}


def _any_of(choices: Iterable[_Cases]) -> _Cases:
    cases, size = _Cases(), 0
    for choice in choices:
        cases += choice
        _require_few(size := size + len(choice) + sum(map(len, choice)))
    return cases


def _all_of(factors: list[_Cases]) -> _Cases:
    if not all(factors):
        return []
    count = 1
    for factor in factors:
        _require_few(count := count * len(factor))
    _require_few(sum(sum(map(len, factor)) * count // len(factor) for factor in factors))
    common = [each for factor in factors if len(factor) == 1 for each in factor[0]]
    choices = product(*(factor for factor in factors if len(factor) > 1))
    return [[*common, *chain.from_iterable(choice)] for choice in choices]


def _require_few(conditions: int) -> None:
    if conditions > _MOST_CONDITIONS:
        raise InputError(
            f"as an `or` of `and`s it passes the limit of {_MOST_CONDITIONS} conditions"
        )


def _compared(difference: _Affine, relation: str) -> _Cases:
    if relation == "=":
        return _all_of([_compared(difference, ">="), _compared(difference, "<=")])
    if relation == "!=":
        return _compared(difference, ">") + _compared(difference, "<")
    sign, strict = 1 if relation[0] == ">" else -1, len(relation) == 1
    terms = tuple(sorted((i, sign * c) for i, c in difference.items() if i != _CONSTANT))
    constant = sign * difference.get(_CONSTANT, ZERO)
    if terms:
        return [[Condition(terms, constant, strict)]]
    return [[]] if constant > 0 or (constant == 0 and not strict) else []


class _Reader:
    def __init__(self, net: Net) -> None:
        self._net = net
        self._tensors: dict[str, tuple[int, list[int]]] = {}  # first column and shape
        self._declared = {"input": 0, "output": 0}
        self._has_network = False
        self.line = 1

    def cases(self, commands: list[Group]) -> _Cases:
        asserted, is_asked = [], False
        for command in commands:
            self.line = command.line
            name, operands = _operator(command)
            is_asked |= name in ("check-sat", "exit")
            if name == "assert":
                if is_asked:
                    raise InputError("an assert after check-sat or exit is no part of the question")
                if len(operands) != 1:
                    raise InputError(f"assert takes one condition, not {len(operands)}")
                asserted.append(self._condition(operands[0], negated=False))
            else:
                self._declare(name, operands)
        self.line = 0
        for kind, count in (("input", self._net.inputs), ("output", self._net.outputs)):
            if self._declared[kind] != count:
                raise InputError(
                    f"it declares {self._declared[kind]} {kind}(s), and the network has {count}"
                )
        if not asserted:
            raise InputError("it asserts nothing")
        return _all_of(asserted)

    def _declare(self, name: str, operands: list[Term]) -> None:
        match name, operands:
            case ("declare-const", [str(variable), str(kind)]) | (
                "declare-fun",
                [str(variable), Group(items=[]), str(kind)],
            ):
                if not (match := re.fullmatch("([XY])_(0|[1-9][0-9]{0,8})", variable)):
                    raise InputError(
                        f"{quoted(variable)} is neither an input X_i nor an output Y_i"
                    )
                role = "input" if match[1] == "X" else "output"
                self._add(role, variable, kind, int(match[2]), [])
            case "declare-network", [str(), *parts]:
                if self._has_network:
                    raise InputError("a second network; a property of one network is supported")
                self._has_network = True
                for part in parts:
                    self._declare_tensor(part)
            case "vnnlib-version", [str(version)]:
                if not re.fullmatch(r"<[12]\.[0-9]+>", version):
                    raise InputError(f"versions <1.0> and <2.0> are read, not {quoted(version)}")
            case _ if name not in _IGNORED:
                raise InputError(f"the command {quoted(name)} is unknown or malformed")

    def _declare_tensor(self, part: Term) -> None:
        if isinstance(part, Group):
            self.line = part.line
        match part:
            case Group(items=["declare-input" | "declare-output" as what, str(name), *rest]) if (
                len(rest) == 1
            ):
                role, (kind, shape) = what.removeprefix("declare-"), _tensor(rest[0])
                self._add(role, name, kind, self._declared[role], shape)
            case Group(items=["declare-hidden" | "equal-to" | "isomorphic-to" as what, *_]):
                raise InputError(f"{what} is not supported")
            case _:
                raise InputError(
                    "expected (declare-input X real [2]) or (declare-output Y real [1]), "
                    "in the model's order and without ONNX names"
                )

    def _add(self, role: str, name: str, kind: str, place: int, shape: list[int]) -> None:
        start, count = (
            (0, self._net.inputs) if role == "input" else (self._net.inputs, self._net.outputs)
        )
        if kind.lower() not in _REAL_TYPES:
            raise InputError(f"{quoted(name)} must be real or a float, not {quoted(kind)}")
        if name in self._tensors or _NUMBER.fullmatch(name):
            raise InputError(f"the name {quoted(name)} is taken")
        if len(shape) > 32 or place + math.prod(shape) > count:
            raise InputError(f"{quoted(name)} does not fit: the network has {count} {role}(s)")
        self._tensors[name] = start + place, shape
        self._declared[role] += math.prod(shape)

    def _column(self, term: str) -> int:
        name, indices = _tensor(term)
        if name not in self._tensors:
            raise InputError(f"{quoted(name)} is neither a number nor a declared variable")
        start, shape = self._tensors[name]
        if len(indices) != len(shape) or any(i >= size for i, size in zip(indices, shape)):
            raise InputError(f"{quoted(term)} is no element of a tensor of shape {shape}")
        offset = 0
        for index, size in zip(indices, shape):
            offset = offset * size + index
        return start + offset

    def _value(self, term: Term) -> _Affine:
        if isinstance(term, str):
            if _NUMBER.fullmatch(term):
                return {_CONSTANT: number} if (number := rational(term, "number")) else {}
            return {self._column(term): ONE}
        self.line = term.line
        name, operands = _operator(term)
        if name not in ("+", "-", "*", "/") or len(operands) < 1 + (name == "/"):
            raise InputError(f"expected + - * or / with operands, found {quoted(name)}")
        first, *others = map(self._value, operands)
        if name in "+-":
            sign = ONE if name == "+" else -ONE
            return _sum([(ONE if others else sign, first), *((sign, each) for each in others)])
        for factor in others:
            if name == "*" and first.keys() <= {_CONSTANT}:
                first, factor = factor, first
            if not factor.keys() <= {_CONSTANT}:
                raise InputError(f"this use of {name} is not linear, which is not supported")
            if not factor and name == "/":
                raise InputError("division by zero")
            number = factor.get(_CONSTANT, ZERO)
            first = _sum([(number if name == "*" else 1 / number, first)])
        return first

    def _condition(self, term: Term, *, negated: bool) -> _Cases:
        if isinstance(term, str):
            if term not in ("true", "false"):
                raise InputError(f"expected a condition, found {quoted(term)}")
            return [[]] if (term == "true") != negated else []
        self.line = term.line
        name, operands = _operator(term)
        name = _SPELLINGS.get(name, name)
        if name == "not" and len(operands) == 1:
            return self._condition(operands[0], negated=not negated)
        if name in ("and", "or", "=>") and operands:
            premises = len(operands) - 1 if name == "=>" else 0
            parts = (
                self._condition(each, negated=negated != (index < premises))
                for index, each in enumerate(operands)
            )
        elif name in _OPPOSITE and len(operands) > 1:
            values, relation = (
                list(map(self._value, operands)),
                _OPPOSITE[name] if negated else name,
            )
            pairs = combinations(values, 2) if name == "!=" else pairwise(values)
            _require_few(len(values) ** 2 if name == "!=" else 0)
            parts = (_compared(_sum([(ONE, a), (-ONE, b)]), relation) for a, b in pairs)
        else:
            raise InputError(f"{quoted(name)} with {len(operands)} operand(s) is not a condition")
        return _all_of(list(parts)) if (name in ("or", "=>")) == negated else _any_of(parts)


def _box_and_rest(
    conditions: list[Condition], inputs: int
) -> tuple[Part, tuple[Condition, ...]] | None:
    """A closed box around the points that meet `conditions`, and those that it does not imply."""
    low: list[mpq | None] = [None] * inputs
    high = low.copy()
    rest, cuts = [], []
    for condition in conditions:
        terms, constant, strict = condition
        on_inputs = terms[-1][0] < inputs
        if on_inputs and len(terms) == 1:
            ((column, c),) = terms
            ends, end = low if c > 0 else high, -constant / c
            if (old := ends[column]) is None or (end > old) == (c > 0):
                ends[column] = end
        elif on_inputs:
            slopes = dict(terms)
            cuts.append((constant, *(slopes.get(column, ZERO) for column in range(inputs))))
        if strict or not on_inputs or len(terms) > 1:
            rest.append(condition)
    if cuts:
        outer = outer_ends(Part(tuple(map(Span, low, high)), tuple(cuts)))
        low, high = ([end if isinstance(end, mpq) else None for end in ends[1:]] for ends in outer)
    if any(a is not None and b is not None and a > b for a, b in zip(low, high)):
        return None
    return Part(tuple(map(Span, low, high))), tuple(dict.fromkeys(rest))


def _grouped(net: Net, cases: _Cases) -> Property:
    """Boxes with the same conditions form a region, and conditions on the same region a case."""
    _require_few(len(cases) * net.inputs)
    boxes: dict[tuple[Condition, ...], dict[Part, None]] = {}
    for conditions in cases:
        if (found := _box_and_rest(conditions, net.inputs)) is not None:
            boxes.setdefault(found[1], {})[found[0]] = None
    if not boxes:
        raise InputError("the domain is empty: the conditions conflict whatever the network is")
    options: dict[tuple[tuple[Part, ...], bool], list[tuple[Condition, ...]]] = {}
    for option, parts in boxes.items():
        options.setdefault((tuple(parts), any(c.strict for c in option)), []).append(option)
    names = tuple(column_names(net)[: net.inputs])
    return Property(
        net, tuple(Case(Region(names, parts), tuple(each)) for (parts, _), each in options.items())
    )


def read_property(path: Path, net: Net) -> Property:
    data, reader = read_unpacked(path), _Reader(net)
    with located(str(path)):
        try:
            commands = read_groups(data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise InputError(
                f"byte {error.start}: not UTF-8 text; save the file as UTF-8"
            ) from None
        try:
            return _grouped(net, reader.cases(commands))
        except InputError as error:
            raise InputError(
                f"line {reader.line}: {error}" if reader.line else str(error)
            ) from None
