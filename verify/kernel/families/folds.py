"""The rule `fold`: a bound for any number of inputs, by induction over the tree that joins them.

For a subtree with n leaves, network and target both lie in range(n), and differ by at most gap(n).
If the target's step has no partial derivative above `slope`, it turns two gaps into at most slope
times their sum, to which the error of the network's step is added. Without a slope, the range is
the target's alone, and one lemma follows both steps with the two gaps as further inputs.
"""

from collections.abc import Callable
from typing import NamedTuple

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import (
    Block,
    Ends,
    Error,
    Fold,
    Parameter,
    Piece,
    Theorem,
    Use,
    may_jump,
)
from verify.kernel.families.members import ends_with
from verify.kernel.fields import Json, fields, items, text
from verify.kernel.formula import ONE, ZERO, Formula, Variable, call, substitute, variables_of
from verify.kernel.parser import parse_formula

LEAVES, _SIDES = "leaves", ("left_leaves", "right_leaves")
_JOINED = "left_value", "right_value", "left_gap", "right_gap", "joined_value"


class Folded(NamedTuple):
    leaf: Block
    fold: Fold


def folded(block: Block) -> Folded:
    fold = block.lines[-1] if block.lines else None
    if not isinstance(fold, Fold) or block.outputs != (Variable(fold.names[0]),):
        raise Inapplicable("the network and its target must both be folds")
    return Folded(Block(block.inputs, block.lines[:-1], fold.arguments), fold)


def _error(network: Block, target: Block | None, box: tuple[Ends, ...], norm: str) -> Error:
    target = target or Block(network.inputs, (), (ZERO,))
    if network.inputs != target.inputs:
        raise Rejected("the two steps must have the same inputs")
    return Error(network, target, (Piece(box),), norm)


def _shifted(body: Block, *, reads_gaps: bool) -> Block:
    """Of two values and their gaps."""
    a, b, c, d, result = map(Variable, _JOINED)
    arguments = (call("+", a, c), call("+", b, d)) if reads_gaps else (a, b)
    return Block(_JOINED[:-1], (Use(_JOINED[-1:], arguments, body),), (result,))


def obligations(theorem: Theorem, error: Error, step: Json) -> list[Theorem]:
    """Together they give the theorem."""
    (leaf, fold), (ideal_leaf, ideal) = folded(error.network), folded(error.target)
    ((box, cuts), *others), names = error.domain, [each.name for each in theorem.parameters]
    if others or cuts or error.norm != "sup":
        raise Inapplicable("the rule fold is for the largest error on a cube")
    inner = (variables_of(formula) for block in theorem.blocks for formula in block.formulas())
    if LEAVES in names or {*_SIDES, *_JOINED} & set(names).union(*inner):
        needed = ", ".join((LEAVES, *_SIDES, *_JOINED))
        raise Inapplicable(f"the rule fold needs the names {needed}")
    if (fold.count, fold.is_chain) != (ideal.count, ideal.is_chain):
        raise Inapplicable("the two folds must have the same count and shape")
    if any(may_jump(formula, set(names)) for formula in ideal.body.formulas()):
        raise Inapplicable("the target's step may jump, so its slopes say nothing")

    def read(written: object, known: list[str]) -> Formula:
        return parse_formula(text(written, "formula"), known)

    gap = read(step["gap"], [*names, LEAVES])
    low, high = (
        None if end == infinite else read(end, [*names, LEAVES])
        for end, infinite in zip(items(step["range"], "range", 2), ("-inf", "inf"))
    )
    sides = Variable(_SIDES[0]), ONE if fold.is_chain else Variable(_SIDES[1])
    first, left, right, whole, last = (
        {LEAVES: n} for n in (ONE, *sides, call("+", *sides), fold.count)
    )
    pair = ends_with((low, high), left), ends_with((low, high), right)
    gaps, own = (substitute(gap, left), substitute(gap, right)), substitute(gap, whole)
    claims: list[tuple[Error | Formula, str, Formula]] = [
        (fold.count, ">=", ONE),
        (call("floor", fold.count), "==", fold.count),
        (substitute(gap, last), "<=", theorem.bound),
        (_error(leaf, ideal_leaf, box, "sup"), "<=", substitute(gap, first)),
    ]
    sizes = [Parameter(name, whole=True, low=ONE) for name in _SIDES]
    if "slope" in step:
        slope, ranged = read(step["slope"], names), ((leaf, ideal_leaf), (ideal.body, fold.body))
        own = call("+", own, call("neg", call("*", slope, call("+", *gaps))))
        claims += [
            (_error(ideal.body, None, pair, "partial"), "<=", slope),
            (_error(fold.body, ideal.body, pair, "sup"), "<=", own),
        ]
        if (start := pair[0][0]) is not None and (end := pair[0][1]) is not None:
            claims.append((start, "<", end))  # slopes say nothing on a flat box
    else:
        shifts = tuple((call("neg", each), each) for each in gaps)
        steps = _shifted(fold.body, reads_gaps=True), _shifted(ideal.body, reads_gaps=False)
        claims.append((_error(*steps, (*pair, *shifts), "sup"), "<=", own))
        ranged = ((ideal_leaf, ideal_leaf), (ideal.body, ideal.body))
        rooms = (call("+", fold.count, call("neg", taken)) for taken in (ONE, sides[0]))
        sizes = [each._replace(high=room) for each, room in zip(sizes, rooms)]
    for blocks, on, size in zip(ranged, (box, pair), (first, whole)):
        for end, norm, relation in zip(ends_with((low, high), size), ("min", "max"), (">=", "<=")):
            if end is not None:
                claims += [
                    (_error(b, None, on, norm), relation, end) for b in dict.fromkeys(blocks)
                ]

    def quantified(subject: Error | Formula, relation: str, bound: Formula) -> Theorem:
        ends = (
            (end for ends in subject.domain[0].box for end in ends)
            if isinstance(subject, Error)
            else [subject]
        )
        used = set().union(*(variables_of(f) for f in (bound, *ends) if f is not None))
        used |= variables_of(sizes[1].high or ZERO) if _SIDES[1] in used else set()
        more = (each for each in sizes if each.name in used)
        return Theorem((*theorem.parameters, *more), subject, relation, bound)

    return [quantified(*each) for each in claims]


def check_fold(case: Case, step: Json, prove: Callable[[Theorem, object], None]) -> frozenset[int]:
    fields(step, "fold", "rule range gap lemmas", "slope")
    lemmas = obligations(case.theorem, case.error, step)
    for lemma, steps in zip(lemmas, items(step["lemmas"], "lemmas", len(lemmas))):
        prove(lemma, steps)
    low, high = step["range"]
    case.note(f"a subtree has values from {low} to {high}, and errs by at most {step['gap']}")
    return frozenset((0,) if case.theorem.bound == 0 else (-1, 0))  # no error is below 0
