"""Plans the rule `names`, where a shallow outer part reads deep values that imitate smooth ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.cutting.names import Name, outer_problem
from verify.kernel.cutting.sums import group_of
from verify.kernel.cutting.tiles import as_grid
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, Residuals, residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import (
    CONSTANT,
    Form,
    Linear,
    Relu,
    Step,
    combined,
    difference,
    forms_of,
    scaled,
)
from verify.kernel.smooth.substitution import write_form
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.sampling import scattered
from verify.search.smooth.numbers import log_size, simplest

_DEEP = 8  # units in a part
_LONG_SUM = 200  # terms
_FOLDED_AT_ONCE = 4  # parts side by side
_UNITS_PER_PART, _MOST_NAMES, _MOST_NODES = 6, 300, 40_000
_SAMPLES, _SAMPLE_BITS, _MOST_TERMS = 48, 256, 4
_CLOSE = 100  # times less must be left of a value that imitates others


class Layers(NamedTuple):
    """The nodes that a residual reads, but for inputs and sums."""

    inner: set[int]  # units in parts that read the inputs alone
    smooth: set[int]  # with no unit behind them
    outer: set[int]
    parts: int  # the deep ones that the outer nodes read


def layers_of(graph: Graph, root: Form, *, digits: bool = False) -> Layers:
    """With `digits`, an input less a long sum is a remainder, from which more are taken."""
    smooth, outer, read = set[int](), set[int](), set[int]()
    parts: dict[int, set[int]] = {}
    samples: dict[int, set[int]] = {}  # of the terms of long sums: a few of each kind

    def terms_of(form: Form) -> set[int]:
        terms = set(graph.opened(form, closed=samples))
        for index in terms & samples.keys():
            terms = terms - {index} | samples[index]
        if len(form) == 1 + (CONSTANT in form) and len(terms) > _LONG_SUM:
            kinds: dict[object, list[int]] = {}
            for each in terms:
                kind = id(parts[each]) if each in parts else "outer" if each in outer else each
                kinds.setdefault(kind, []).append(each)
            samples[max(form)] = {each for kind in kinds.values() for each in kind[: _DEEP + 1]}
        return terms

    for index in graph.cone(root):
        graph.tick()
        if index <= len(graph.inputs) or type(node := graph.nodes[index]) is Linear:
            continue
        operands = {each for form in forms_of(node) for each in terms_of(form)}
        behind = {id(parts[each]): parts[each] for each in operands if each in parts}.values()
        deep = [part for part in behind if len(part) >= _DEEP]
        is_unit = isinstance(node, Relu | Step)
        reads_a_sum = type(node) is Relu and deep and len(operands) > _DEEP
        if digits and any(0 < each <= len(graph.inputs) for each in operands):
            reads_a_sum = False
        if operands & outer or (
            len(deep) > 1 or operands & smooth or reads_a_sum if is_unit else behind
        ):
            outer.add(index)
            read.update(map(min, deep))
        elif is_unit:
            *others, part = sorted(behind, key=len) or [set()]
            joined = {index}.union(*others)
            part |= joined
            parts.update(dict.fromkeys(joined, part))
        else:
            smooth.add(index)
    return Layers(set(parts), smooth, outer, len(read))


def _echelon(rows: Iterable[Form], rank: Callable[[int], object]) -> dict[int, Form]:
    """A reduced basis of their span, by the leading node of each."""
    basis: dict[int, Form] = {}
    for given in rows:
        terms = ((-c, basis[node]) for node, c in given.items() if node in basis)
        if row := combined([(ONE, given), *terms]):
            lead = max(row, key=rank)  # type: ignore[arg-type]
            row = scaled(1 / row[lead], row)
            for node, other in basis.items():
                if lead in other:
                    basis[node] = combined([(ONE, other), (-other[lead], row)])
            basis[lead] = row
            if len(basis) > 2 * _MOST_NAMES:
                raise Inapplicable("")
    return basis


def _round(low: mpq, high: mpq) -> mpq:
    """A short fraction between them, perhaps times a power, as the weights of a steep ramp are."""
    size = log_size(max(abs(low), abs(high)) or ONE)
    units = [ONE, *(mpq(base) ** round(size / math.log2(base)) for base in (2, 10, 3))]
    found = [(simplest(low / unit, high / unit), unit) for unit in units]
    short, unit = min(found, key=lambda each: abs(each[0].numerator) + each[0].denominator)
    return short * unit


def _errors(attempt: Attempt, layers: Layers, rows: dict[int, Form]) -> list[Name]:
    """Each inner value, less the few smooth ones that its samples follow."""
    import numpy as np  # only now, as it is slow to load

    from verify.search.refuting.batches import Batches

    graph = attempt.ledger.shared(residuals_of).graph
    batches = Batches(graph, list(rows.values()), _SAMPLE_BITS)
    if not (points := list(islice(scattered(attempt.problem.region), _SAMPLES))):
        raise Inapplicable("")
    values = batches.values(points)

    def sampled(form: Form) -> tuple[mpq, "np.typing.NDArray[np.float64]"]:
        """How much it varies, and its samples in that unit, about their mean."""
        column = batches.of(values, form)
        spread = max(column) - min(column)
        shares = np.array([float((v - column[0]) / (spread or ONE)) for v in column])
        return spread, shares - shares.mean()

    plain = {node for row in rows.values() for node in row} - layers.inner
    models = [row for lead, row in rows.items() if lead not in layers.inner]
    models += [{node: ONE} for node in sorted(plain)] + graph.inputs
    spreads, columns = zip(*map(sampled, models))
    matrix = np.array(columns).T
    lengths = np.linalg.norm(matrix, axis=0) + 1e-300

    def error_of(row: Form) -> Form:
        # At this scale, the weights that are sought are short fractions.
        row = scaled(1 / max(abs(row[node]) for node in row.keys() & layers.inner), row)
        spread, wanted = sampled(row)
        left, chosen = wanted, list[int]()
        for _ in range(_MOST_TERMS):
            chosen.append(int(np.round(abs(left @ matrix) / lengths, 9).argmax()))
            weights = np.linalg.lstsq(matrix[:, chosen], wanted, rcond=None)[0]
            left = wanted - matrix[:, chosen] @ weights
            if (doubt := abs(left).max() + 1e-13) * _CLOSE < 1 and all(spreads[k] for k in chosen):
                ends = ([mpq(w + 4 * sign * doubt) for sign in (-1, 1)] for w in weights)
                terms = (
                    (-_round(*(end * spread / spreads[k] for end in pair)), models[k])
                    for k, pair in zip(chosen, ends)
                )
                return combined([(ONE, row), *terms])
        if spread * _CLOSE > sampled({n: c for n, c in row.items() if n in layers.inner})[0]:
            raise Inapplicable("")
        return row

    return [Name(lead, error_of(row)) for lead, row in rows.items() if lead in layers.inner]


def names_of(attempt: Attempt, root: Form, layers: Layers, *, smooth_too: bool) -> list[Name]:
    graph = attempt.ledger.shared(residuals_of).graph
    arguments = (form for index in sorted(layers.outer) for form in forms_of(graph.nodes[index]))
    rows = [
        {n: c for n, c in graph.opened(form).items() if n != CONSTANT and n not in layers.outer}
        for form in [*arguments, root]
    ]
    names = _errors(attempt, layers, _echelon(rows, lambda node: (node in layers.inner, node)))
    read = sorted(layers.smooth & {node for row in rows for node in row}) if smooth_too else []
    return names + [Name(node, {node: ONE}) for node in read if graph.real({node: ONE}) is None]


def _extrema(attempt: Attempt, name: Name) -> list[Ledger]:
    problems = [group_of(attempt.ledger, name.form, sign).problem for sign in (1, -1)]
    goal = Goal(digits=attempt.goal.digits + 2)
    lemmas = [lemma_for(attempt, problem, goal) for problem in problems]
    if attempt.open_lemma:
        raise Inapplicable(f"naming inner values left open {attempt.open_lemma}")
    return lemmas


def settle_names(attempt: Attempt, output: int, names: Sequence[Name]) -> None:
    extrema = [_extrema(attempt, name) for name in names]
    problem = outer_problem(attempt.ledger, output, names, extrema)
    lemma = lemma_for(attempt, problem, attempt.goal)
    entries = [
        {"node": node, "terms": write_form(form), "max": upper_steps(high), "min": upper_steps(low)}
        for (node, form), (high, low) in zip(names, extrema)
    ]
    step = {"rule": "names", "output": output, "names": entries, "lemma": upper_steps(lemma)}
    attempt.ledger.apply(step)


def _residuals(attempt: Attempt) -> Residuals:
    """The rule bounds from above only."""
    residuals = attempt.ledger.shared(residuals_of)
    if len(residuals.graph.nodes) > _MOST_NODES or not attempt.within_bound(-INFINITY):
        raise Inapplicable("")
    return residuals


def find_by_names(attempt: Attempt) -> None:
    """For a small outer part. If it has units alone, the lemma is piecewise linear."""
    graph, roots = _residuals(attempt)
    for output, root in enumerate(roots):
        layers = layers_of(graph, root)
        units = sum(isinstance(graph.nodes[index], Relu | Step) for index in layers.outer)
        has_steps = any(type(graph.nodes[index]) is Step for index in layers.inner)
        is_beyond_folding = layers.parts > (0 if has_steps else _FOLDED_AT_ONCE)
        if not is_beyond_folding or units > _UNITS_PER_PART * layers.parts:
            raise Inapplicable("")
        names = names_of(attempt, root, layers, smooth_too=units == len(layers.outer))
        settle_names(attempt, output, names)


def _in_place_of_inputs(names: Sequence[Name], inputs: int) -> list[Name]:
    """x = q + e serves better than q = x - e, since the outer part then reads one variable."""
    gaps, values = {}, []
    for name in names:
        read = [node for node in name.form if 0 < node <= inputs]
        if len(read) == 1 and read[0] not in gaps:
            (x,) = read
            gaps[x] = Name(x, gap := scaled(1 / name.form[x], name.form))
            values.append(Name(name.node, difference({x: ONE}, gap)))
        else:
            values.append(name)
    return [*gaps.values(), *values]


def find_behind_a_staircase(attempt: Attempt) -> None:
    """For an outer part of any size that reads the inputs rounded."""
    (graph, roots), region = _residuals(attempt), attempt.problem.region
    if not (region.strips or as_grid(region) or any(type(node) is Step for node in graph.nodes)):
        raise Inapplicable("")
    for output, root in enumerate(roots):
        if not (layers := layers_of(graph, root, digits=True)).parts:
            raise Inapplicable("")
        names = names_of(attempt, root, layers, smooth_too=False)
        settle_names(attempt, output, _in_place_of_inputs(names, len(graph.inputs)))
