"""Trials without a domain to enumerate: whole families, inequalities for all m, and constants."""

import json
from contextlib import suppress
from fractions import Fraction
from itertools import product

import oracles
from campaign_kinds import damage
from campaign_kinds.judging import RELATIONS, STATEMENTS_PER_TRIAL, Wrong, judge_status, plain
from campaign_kinds.measuring import SECONDS, SECONDS_ALONE, limit
from campaign_kinds.parts import box, claim_of, domain_of, small

from verify import Box, Repeated, exact, for_all, max_error, min_error, prove, sup_error
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.parser import parse_constant
from verify.kernel.verdict import Verdict
from verify.search.families.proofs import find_proof
from verify.search.families.splitting import Effort
from verify.search.options import Options

_MEMBERS = 4  # checked directly; a family that does not fold is followed much further
_MEMBERS_UNFOLDED = 12


def member(family, m):
    """From the layers of a `Repeated` family."""

    def layer(template, **values):
        def numbers(row):
            return [str(oracles.number(entry, m=m, **values)) for entry in row]

        weights = list(map(numbers, template["weights"]))
        return template | {"weights": weights, "bias": numbers(template["bias"])}

    indices = range(family["start"], m + family["offset"] + 1)
    layers = [
        *map(layer, family["first"]),
        *(layer(template, k=k) for k in indices for template in family["block"]),
        *map(layer, family["last"]),
    ]
    return {"format": 1, "inputs": len(layers[0]["weights"][0]), "layers": layers}


def _sections(rng):
    """(first, block, last, target, the rate of the error, members to check)"""
    choice = rng.randrange(4)
    if choice == 0:
        step = [["1/2", "-1/2", 0], [1, -1, 0], [1, -1, 1]], [0, "-2^(1 - 2*k)", 0]
        first = [["1/2"], [1], [0]], [0, "-1/2", 0]
        return first, step, [[1, -1, 1]], "x*(1 - x)", "1/4", _MEMBERS
    if choice == 1:
        kinds = ["relu", "relu", rng.choice(("identity", "identity", "relu"))]
        step = [[2, -4, 0], [2, -4, 0], ["-2*4^(1 - k)", "4^(2 - k)", 1]], [0, "-1/2", 0], kinds
        first = [[1], [1], [1]], [0, "-1/2", 0], kinds
        return first, step, [["-2*4^-m", "4^(1 - m)", 1]], "x^2", "1/4", _MEMBERS
    if choice == 2:
        rate, last = rng.choice((("1", [[1, -1]]), ("1/2", [["2^-m", "-2^-m"]])))
        return ([[2], [4]], [0, -2]), ([[2, -2], [4, -4]], [0, -2]), last, "0", rate, _MEMBERS
    rate = rng.choice(("1/2", "1/3", "1", "3/2", "9/10"))
    drift = rng.choice(("0", f"({small(rng)})*({rng.choice((rate, '1/2', '1', '11/10'))})^k"))
    step = [[rng.choice((rate, rate, f"-{rate}")), 0], [0, 1]], [drift, 0]
    first = [[small(rng)], [1]], [small(rng), 0]
    return first, step, [[small(rng), 1]], "x", rng.choice((rate, rate, "1")), _MEMBERS_UNFOLDED


def _family(rng):
    first, step, last, target, rate, count = _sections(rng)
    if rng.random() < 0.25:
        row = rng.choice([*first[0], first[1], *step[0], step[1], *last])
        place = rng.randrange(len(row))
        row[place] = f"({row[place]})*{rng.choice(('1001/1000', '999/1000', '2', '0'))}"
    family = Repeated(
        first=[first],
        block=[step],
        last=[(last, None, "identity")],
        over=rng.choice(("k = 2..m",) * 5 + ("k = 2..m+1",)),
        least=rng.choice((1, 1, 2)),
    )
    span = rng.choice(((0, 1), (0, 1), (0, 1), (0, "1/2"), ("-1/8", 1)))
    claim = claim_of(target, domain_of(box(span)), rng.choice(("sup", "max", "min")))
    return family, claim, rate, count


def _values(family, claim, count):
    members = range(family["least"], family["least"] + count)
    return {m: oracles.by_enumeration(member(family, m), claim) for m in members}


def _require_holds(values, relation, bound):
    for m, truth in values.items():
        judge_status("proved", relation, str(oracles.number(bound, m=m)), truth)


