"""Loading and saving networks, in the format that the file's ending names."""

import gzip
from collections.abc import Mapping
from pathlib import Path

from verify.formats.files import json_bytes, parse_json, read_unpacked, write_bytes
from verify.kernel.errors import InputError, located
from verify.kernel.floats.rounding import FORMATS, round_network
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network

_FROM_PYTORCH = (
    'torch.onnx.export(model.eval(), (example,), "net.onnx"), and then Network.load("net.onnx")'
)
_FROM_ARRAYS = "give its weights and biases to from_arrays as NumPy arrays"
_WAYS_IN = {
    (".nnet",): "convert it to ONNX, as converters/nnet2onnx.py of the NNet package does; "
    "see that it keeps or drops the scaling of inputs and outputs as your property expects",
    (
        ".pt",
        ".pth",
        ".ckpt",
        ".safetensors",
    ): f"PyTorch models come in through ONNX: load it there, write it with {_FROM_PYTORCH}",
    (".h5", ".keras", ".mat", ".npy", ".npz", ".pkl", ".joblib"): (
        "other models come in through ONNX, or through from_arrays"
    ),
}


def way_in(given: object) -> str:
    """How to bring another library's model, to end a message with; empty for anything else."""
    modules = {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    if "torch" in modules and hasattr(given, "state_dict"):
        return f"; write a PyTorch module with {_FROM_PYTORCH}"
    if isinstance(given, Mapping) and any(str(key).endswith("weight") for key in given):
        return (
            f"; a state_dict does not say which activations it has: {_FROM_ARRAYS}, or load it "
            f"into its module and write that with {_FROM_PYTORCH}"
        )
    if "sklearn" in modules:
        return f'; write it with skl2onnx, or {_FROM_ARRAYS}, with units="columns"'
    return ""


def _ending(path: Path) -> str:
    """Without a last .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _require_known(path: Path) -> None:
    for endings, advice in _WAYS_IN.items():
        if _ending(path) in endings:
            raise InputError(f"{path}: a network file is .json or .onnx; {advice}")


def is_onnx(path: Path) -> bool:
    return _ending(path) == ".onnx"


def write_model(path: Path, data: bytes) -> None:
    write_bytes(path, gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def load_network(path: Path) -> Net:
    _require_known(path)
    if is_onnx(path):
        from verify.formats.onnx.reader import read_onnx

        return read_onnx(read_unpacked(path), path)
    data = read_unpacked(path)
    with located(str(path)):
        return read_network(parse_json(data))


def save_network(net: Net, path: Path) -> None:
    """Write `net` exactly, or not at all."""
    _require_known(path)
    if not is_onnx(path):
        write_model(path, json_bytes(write_network(net)))
        return
    from verify.formats.onnx.writer import onnx_bytes

    with located(str(path)):
        if round_network(net, FORMATS["float64"]) != net:
            raise InputError(
                "float64 cannot hold every weight; save as .json, "
                "or use export_onnx, which rounds and says by how much"
            )
        data = onnx_bytes(net, "float64")
    write_model(path, data)
