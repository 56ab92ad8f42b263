"""Loading and saving networks, in the format that the file's ending names."""

from pathlib import Path

from verify.formats.files import json_bytes, read_json, write_bytes
from verify.kernel.errors import located
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network


def load_network(path: Path) -> Net:
    document = read_json(path)
    with located(str(path)):
        return read_network(document)


def save_network(net: Net, path: Path) -> None:
    write_bytes(path, json_bytes(write_network(net)))
