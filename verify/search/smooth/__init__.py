"""The search for Taylor-model proofs: the last resort, for any network and any target."""

from verify.kernel import limits
from verify.kernel.balls import precision
from verify.kernel.errors import Inapplicable, OutOfTime
from verify.kernel.smooth.prepared import prepare
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.smooth.definedness import require_defined
from verify.search.smooth.integrals import IntegralSearch
from verify.search.smooth.refinement import NeedsPrecision
from verify.search.smooth.suprema import SupremumSearch
from verify.search.smooth.survey import first_precision

__all__ = ["find_by_taylor_models", "require_defined"]

_LAST_WORD_SECONDS = 2.0


def find_by_taylor_models(attempt: Attempt) -> None:
    prepared = attempt.ledger.shared(prepare)
    if prepared.partial:
        require_defined(attempt)  # where that fails, the search below could never succeed
    bits, size, survey = first_precision(prepared, attempt.goal)
    kind = IntegralSearch if prepared.exponent is not None else SupremumSearch
    while True:
        with precision(bits):
            search = kind(attempt, bits, size, survey)
            try:
                reason = search.run()
            except NeedsPrecision:
                reason = f"{bits} bits of precision were not enough"
                if bits < limits.PRECISION_BITS:
                    bits = min(2 * bits, limits.PRECISION_BITS)
                    search.submit()
                    continue
            except OutOfTime:
                # The cells remember their bounds, so handing in what there is takes little time.
                late = attempt.deadline
                attempt.deadline = Options.within(_LAST_WORD_SECONDS).deadline
                try:
                    search.submit()
                finally:
                    attempt.deadline = late
                raise
            search.submit()
        if not attempt.decided:
            raise Inapplicable(reason or "Taylor models did not settle it")
        return
