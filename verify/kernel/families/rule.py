"""The gate for theorems. Each step rules out signs of subject - bound, until the relation is
left."""

from collections.abc import Callable
from dataclasses import replace

from verify.kernel import limits
from verify.kernel.errors import Inapplicable, InputError, Rejected, quoted
from verify.kernel.families.case import ANY_SIGN, Case
from verify.kernel.families.cells import branches
from verify.kernel.families.document import read_theorem, write_theorem
from verify.kernel.families.extrema import check_attain, check_enclose
from verify.kernel.families.family import Error, Size, Theorem
from verify.kernel.families.folds import check_fold
from verify.kernel.families.grid import on_all_cells, on_one_cell
from verify.kernel.families.integrals import by_its_supremum, check_integrate
from verify.kernel.families.kinks import check_count
from verify.kernel.families.members import check_member
from verify.kernel.families.outliers import check_outliers
from verify.kernel.families.rescale import check_rescale
from verify.kernel.families.sizes import check_size
from verify.kernel.families.stretch import check_stretch
from verify.kernel.families.symbols import Tick
from verify.kernel.fields import Json, choice, fields, items
from verify.kernel.verdict import RELATIONS, Verdict


def check_compare(case: Case, step: Json) -> frozenset[int]:
    """Of two formulas in the parameters."""
    fields(step, "compare", "rule")
    if isinstance(subject := case.theorem.subject, Error | Size):
        raise Inapplicable("the rule compare is for formulas")
    difference = case.space.formula(subject, case.scope) - case.bound(case.space)
    return case.signs(low=difference, high=difference)


def check_cases(case: Case, step: Json) -> frozenset[int]:
    """Splits the range of a parameter. Each part has a list of steps."""
    if case.nesting == limits.CASE_DEPTH:
        raise Rejected(f"cases are nested more than {limits.CASE_DEPTH} deep")
    parts = branches(case.space, step, case.splittable(), case.symbols)
    return frozenset().union(*(possible_signs(case.part(space), steps) for space, steps in parts))


def _by_lemmas(case: Case, step: Json) -> frozenset[int]:
    def prove(lemma: Theorem, steps: object) -> None:
        whole = Case.whole(lemma, case.space.tick)
        if not possible_signs(whole, steps) <= RELATIONS[lemma.relation]:
            raise Rejected(f"the steps do not show that {lemma}")
        case.space.notes.trusts.update(whole.space.notes.trusts)

    return check_fold(case, step, prove)


def check_empty(case: Case, step: Json) -> frozenset[int]:
    """A part of a split may leave a later parameter no value."""
    fields(step, "empty", "rule")
    symbols = (case.space.symbols[name] for x in case.symbols.values() for name in x.names)
    gaps = (a.value - b.value for each in symbols for a in each.lows for b in each.highs)
    if not (case.nesting and any(case.space.holds(gap, strict=True) for gap in gaps)):
        raise Inapplicable("the case is not shown to be empty")
    return frozenset()


def check_grid(case: Case, step: Json) -> frozenset[int]:
    fields(step, "grid", "rule input count steps")
    return on_all_cells(case, possible_signs(on_one_cell(case, step), step["steps"]))


def check_uniform(case: Case, step: Json) -> frozenset[int]:
    fields(step, "uniform", "rule steps")
    signs = possible_signs(by_its_supremum(case), step["steps"])
    return frozenset(range(-1, max(signs, default=-1) + 1))


# Each rule with its name in a certificate, and the words for it in a verdict.
RULES: dict[str, tuple[Callable[[Case, Json], frozenset[int]], str]] = {
    "cases": (check_cases, ""),
    "compare": (check_compare, "induction on exact sums of powers"),
    "enclose": (check_enclose, "bounds that are formulas in the parameters"),
    "attain": (check_attain, "a witness that is a formula in the parameters"),
    "empty": (check_empty, ""),
    "grid": (check_grid, "one cell that stands for all"),
    "integrate": (check_integrate, "exact integration"),
    "uniform": (check_uniform, ""),
    "count": (check_count, "counting the branches"),
    "member": (check_member, "a proof from the weights of single members"),
    "rescale": (check_rescale, "an ordinary problem in other variables"),
    "stretch": (check_stretch, "an ordinary integral in other variables"),
    "fold": (_by_lemmas, "induction over the inputs"),
    "outliers": (check_outliers, "following the copies that are off the strips"),
    "size": (check_size, "counting the layers of one step"),
}
_INDUCTION = "induction over the repeated block"


def possible_signs(case: Case, steps: object) -> frozenset[int]:
    signs = ANY_SIGN
    for step in items(steps, "proof"):
        if not isinstance(step, dict) or not isinstance(rule := step.get("rule"), str):
            raise Rejected("a step is not an object with a rule")
        if rule not in RULES:
            raise Rejected(f"unknown rule {quoted(rule)}")
        if case.theorem.only_rule not in ("", rule) and rule != "cases":
            raise Inapplicable(f"only the rule {case.theorem.only_rule} is for this theorem")
        signs &= RULES[rule][0](replace(case, space=case.space.copy()), step)
    return signs


def _methods(steps: list[Json]) -> list[str]:
    found = []
    for step in steps:
        found += [_INDUCTION] if step.get("invariants") else []
        found += [RULES[step["rule"]][1]]
        found += _methods(step["steps"]) if step["rule"] in ("grid", "uniform") else []
        found += (
            [m for part in step["parts"] for m in _methods(part)] if step["rule"] == "cases" else []
        )
    return list(dict.fromkeys(filter(None, found)))


def check_document(document: Json, tick: Tick) -> Verdict:
    """Raises `Rejected`, naming the part of the proof that fails."""
    theorem = read_theorem(document)
    choice(document.get("verdict"), "verdict", ("proved",))
    steps = document.get("proof", [])
    try:
        case = Case.whole(theorem, tick)
        if not possible_signs(case, steps) <= RELATIONS[theorem.relation]:
            raise Rejected(f"the steps do not show that {theorem}")
    except InputError as error:
        raise Rejected(str(error)) from None
    except RecursionError:
        raise Rejected("the proof is nested too deep") from None
    names = tuple(each.name for each in theorem.parameters)
    return Verdict(
        status="proved",
        statement=str(theorem),
        method="; ".join(_methods(steps)),
        trusts=tuple(sorted(case.space.notes.trusts, reverse=True)),
        scope="all" if names else "instances",
        for_all=names,
        outline=tuple(line for lines in case.outline for line in lines.split("\n")),
        document=document,
    )


def certified(theorem: Theorem, steps: list[Json], tick: Tick) -> Verdict:
    """The verdict of replaying the certificate that these make."""
    verdict = check_document({**write_theorem(theorem), "verdict": "proved", "proof": steps}, tick)
    return replace(verdict, statement=str(theorem))
