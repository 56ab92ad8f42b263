"""Why a goal stays undecided: what failed, what is known, and what a user can do about it."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.intervals import Interval, rounded
from verify.kernel.network import RELU_DERIVATIVE
from verify.kernel.reals import enclose_real, is_narrow
from verify.search.attempt import Attempt
from verify.search.engines import Kind, Setback
from verify.search.supervision import OUT_OF_MEMORY

_DEEP, _MANY = 6, 3  # layers, inputs
_TIE_DIGITS, _EQUAL_DIGITS = 9, 6
_USEFUL = 1000  # a proved bound that is more times the claimed one is not worth suggesting


def reason_for(attempt: Attempt, setbacks: Sequence[Setback]) -> str:
    """Of a lemma, only the cause."""
    # The first failure is of the engine that suits best, and the last refusal of the most general.
    failures = [each for each in setbacks if each.kind == Kind.FAILURE]
    limits = [each for each in setbacks if each.kind == Kind.LIMIT]
    chosen = failures[:1] or limits[-1:] or setbacks[-1:]
    cause = chosen[0].text if chosen else "the enclosure could not be narrowed enough"
    if attempt.is_lemma:
        return cause
    if failures and limits:
        cause += f"; then {limits[-1].text.partition(' while ')[0]}"
    lacking = "memory" if cause.startswith(OUT_OF_MEMORY) else "time"
    hint = _advice(attempt, lacking if limits and not failures else "")
    return "; ".join(filter(None, (cause, _enclosure_text(*_enclosure(attempt)), hint)))


def _enclosure(attempt: Attempt) -> Interval:
    lower, upper = attempt.ledger.lower, attempt.ledger.upper
    return (-upper, -lower) if attempt.problem.measure.is_infimum else (lower, upper)


def _figure(value: Extended, *, up: bool, digits: int = 4) -> str:
    if not isinstance(short := rounded((value, value), 64)[up], mpq):
        return str(short)
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR)
    figure = context.divide(int(short.numerator), int(short.denominator)).normalize(context)
    return format(figure, "f" if -4 <= figure.adjusted() < digits else "e").replace("e+", "e")


def _enclosure_text(low: Extended, high: Extended) -> str:
    least, most = _figure(low, up=False), _figure(high, up=True)
    if high == INFINITY:
        return "" if low in (0, -INFINITY) else f"the value is at least {least}"
    return (
        f"the value is at most {most}" if low == -INFINITY else f"the value is in [{least}, {most}]"
    )


def _advice(attempt: Attempt, lacking: str) -> str:
    """`lacking` is "time" or "memory", if that is all that went wrong."""
    problem, (relation, bound, _), (low, high) = attempt.problem, attempt.goal, _enclosure(attempt)
    if bound is None:
        known = [digits for digits in range(1, attempt.goal.digits) if is_narrow(low, high, digits)]
        if known:
            return f"ask for {known[-1]} digit(s), or give a bound"
        if problem.measure.p != INFINITY:
            return "give a bound, which more methods can decide"
    elif relation[0] in "<>" and (level := enclose_real(bound, 20)[0]):
        up = relation[0] == "<"
        shown, seen = (high, low) if up else (low, high)
        # Room helps only where the proof has come close.
        is_close = isinstance(shown, mpq) and abs(shown / level - 1) < 1
        if is_close and isinstance(seen, mpq) and abs(seen / level - 1) * 10**_TIE_DIGITS < 1:
            return "the bound is attained, or nearly, so give it a little room"
        if isinstance(shown, mpq) and mpq(1, _USEFUL) < shown / level < _USEFUL:
            proved = f"{relation[0]}= {_figure(shown, up=up)} is proved"
            return f"{proved}, and more {lacking} may narrow it" if lacking else proved
    elif relation in ("==", "!=") and is_narrow(low, high, _EQUAL_DIGITS):
        return "digits show no equality, so bound the value from each side with a little room"
    if RELU_DERIVATIVE in problem.network.activations and problem.network.depth >= _DEEP:
        return "use derivative_error or sobolev_error on the network itself, which keeps its parts"
    spans = (span for part in problem.region.parts for span in part.spans)
    if attempt.ledger.upper == INFINITY and any(None in span for span in spans):
        return "try a bounded domain"
    if not lacking:
        return ""
    if problem.network.depth >= _DEEP:
        return f"try fewer layers, or allow more {lacking}"
    return "try fewer inputs, or " * (problem.network.inputs > _MANY) + f"allow more {lacking}"
