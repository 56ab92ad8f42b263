"""What a model may cost. A small file can describe a huge network, so each step pays first."""

import math
from collections.abc import Sequence

from verify.kernel import limits
from verify.kernel.errors import TooLarge

FIELDS = 10**6  # nodes, names, attributes and the like in one file
TENSOR_ENTRIES = 2**26  # in all tensors, as machine numbers or references
COEFFICIENTS = 5 * 10**6  # exact numbers that are worked out, some 300 bytes each

_LIMITS = {
    "fields": FIELDS,
    "tensor entries": TENSOR_ENTRIES,
    "coefficients": COEFFICIENTS,
    "bits of numbers": limits.TOTAL_NUMBER_BITS,
    "units": limits.UNITS,
}


class Budget:
    def __init__(self, times: int = 1) -> None:
        self._limits = {name: times * limit for name, limit in _LIMITS.items()}
        self._left = dict(self._limits)

    def require(self, amount: int, of: str) -> None:
        if amount > self._left[of]:
            raise TooLarge(f"the model needs more than the limit of {self._limits[of]} {of}")

    def spend(self, amount: int, of: str) -> None:
        self.require(amount, of)
        self._left[of] -= amount

    def allot(self, shape: Sequence[int]) -> None:
        """Pay for a tensor. An empty axis counts as one, because loops run over the others."""
        self.spend(math.prod(max(size, 1) for size in shape), "tensor entries")
