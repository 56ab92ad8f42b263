"""Groups the terms of a sum by what they read: separate inputs, few inputs, or one direction."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from random import Random
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import ends, precision
from verify.kernel.errors import Inapplicable
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import CONSTANT, Form, Product, Relu, Step, combined, difference, forms_of
from verify.kernel.piecewise.polytope import dot, independent, solve_linear

Box: TypeAlias = Sequence[tuple[mpq, mpq]]
Direction: TypeAlias = tuple[tuple[int, mpq], ...]  # a form of the inputs; the first weight is 1
_BITS = 128
_SAMPLES, _MOST_ATOMS, _CLOSE = 48, 500, 0.8  # the last is a correlation


def supports_of(graph: Graph) -> list[int]:
    """For each node, the inputs that it reads, as bits."""
    supports = [0, *(1 << j for j in range(len(graph.inputs)))]
    for operands in graph.operands[len(supports) :]:
        support = 0
        for index in operands:
            support |= supports[index]
        supports.append(support)
    return supports


def _by_key(root: Form, keys: Mapping[int, Hashable]) -> dict[Hashable, Form]:
    groups: dict[Hashable, Form] = {}
    for index, key in keys.items():
        groups.setdefault(key, {})[index] = root[index]
    return groups


def separate_groups(graph: Graph, root: Form, supports: Sequence[int]) -> list[Form]:
    """No two share an input. The first holds the terms that are linear or constant and alone."""
    blocks: list[int] = []
    for support in {supports[index] for index in root if index > len(graph.inputs)} - {0}:
        joined = support | sum(block for block in blocks if block & support)
        blocks = [*(block for block in blocks if not block & support), joined]
    places = {s: next((b for b in blocks if b & s), 0) for s in {supports[index] for index in root}}
    groups = _by_key(root, {index: places[supports[index]] for index in root if index != CONSTANT})
    return [groups.pop(0, {}), *groups.values()]


def _directions(graph: Graph, root: Form) -> dict[int, Direction]:
    """For each node, the one form of the inputs that it is a function of, if all have one."""
    inputs = len(graph.inputs)
    found: dict[int, Direction] = {CONSTANT: ()} | {j: ((j, ONE),) for j in range(1, inputs + 1)}
    for index in graph.cone(root):
        if isinstance(node := graph.nodes[index], Relu | Step):
            found[index] = found[node.argument]
        elif index > inputs:
            read = {found[each] for each in graph.operands[index] if each > inputs}
            for form in forms_of(node):
                linear = sorted(term for term in form.items() if 0 < term[0] <= inputs)
                read.add(tuple((j, c / linear[0][1]) for j, c in linear))
            if len(read - {()}) > 1:
                return {}
            found[index] = max(read, default=())
    return found


def values_at(graph: Graph, forms: Sequence[Form], point: Iterable[mpq]) -> list[mpq]:
    """Rounded, unless they are rational."""
    graph.tick()
    network = graph.subgraph(forms, defined=True)
    with precision(_BITS + 2 * network.depth):
        lows = [ends(value)[0] for value in VALUES.network(network, list(point))]
    if not all(isinstance(low, mpq) for low in lows):
        raise Inapplicable("")
    return list(map(mpq, lows))


def _secant(graph: Graph, form: Form, box: Box, direction: Direction) -> mpq:
    """Between the corners at which `direction` is least and greatest."""
    weights = [dict(direction).get(j, ZERO) for j in range(1, len(box) + 1)]
    low = [span[c < 0] for span, c in zip(box, weights)]
    high = [span[c > 0] for span, c in zip(box, weights)]
    if not (run := dot(weights, high) - dot(weights, low)):
        return ZERO
    return (values_at(graph, [form], high)[0] - values_at(graph, [form], low)[0]) / run


def _is_linear(graph: Graph, index: int) -> bool:
    """An input, perhaps times an irrational number."""
    if not isinstance(node := graph.nodes[index], Product):
        return index <= len(graph.inputs)
    varying = [form for form in (node.left, node.right) if graph.real(form) is None]
    return len(varying) == 1 and max(varying[0]) <= len(graph.inputs)


def overlapping_groups(graph: Graph, root: Form, supports: Sequence[int], box: Box) -> list[Form]:
    """Ridges, or else terms in few inputs. Each takes its share of the linear terms, so that it is
    small if it holds both a part of the target and what approximates that."""
    inputs, directions = len(graph.inputs), _directions(graph, root)
    terms = [index for index in root if supports[index] and not _is_linear(graph, index)]
    groups: list[tuple[Form, list[Direction]]] = []
    if directions:
        for form in _by_key(root, {index: directions[index] for index in terms}).values():
            groups.append((form, [directions[max(form)]]))
    else:
        widest = sorted({supports[index] for index in terms}, key=lambda s: (-s.bit_count(), s))
        places = {s: next(wide for wide in widest if wide & s == s) for s in widest}
        for form in _by_key(root, {index: places[supports[index]] for index in terms}).values():
            wide = places[supports[max(form)]]
            groups.append((form, [((j + 1, ONE),) for j in range(inputs) if wide >> j & 1]))
    if len(groups) < 2 or any(len(form) < 2 for form, _ in groups):
        return []
    return _with_linear_terms(graph, root, groups, box)


def _atoms(graph: Graph, terms: Sequence[int], root: Form) -> list[Form]:
    """The terms of each subnetwork; if there is just one, those of each argument."""
    parts: dict[int, int] = {}

    def part(index: int) -> int:
        while parts.setdefault(index, index) != index:
            index = parts[index]
        return index

    for index in graph.cone(terms):
        for operand in graph.operands[index]:
            if operand > len(graph.inputs) and graph.nodes[operand].stage:
                parts[part(index)] = part(operand)
    if len(groups := _by_key(root, {index: part(index) for index in terms})) < 2:
        groups = _by_key(root, {i: getattr(graph.nodes[i], "argument", i) for i in terms})
    return list(groups.values())


def matched_groups(graph: Graph, root: Form, box: Box) -> list[Form]:
    """Each smooth term, with the units whose samples follow it most closely."""
    kinked: set[int] = set()
    for index in graph.cone(root):
        if isinstance(graph.nodes[index], Relu | Step) or kinked & {*graph.operands[index]}:
            kinked.add(index)
    smooth = [i for i in root if i not in kinked and i > len(graph.inputs)]
    groups = [{i: root[i]} for i in smooth if graph.real({i: ONE}) is None]
    rest = [index for index in root if index != CONSTANT and {index: root[index]} not in groups]
    if not 2 <= len(groups) <= len(atoms := _atoms(graph, rest, root)) <= _MOST_ATOMS:
        return []
    import numpy  # only now, as it is slow to load

    rng, bits = Random(0), _BITS + max(node.stage for node in graph.nodes)
    points = (
        [low + (high - low) * mpq(rng.getrandbits(bits), 2**bits) for low, high in box]
        for _ in range(_SAMPLES)
    )
    columns = []
    for column in zip(*(values_at(graph, [*groups, *atoms], point) for point in points)):
        scale = max(column) - min(column) or ONE
        columns.append([float((value - column[0]) / scale) for value in column])
    with numpy.errstate(all="ignore"):  # a constant follows nothing
        likeness = numpy.abs(numpy.nan_to_num(numpy.asarray(numpy.corrcoef(columns))))
    likeness = likeness[len(groups) :, : len(groups)]
    if likeness.max(axis=0).min() < _CLOSE:
        return []
    for atom, best in zip(atoms, likeness.argmax(axis=1)):
        groups[best] |= atom
    return groups


def _with_linear_terms(
    graph: Graph, root: Form, groups: Sequence[tuple[Form, list[Direction]]], box: Box
) -> list[Form]:
    forms = [
        combined([(ONE, form), *((-_secant(graph, form, box, d), dict(d)) for d in directions)])
        for form, directions in groups
    ]
    rest, columns = difference(root, combined((ONE, f) for f in forms)), range(1, len(box) + 1)
    takers = [(k, dict(d)) for k, (_, directions) in enumerate(groups) for d in directions]
    vectors = [[direction.get(j, ZERO) for j in columns] for _, direction in takers]
    vectors.append([_secant(graph, rest, box, ((j, ONE),)) for j in columns])
    basis = [k for k in independent(vectors, len(box)) if k < len(takers)]
    (shares,) = solve_linear([vectors[k] for k in basis], vectors[-1:]) or [[]]
    for (k, direction), share in zip(map(takers.__getitem__, basis), shares):
        forms[k] = combined([(ONE, forms[k]), (share, direction)])
    rest = difference(root, combined((ONE, form) for form in forms))
    return [{index: c for index, c in rest.items() if index != CONSTANT}, *forms]
