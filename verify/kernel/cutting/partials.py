"""The rule `partials`: a norm of derivatives, from a lemma on each of them as a function."""

import math
from itertools import combinations_with_replacement

from gmpy2 import mpq

from verify.kernel.cutting.integrals import Share, finding_of, volume_of
from verify.kernel.cutting.powers import Total, norm_of, root_of
from verify.kernel.cutting.split import require_defined
from verify.kernel.cutting.sums import group_on
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields, items
from verify.kernel.formula import ONE
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, combined
from verify.kernel.norms import sobolev_name
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.problem import about

MOST_PARTIALS = 1000


def partials_of(ledger: Ledger, output: int) -> list[Share]:
    """By order, and then by the inputs; for a Euclidean norm, just the sum of their squares."""
    problem, (source, roots) = ledger.problem, ledger.shared(residuals_of)
    norm, region, inputs = problem.measure, problem.region, problem.network.inputs
    if not any(norm.orders) or math.comb(inputs + max(norm.orders), inputs) > MOST_PARTIALS:
        raise Inapplicable(f"the rule partials does not bound the norm {problem.norm}")
    if (volume := volume_of(region)) and region.parts[0].cuts:
        raise Inapplicable("the domain is no box")
    require_defined(ledger)
    if max(norm.orders) > smoothness(source, [roots[output]]) + 1:
        raise Inapplicable("a function may jump, so its slopes do not tell how it varies")
    graph = source.clone()
    along = [Derivatives(graph, axis) for axis in range(inputs)]
    known: dict[tuple[int, ...], Form] = {(): roots[output]}
    for order in range(1, max(norm.orders) + 1):
        if graph.partial[len(source.partial) :]:
            # The lemmas ignore single points, at which a lower derivative might jump.
            require_defined(ledger.lemma(about(graph.subgraph([{}]), region, "max"), []))
        for axes in combinations_with_replacement(range(inputs), order):
            known[axes] = along[axes[-1]].of(known[axes[:-1]])
    forms = [graph.opened(form) for axes, form in known.items() if len(axes) in norm.orders]
    name = sobolev_name(0, norm.p) if isinstance(norm.p, mpq) else "esssup"
    if norm.euclidean:
        forms, name = [combined((ONE, graph.product(form, form)) for form in forms)], "essmax"
    lemmas = (group_on(graph, region, form, name).problem for form in forms)
    return [Share(volume / volume_of(lemma.region), lemma, is_exact=True) for lemma in lemmas]


def check_partials(ledger: Ledger, step: Json) -> Finding:
    fields(step, "partials", "rule output digits lemmas")
    norm, digits, side = ledger.problem.measure, read_digits(step), read_side(ledger.problem, step)
    shares = partials_of(ledger, side.output)
    proofs = items(step["lemmas"], "lemmas", len(shares))
    lemmas = [ledger.lemma(share.problem, proof) for share, proof in zip(shares, proofs)]
    if isinstance(norm.p, mpq):
        total = norm_of(
            ((each.weight, lemma) for each, lemma in zip(shares, lemmas)), norm.p, digits
        )
    else:
        ends = max(lemma.lower for lemma in lemmas), max(lemma.upper for lemma in lemmas)
        total = root_of(ends, mpq(2), digits) if norm.euclidean else Total(*ends, None)
    outline = f"{len(lemmas)} function(s) of the derivatives need {len(set(lemmas))} lemma(s)"
    return finding_of(ledger, side, total, lemmas, "each derivative in turn", outline)
