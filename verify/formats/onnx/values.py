"""What the operators work on. A graph is read into layers, or into the steps of a float run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq

from verify.formats.onnx.budget import Budget
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.formula import ZERO, Real
from verify.kernel.network import Activation

# A form costs about as much memory as this many coefficients.
FORM_COST = 2


@dataclass(slots=True, eq=False)
class Scalar:
    """A tensor's entry, as an affine form: offset + the sum of weight * unit over `terms`.

    `size` bounds the bits of each weight.
    """

    terms: dict[int, mpq]
    offset: mpq = ZERO
    size: int = 1


class Rescaling(NamedTuple):
    """slope * (x - mean) + bias. `gain` bounds any product of the slope's factors."""

    slope: Real
    mean: mpq
    bias: mpq
    gain: mpq


class Values(ABC):
    """Both kinds must give the same function of the real numbers."""

    simplifies: bool  # otherwise every operation is kept, to be rounded

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        # For a truth value: a form, and whether it says form >= 0 or the opposite.
        self.tests: dict[Scalar, tuple[Scalar, bool]] = {}

    @abstractmethod
    def begin(self, place: str, form: FloatFormat | None) -> None:
        """What follows is the work of the node at `place`, whose result has the type `form`."""

    @abstractmethod
    def refuse_run(self, reason: str) -> None:
        """No verdict may be given on a float run of this node."""

    @abstractmethod
    def inputs(self, count: int) -> list[Scalar]: ...

    @abstractmethod
    def combine(self, parts: Sequence[tuple[mpq, Scalar]]) -> Scalar:
        """The sum of weight * form over `parts`."""

    @abstractmethod
    def dots(
        self, rows: Iterable[Sequence[tuple[mpq, Scalar]]], read: Sequence[Scalar], scale: mpq
    ) -> list[Scalar]:
        """`combine` for each row of a matrix product with the vector `read`. The weights have
        been multiplied by `scale`."""

    @abstractmethod
    def apply(self, op: str, *columns: Sequence[Scalar]) -> list[Scalar]:
        """An operator or function of formulas, on the forms at each place."""

    @abstractmethod
    def activate(self, activation: Activation, forms: Sequence[Scalar]) -> list[Scalar]: ...

    @abstractmethod
    def choose(
        self, tests: Sequence[Scalar], yes: Sequence[Scalar], no: Sequence[Scalar]
    ) -> list[Scalar]:
        """`yes` where the test is at least 0, else `no`. The other one need have no value."""

    @abstractmethod
    def rescale(self, forms: Sequence[Scalar], maps: Iterable[Rescaling]) -> list[Scalar]: ...

    @abstractmethod
    def narrowed(self, form: Scalar) -> Scalar:
        """Cast to a type that may not hold it."""

    @abstractmethod
    def settle(self, forms: Iterable[Scalar]) -> None:
        """A hint that each of these is about to be used many times."""
