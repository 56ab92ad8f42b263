"""The rule `sum`: the supremum of a sum is at most the sum of the suprema.

Each group of terms is a lemma in the inputs that it reads. If no two groups share one, the bound
is sharp.
"""

from typing import NamedTuple

from verify.kernel.balls import RATIONALS, Extended
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE
from verify.kernel.frozen import locked
from verify.kernel.graph import NO_POLYNOMIAL, Graph, Residuals, residuals_of
from verify.kernel.intervals import plus
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import Form, Product, combined, difference, rational_of
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Problem, about
from verify.kernel.region import Part, Region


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


def group_of(ledger: Ledger, form: Form, sign: int) -> Group:
    """The supremum of sign * form, over the domain's boxes in the inputs that it reads."""
    graph, region = ledger.shared(terms_of).graph, ledger.problem.region
    read = [index for index in graph.cone(form) if 0 < index <= len(graph.inputs)] or [1]
    boxes = (Part(tuple(part.spans[index - 1] for index in read)) for part in region.parts)
    # Equal groups are one lemma, whichever inputs they read.
    domain = Region(tuple(f"u{k}" for k in range(len(read))), tuple(dict.fromkeys(boxes)))
    network = graph.subgraph([form], read, defined=True)
    return Group(read, about(network, domain, "max" if sign > 0 else "min"))


def _read_terms(graph: Graph, entry: object) -> Form:
    terms = (items(term, "terms", 2) for term in items(entry, "terms"))
    last = len(graph.nodes) - 1
    return combined((rational(c, "terms"), {integer(n, "terms", 0, last): ONE}) for n, c in terms)


def check_sum(ledger: Ledger, step: Json) -> Finding:
    fields(step, "sum", "rule output sign groups")
    problem, (graph, residuals) = ledger.problem, ledger.shared(terms_of)
    if not problem.is_extremum:
        raise Inapplicable(f"the rule sum does not bound the norm {problem.norm}")
    side = read_side(problem, step)
    groups = [fields(group, "groups", "terms lemma") for group in items(step["groups"], "groups")]
    forms = [_read_terms(graph, group["terms"]) for group in groups]
    rest = difference(residuals[side.output], combined((ONE, form) for form in forms))
    if (constant := rational_of(graph.opened(rest))) is None:
        raise Rejected("the groups do not add up to the residual")
    if not {*graph.partial} <= {*graph.cone(index for form in forms for index in form)}:
        raise Rejected("a value that may be undefined is in no group")
    lemmas = [
        ledger.lemma(group_of(ledger, form, side.sign).problem, group["lemma"])
        for form, group in zip(forms, groups)
    ]
    upper: Extended = side.sign * constant
    for lemma in lemmas:
        upper = plus(upper, lemma.upper)
    return Finding(
        method=methods_of("groups of terms", lemmas),
        uppers={side: upper},
        trusts=tuple({RATIONALS, *(name for lemma in lemmas for name in lemma.trusts)}),
        outline=(f"{len(forms)} group(s) of terms need {len(set(lemmas))} lemma(s)",),
    )
