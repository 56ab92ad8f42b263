"""What a run found."""

from collections.abc import Iterable
from dataclasses import dataclass

from verify.kernel.verdict import WORST_FIRST, Status, Verdict
from verify.suite.loading import Entry

AS_EXPECTED, FAILED, BAD_INPUT, OPEN, INTERNAL_ERROR = range(5)  # the exit codes


@dataclass(frozen=True)
class Instance:
    """A claim at one choice of parameters. Networks and steps are only in the certificates."""

    parameters: dict[str, str]
    verdict: Verdict
    certificates: tuple[bytes, ...] = ()

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    instances: tuple[Instance, ...]
    general: Instance | None = None  # a theorem's proof for all values of its parameters

    @property
    def everything(self) -> tuple[Instance, ...]:
        return self.instances if self.general is None else (*self.instances, self.general)

    @property
    def status(self) -> Status:
        return min((each.verdict.status for each in self.everything), key=WORST_FIRST.index)

    @property
    def scope(self) -> str:
        """ "all" only if the claim, with no parameter left to sweep, is proved for all values."""
        whole = self.general or self.instances[0]
        swept = self.general is None and bool(whole.parameters)
        return whole.verdict.scope if self.status == "proved" and not swept else "instances"

    @property
    def telling(self) -> Instance:
        """The first instance that is not proved, or else the last that was swept."""
        worst = next(each for each in self.everything if each.verdict.status == self.status)
        return self.instances[-1] if self.status == "proved" else worst

    @property
    def exit_code(self) -> int:
        return exit_code(self.status, self.entry.claim.expected)


def exit_code(status: Status, expected: Status = "proved") -> int:
    if status == expected or (status, expected) == ("proved", "tested"):
        return AS_EXPECTED
    return FAILED if status in ("proved", "refuted") else OPEN


def worst_exit_code(codes: Iterable[int]) -> int:
    return min(codes, key=(FAILED, OPEN, AS_EXPECTED).index, default=AS_EXPECTED)
