"""ONNX models. docs/onnx.md says what is read and written."""

from importlib.util import find_spec

from verify.kernel.errors import InputError

if find_spec("onnx") is None:
    raise InputError(
        "ONNX files need the package onnx: pip install onnx (the extra netproof[onnx])"
    )
