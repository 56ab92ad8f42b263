"""Whether any input meets linear conditions on a network's inputs and outputs.

Conditions f >= 0 hold together just where their minimum is at least 0. So each case of a property
is a question about the maximum of one network, its margin, which the other rules answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS, Value, ends, precision
from verify.kernel.certificate import FORMAT, replay_steps
from verify.kernel.errors import InputError, Rejected, located, quoted
from verify.kernel.evaluate import VALUES, Values
from verify.kernel.fields import Json, choice, fields, items, rational, real
from verify.kernel.formula import ONE, ZERO, Call, Formula, has_variables
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import table_formula
from verify.kernel.ledger import Point
from verify.kernel.network import IDENTITY, RELU, RELU_DERIVATIVE, Activation, Layer, Net
from verify.kernel.network_file import read_network, write_network
from verify.kernel.problem import Problem
from verify.kernel.region import Region, read_region, write_region
from verify.kernel.verdict import Goal, Verdict

_WITNESS_BITS = 512
_STEP = Activation("heaviside")
_CONTINUOUS = ("+", "neg", "*", "/", "min", "max")
_SHOWN = 4000  # characters of a statement, past which cases are only counted


class Condition(NamedTuple):
    """constant + terms >= 0, or > 0 if strict. Columns count the inputs, then the outputs."""

    terms: tuple[tuple[int, mpq], ...]
    constant: mpq
    strict: bool = False


class Case(NamedTuple):
    """Met by a point of the region at which all the conditions of some option hold."""

    region: Region
    options: tuple[tuple[Condition, ...], ...]


@dataclass(frozen=True)
class Property:
    """Satisfiable if some case is met."""

    network: Net
    cases: tuple[Case, ...]

    def __post_init__(self) -> None:
        if not (self.cases and all(case.options for case in self.cases)):
            raise InputError("a property needs a case, and each case an option")
        if any(len(case.region.variables) != self.network.inputs for case in self.cases):
            raise InputError(f"the network has {self.network.inputs} input(s), unlike a domain")

    def __str__(self) -> str:
        names, shown, length = column_names(self.network), list[str](), 0
        for region, options in self.cases:
            if length > _SHOWN:
                shown.append(f"{len(self.cases) - len(shown)} more case(s)")
                break
            each = (" and ".join(_condition_text(c, names) for c in option) for option in options)
            shown.append(f"{' or '.join(text or 'true' for text in each)} over {region}")
            length += len(shown[-1])
        return f"no point satisfies {'; or '.join(shown)}"


def column_names(net: Net) -> list[str]:
    return [f"X_{i}" for i in range(net.inputs)] + [f"Y_{i}" for i in range(net.outputs)]


def _condition_text(condition: Condition, names: Sequence[str]) -> str:
    terms = (("-" * (c < 0) if abs(c) == 1 else f"{c}*") + names[i] for i, c in condition.terms)
    left = " + ".join(terms).replace("+ -", "- ")
    return f"{left or 0} {'>' if condition.strict else '>='} {-condition.constant}"


def _added(left: Condition, scale: mpq, right: Condition) -> Condition:
    terms = dict(left.terms)
    for column, c in right.terms:
        terms[column] = terms.get(column, ZERO) + scale * c
    kept = tuple(sorted((column, c) for column, c in terms.items() if c))
    return Condition(kept, left.constant + scale * right.constant)


def _layer(units: Sequence[tuple[Condition, Activation]]) -> Layer:
    rows, bias, activations = zip(*((z.terms, z.constant, kind) for z, kind in units))
    return Layer(rows, bias, activations)


def _with_inputs(net: Net, carried: Sequence[int]) -> list[Layer]:
    """The layers of `net`, each followed by copies of the inputs `carried`."""
    layers = []
    for layer in net.layers:
        count = len(carried)
        rows = layer.rows + tuple(((column, ONE),) for column in carried)
        carried = range(len(layer.bias), len(layer.bias) + count)
        bias, activations = layer.bias + (ZERO,) * count, layer.activations + (IDENTITY,) * count
        layers.append(layer._replace(rows=rows, bias=bias, activations=activations))
    return layers


def _minima(net: Net, groups: list[list[Condition]]) -> Net:
    """A network with one output for each group: the least left side of its conditions."""
    carried = sorted({i for group in groups for z in group for i, _ in z.terms if i < net.inputs})
    place = {i: k for k, i in enumerate([*range(net.inputs, net.inputs + net.outputs), *carried])}
    layers = _with_inputs(net, carried)
    groups = [
        [z._replace(terms=tuple(sorted((place[i], c) for i, c in z.terms))) for z in group]
        for group in groups
    ]
    while max(map(len, groups)) > 1:
        units: list[tuple[Condition, Activation]] = []
        for group in groups:
            pairs = [group[start : start + 2] for start in range(0, len(group), 2)]
            group.clear()
            for a, *rival in pairs:  # min(a, b) = a - relu(a - b)
                terms = ((len(units), ONE), (len(units) + 1, -ONE))
                units += [(a, IDENTITY), *((_added(a, -ONE, b), RELU) for b in rival)]
                group.append(Condition(terms[: 1 + len(rival)], ZERO))
        layers.append(_layer(units))
    return Net(net.inputs, (*layers, _layer([(group[0], IDENTITY) for group in groups])))


def _may_jump(formula: Formula) -> bool:
    if not (isinstance(formula, Call) and has_variables(formula)):
        return False
    op, args = formula.op, formula.args
    if op in FUNCTIONS:
        meaning = FUNCTIONS[op].meaning
        own = _may_jump(table_formula(meaning)) if meaning else FUNCTIONS[op].jumps
    else:  # 0^z jumps at z = 0
        own = has_variables(args[1]) if op == "^" else op not in _CONTINUOUS
    return own or any(map(_may_jump, args))


def _with_every_point(net: Net, region: Region) -> Net:
    """With a derivative that jumps, a maximum ignores null sets. That loses only its kinks if the
    rest is continuous and each point has volume around it. Otherwise the kinks must count too."""
    if RELU_DERIVATIVE not in net.activations:
        return net
    is_solid = not region.strips and all(
        part.is_rational and not part.cuts and all(a is None or a != b for a, b in part.spans)
        for part in region.parts
    )
    if is_solid and not any(_may_jump(a.formula) for a in net.activations - {RELU_DERIVATIVE}):
        return net

    def plain(layer: Layer) -> Layer:
        kinds = (_STEP if a == RELU_DERIVATIVE else a for a in layer.activations)
        return layer._replace(activations=tuple(kinds))

    return Net(net.inputs, tuple(map(plain, net.layers)))


def margin_claim(net: Net, case: Case, penalty: mpq | None) -> tuple[Problem, Goal]:
    """A claim that is true only if no point meets `case`.

    Without a penalty: not even the closed conditions hold together. With a penalty K > 0: of the
    strict conditions g and the others f, some g or g + K f is at most 0. For a piecewise-linear
    network on a bounded region, that is so for all large K if the case is not met.
    """
    groups = [list(option) or [Condition((), ONE)] for option in case.options]
    if penalty is not None:
        counts = [sum(z.strict for z in group) for group in groups]
        if penalty <= 0 or not all(counts):
            raise Rejected("a penalty is positive, and needs a strict condition in every option")
        if sum(k * (len(group) - k) for k, group in zip(counts, groups)) > limits.UNITS // 4:
            raise Rejected("there are too many pairs of a strict and another condition")
        for group in groups:
            strict, weak = ([z for z in group if z.strict is kind] for kind in (True, False))
            group[:] = strict + [_added(g, penalty, f) for g in strict for f in weak]
    margins = _minima(_with_every_point(net, case.region), groups)
    problem = Problem(margins, (ZERO,) * len(groups), case.region, "max")
    return problem, Goal("<" if penalty is None else "<=", ZERO)


def _verdict(claim: Property, verdict: Verdict, proof: object) -> Verdict:
    cases = [
        {
            "domain": write_region(region),
            "any": [[_write_condition(c, names) for c in option] for option in options],
        }
        for names in [column_names(claim.network)]
        for region, options in claim.cases
    ]
    top = {"generator": "netproof", "format": FORMAT, "property": cases}
    rest = {"verdict": verdict.status, "proof": proof, "network": write_network(claim.network)}
    return replace(verdict, document=top | rest)


class _Kinks(Values):
    """Notes whether a derivative is taken where it may not exist."""

    is_met = False

    def activate(self, activation: Activation, z: Value) -> Value:
        if activation == RELU_DERIVATIVE:
            low, high = ends(z)
            self.is_met |= low <= 0 <= high
        return super().activate(activation, z)


def satisfied_at(claim: Property, point: Point) -> Verdict | None:
    """The refutation, if `point` is proved to meet some case."""
    cases = [case for case in claim.cases if case.region.contains(point)]
    if not cases:
        return None
    with precision(_WITNESS_BITS):
        values, kinks = list(map(VALUES.constant, point)), _Kinks()
        values += kinks.network(claim.network, values)
        if kinks.is_met:
            return None

        def holds(condition: Condition) -> bool:
            low, _ = ends(VALUES.affine(condition.terms, condition.constant, values))
            return low > 0 if condition.strict else low >= 0

        if not any(all(map(holds, option)) for case in cases for option in case.options):
            return None
    plain = claim.network.is_rational and claim.network.activations <= {IDENTITY, RELU}
    exact = plain and all(isinstance(value, mpq) for value in values)
    verdict = Verdict(
        status="refuted",
        statement=str(claim),
        method="witness",
        witness=point,
        variables=cases[0].region.variables,
        trusts=(RATIONALS,) if exact else (RATIONALS, BALLS),
    )
    return _verdict(claim, verdict, list(map(str, point)))


def unsatisfiable(claim: Property, proofs: Sequence[tuple[mpq | None, Verdict]]) -> Verdict:
    """From each case's penalty, and the verdict of its `margin_claim`."""
    for index, (case, (penalty, margin)) in enumerate(zip(claim.cases, proofs, strict=True)):
        problem, goal = margin_claim(claim.network, case, penalty)
        if not margin or (margin.problem, margin.relation, margin.bound) != (problem, *goal[:2]):
            raise Rejected(f"case {index} is not ruled out")
    verdict = Verdict(
        status="proved",
        statement=str(claim),
        method="; ".join(dict.fromkeys(margin.method for _, margin in proofs)),
        trusts=tuple(dict.fromkeys(name for _, margin in proofs for name in margin.trusts)),
    )
    written = [
        {"steps": list(margin.steps)} | ({} if penalty is None else {"penalty": str(penalty)})
        for penalty, margin in proofs
    ]
    return _verdict(claim, verdict, written)


