"""Between machine floats and rationals.

A library may have set the processor to flush subnormals to zero, so those are taken by their bits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from verify.kernel.errors import InputError
from verify.kernel.floats.rounding import FORMATS


def _magnitudes(array: NDArray[Any]) -> NDArray[Any]:
    """The bits without the sign. Of a subnormal, that is its multiple of the least one."""
    bits = array.view(f"{array.dtype.str[0]}u{array.itemsize}")
    return np.asarray(bits << 1 >> 1)


def nonzero(array: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((_magnitudes(array) if array.dtype.kind == "f" else array) != 0)


def _subnormals(array: NDArray[Any]) -> list[tuple[int, mpq]]:
    """Their places in a flat array, and their values."""
    if (form := FORMATS.get(array.dtype.name)) is None:
        return []
    sizes = _magnitudes(array)
    places = np.flatnonzero((sizes > 0) & (sizes < 2 ** (form.bits - 1)))
    if not places.size:
        return []
    signed, least = array.view(f"{array.dtype.str[0]}i{array.itemsize}"), 2 * form.underflow
    return [(at, int(sizes[at]) * (-least if signed[at] < 0 else least)) for at in places.tolist()]


def widened(array: NDArray[Any]) -> NDArray[np.float64]:
    """Floats of any width as float64, which holds them exactly."""
    wide = array.astype(np.float64, order="C")
    for place, value in _subnormals(array.ravel()) if array.itemsize < 8 else ():
        wide.flat[place] = float(value)
    return wide


def exact_values(array: NDArray[Any]) -> list[mpq]:
    flat = array.ravel()
    try:
        values = [mpq(*value.as_integer_ratio()) for value in flat.tolist()]
    except (ValueError, OverflowError):
        raise InputError("a constant holds NaN or an infinity") from None
    for place, value in _subnormals(flat):
        values[place] = value
    return values


def float_array(values: Sequence[mpq], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`values` must be numbers of that type."""
    form, floats = FORMATS[dtype.name], np.array(list(map(float, values)))
    array, least = floats.astype(dtype), 2 * form.underflow
    bits = array.view(f"u{array.itemsize}")
    for place in np.flatnonzero(abs(floats) < 2.0 ** (1 - form.most_exponent)).tolist():
        if value := values[place]:
            bits[place] = int(abs(value) / least) + ((value < 0) << 8 * array.itemsize - 1)
    return array
