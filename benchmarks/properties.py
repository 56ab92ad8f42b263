"""VNN-LIB properties against Marabou. `python -m benchmarks.properties NET.onnx FILE.vnnlib ...`"""

import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import table_line
from benchmarks.dense import Case
from benchmarks.harness import Row, measure, require
from verify import export_onnx

PEER_SECONDS = 30
# The input boxes of properties 1 and 3 of ACAS Xu (Katz et al., 2017), normalised and rounded.
_BOXES = {
    1: [(0.6, 0.68), (-0.5, 0.5), (-0.5, 0.5), (0.45, 0.5), (-0.5, -0.45)],
    3: [(-0.304, -0.298), (-0.01, 0.01), (0.493, 0.5), (0.3, 0.5), (0.3, 0.5)],
}


def _ours(model: Path, path: Path) -> Callable[[], str]:
    import verify.formats.onnx.reader
    import verify.search.dense.branching  # noqa: F401  (imports are not timed)
    from verify.formats.networks import load_network
    from verify.formats.vnnlib.reader import read_property
    from verify.search.options import Options
    from verify.search.properties import find_answer

    def work() -> str:
        options = Options.within(60, sharpen=False)
        verdict = find_answer(read_property(path, load_network(model)), options)
        return {"proved": "unsat", "refuted": "sat"}.get(verdict.status, "unknown")

    return work


def _marabou(model: Path, path: Path) -> Callable[[], str]:
    with warnings.catch_warnings(action="ignore"):
        from maraboupy import Marabou

    def work() -> str:
        network, options = Marabou.read_onnx(str(model)), Marabou.createOptions(verbosity=0)
        return str(network.solve(propertyFilename=str(path), options=options, verbose=False)[0])

    return work


def property_row(work: str, model: Path, path: Path) -> Row:
    ours = measure(_ours, model, path, repeats=1)
    require(ours.answer in ("sat", "unsat"), f"{work}: no answer")
    if not find_spec("maraboupy"):
        return Row(f"{work}: {ours.answer}", ours)
    peer = measure(_marabou, model, path, repeats=1, limit=PEER_SECONDS)
    require(peer.answer in (None, ours.answer), f"{work}: Marabou answers {peer.answer}")
    return Row(f"{work}: {ours.answer}", ours, "Marabou, floats", peer, least_ratio=2)


def rows() -> Iterator[Row]:
    """That the output which is least at the box's centre is nowhere the largest."""
    network = Case((5, *[50] * 6, 5), 1).network()
    with TemporaryDirectory() as folder:
        model, path = Path(folder, "net.onnx"), Path(folder, "property.vnnlib")
        export_onnx(network, model, dtype="float32")
        for number, box in _BOXES.items():
            least = network.evaluate_numpy([[sum(span) / 2 for span in box]])[0].argmin()
            lines = [f"(declare-const {name}_{i} Real)" for name in "XY" for i in range(5)]
            for i, (low, high) in enumerate(box):
                lines += [f"(assert (>= X_{i} {low}))", f"(assert (<= X_{i} {high}))"]
            lines += [f"(assert (<= Y_{i} Y_{least}))" for i in range(5) if i != least]
            path.write_text("\n".join(lines) + "\n")
            work = f"A seeded network of ACAS Xu's shape, on the box of its property {number}"
            yield property_row(work, model, path)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        print(table_line(property_row(name, Path(sys.argv[1]), Path(name))), flush=True)
