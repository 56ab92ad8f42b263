"""From bytes to a model and its stored tensors."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import AttributeProto, ModelProto, TensorProto, helper, numpy_helper

from verify.formats.files import LFS_POINTER
from verify.formats.float_bits import exact_values, widened
from verify.formats.onnx.budget import Budget
from verify.kernel.errors import InputError, quoted
from verify.kernel.floats.rounding import FORMATS, FloatFormat, Overflow

FLOAT_TYPES = {
    "float16": TensorProto.FLOAT16,
    "bfloat16": TensorProto.BFLOAT16,
    "float32": TensorProto.FLOAT,
    "float64": TensorProto.DOUBLE,
}
FORMAT_OF: dict[int, FloatFormat] = {code: FORMATS[name] for name, code in FLOAT_TYPES.items()}
_WHOLE_TYPES = [
    TensorProto.DataType.Value(name)
    for name in ("BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64")
]
_DEEPEST_MESSAGE = 32
MOST_AXES = 32


def parse_model(data: bytes, budget: Budget) -> ModelProto:
    try:
        _pay_for_message(memoryview(data), ModelProto.DESCRIPTOR, budget, _DEEPEST_MESSAGE)
        model: ModelProto = ModelProto.FromString(data)
    except (DecodeError, IndexError, UnicodeDecodeError):
        raise InputError("not an ONNX model, or a damaged one") from None
    if not model.HasField("graph"):
        raise InputError("not an ONNX model: it holds no graph")
    return model


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        byte = data[position + index]
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, position + index + 1
    raise DecodeError


def _fields(data: memoryview) -> Iterator[tuple[int, int, memoryview]]:
    """The number, wire type and bytes of each field of a message; no bytes for an integer."""
    position = 0
    while position < len(data):
        tag, position = _varint(data, position)
        if (wire := tag & 7) in (1, 5):
            size = 8 if wire == 1 else 4
        else:
            size, position = _varint(data, position)
            size *= wire == 2
        if wire not in (0, 1, 2, 5) or position + size > len(data):
            raise DecodeError
        yield tag >> 3 & 0xFFFFFFF, wire, data[position : position + size]
        position += size


def _pay_for_message(data: memoryview, kind: Any, budget: Budget, depth: int) -> None:
    """Count fields before protobuf parses them: two bytes of a file can take 200 in memory."""
    for number, wire, content in _fields(data):
        budget.spend(1, "fields")
        if wire != 2 or (field := kind.fields_by_number.get(number)) is None:
            continue
        if not depth:
            raise DecodeError
        if field.message_type is not None:
            _pay_for_message(content, field.message_type, budget, depth - 1)
        elif field.type not in (field.TYPE_BYTES, field.TYPE_STRING):
            width = {field.TYPE_FLOAT: 4, field.TYPE_DOUBLE: 8}.get(field.type, 1)
            kept = "tensor entries" if kind.name == "TensorProto" else "fields"
            budget.spend(len(content) // width, kept)


def stored_floats(message: TensorProto | AttributeProto, name: str) -> NDArray[np.float64]:
    """A field of float32s, from its bytes: protobuf would convert them, and so may flush them."""
    wanted = message.DESCRIPTOR.fields_by_name[name].number
    fields = _fields(memoryview(message.SerializeToString()))
    data = b"".join(content for number, _, content in fields if number == wanted)
    return widened(np.frombuffer(data, "<f4"))


def numpy_type(code: int) -> np.dtype[Any]:
    if code not in FLOAT_TYPES.values() and code not in _WHOLE_TYPES:
        known = code in TensorProto.DataType.values()
        name = TensorProto.DataType.Name(code) if known else code
        raise InputError(f"the element type {name} is not supported")
    return np.dtype(helper.tensor_dtype_to_np_dtype(code))


def read_tensor(tensor: TensorProto, folder: Path, budget: Budget) -> NDArray[Any]:
    """The tensor's values; floats of every width as float64, which holds them exactly."""
    if tensor.data_type == TensorProto.STRING:  # class labels, which stand for their places
        return np.arange(len(tensor.string_data))
    dtype, shape = numpy_type(tensor.data_type), tuple(tensor.dims[: MOST_AXES + 1])
    if len(shape) > MOST_AXES or min(shape, default=0) < 0:
        raise InputError(f"{quoted(shape)} is not a shape")
    budget.allot(shape)
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external_bytes(tensor, folder, int(np.prod(shape)) * dtype.itemsize)
            # Kept in the model, which is read again for a float run.
            tensor.raw_data, tensor.data_location = data, TensorProto.DEFAULT
        if tensor.data_type == TensorProto.FLOAT and not tensor.HasField("raw_data"):
            return stored_floats(tensor, "float_data").reshape(shape)
        values = numpy_helper.to_array(tensor)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"the stored data do not fit the shape {list(shape)}") from None
    return widened(values) if tensor.data_type in FORMAT_OF else values


def rounded(values: NDArray[Any], form: FloatFormat, *, strictly: bool = False) -> NDArray[Any]:
    """Stored numbers in `form`. Those that overflow it are infinite, or `strictly` an error."""
    result = values.astype(np.float64, order="C")
    if FORMATS["float64"].is_within(form) and values.dtype.kind == "f":
        return result
    places = np.flatnonzero(np.isfinite(result))
    for place, value in zip(places.tolist(), exact_values(values.ravel()[places])):
        try:
            result.flat[place] = float(form.round(value))
        except (Overflow, OverflowError):
            if strictly:
                raise Overflow(f"a number overflows {form.name}") from None
            result.flat[place] = np.inf if value > 0 else -np.inf
    return result


def _external_bytes(tensor: TensorProto, folder: Path, size: int) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    place = f"external data {quoted(location)}"
    if not isinstance(location, str) or "\0" in location:
        raise InputError(f"{place}: not a file name")
    try:
        # Links are followed first, so that none leads out of the folder.
        path = Path(os.path.realpath(folder / location))
        if not path.is_relative_to(os.path.realpath(folder)):
            raise InputError(f"{place}: lies outside the model's folder, so it is not read")
        if not path.is_file():
            raise InputError(f"{place}: no such file beside the model")
        start = str(entries.get("offset", 0))
        offset = int(start) if start.isdecimal() and len(start) < 20 else -1
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                raise InputError(f"{place}: a Git LFS pointer; run `git lfs pull`")
            fits = 0 <= offset <= path.stat().st_size - size
            if not fits or entries.get("length", str(size)) != str(size):
                raise InputError(f"{place}: does not hold {size} bytes at offset {quoted(start)}")
            file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise InputError(f"{place}: cannot be read: {error.strerror}") from None