def _write_condition(condition: Condition, names: Sequence[str]) -> Json:
    return {
        "terms": {names[column]: str(c) for column, c in condition.terms},
        "relation": ">" if condition.strict else ">=",
        "bound": str(-condition.constant),
    }


def _read_condition(document: object, columns: dict[str, int]) -> Condition:
    given = fields(document, "condition", "terms relation bound")
    if not (isinstance(terms := given["terms"], dict) and terms.keys() <= columns.keys()):
        raise InputError(f"{quoted(terms)} are not weights of inputs X_i and outputs Y_i")
    row = sorted((columns[name], rational(c, name)) for name, c in terms.items())
    strict = choice(given["relation"], "relation", (">", ">=")) == ">"
    return Condition(tuple(t for t in row if t[1]), -rational(given["bound"], "bound"), strict)


def _read_property(net: Net, document: object) -> Property:
    columns, cases = {name: column for column, name in enumerate(column_names(net))}, []
    for entry in items(document, "cases"):
        case = fields(entry, "case", "domain any")
        options = tuple(
            tuple(_read_condition(each, columns) for each in items(option, "any"))
            for option in items(case["any"], "any")
        )
        region = read_region(case["domain"])
        if list(region.variables) != list(columns)[: net.inputs]:
            raise InputError(f"a domain must name the inputs X_0 to X_{net.inputs - 1}, in order")
        cases.append(Case(region, options))
    return Property(net, tuple(cases))


def check_property_document(document: Json, tick: Callable[[], None]) -> Verdict:
    """Replay the certificate of a property. Raises `Rejected` unless it shows its verdict."""
    top = fields(document, "certificate", "format network property verdict proof", "generator")
    with located("network"):
        net = read_network(top["network"])
    with located("property"):
        claim = _read_property(net, top["property"])
    if choice(top["verdict"], "verdict", ("proved", "refuted")) == "refuted":
        point = tuple(real(x, "proof") for x in items(top["proof"], "proof"))
        if (verdict := satisfied_at(claim, point)) is None:
            raise Rejected("the witness does not satisfy the property")
        return verdict
    if len(items(top["proof"], "proof")) != len(claim.cases):
        raise Rejected(f"{len(claim.cases)} case(s) need as many proofs")
    proofs = []
    for case, entry in zip(claim.cases, top["proof"]):
        proof = fields(entry, "proof", "steps", "penalty")
        penalty = rational(proof["penalty"], "penalty") if "penalty" in proof else None
        problem, goal = margin_claim(net, case, penalty)
        proofs.append((penalty, replay_steps(problem, goal, proof["steps"], tick)))
    return unsatisfiable(claim, proofs)
