"""What an engine is, and what it means when one does not settle a goal."""

from collections.abc import Callable
from enum import IntEnum
from importlib import import_module
from typing import NamedTuple

from verify.kernel.errors import Inapplicable, InputError, InternalError, OutOfTime, Rejected
from verify.search.attempt import Attempt
from verify.search.supervision import OUT_OF_MEMORY, OUT_OF_TIME, OutOfMemory

DEFINING = "showing that every value is defined"


class Kind(IntEnum):
    """The later, the more it tells a user."""

    REFUSAL = 0  # the problem is not for the engine, or is too much for it
    LIMIT = 1  # time or memory ran out
    FAILURE = 2  # the problem is for the engine, and one step of the proof does not hold


class Setback(NamedTuple):
    kind: Kind
    text: str


class Engine(NamedTuple):
    """`path` is "module.function" under verify.search. The function takes an Attempt and applies
    steps to its ledger. It raises Inapplicable for a refusal, with no text if that would tell a
    user nothing, and Rejected for a failure, naming the part or step.
    """

    path: str
    doing: str  # completes "the time limit was reached while ..."
    suits: Callable[[Attempt], bool]
    refusal: Kind | None = Kind.REFUSAL  # what one counts as, if anything
    needs: Callable[[Attempt], bool] | None = None  # asked in its turn, before it is imported

    def run(self, attempt: Attempt) -> Setback | None:
        module, function = self.path.rsplit(".", 1)
        attempt.open_lemma, attempt.doing = "", self.doing
        try:
            if self.needs is None or self.needs(attempt):
                getattr(import_module(f"verify.search.{module}"), function)(attempt)
        except Rejected as error:
            kind = self.refusal if isinstance(error, Inapplicable) else Kind.FAILURE
            if str(error) and kind is not None:
                return Setback(kind, str(error))
        except (OutOfMemory, MemoryError):
            attempt.ledger.forget()
            return at_limit(attempt, OUT_OF_MEMORY)
        except OutOfTime:
            return at_limit(attempt, OUT_OF_TIME)
        except (InputError, InternalError):
            raise
        except Exception as error:
            # Otherwise it could pass for a mistake in the user's claim, which may have called us.
            raise InternalError(f"{function} failed on {attempt.problem}: {error!r}") from error
        if attempt.open_lemma and not attempt.decided:
            return Setback(Kind.REFUSAL, f"{self.doing} left open {attempt.open_lemma}")
        return None


def at_limit(attempt: Attempt, limit: str) -> Setback:
    text = f"{limit} while {attempt.doing}" if attempt.doing else limit
    return Setback(Kind.LIMIT, f"{text}, at {attempt.open_lemma}" if attempt.open_lemma else text)
