"""What a run found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from verify.kernel.verdict import WORST_FIRST, Status, Verdict
from verify.suite.exit_codes import BAD_INPUT, exit_code
from verify.suite.loading import Entry
from verify.suite.sharpening import Weights


def label_of(parameters: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items())


@dataclass(frozen=True)
class Instance:
    """A claim at one choice of parameters. Networks and steps are only in the certificates."""

    parameters: dict[str, str]
    verdict: Verdict
    certificates: tuple[bytes, ...] = ()
    weights: tuple[Weights, ...] = ()  # of each of `leaves`, in an audit
    vacuous: bool = False  # a constant function was seen to meet a bound on an error
    error: str = ""  # the mistake in the user's input that left it undecided

    @property
    def label(self) -> str:
        return label_of(self.parameters)

    @property
    def leaves(self) -> tuple[Verdict, ...]:
        """The verdict of each statement that the claim is made of."""
        return self.verdict.parts or (self.verdict,)


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    instances: tuple[Instance, ...]
    general: Instance | None = None  # a theorem's proof for all values of its parameters

    @property
    def everything(self) -> tuple[Instance, ...]:
        return self.instances if self.general is None else (*self.instances, self.general)

    @cached_property
    def status(self) -> Status:
        return min((each.verdict.status for each in self.everything), key=WORST_FIRST.index)

    @property
    def scope(self) -> str:
        """ "all" only if every statement is proved for all values of at least one parameter."""
        wholes = (self.general,) if self.general else self.instances
        is_general = all(each.verdict.scope == "all" for each in wholes)
        return "all" if is_general and self.status == "proved" else "instances"

    @property
    def grounds(self) -> tuple[Instance, ...]:
        """What the verdict rests on. The members of a proved theorem only check it again."""
        return (self.general,) if self.general and self.scope == "all" else self.everything

    @property
    def telling(self) -> Instance:
        """The first instance with the worst verdict; if all are proved, the last that was swept."""
        if self.status == "proved":
            return self.instances[-1]
        return next(each for each in self.everything if each.verdict.status == self.status)

    @cached_property
    def error(self) -> str:
        return next((each.error for each in self.everything if each.error), "")

    @property
    def is_settled(self) -> bool:
        """Proved, although the claim still expects to be open."""
        return (self.status, self.entry.claim.expected) == ("proved", "undecided")

    @property
    def exit_code(self) -> int:
        return BAD_INPUT if self.error else exit_code(self.status, self.entry.claim.expected)