def _written(layered):
    def layer(template):
        weights = [list(map(str, row)) for row in template.weights]
        bias = list(map(str, template.bias))
        return {"weights": weights, "bias": bias, "activation": list(template.activations)}

    fields = vars(layered).items()
    return {k: list(map(layer, v)) if isinstance(v, tuple) else v for k, v in fields}


def by_proof_alone(theorem, splits=30):
    try:
        return find_proof(theorem, Effort(splits, halvings=2), Options.within(SECONDS))
    except (Rejected, OutOfTime) as failure:
        return Verdict(
            status="undecided", statement=str(theorem), method="none", reason=str(failure)
        )


def _replay_damaged(trial, rng, document, written, claim, values):
    document, part = dict(document), rng.choice(("proof", "proof", "bound", "target"))
    trial.counts["check", "damaged proofs", "count"] += 1
    if part == "bound":
        factor = rng.choice(("999999/1000000", "1/2", "(99/100)^m"))
        bound = f"({document['claim']['bound']})*{factor}"
        document["claim"] = document["claim"] | {"bound": bound}
    elif part == "target":
        claim = claim | {"target": [f"{claim['target'][0]} + ({small(rng) / 64})*x"]}
        document["claim"] = document["claim"] | {"target": claim["target"]}
    else:
        document["proof"] = damage.altered(rng, document["proof"])
    with suppress(Rejected, InputError, OutOfTime):
        check_certificate(document, limit(SECONDS_ALONE))
        if part == "target":
            values = _values(written, claim, len(values))
        _require_holds(values, document["claim"]["relation"], document["claim"]["bound"])
        trial.counts["check", "damaged proofs that still hold", "count"] += 1


def _size(trial, rng, family, written):
    def size(m):
        *hidden, _ = layers = member(written, m)["layers"]
        numbers = [w for each in layers for row in (*each["weights"], each["bias"]) for w in row]
        return {
            "depth": len(hidden),
            "width": max(len(each["bias"]) for each in hidden),
            "units": sum(len(each["bias"]) for each in hidden),
            "nonzero_parameters": sum(w != "0" for w in numbers),
            "largest_parameter": max(abs(Fraction(w)) for w in numbers),
        }[measure]

    measure = rng.choice(("depth", "width", "units", "nonzero_parameters", "largest_parameter"))
    least = written["least"]
    sizes = {m: size(m) for m in range(least, least + _MEMBERS_UNFOLDED)}
    slope = max(sizes[least + 1] - sizes[least], 0)
    bound = f"{sizes[least]} + ({slope})*(m - {least}) + ({rng.choice((0, 0, 1, -1))})"
    statement = getattr(family, measure) <= bound
    if trial.decided(lambda: prove(statement, timeout=SECONDS_ALONE), forced=True):
        _require_holds({m: oracles.Truth.of(n) for m, n in sizes.items()}, "<=", bound)


def induction(trial, rng):
    family, claim, rate, count = _family(rng)
    written = _written(family.layered)
    values, (span,) = _values(written, claim, count), claim["domain"]["parts"][0]["box"]
    measure = {"sup": sup_error, "max": max_error, "min": min_error}[claim["norm"]]
    error = measure(family, claim["target"], on=Box(x=span))
    sign = -1 if claim["norm"] == "min" else 1
    # The sharpest bound of this rate on the first two members; later ones may well break it.
    sharp = max(sign * truth.low / Fraction(rate) ** m for m, truth in list(values.items())[:2])
    for _ in range(STATEMENTS_PER_TRIAL - 1):
        margin = rng.choice((0, 0, Fraction(-1, 10**20), Fraction(1, 10**20), 1, 4))
        bound = f"({sign * (sharp + margin * (abs(sharp) or 1))})*({rate})^m"
        relation = "<>"[sign < 0] + rng.choice(("=", "=", "=", ""))
        theorem = RELATIONS[relation](error, bound).theorem
        with trial.watching(f"{theorem} for {written}"):
            if verdict := trial.decided(lambda t=theorem: by_proof_alone(t), forced=True):
                _require_holds(values, relation, bound)
                document = json.loads(json.dumps(verdict.document))
                if not check_certificate(document):
                    raise Wrong("the certificate does not replay")
                trial.counts["check", "certificates replayed", "count"] += 1
                for _ in range(3):
                    _replay_damaged(trial, rng, document, written, claim, values)
    with trial.watching(f"a size of {written}"):
        _size(trial, rng, family, written)


