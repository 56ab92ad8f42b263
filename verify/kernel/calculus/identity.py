"""The rule `identity`: the error equals its normal form, so a lemma on that gives both bounds."""

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, precision
from verify.kernel.calculus.inequalities import BITS, Inequality
from verify.kernel.calculus.normal import normal_form
from verify.kernel.calculus.tie import as_rejection
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields, integer
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form
from verify.kernel.problem import Problem, about


def in_normal_form(ledger: Ledger, *, expanded: bool) -> Problem:
    problem, (source, residuals) = ledger.problem, ledger.shared(residuals_of)
    # The two agree on the box alone, which says nothing of a derivative across a face.
    if problem.measure.orders != (0,) or problem.region.parts[1:]:
        raise Inapplicable("an identity serves a norm without derivatives, on one part")
    graph, roots = Graph(len(source.inputs), ledger.tick), list[Form]()
    with precision(BITS), as_rejection():
        whole = Inequality(source.clone(), {}, problem.region.parts[0].spans)
        if not whole.is_defined:
            raise Inapplicable("a function is not shown to be defined")
        for residual in residuals:
            net = source.subgraph([residual], defined=True)
            normal, value = normal_form(net, whole.sides, ledger.tick, expanded=expanded)
            written = normal.written(value)
            roots += graph.network(normal.graph.subgraph([written], defined=True), graph.inputs)
    return about(graph.subgraph(roots), problem.region, problem.norm)


def check_identity(ledger: Ledger, step: Json) -> Finding:
    fields(step, "identity", "rule expanded lemma")
    expanded = bool(integer(step["expanded"], "expanded", 0, 1))
    lemma = ledger.lemma(in_normal_form(ledger, expanded=expanded), step["lemma"])
    return Finding(
        method=f"identities, then {'; '.join(lemma.methods) or 'nothing'}",
        uppers=dict(lemma.uppers),
        lower=lemma.lower if lemma.has_points else -INFINITY,
        witness=lemma.witness,
        exact=lemma.exact,
        trusts=tuple(sorted({RATIONALS, BALLS, *lemma.trusts}, reverse=True)),
        outline=tuple(lemma.outline),
    )
