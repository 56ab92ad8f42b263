"""The rule `floors`: floor(z) is z - t for some t in [0, 1], so t becomes an input of a lemma.

Where z reads one input, the lemma has the floor's own value in that input's place. What is computed
from the floor then reads one variable, over the range that it really has.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.cutting.split import require_defined, trusts_of
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import CONSTANT, UNIT, Apply, Form, combined, difference
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Part, Region, Span


class Quantised(NamedTuple):
    """An input x that is read as floor(slope * x + shift), which leaves the lemma's node `rest`.
    In the lemma, x stands for x - rest / slope."""

    slope: mpq
    shift: mpq
    rest: int

    def rounded(self, x: mpq) -> mpq:
        return (math.floor(self.slope * x + self.shift) - self.shift) / self.slope


class Relaxed(NamedTuple):
    problem: Problem
    quantised: dict[int, Quantised]  # by the node of the input


def relaxed(ledger: Ledger, floors: Sequence[int]) -> Relaxed:
    problem, (source, roots) = ledger.problem, ledger.shared(residuals_of)
    if problem.measure.orders != (0,) or problem.measure.p != INFINITY:
        raise Inapplicable(f"the rule floors does not bound the norm {problem.norm}")
    if not all(part.is_rational for part in problem.region.parts):
        raise Inapplicable("an end of the domain is irrational")
    count, arguments, quantised = len(source.inputs), {}, dict[int, Quantised]()
    for rest, index in enumerate(sorted(set(floors)), count + 1):
        if not (isinstance(node := source.nodes[index], Apply) and node.function == "floor"):
            raise Rejected(f"node {index} is no floor")
        arguments[index] = z = source.opened(node.args[0])
        if len(read := z.keys() - {CONSTANT}) == 1 and (j := max(read)) <= count:
            quantised.setdefault(j, Quantised(z[j], z.get(CONSTANT, ZERO), rest))
    graph = Graph(count + len(arguments), ledger.tick)
    given = {CONSTANT: UNIT} | dict(enumerate(graph.inputs[:count], 1))
    given |= {j: {j: ONE, each.rest: 1 / each.slope} for j, each in quantised.items()}
    for (index, z), rest_form in zip(arguments.items(), graph.inputs[count:]):
        given[index] = difference(graph.copied(source, [z], given)[0], rest_form)

    def widened(part: Part) -> Part:
        spans = [*part.spans, *[Span(ZERO, ONE)] * len(arguments)]
        cuts = [combined((c, given[j]) for j, c in enumerate(cut)) for cut in part.cuts]
        for j, each in quantised.items():
            low, high = (end if isinstance(end, mpq) else None for end in spans[j - 1])
            spans[j - 1] = Span(*(None if x is None else each.rounded(x) for x in (low, high)))
            for sign, end in ((ONE, low), (-ONE, high)):
                if end is not None and not (sign * each.slope > 0 and each.rounded(end) == end):
                    cuts.append(combined([(sign, given[j]), (-sign * end, UNIT)]))
        return Part(tuple(spans), tuple(_row(cut, len(spans)) for cut in cuts))

    require_defined(ledger)
    names = tuple(f"u{k}" for k in range(len(graph.inputs)))
    region = Region(names, tuple(map(widened, problem.region.parts)))
    network = graph.subgraph(graph.copied(source, roots, given), defined=True)
    return Relaxed(about(network, region, problem.norm.removeprefix("ess")), quantised)


def _row(form: Form, inputs: int) -> tuple[mpq, ...]:
    return tuple(form.get(j, ZERO) for j in range(inputs + 1))


def check_floors(ledger: Ledger, step: Json) -> Finding:
    fields(step, "floors", "rule nodes lemma")
    last = len(ledger.shared(residuals_of).graph.nodes) - 1
    floors = [integer(entry, "nodes", 1, last) for entry in items(step["nodes"], "nodes")]
    lemma = ledger.lemma(relaxed(ledger, floors).problem, step["lemma"])
    uppers: dict[Side, Extended] = {}
    for signed, upper in lemma.uppers.items():  # an essential supremum has one side for both signs
        side = ledger.problem.side(*signed)
        uppers[side] = max(upper, uppers.get(side, upper))
    return Finding(
        method=methods_of("floors as real numbers", [lemma]),
        uppers=uppers,
        trusts=trusts_of(ledger, [lemma]),
        outline=(f"{len(floors)} floor(s) give way to their arguments, less a number in [0, 1]",),
    )
