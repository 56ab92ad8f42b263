"""The highest point of a minimum of affine functions, by an exact linear program."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO
from verify.kernel.region import Part
from verify.search.dense.simplex import maximise
from verify.search.sampling import inner_span

_REACHES = (0, 2**20, 2**100)  # how much further each try goes along an unbounded input


class Summit(NamedTuple):
    point: tuple[mpq, ...]
    weights: list[mpq]  # of a mixture of the functions, which is highest there too


def summits(
    functions: Sequence[Sequence[mpq]], part: Part, tick: Callable[[], None]
) -> Iterator[Summit]:
    """One for a bounded part; else one for each of ever larger pieces of it."""
    is_bounded = all(None not in span for span in part.spans)
    for reach in _REACHES[: 1 if is_bounded else None]:
        inner = np.array([inner_span(span) for span in part.spans], object)
        outward = np.array([[end is None for end in span] for span in part.spans], object) * reach
        low = inner[:, 0] - outward[:, 0]
        widths = inner[:, 1] + outward[:, 1] - low
        rows = np.array([*functions, *part.cuts], object)
        rows[:, 0] += rows[:, 1:] @ low
        size = (abs(rows[:, 0]) + abs(rows[:, 1:]) @ widths).max() + ONE
        # The last column is the height, raised by `size` so that it starts at 0.
        matrix = np.full((1 + len(rows), len(low) + 2), ZERO, object)
        matrix[1:, :-1], matrix[0, -1] = rows, ONE
        matrix[1 : 1 + len(functions), 0] += size
        matrix[1 : 1 + len(functions), -1] = -ONE
        column_widths = np.array([[ONE, *widths, 2 * size]], object)
        row_widths = np.array([[ONE, *[4 * size] * len(rows)]], object)
        x, duals, _ = maximise(matrix[None], column_widths, row_widths, np.array([-ONE]), tick)
        weights = [max(mpq(dual), ZERO) for dual in duals[0, 1 : 1 + len(functions)]]
        if total := sum(weights, ZERO):
            yield Summit(tuple(low + x[0, 1:-1]), [weight / total for weight in weights])
