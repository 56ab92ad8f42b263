"""The rule `split`: cut the domain again and again, and bound each piece that is left by a lemma.

A piece is a tile in the unit box with the residuals on it, less their constant terms. Pieces that
are equal are one, so n cuts may stand for 2^n cells.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended
from verify.kernel.cutting.local import LocalGraph
from verify.kernel.cutting.tiles import Cut, Placement, Row, Tile, normalised, restricted, tiles_of
from verify.kernel.definedness import is_plainly_defined
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ZERO
from verify.kernel.frozen import frozen
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import plus
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import CONSTANT, Constant, Form, may_jump
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Region
from verify.kernel.subgraph import Subgraph

WHOLE = 0  # the piece that stands for the problem; its children are the parts of the domain


class Piece(NamedTuple):
    tile: Tile
    roots: tuple[Form, ...]
    size: int  # in nodes
    jumps: bool


class Child(NamedTuple):
    """Where `place` puts the piece, its parent's residuals are its own plus `offsets`."""

    piece: int
    offsets: tuple[mpq, ...]
    place: Placement


class Leaf(NamedTuple):
    """Where the piece stands, each side is at most that side of `problem`, plus its slack."""

    problem: Problem
    slacks: dict[Side, mpq]


def require_defined(ledger: Ledger) -> None:
    """A unit that has no value somewhere may be dropped, so the lemmas would not notice it."""
    if not ledger.shared(is_plainly_defined):
        raise Inapplicable("a value is not seen to be defined on the whole domain")


def trusts_of(ledger: Ledger, lemmas: Iterable[Ledger]) -> tuple[str, ...]:
    own = (RATIONALS, BALLS) if ledger.problem.may_be_undefined else (RATIONALS,)
    return tuple({*own, *(name for lemma in lemmas for name in lemma.trusts)})


class Cutter:
    """The pieces, numbered as they arise. They depend on the cuts so far, and on their order."""

    def __init__(self, ledger: Ledger) -> None:
        problem = self._problem = ledger.problem
        if problem.measure.orders != (0,):
            raise Inapplicable(f"cutting the domain does not bound the norm {problem.norm}")
        tiles = tiles_of(problem.region)
        source, roots = ledger.shared(residuals_of)
        require_defined(ledger)
        self._graph = LocalGraph(
            problem.network.inputs, lambda: ledger.tick(), null_sets=not problem.is_extremum
        )
        self._pieces = [Piece(Tile(()), (), len(source.nodes), jumps=True)]
        self._numbers: dict[object, int] = {}
        self._log: list[tuple[int, Row] | None] = []
        self._children = {WHOLE: tuple(self._placed(source, roots, tiles))}
        self._is_exact = not (problem.may_be_undefined or any(map(_has_strips, tiles)))
        if not self._children[WHOLE]:
            raise Inapplicable("the domain has no point that counts")

    @property
    def log(self) -> tuple[tuple[int, Row] | None, ...]:
        """None is for a cut that was broken off."""
        return tuple(self._log)

    @property
    def trusts(self) -> tuple[str, ...]:
        irrational = any(type(node) is Constant for node in self._graph.nodes)
        return (RATIONALS, BALLS) if irrational else (RATIONALS,)

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Piece:
        return self._pieces[number]

    def children(self, number: int) -> tuple[Child, ...]:
        return self._children.get(number, ())

    def subgraph(self, number: int, shifts: Sequence[mpq] = (), first: int = 0) -> Subgraph:
        """With `shifts`, of as many outputs from the `first` on."""
        roots = self._pieces[number].roots[first:]
        shifted = [{**root, CONSTANT: c} if c else root for root, c in zip(roots, shifts)]
        return self._graph.subgraph(shifted or roots, defined=True)

    def cut(self, number: int, row: Row) -> tuple[Child, ...]:
        """Into the parts where row < 0 and row >= 0, in place of any earlier cut of that piece."""
        tile, roots, _, has_jumps = self._pieces[number]
        below = Cut(tuple(-c for c in row), strict=has_jumps and self._problem.is_extremum)
        self._log.append(None)
        halves = [restricted(tile, cut) for cut in (below, Cut(row))]
        self._children[number] = tuple(self._placed(self._graph, roots, halves))
        self._log[-1] = number, row
        return self._children[number]

    def _placed(
        self, source: Graph, roots: Sequence[Form], tiles: Sequence[Tile | None]
    ) -> Iterator[Child]:
        graph = self._graph
        for given in tiles:
            if given is None or not (self._problem.is_extremum or given.is_solid):
                continue
            tile, place = normalised(given)
            if tile.cuts and not tile.vertices:
                continue
            forms = graph.localised(source, roots, tile, place)
            offsets = tuple(form.pop(CONSTANT, ZERO) for form in forms)
            cone = graph.cone(index for form in forms for index in form)
            has_jumps = any(may_jump(graph.nodes[index]) for index in cone)
            tile = tile if has_jumps else tile.closed()  # a continuous function gains nothing there
            key = tile, *(frozenset(form.items()) for form in forms)
            if (number := self._numbers.setdefault(key, len(self))) == len(self):
                self._pieces.append(Piece(tile, frozen(tuple(forms)), len(cone), has_jumps))
            yield Child(number, offsets, place)

    def reaches(self, leaves: Collection[int]) -> dict[int, dict[Side, mpq]]:
        """For each piece in use, parents first: the most that the way to it adds to each side."""
        below: dict[int, list[int]] = {}
        pending = [WHOLE]
        while pending:
            if (number := pending.pop()) not in below:
                if number not in leaves and number not in self._children:
                    raise Rejected(f"piece {number} has neither a cut nor a lemma")
                below[number] = [] if number in leaves else [c.piece for c in self.children(number)]
                pending += below[number]
        try:
            order = list(TopologicalSorter(below).static_order())[::-1]
        except CycleError:
            raise Rejected("a piece is cut into itself") from None
        reaches = {WHOLE: dict.fromkeys(_sides(self._problem), ZERO)}
        for number in order:
            for piece, offsets, _ in () if number in leaves else self.children(number):
                more = {s: c + s.sign * offsets[s.output] for s, c in reaches[number].items()}
                known = reaches.get(piece, more)
                reaches[piece] = {side: max(c, known[side]) for side, c in more.items()}
        return {number: reaches[number] for number in order}

    def leaf(self, number: int, reach: dict[Side, mpq]) -> Leaf:
        """The piece is shifted to the middle of its offsets, so that both signs lose the same."""
        problem, piece = self._problem, self._pieces[number]
        signs = problem.measure.signs
        shifts = [
            sum((sign * reach[Side(output, sign)] for sign in signs), ZERO) / len(signs)
            for output in range(problem.outputs)
        ]
        region = Region(problem.region.variables, (piece.tile.hull,))
        norm = problem.norm if piece.jumps else problem.norm.removeprefix("ess")
        slacks = {side: c - side.sign * shifts[side.output] for side, c in reach.items()}
        return Leaf(about(self.subgraph(number, shifts), region, norm), slacks)

    def is_exact(self, number: int) -> bool:
        """Whether the piece's lemma has no value that the problem does not come near."""
        piece = self._pieces[number]
        return self._is_exact and piece.tile == piece.tile.closed()


