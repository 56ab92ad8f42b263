"""Plans the rule `names`, where a shallow outer part reads deep values that imitate smooth ones."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.cutting.names import Name, outer_problem
from verify.kernel.cutting.sums import group_of
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import CONSTANT, Form, Linear, Relu, Step, combined, forms_of, scaled
from verify.kernel.smooth.substitution import write_form
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.sampling import scattered

_DEEP = 8  # units in a part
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


def layers_of(graph: Graph, root: Form) -> Layers:
    smooth, outer, read = set[int](), set[int](), set[int]()
    parts: dict[int, set[int]] = {}
    for index in graph.cone(root):
        graph.tick()
        if index <= len(graph.inputs) or type(node := graph.nodes[index]) is Linear:
            continue
        operands = {each for form in forms_of(node) for each in graph.opened(form)}
        behind = {id(parts[each]): parts[each] for each in operands if each in parts}.values()
        deep = [part for part in behind if len(part) >= _DEEP]
        is_unit = isinstance(node, Relu | Step)
        reads_a_sum = type(node) is Relu and deep and len(operands) > _DEEP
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


def _errors(attempt: Attempt, layers: Layers, rows: dict[int, Form]) -> list[Name]:
    """Each inner value, less the few smooth ones that its samples follow."""
    import numpy as np  # only now, as it is slow to load

    from verify.search.refuting.batches import Batches
    from verify.search.smooth.numbers import simplest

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
                    (-simplest(*(end * spread / spreads[k] for end in pair)), models[k])
                    for k, pair in zip(chosen, ends)
                )
                return combined([(ONE, row), *terms])
        if spread * _CLOSE > sampled({n: c for n, c in row.items() if n in layers.inner})[0]:
            raise Inapplicable("")
        return row

    return [Name(lead, error_of(row)) for lead, row in rows.items() if lead in layers.inner]


def names_of(attempt: Attempt, output: int) -> list[Name]:
    graph, roots = attempt.ledger.shared(residuals_of)
    layers = layers_of(graph, roots[output])
    units = sum(isinstance(graph.nodes[index], Relu | Step) for index in layers.outer)
    has_steps = any(type(graph.nodes[index]) is Step for index in layers.inner)
    if (
        layers.parts <= (0 if has_steps else _FOLDED_AT_ONCE)
        or units > _UNITS_PER_PART * layers.parts
    ):
        raise Inapplicable("")
    forms = [form for index in sorted(layers.outer) for form in forms_of(graph.nodes[index])]
    rows = (
        {n: c for n, c in graph.opened(form).items() if n != CONSTANT and n not in layers.outer}
        for form in [*forms, roots[output]]
    )
    names = _errors(attempt, layers, _echelon(rows, lambda node: (node in layers.inner, node)))
    if units == len(layers.outer):  # then the lemma is piecewise linear
        varying = (node for node in sorted(layers.smooth) if graph.real({node: ONE}) is None)
        read = {node for form in (*forms, roots[output]) for node in graph.opened(form)}
        names += [Name(node, {node: ONE}) for node in varying if node in read]
    return names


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


def find_by_names(attempt: Attempt) -> None:
    """It bounds from above only."""
    size = len(attempt.ledger.shared(residuals_of).graph.nodes)
    if size > _MOST_NODES or not attempt.within_bound(-INFINITY):
        raise Inapplicable("")
    for output in range(attempt.problem.outputs):
        settle_names(attempt, output, names_of(attempt, output))
