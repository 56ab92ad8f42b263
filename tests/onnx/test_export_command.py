"""`netproof export` to ONNX and VNN-LIB, and `check` on the result."""

import pytest

from verify.cli import exit_code_of

CLAIMS = """
from verify import *

@construction
def ramp(n):
    (x,) = inputs("x")
    return Network([x], [relu(x) / n])

@claim(n=[2, 3])
def bounds(n):
    yield ramp(n).depth == 1
    yield error_range(ramp(n), on=Box(x=(0, 1))).within("1/8", 1)

@claim
def shallow():
    return ramp(1).depth == 1
"""


@pytest.fixture
def netproof(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CLAIMS)
    return lambda line: (exit_code_of(line.split()), "".join(capsys.readouterr()))


def test_the_export_says_whether_it_is_exact(netproof):
    assert "a.onnx: exact in float64" in netproof("export mine.py --set n=2 --out a.onnx")[1]
    _, text = netproof("export mine.py --set n=3 --out b.onnx --float float32")
    assert "not exact in float32: 1 parameter(s) rounded, by at most 9.94e-9" in text
    assert netproof("check a.onnx --target x/2 --domain x=0:1 --bound 0")[0] == 0
    assert netproof("check b.onnx --target x/3 --domain x=0:1 --bound 0")[0] == 1


def test_each_property_of_a_claim_gets_its_files(netproof, tmp_path):
    code, text = netproof("export mine.py::bounds --set n=2 --out out/p.vnnlib")
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert (code, names) == (0, ["p-1.onnx", "p-1.vnnlib", "p-2.onnx", "p-2.vnnlib"])
    assert "p-1.vnnlib: known answer unsat" in text
    assert "p-2.vnnlib: known answer sat" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mine.py --out p.vnnlib", "name one claim: mine."),
        ("mine.py::bounds --out p.vnnlib", "give one value for each of n"),
        ("mine.py::bounds --set k=1 --out p.vnnlib", "no such parameter"),
        ("mine.py::shallow --out p.vnnlib", "VNN-LIB states an upper bound"),
        ("mine.py --set n=2 --out p.json --float float32", "--float is for .onnx"),
    ],
)
def test_bad_usage_writes_nothing(netproof, tmp_path, line, message):
    code, text = netproof(f"export {line}")
    assert code == 2 and message in text
    assert not list(tmp_path.glob("p*"))