def _has_strips(tile: Tile) -> bool:
    return any(axis.strips for axis in tile.axes)


def _sides(problem: Problem) -> list[Side]:
    """With both signs, even where the norm has one side for the two."""
    return [Side(k, sign) for k in range(problem.outputs) for sign in problem.measure.signs]


def cutter_for(ledger: Ledger, cuts: list[tuple[int, Row]]) -> Cutter:
    if (cutter := ledger.shared(Cutter)).log == tuple(cuts):
        return cutter
    cutter = Cutter(ledger) if cutter.log else cutter
    for number, row in cuts:
        if number >= len(cutter):
            raise Rejected(f"there is no piece {number} yet")
        cutter.cut(number, row)
    return cutter


def _numbered(step: Json, name: str) -> Iterator[tuple[int, object]]:
    for entry in items(step[name], name):
        number, rest = items(entry, name, 2)
        yield integer(number, name, 1, 10**9), rest


def read_cuts(ledger: Ledger, step: Json) -> list[tuple[int, Row]]:
    columns = ledger.problem.network.inputs + 1
    return [
        (number, tuple(rational(c, "cuts") for c in items(row, "cuts", columns)))
        for number, row in _numbered(step, "cuts")
    ]


def check_split(ledger: Ledger, step: Json) -> Finding:
    """With "lower", the lemmas bound the value from below too, without a witness."""
    fields(step, "split", "rule cuts lemmas", "lower")
    problem, cuts = ledger.problem, read_cuts(ledger, step)
    if problem.measure.p != INFINITY:
        raise Inapplicable(f"the rule split does not bound the norm {problem.norm}")
    cutter, proofs = cutter_for(ledger, cuts), dict(_numbered(step, "lemmas"))
    plain = {number for number in range(1, len(cutter)) if not any(cutter[number].roots)}
    uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, -INFINITY)
    lower: Extended = -INFINITY
    lemmas = []
    for number, reach in cutter.reaches(plain | proofs.keys()).items():
        tops: dict[Side, Extended] = dict(reach)
        least: Extended = max(reach.values())
        if number in proofs:
            leaf = cutter.leaf(number, reach)
            lemmas.append(lemma := ledger.lemma(leaf.problem, proofs[number]))
            for side, slack in leaf.slacks.items():
                tops[side] = plus(lemma.uppers[leaf.problem.side(*side)], slack)
            least = plus(lemma.lower, min(leaf.slacks.values()))
        elif number not in plain:
            continue
        for side, top in tops.items():
            uppers[problem.side(*side)] = max(uppers[problem.side(*side)], top)
        if step.get("lower") is True and cutter.is_exact(number):
            lower = max(lower, least)
    return Finding(
        method=methods_of("cutting the domain", lemmas),
        uppers=uppers,
        lower=lower,
        trusts=(*cutter.trusts, *trusts_of(ledger, lemmas)),
        outline=(f"{len(cuts)} cut(s) leave {len(lemmas)} kind(s) of piece that need a lemma",),
    )