def _series(rng, names):
    def term():
        x, y = rng.choice(names), rng.choice(names)
        base = rng.choice(("2", "3", "(1/2)", "(3/2)", "(5/4)"))
        shapes = ("1", x, f"{x}*{y}", f"({x} - 3)^2", f"{base}^{x}", f"{y}*{base}^(1 - {x})")
        return f"({abs(small(rng, 9)) if rng.random() < 0.8 else small(rng)})*{rng.choice(shapes)}"

    return " + ".join(term() for _ in range(rng.randint(1, 3)))


def all_whole_numbers(trial, rng):
    for _ in range(STATEMENTS_PER_TRIAL):
        least = {name: rng.randint(-2, 4) for name in rng.choice(("m", "m", "mn"))}
        left, right = _series(rng, list(least)), _series(rng, list(least))
        ranges = (range(start, start + (40, 7)[len(least) - 1]) for start in least.values())
        program = oracles.Program(list(least))
        program.outputs = [program.formula(f"{left} - ({right})")]
        gaps = [program.run(list(map(Fraction, point)))[0] for point in product(*ranges)]
        if min(gaps) == gaps[-1]:  # most likely it falls for ever, so turn it round
            left, right, gaps = right, left, [-gap for gap in gaps]
            program.outputs = [program.sum((-1, program.outputs[0]))]
        shift = min(gaps) + rng.choice((0, 0, -1, Fraction(1, 10**30)))
        relation = rng.choice((">=", ">=", ">=", ">=", ">", "=="))
        with trial.watching(f"{left} {relation} {right} + {shift} from {least}"):
            first, *others = for_all(*least, least=list(least.values()))
            statement = RELATIONS[relation](0 * sum(others, first) + left, f"{right} + ({shift})")
            verdict = trial.decided(lambda s=statement: prove(s, timeout=SECONDS))
            if verdict and not all(RELATIONS[relation](gap, shift) for gap in gaps):
                raise Wrong("proved, but brute force finds an exception")
            if verdict.status == "refuted":
                point = list(map(plain, verdict.witness))
                inside = all(x % 1 == 0 and x >= a for x, a in zip(point, least.values()))
                if not inside or RELATIONS[relation](program.run(point)[0], shift):
                    raise Wrong(f"{point} is no exception")


def _constant(rng, depth):
    if depth == 0:
        angle = f"{rng.randint(-30, 30)}*pi/{rng.choice((2, 3, 4, 6, 12))}"
        roots = f"sqrt({rng.choice((2, 3, 6, 8, 12, '1/2', '9/4', '2/3'))})"
        return rng.choice(
            (f"({small(rng)})", roots, roots, "pi", "e", f"sin({angle})", f"cos({angle})")
        )
    a, b = _constant(rng, depth - 1), _constant(rng, rng.randrange(depth))
    options = (
        f"({a} + {b})",
        f"({a} - {b})",
        f"{a}*{b}",
        f"(-{a})",
        f"({a})^2",
        f"{a}/(1 + ({b})^2)",
    )
    return rng.choice((*options, f"{a}/sqrt(8)", f"{a}*2^(-3/2)", f"max({a}, {b})", f"tanh({a})"))


def constants(trial, rng):
    """Two values that agree to 90 digits are taken to be equal."""
    for _ in range(STATEMENTS_PER_TRIAL):
        a, b = _constant(rng, 2), _constant(rng, 1)
        left = f"({a} + {b})*({a} - {b})"
        hair = rng.choice(("0", "0", "10^-60", "-10^-60", _constant(rng, 0)))
        right, relation = f"({a})^2 - ({b})^2 + {hair}", rng.choice(list(RELATIONS))
        with trial.watching(f"{left} {relation} {right}"):
            statement = RELATIONS[relation](exact(left), right)
            verdict = trial.decided(lambda s=statement: prove(s))
            gap = round(oracles.number(f"{left} - ({right})"), 90)
            judge_status(verdict.status, relation, "0", oracles.Truth.of(gap))
            if round(plain(parse_constant(left)) - oracles.number(left), 90):
                raise Wrong("the formula changes its value when it is read and written")
