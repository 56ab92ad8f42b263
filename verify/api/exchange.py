"""Networks from NumPy, and networks and claims for other tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

from gmpy2 import mpq

from verify.api.networks.builder import Expression, apply_network, inputs, maximum, minimum, relu
from verify.api.networks.layers import layer, slope_for, to_activation
from verify.api.networks.network import Network, to_network
from verify.api.notation.numbers import Number, to_list
from verify.api.statements.statement import Comparison, Statement, Undecided, prove, sole_part
from verify.formats.files import read_bytes, write_bytes
from verify.formats.networks import is_onnx, way_in, write_model
from verify.formats.vnnlib.writer import VERSIONS, decimal_region, to_decimal, vnnlib_text
from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.floats.rounding import FORMATS, Overflow, float_format, round_network
from verify.kernel.formula import ZERO, Real, call
from verify.kernel.network import Net
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.verdict import Verdict
from verify.search.options import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


VNNLIB_STATEMENTS = (
    "VNN-LIB states an upper bound on sup_error or max_error, or a lower one on min_error"
)
_KNOWN_ANSWER = "Known answer, in exact arithmetic:"


def from_arrays(
    weights: Sequence[ArrayLike],
    biases: Sequence[ArrayLike | None] | None = None,
    activation: str | Sequence[str] | None = None,
    *,
    slope: Number | None = None,
    units: Literal["rows", "columns"] = "rows",
) -> Network:
    """A network from one matrix a layer, at the arrays' exact binary values.

    `activation` is that of the hidden layers, or a list with one for every layer. A unit's weights
    are a row, as in PyTorch, or with `units="columns"` a column, as in Keras and scikit-learn.
    """
    if units not in ("rows", "columns"):
        raise InputError(f'units must be "rows" or "columns", not {quoted(units)}')
    if advice := way_in(weights):
        raise InputError(f"expected a list of matrices, found {quoted(weights)}{advice}")
    matrices = to_list(weights, "matrices")
    if not (count := len(matrices)):
        raise InputError("give one matrix or more")
    names: Sequence[str | None]
    if activation is None or isinstance(activation, str):
        to_activation(activation, slope)
        names = [*[activation] * (count - 1), "identity"]
    else:
        names = activation
    biases = [None] * count if biases is None else biases
    if not count == len(biases) == len(names):
        raise InputError(f"{count} matrices, {len(biases)} biases and {len(names)} activations")
    layers = []
    for index, (matrix, bias, name) in enumerate(zip(matrices, biases, names)):
        with located(f"layers[{index}]"):
            rows = _array(matrix, 2)
            offsets = None if bias is None else _array(bias, 1)
            rows = rows if units == "rows" else rows.T
            layers.append(layer(rows, offsets, name, slope=slope_for(name, slope)))
    return Network.from_layers(layers)


def _array(given: ArrayLike, axes: int) -> NDArray[Any]:
    import numpy as np

    from verify.formats.float_bits import exact_values

    if np.ma.is_masked(given):
        raise InputError("the array holds a masked entry")
    # Lists keep their entries, so that a Python float is refused here as everywhere.
    array = np.asarray(given, object if isinstance(given, list | tuple) else None)
    if array.ndim != axes:
        raise InputError(f"expected {'a vector' if axes == 1 else 'a matrix'}, not {array.shape}")
    if array.dtype.name not in FORMATS:
        return array
    return np.array(exact_values(array), object).reshape(array.shape)


@dataclass(frozen=True)
class OnnxExport:
    """What a file holds. The two changes bound how far any one parameter moved."""

    path: Path
    dtype: str
    network: Network
    changed: int
    absolute_change: mpq
    relative_change: mpq

    @property
    def exact(self) -> bool:
        return self.changed == 0

    def __str__(self) -> str:
        if self.exact:
            return f"{self.path}: exact in {self.dtype}"
        absolute, relative = map(_three_digits_up, (self.absolute_change, self.relative_change))
        return (
            f"{self.path}: not exact in {self.dtype}: {self.changed} parameter(s) rounded, "
            f"by at most {absolute} (relative {relative})"
        )


def _three_digits_up(value: mpq) -> str:
    top, bottom = Decimal(int(value.numerator)), Decimal(int(value.denominator))
    return f"{Context(prec=3, rounding=ROUND_CEILING).divide(top, bottom):.2e}"


def _prepared(network: Network, path: Path, dtype: str) -> tuple[OnnxExport, bytes]:
    from verify.formats.onnx.writer import onnx_bytes

    pairs: list[tuple[Real, mpq]] = []
    with located(str(path)):
        rounded = round_network(network.net, float_format(dtype), lambda *pair: pairs.append(pair))
        data = onnx_bytes(rounded, dtype)
    changed, absolute, relative = 0, ZERO, ZERO
    for before, after in pairs:
        if before != after and (change := max(map(abs, enclose_real(after - before, 5)))):
            size = min(map(abs, enclose_real(before, 5)))
            changed, absolute = changed + 1, max(absolute, change)
            relative = max(relative, change / size if after != 0 else mpq(1))
    written = Network.of(rounded, network.names)
    return OnnxExport(path, dtype, written, changed, absolute, relative), data


def export_onnx(
    network: Network, path: str | PathLike[str], *, dtype: str = "float64"
) -> OnnxExport:
    """Write `network` as an ONNX model, rounding each parameter to the nearest of `dtype`."""
    if not is_onnx(Path(path)):
        raise InputError(f"{path}: the name must end in .onnx, or the model could not be read back")
    export, data = _prepared(to_network(network), Path(path), dtype)
    write_model(export.path, data)
    return export


@dataclass(frozen=True)
class VnnlibExport:
    """`answer` is proved, by `verdict`, for the two files as written. "unsat": the claim holds."""

    path: Path
    model: OnnxExport
    answer: Literal["sat", "unsat"]
    verdict: Verdict

    def __str__(self) -> str:
        return f"{self.path}: known answer {self.answer}"


class _Expressions(Algebra[Expression]):
    def rational(self, value: mpq) -> Expression:
        return Expression({}, value)

    def network(self, net: Net, inputs: Sequence[Expression]) -> list[Expression]:
        return apply_network(net, inputs)

    def apply(self, op: str, args: Sequence[Expression]) -> Expression:
        varying = [arg for arg in args if arg.terms]
        constants = [arg.offset for arg in args if not arg.terms]
        if not varying:
            return Expression({}, call(op, *constants))
        if op == "*" and len(varying) == 1:
            return varying[0] * call("*", *constants)
        if op == "/" and not args[1].terms:
            return args[0] / args[1].offset
        if op not in _PIECEWISE_LINEAR:
            raise InputError("VNN-LIB needs a target that is piecewise linear or a network")
        return _PIECEWISE_LINEAR[op](*args)


_PIECEWISE_LINEAR: dict[str, Callable[..., Expression]] = {
    "+": lambda *terms: sum(terms[1:], terms[0]),
    "neg": Expression.__neg__,
    "abs": abs,
    "relu": relu,
    "max": maximum,
    "min": minimum,
}


def _residual_network(problem: Problem) -> Network:
    """Network minus target, since few verifiers read a property that mixes inputs and outputs."""
    if problem.output is None and problem.target == (ZERO,) * problem.outputs:
        return Network.of(problem.network)
    variables = inputs(*problem.region.variables)
    return Network(variables, problem.residuals(_Expressions(), variables))


def _narrowest_exact(net: Net) -> str:
    with suppress(Overflow):
        if round_network(net, FORMATS["float32"]) == net:
            return "float32"
    return "float64"


def is_safety_property(statement: object) -> TypeGuard[Comparison]:
    """Whether one input can show that `statement` is false."""
    if not (isinstance(statement, Comparison) and statement.problem.is_extremum):
        return False
    return statement.relation[0] == (">" if statement.problem.norm == "min" else "<")


def _require_no_loss(path: Path, model: Path, data: bytes) -> None:
    """The model's name is not the user's choice, so it may replace only an earlier export."""
    if not model.is_file() or read_bytes(model) == data:
        return
    if not (path.is_file() and read_bytes(path).startswith(f"; {_KNOWN_ANSWER}".encode())):
        raise InputError(f"{model}: another model is there; give {path.name} a different name")


def export_vnnlib(
    statement: Statement,
    path: str | PathLike[str],
    *,
    dtype: str | None = None,
    version: str = "1.0",
    timeout: float = DEFAULT_TIMEOUT,
) -> VnnlibExport:
    """Write the negation of `statement` to `path`, and network minus target beside it as .onnx.

    `dtype` defaults to float32 if that is exact, else float64. Nothing is written unless the answer
    is proved within `timeout` seconds.
    """
    statement = sole_part(statement)
    if not is_safety_property(statement) or statement.bound is None:
        raise InputError(VNNLIB_STATEMENTS)
    if version not in VERSIONS:
        raise InputError(f'version must be "1.0" or "2.0", not {quoted(version)}')
    if Path(path).suffix.lower() == ".gz":
        raise InputError(f"{path}: a property is written unpacked; leave .gz off its name")
    path, norm = Path(path), statement.problem.norm
    if is_onnx(path) or not path.name:
        raise InputError(f"{path}: name the .vnnlib file; the .onnx file is written beside it")
    network = _residual_network(statement.problem)
    dtype = dtype or _narrowest_exact(network.net)
    model, data = _prepared(network, path.with_suffix(".onnx"), dtype)
    _require_no_loss(path, model.path, data)
    region, net = decimal_region(statement.problem.region), model.network.net
    problem = Problem(net, (ZERO,) * net.outputs, region, norm)
    bound = to_decimal(statement.bound, up=norm != "min")

    # Most verifiers read only <= and >=, so those are used unless the bound is just attained.
    verdict = prove(Comparison(problem, statement.relation, bound), timeout=timeout)
    equality = "" if statement.relation in ("<=", ">=") else "="
    if not equality and verdict.status == "refuted":
        equality = "="
    elif not equality:
        strict = prove(Comparison(problem, statement.relation[0], bound), timeout=timeout)
        verdict, equality = (strict, "=") if strict.status == "proved" else (verdict, "")
    if verdict.status != "proved" and not (verdict.status == "refuted" and verdict.witness):
        raise Undecided(f"the answer is not known, so nothing is written: {verdict!r}")

    above, below = (f">{equality}", bound), (f"<{equality}", bound if norm == "min" else -bound)
    unsafe = {"sup": [above, below], "max": [above], "min": [below]}[norm]
    answer: Literal["sat", "unsat"] = "unsat" if verdict.status == "proved" else "sat"
    comments = [
        f"{_KNOWN_ANSWER} {answer}",
        f"Proved by netproof: {verdict.method}",
    ]
    if answer == "sat" and verdict.witness:
        comments += [f"Witness: X_{index} = {x}" for index, x in enumerate(verdict.witness)]
    write_bytes(model.path, data)
    write_bytes(path, vnnlib_text(region, net.outputs, unsafe, comments, version).encode())
    return VnnlibExport(path, model, answer, verdict)
