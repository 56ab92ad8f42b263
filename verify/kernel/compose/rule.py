"""The rule `blocks`: as `summaries`, for parts that a wiring names.

The wiring is shown to rebuild the network. A block's output is then its formula plus an error.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from verify.kernel.compose.sameness import NamedUnits
from verify.kernel.compose.wiring import Wiring, read_wires
from verify.kernel.errors import located
from verify.kernel.fields import Json, fields, items, text
from verify.kernel.graph import Graph, Residuals
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import Net
from verify.kernel.network_file import read_network
from verify.kernel.nodes import Form
from verify.kernel.summaries.blocks import Block, read_domain, read_formula
from verify.kernel.summaries.lemmas import LEMMAS, Summary, read_summary
from verify.kernel.summaries.rewriting import Rewriting
from verify.kernel.summaries.rule import CONCLUSION, concluded, require_supported


def with_formulas(
    ledger: Ledger, wiring: Wiring, blocks: Mapping[int, Sequence[Block]]
) -> Rewriting:
    """The residuals, if the parts in `blocks` give way to their formulas."""
    problem = ledger.problem
    graph = Rewriting(Residuals(Graph(problem.network.inputs, ledger.tick), []))
    firsts = dict(zip(blocks, accumulate(map(len, blocks.values()), initial=0)))

    def through(number: int, arguments: list[Form]) -> list[Form]:
        if number not in blocks:
            return graph.network(wiring.parts[number], arguments)
        terms = [[argument] for argument in arguments]
        numbered = enumerate(blocks[number], firsts[number])
        return [graph.stand_in(place, block, terms) for place, block in numbered]

    outputs = wiring.run(graph, graph.inputs, through)
    graph.roots = list(map(graph.written_out, problem.less_target(graph, graph.inputs, outputs)))
    return graph


def _read_part(ledger: Ledger, document: object) -> tuple[Net, list[Summary]]:
    if isinstance(document, dict) and document.keys() == {"network"}:
        return read_network(document["network"]), []
    part = fields(document, "part", "network name domain outputs")
    network, region = read_network(part["network"]), read_domain(part["domain"])
    name, summaries = text(part["name"], "name"), []
    for output, given in enumerate(items(part["outputs"], "outputs", network.outputs)):
        entry = fields(given, "outputs", "formula error", LEMMAS)
        block = Block(name, network, read_formula(entry["formula"], region), region, output)
        summaries.append(read_summary(ledger, block, entry))
    return network, summaries


def check_blocks(ledger: Ledger, step: Json) -> Finding:
    fields(step, "blocks", f"rule parts uses outputs {CONCLUSION}")
    require_supported(problem := ledger.problem)
    with located("parts"):
        parts = [_read_part(ledger, entry) for entry in items(step["parts"], "parts")]
    wiring = read_wires(step, [network for network, _ in parts], problem.network.inputs)
    units = NamedUnits(problem.network.inputs, ledger.tick)
    summaries = {number: each for number, (_, each) in enumerate(parts) if each}

    def through(number: int, arguments: list[Form]) -> list[Form]:
        run = units.abbreviated if number in summaries else units.network
        return run(wiring.parts[number], arguments)

    outputs = wiring.run(units, units.inputs, through)
    units.require_same(problem.network, outputs, "the blocks and their wiring")
    blocks = {number: [s.block for s in each] for number, each in summaries.items()}
    graph = with_formulas(ledger, wiring, blocks)
    return concluded(ledger, step, graph, [s for each in summaries.values() for s in each])
