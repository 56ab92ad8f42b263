"""From bytes to a model and its stored tensors."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from verify.formats.files import LFS_POINTER
from verify.formats.onnx.budget import Budget
from verify.kernel.errors import InputError, quoted

FLOAT_TYPES = {
    "float16": TensorProto.FLOAT16,
    "bfloat16": TensorProto.BFLOAT16,
    "float32": TensorProto.FLOAT,
    "float64": TensorProto.DOUBLE,
}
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


def _pay_for_message(data: memoryview, kind: Any, budget: Budget, depth: int) -> None:
    """Count fields before protobuf parses them: two bytes of a file can take 200 in memory."""
    position = 0
    while position < len(data):
        budget.spend(1, "fields")
        tag, position = _varint(data, position)
        wire, field = tag & 7, kind.fields_by_number.get(tag >> 3 & 0xFFFFFFF)
        if wire in (1, 5):
            position += 8 if wire == 1 else 4
            continue
        size, position = _varint(data, position)
        if wire == 0:
            continue
        if wire != 2 or not depth or position + size > len(data):
            raise DecodeError
        if field is not None and field.message_type is not None:
            _pay_for_message(
                data[position : position + size], field.message_type, budget, depth - 1
            )
        elif field is not None and field.type not in (field.TYPE_BYTES, field.TYPE_STRING):
            width = {field.TYPE_FLOAT: 4, field.TYPE_DOUBLE: 8}.get(field.type, 1)
            budget.spend(
                size // width, "tensor entries" if kind.name == "TensorProto" else "fields"
            )
        position += size


def numpy_type(code: int) -> np.dtype[Any]:
    if code not in FLOAT_TYPES.values() and code not in _WHOLE_TYPES:
        known = code in TensorProto.DataType.values()
        name = TensorProto.DataType.Name(code) if known else code
        raise InputError(f"the element type {name} is not supported")
    return np.dtype(helper.tensor_dtype_to_np_dtype(code))


def read_tensor(tensor: TensorProto, folder: Path, budget: Budget) -> NDArray[Any]:
    """The tensor's values; floats of every width as float64, which holds them exactly."""
    dtype, shape = numpy_type(tensor.data_type), tuple(tensor.dims[: MOST_AXES + 1])
    if len(shape) > MOST_AXES or min(shape, default=0) < 0:
        raise InputError(f"{quoted(shape)} is not a shape")
    budget.allot(shape)
    try:
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external_bytes(tensor, folder, int(np.prod(shape)) * dtype.itemsize)
            tensor = TensorProto(dims=shape, data_type=tensor.data_type, raw_data=data)
        values = numpy_helper.to_array(tensor)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"the stored data do not fit the shape {list(shape)}") from None
    return values.astype(np.float64) if tensor.data_type in FLOAT_TYPES.values() else values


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
