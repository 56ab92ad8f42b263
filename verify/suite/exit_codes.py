"""What a command's exit code means."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verify.kernel.verdict import Status

AS_EXPECTED, FAILED, BAD_INPUT, OPEN, INTERNAL_ERROR = range(5)
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def exit_code(status: Status, expected: Status = "proved") -> int:
    is_better = (status, expected) == ("proved", "tested") or (
        expected == "undecided" and status != "refuted"
    )
    if status == expected or is_better:
        return AS_EXPECTED
    return FAILED if status in ("proved", "refuted") else OPEN


def worst_exit_code(codes: Iterable[int]) -> int:
    return min(codes, key=(BAD_INPUT, FAILED, OPEN, AS_EXPECTED).index, default=AS_EXPECTED)
