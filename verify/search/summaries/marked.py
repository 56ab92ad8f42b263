"""Plans a proof from the blocks that a user has marked."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from verify.kernel.compose.rule import with_formulas
from verify.kernel.compose.wiring import write_wires
from verify.kernel.errors import Rejected
from verify.kernel.fields import Json
from verify.kernel.network import Net
from verify.kernel.network_file import write_network
from verify.kernel.region import write_region
from verify.kernel.summaries.lemmas import Summary
from verify.kernel.summaries.rule import require_supported
from verify.search.attempt import Attempt
from verify.search.composition import Blueprint
from verify.search.summaries import find_if_nested
from verify.search.summaries.forest import Survey
from verify.search.summaries.lemmas import proofs_of
from verify.search.summaries.planning import compose


def _written(network: Net, summaries: list[Summary]) -> Json:
    part: Json = {"network": write_network(network)}
    if not summaries:
        return part
    block = summaries[0].block
    outputs = [{"formula": str(each.block.formula)} | proofs_of(each) for each in summaries]
    return part | {"name": block.name, "domain": write_region(block.region), "outputs": outputs}


def plan(attempt: Attempt, blueprint: Blueprint) -> None:
    require_supported(attempt.problem)
    wiring, blocks = blueprint.wiring, dict(sorted(blueprint.blocks.items()))

    def step(summaries: Sequence[Summary]) -> Json:
        left = iter(summaries)
        parts = [
            _written(part, list(islice(left, len(blocks.get(number, ())))))
            for number, part in enumerate(wiring.parts)
        ]
        return {"rule": "blocks", "parts": parts} | write_wires(wiring)

    graph = with_formulas(attempt.ledger, wiring, blocks)
    if Survey(graph, [form for use in graph.uses for form in use.arguments]).has_many_teeth:
        with suppress(Rejected):  # the blocks are fed by deep parts that are not marked
            find_if_nested(attempt)
        if attempt.decided:
            return
    compose(
        attempt,
        graph,
        [block for part in blocks.values() for block in part],
        step,
        "declare it on a larger domain, or clip what it is fed",
        tries_zeros=True,
    )
