"""The rule `sum`: the supremum of a sum is at most the sum of the suprema.

Each group of terms is a lemma in the inputs that it reads. If no two groups share one, the bound
is sharp.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, RATIONALS
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE
from verify.kernel.frozen import locked
from verify.kernel.graph import NO_POLYNOMIAL, Graph, Residuals, residuals_of
from verify.kernel.intervals import Interval, add
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import Form, Product, combined, difference, rational_of
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Part, Region, Strips


class Group(NamedTuple):
    inputs: list[int]  # as nodes
    problem: Problem


def terms_of(ledger: Ledger) -> Residuals:
    """Use as `ledger.shared(terms_of)`: the residuals, with irrational factors multiplied out."""
    graph, roots = ledger.shared(residuals_of)
    if graph.degree(index for root in roots for index in root) < NO_POLYNOMIAL:
        return Residuals(graph, list(map(graph.opened, roots)))
    graph = graph.clone()

    def spread(index: int) -> Form:
        if isinstance(node := graph.nodes[index], Product):
            for factor, other in ((node.left, node.right), (node.right, node.left)):
                if graph.real(factor) is not None:
                    terms = graph.opened(other).items()
                    return combined((c, graph.product(factor, {each: ONE})) for each, c in terms)
        return {index: ONE}

    forms = [combined((c, spread(i)) for i, c in graph.opened(root).items()) for root in roots]
    return Residuals(locked(graph), forms)


def group_on(graph: Graph, region: Region, form: Form, norm: str) -> Group:
    """The norm of `form`, over the domain's boxes in the inputs that it reads."""
    read = [index for index in graph.cone(form) if 0 < index <= len(graph.inputs)] or [1]
    boxes = (Part(tuple(part.spans[index - 1] for index in read)) for part in region.parts)
    # Equal groups are one lemma, whichever inputs they read.
    strips = tuple(region.strips[index - 1] for index in read if region.strips)
    domain = Region(tuple(f"u{k}" for k in range(len(read))), tuple(dict.fromkeys(boxes)), strips)
    return Group(read, about(graph.subgraph([form], read, defined=True), domain, norm))


def group_of(ledger: Ledger, form: Form, sign: int) -> Group:
    """The supremum of sign * form, or its essential one if the problem's is."""
    norm = ("" if ledger.problem.is_extremum else "ess") + ("max" if sign > 0 else "min")
    return group_on(ledger.shared(terms_of).graph, ledger.problem.region, form, norm)


def are_separate(problem: Problem, groups: Sequence[Group]) -> bool:
    """Whether their inputs vary independently."""
    read, (part, *others) = [j for group in groups for j in group.inputs], problem.region.parts
    return len(read) == len(set(read)) and not (others or part.cuts)


def read_terms(graph: Graph, entry: object) -> Form:
    terms = (items(term, "terms", 2) for term in items(entry, "terms"))
    last = len(graph.nodes) - 1
    return combined((rational(c, "terms"), {integer(n, "terms", 0, last): ONE}) for n, c in terms)


def read_groups(
    ledger: Ledger, step: Json, side: Side, optional: str = ""
) -> tuple[list[Form], list[Json], mpq]:
    """Their forms, their entries in the step, and the constant that they leave of the residual."""
    graph, residuals = ledger.shared(terms_of)
    entries = [
        fields(each, "groups", "terms lemma", optional) for each in items(step["groups"], "groups")
    ]
    forms = [read_terms(graph, entry["terms"]) for entry in entries]
    rest = difference(residuals[side.output], combined((ONE, form) for form in forms))
    if (constant := rational_of(graph.opened(rest))) is None:
        raise Rejected("the groups do not add up to the residual")
    if not {*graph.partial} <= {*graph.cone(index for form in forms for index in form)}:
        raise Rejected("a value that may be undefined is in no group")
    return forms, entries, constant


def check_sum(ledger: Ledger, step: Json) -> Finding:
    """An essential supremum has no witness, so separate groups bound it from below too."""
    fields(step, "sum", "rule output sign groups")
    problem = ledger.problem
    if not (problem.is_extremum or problem.measure.is_signed):
        raise Inapplicable(f"the rule sum does not bound the norm {problem.norm}")
    side = read_side(problem, step)
    forms, entries, constant = read_groups(ledger, step, side)
    groups = [group_of(ledger, form, side.sign) for form in forms]
    lemmas = [ledger.lemma(group.problem, each["lemma"]) for group, each in zip(groups, entries)]
    offset: Interval = (side.sign * constant, side.sign * constant)
    lower, upper = reduce(add, ((each.lower, each.upper) for each in lemmas), offset)
    box = problem.region.parts[0]
    is_solid = box.is_rational and all(low != high for low, high in box.spans)
    is_solid &= not any(map(Strips.fills, problem.region.strips, box.spans))
    is_sharp = is_solid and not problem.is_extremum and are_separate(problem, groups)
    return Finding(
        method=methods_of("groups of terms", lemmas),
        uppers={side: upper},
        lower=lower if is_sharp else -INFINITY,
        trusts=tuple({RATIONALS, *(name for lemma in lemmas for name in lemma.trusts)}),
        outline=(f"{len(forms)} group(s) of terms need {len(set(lemmas))} lemma(s)",),
    )
