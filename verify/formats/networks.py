"""Loading and saving networks, in the format that the file's ending names."""

from pathlib import Path

from verify.formats.files import json_bytes, read_json, write_bytes
from verify.kernel.errors import InputError, located
from verify.kernel.floats.rounding import FORMATS, round_network
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network

_OTHER_PROGRAMS = (".h5", ".keras", ".mat", ".npy", ".npz", ".pkl", ".pt", ".pth", ".safetensors")


def _require_known(path: Path) -> None:
    if path.suffix.lower() in _OTHER_PROGRAMS:
        raise InputError(
            f"{path}: a network file is .json or .onnx; other models come in through ONNX, "
            "or through from_arrays"
        )


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def load_network(path: Path) -> Net:
    _require_known(path)
    if is_onnx(path):
        from verify.formats.onnx.reader import read_onnx

        return read_onnx(path)
    document = read_json(path)
    with located(str(path)):
        return read_network(document)


def save_network(net: Net, path: Path) -> None:
    """Write `net` exactly, or not at all."""
    _require_known(path)
    if not is_onnx(path):
        write_bytes(path, json_bytes(write_network(net)))
        return
    from verify.formats.onnx.writer import onnx_bytes

    with located(str(path)):
        if round_network(net, FORMATS["float64"]) != net:
            raise InputError(
                "float64 cannot hold every weight; save as .json, "
                "or use export_onnx, which rounds and says by how much"
            )
        data = onnx_bytes(net, "float64")
    write_bytes(path, data)
