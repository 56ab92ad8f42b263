"""The rule `blocks`: an upper bound from lemmas about blocks, and from how they are wired."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.compose.propagation import Guarantee, Interval, Wire, propagate
from verify.kernel.compose.sameness import Namer
from verify.kernel.compose.wiring import Block, Wiring, read_wiring
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ZERO, call
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import zero_network
from verify.kernel.problem import Problem, Side
from verify.kernel.region import Part, Region, Span

Box = tuple[Interval, ...]
MOST_BOXES = 10_000


def _region_of(variables: Sequence[str], box: Box) -> Region:
    return Region(tuple(variables), (Part(tuple(Span(*span) for span in box)),))


def lemma_problem(block: Block, box: Box, kind: str, output: int) -> Problem:
    """`kind` is "error", for the distance from the formula, or "min" or "max" for the output."""
    target, norm = (block.formulas[output], "sup") if kind == "error" else (ZERO, kind)
    return Problem(block.network, (target,), _region_of(block.variables, box), norm, output)


def ideal_problem(problem: Problem, box: Box, outputs: Sequence[Wire]) -> Problem:
    """`problem` on `box`, with the ideal formulas in place of the network."""
    if not isinstance(problem.target, tuple):
        raise Inapplicable("a composed proof needs formulas as its target")
    chosen = outputs if problem.output is None else [outputs[problem.output]]
    targets = tuple(call("+", t, call("neg", w.ideal)) for t, w in zip(problem.target, chosen))
    region = _region_of(problem.region.variables, box)
    return Problem(zero_network(len(box), len(targets)), targets, region, problem.norm)


def boxes(region: Region, grid: Sequence[Sequence[mpq]]) -> Iterator[Box]:
    """Boxes that cover the region, cut where `grid` says for each input."""
    for part in region.parts:
        sides = []
        for (low, high), cuts in zip(part.spans, grid):
            if not (isinstance(low, mpq) and isinstance(high, mpq)):
                raise Inapplicable("a composed proof needs a bounded domain with rational ends")
            ends = [low, *sorted({cut for cut in cuts if low < cut < high}), high]
            sides.append([Interval(*pair) for pair in pairwise(ends)])
        if math.prod(map(len, sides)) > MOST_BOXES:
            raise Inapplicable(f"the grid has more than {MOST_BOXES} boxes")
        yield from product(*sides)


class Lemma(NamedTuple):
    block: int
    box: Box
    guarantees: list[Guarantee]
    ledgers: list[Ledger]


def proved_lemma(ledger: Ledger, wiring: Wiring, document: object) -> Lemma:
    entry = fields(document, "lemma", "block box outputs")
    index = integer(entry["block"], "lemma.block", 0, len(wiring.blocks) - 1)
    block = wiring.blocks[index]
    spans = (items(span, "lemma.box", 2) for span in items(entry["box"], "lemma.box"))
    box = tuple(Interval(rational(a, "lemma.box"), rational(b, "lemma.box")) for a, b in spans)
    guarantees: list[Guarantee] = []
    ledgers: list[Ledger] = []
    for output, given in enumerate(items(entry["outputs"], "lemma", block.network.outputs)):
        proofs = fields(given, "lemma.outputs", "error", "min max")
        shown = {k: ledger.lemma(lemma_problem(block, box, k, output), proofs[k]) for k in proofs}
        above, below = (shown["error"].uppers[Side(0, sign)] for sign in (1, -1))
        if not (isinstance(above, mpq) and isinstance(below, mpq)):
            raise Rejected(f"no bound is shown on the error of {block.name}")
        under, over = (shown[kind].upper if kind in shown else None for kind in ("min", "max"))
        low, high = (
            -under if isinstance(under, mpq) else None,
            over if isinstance(over, mpq) else None,
        )
        guarantees.append(Guarantee(Interval(-below, above), low, high))
        ledgers += shown.values()
    return Lemma(index, box, guarantees, ledgers)


def best_guarantees(
    lemmas: Sequence[Lemma], wiring: Wiring, use: int, block: int, given: list[Interval]
) -> list[Guarantee]:
    own = [lemma for lemma in lemmas if lemma.block == block]
    covering = [lemma.guarantees for lemma in own if all(map(Interval.holds, lemma.box, given))]
    if not covering:
        name, fed = wiring.blocks[block].name, " x ".join(map(str, given))
        known = " or ".join(" x ".join(map(str, lemma.box)) for lemma in own) or "nothing"
        raise Rejected(
            f"use {use} of the wiring may feed {name} with {fed}; its lemma covers {known}"
        )
    return min(covering, key=lambda guarantees: max(each.error.size for each in guarantees))


def check_blocks(ledger: Ledger, step: Json) -> Finding:
    fields(step, "blocks", "rule wiring lemmas grid ideal")
    problem = ledger.problem
    if not problem.is_extremum:
        raise Inapplicable(f"the rule blocks does not bound the norm {problem.norm}")
    inputs = problem.network.inputs
    wiring = read_wiring(step["wiring"], inputs)
    wiring.require_rebuilds(problem.network, Namer(inputs, ledger.tick))
    lemmas = [proved_lemma(ledger, wiring, entry) for entry in items(step["lemmas"], "lemmas")]
    grid = [
        [rational(c, "grid") for c in items(cuts, "grid")]
        for cuts in items(step["grid"], "grid", inputs)
    ]
    cover, guarantees = list(boxes(problem.region, grid)), partial(best_guarantees, lemmas, wiring)

    uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, -INFINITY)
    ideals, spread = [], ZERO
    for box, proof in zip(cover, items(step["ideal"], "ideal", len(cover))):
        outputs = propagate(wiring, problem.region.variables, box, guarantees, ledger.tick)
        ideals.append(ledger.lemma(ideal_problem(problem, box, outputs), proof))
        for side, upper in ideals[-1].uppers.items():
            gap = outputs[side.output if problem.output is None else problem.output].pair.gap
            uppers[side] = max(uppers[side], upper + gap if isinstance(upper, mpq) else upper)
            spread = max(spread, gap)

    proofs = [each for lemma in lemmas for each in lemma.ledgers]
    uses = sum(use.block is not None for use in wiring.uses)
    outline = [f"{uses} use(s) of {len(wiring.blocks)} block(s) rebuild the network's weights"]
    for lemma in lemmas:
        outline.append(f"lemma on {wiring.blocks[lemma.block].name}")
        outline += [f"  {line}" for each in lemma.ledgers for line in each.outline]
    outline += [
        f"on {len(cover)} box(es), the blocks stay within their lemmas; errors add up to {spread}",
        f"with formulas for the blocks, the error is at most {max(each.upper for each in ideals)}",
    ]
    return Finding(
        method="composition of lemmas",
        uppers=uppers,
        trusts=tuple(dict.fromkeys(name for each in (*proofs, *ideals) for name in each.trusts)),
        outline=tuple(outline),
    )
