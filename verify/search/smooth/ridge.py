"""Settles an integral or a derivative norm of a ridge function in the ridge's one variable."""

from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, Call
from verify.kernel.reals import compare, simplified
from verify.kernel.smooth.prepared import prepare
from verify.kernel.smooth.ridge import lemmas_of
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import settled, upper_steps


def find_along_a_ridge(attempt: Attempt) -> None:
    main, _, defined = attempt.ledger.shared(lemmas_of)
    (relation, bound, digits), p = attempt.goal, attempt.ledger.shared(prepare).exponent
    if bound is not None and attempt.problem.measure.is_infimum:
        relation, bound = relation.translate(str.maketrans("<>", "><")), -bound
    if bound is not None and p is not None and compare(bound, 0 * ONE) == 1:
        bound = simplified(Call("^", (bound, p)))
    step: Json = {"rule": "ridge", "bits": 128 + 4 * digits}
    try:
        if defined is not None:
            step["defined"] = upper_steps(settled(attempt, defined, Goal("<=", ONE)))
        goal = attempt.goal._replace(relation=relation, bound=bound)
        lemma = settled(attempt, main, goal, sharpen=attempt.options.sharpen)
    except InputError:
        raise Inapplicable("") from None  # of a pole that only a derivative has
    attempt.ledger.apply(step | {"lemma": [entry.step for entry in lemma.entries]})
    if not attempt.decided:
        raise Inapplicable("")
