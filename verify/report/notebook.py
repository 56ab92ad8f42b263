"""Networks and verdicts as HTML, for Jupyter and its kin."""

from collections.abc import Iterator, Sequence

from verify.api.figures import Curve, ErrorMap, Figure, Panel, Plot
from verify.api.networks.network import Network, to_network
from verify.kernel.formula import ZERO
from verify.kernel.network import Layer
from verify.kernel.problem import Problem
from verify.kernel.verdict import Verdict
from verify.report.contents import typeset
from verify.report.contents.cards import parts_table, proof_tree, verdict_facts
from verify.report.contents.document import (
    Badge,
    Block,
    Folded,
    Inline,
    Math,
    Paragraph,
    Picture,
    Table,
    sifted,
)
from verify.report.contents.readings import subject_of
from verify.report.figures.drawing import draw, sketch
from verify.report.figures.plots import problem_plot
from verify.report.markup.html import BADGE_STYLE, blocks_html
from verify.report.text.readings import Reading
from verify.report.text.strength import VACUOUS
from verify.report.text.verdicts import basis_of, failing_values
from verify.report.text.words import plain
from verify.suite.results import Instance
from verify.suite.vacuity import is_vacuous

_WORK = 2 * 10**6  # multiplications for a picture: about a second
_MOST_LAYERS, _LARGEST_MATRIX = 12, 8
_STYLE = (
    "<style>.netproof th, .netproof td { text-align: left !important; padding: .2em .6em; }"
    ".netproof figure { margin: .5em 0; } .netproof img { max-width: 100%; }"
    + BADGE_STYLE
    + "</style>"
)


def _html(blocks: Sequence[Block]) -> str:
    return f'<div class="netproof">{_STYLE}{blocks_html(blocks)}</div>'


def _facts(rows: Sequence[tuple[str, Inline]]) -> Table:
    return Table((), [row for row in rows if row[1]])


def _picture(panels: Sequence[Panel], caption: str = "") -> Picture:
    return Picture("", plain(caption), list(map(draw, sketch(panels).apart)))


def verdict_html(verdict: Verdict) -> str:
    """The statement, its figures and, on one or two inputs, its picture."""
    subject = subject_of(Reading(instance := Instance({}, verdict), verdict))
    statement = typeset.statement(verdict, subject)
    if verdict.parts:
        statement = (f"{len(verdict.parts)} statements together, among them ", statement)
    more = [
        ("Fails at", plain(failing_values(verdict), 240)),
        ("Basis", basis_of([verdict])),
        ("Vacuous", VACUOUS * is_vacuous(verdict)),
        ("Assumes", plain("; ".join(verdict.assumes))),
        ("Units", plain(", ".join(verdict.kinds), 240)),
        ("Trusts", plain("; ".join(verdict.trusts))),
    ]
    blocks: list[Block] = [
        Paragraph((Badge(verdict.status, verdict.status), " ", statement)),
        _facts([*verdict_facts(verdict), *more]),
        *proof_tree(verdict),
        *parts_table(instance),
    ]
    if isinstance(subject, Problem) and (drawing := problem_plot(subject, verdict, "", _WORK)):
        blocks.append(_picture(drawing.panels, drawing.caption))
    return _html(blocks)


def _matrix(rows: Sequence[Sequence[Math]]) -> Math:
    tex = r" \\ ".join(" & ".join(f"{{{entry.tex}}}" for entry in row) for row in rows)
    text = "; ".join(", ".join(entry.text for entry in row) for row in rows)
    return Math(rf"\begin{{pmatrix}} {tex} \end{{pmatrix}}", text)


def _layer_row(index: int, layer: Layer, columns: int) -> Iterator[Inline]:
    yield from (str(index), str(len(layer.rows)))
    yield ", ".join(
        dict.fromkeys("gate " * bool(each.others) + each.name for each in layer.activations)
    )
    if max(len(layer.rows), columns) > _LARGEST_MATRIX:
        yield f"{sum(map(len, layer.rows))} non-zero"
        yield f"{sum(bias != 0 for bias in layer.bias)} non-zero"
        return
    rows = map(dict, layer.rows)
    yield _matrix([[typeset.constant(row.get(j, ZERO)) for j in range(columns)] for row in rows])
    yield _matrix([[typeset.constant(bias)] for bias in layer.bias])


def network_html(network: Network) -> str:
    """Its sizes, and the weights of its first layers."""
    net = network.net
    names = f" ({plain(', '.join(network.names), 80)})" if network.names else ""
    sizes: list[tuple[str, Inline]] = [
        ("Inputs", f"{net.inputs}{names}"),
        ("Outputs", str(net.outputs)),
        ("Units", plain(", ".join(net.kinds), 240)),
        ("Depth", str(network.depth)),
        ("Width", str(network.width)),
        ("Non-zero parameters", str(network.nonzero_parameters)),
        ("Largest parameter", typeset.constant(network.largest_parameter.constant)),
    ]
    shown = net.layers[:_MOST_LAYERS]
    columns = [net.inputs, *(len(layer.rows) for layer in shown)]
    rows = [tuple(_layer_row(index, layer, columns[index])) for index, layer in enumerate(shown)]
    title = f"The first {len(shown)} of " * (len(shown) < len(net.layers))
    table = sifted(("Layer", "Units", "Activation", "Weights", "Bias"), rows)
    return _html([_facts(sizes), Folded(f"{title}{len(net.layers)} layers", [table])])


def to_html(shown: object) -> str:
    if isinstance(shown, Figure):
        return _html([_picture(shown.panels(), shown.caption)])
    if isinstance(shown, Curve | Plot | ErrorMap):
        return _html([_picture([Plot(shown) if isinstance(shown, Curve) else shown])])
    return verdict_html(shown) if isinstance(shown, Verdict) else network_html(to_network(shown))
