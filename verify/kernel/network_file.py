"""The network file's object, which certificates embed too. docs/formats.md specifies it."""

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, located, quoted
from verify.kernel.fields import Json, fields, integer, items, real, require_format, text
from verify.kernel.formula import ZERO, Real, bits
from verify.kernel.network import ACTIVATIONS, Activation, Layer, Net, Row, argument_names
from verify.kernel.parser import Allowance, parse_formula

FORMAT = 2  # which adds units with a formula of their own; a file without them says 1
_LARGEST_DENSE_LAYER = 4096
_MOST_REMEMBERED = 2**14
_SHORT_BITS = 128  # the limit on weights already bounds the room that such numbers take
_WITHOUT_SLOPE = {name: Activation(name) for name in ACTIVATIONS}
_ALIASES = {
    "linear": "identity",
    "none": "identity",
    "logistic": "sigmoid",
    "leakyrelu": "leaky_relu",
    "swish": "silu",
    "arctan": "atan",
    "arcsin": "asin",
    # MATLAB's names
    "purelin": "identity",
    "poslin": "relu",
    "logsig": "sigmoid",
    "tansig": "tanh",
}


def activation_name(value: object, place: str) -> str:
    name = text(value, place).strip().lower().replace("-", "_").replace(" ", "_")
    name = _ALIASES.get(name, name)
    if name not in ACTIVATIONS:
        known = ", ".join(ACTIVATIONS)
        raise InputError(f"{place}: unknown activation {quoted(value)}; known: {known}")
    return name


def read_network(document: object) -> Net:
    top = fields(document, "network", "format inputs layers", "name description")
    require_format(top["format"], FORMAT)
    columns = inputs = integer(top["inputs"], "inputs", 1, limits.UNITS)
    entries = items(top["layers"], "layers")
    _require_within_limits(inputs, entries)
    reader, layers = _LayerReader(), []
    for index, entry in enumerate(entries):
        layers.append(reader.layer(entry, f"layers[{index}]", columns))
        columns = len(layers[-1].rows)
    return Net(inputs, tuple(layers))


def _require_within_limits(units: int, layers: list[object]) -> None:
    """Counts before any number is read. What is malformed is left for the reader to name."""
    weights = 0
    for index, layer in enumerate(layers):
        rows = layer.get("sparse", layer.get("weights")) if isinstance(layer, dict) else None
        if not isinstance(rows, list):
            return
        if (units := units + len(rows)) > limits.UNITS:
            raise TooLarge(f"layers[{index}]: a network may have at most {limits.UNITS} units")
        lists = (row for row in rows if isinstance(row, list))
        weights += sum(len(row) - sum(map(row.count, ("0", 0, "0.0"))) for row in lists)
        if weights > limits.WEIGHTS:
            raise TooLarge(f"layers[{index}]: a file may hold at most {limits.WEIGHTS} weights")


def _size(number: Real) -> int:
    return bits(number) if isinstance(number, mpq) else 64 + sum(map(_size, number.constant_args))


class _LayerReader:
    def __init__(self) -> None:
        self._parsed: dict[object, tuple[Real, int]] = {}
        self._worked, self._held = Allowance(limits.NETWORK_BITS), Allowance(limits.NETWORK_BITS)

    def _number(self, value: object, place: str, index: int) -> Real:
        known = self._parsed.get(value) if type(value) in (str, int) else None
        if known is None:
            number = real(value, f"{place}[{index}]", self._worked)
            known = number, _size(number)
            if len(self._parsed) == _MOST_REMEMBERED:
                self._parsed.clear()
            self._parsed[value] = known
        # A repeated number counts each time, since evaluating or writing the network repeats it.
        if known[1] > _SHORT_BITS:
            with located(f"{place}[{index}]"):
                self._held.spend(known[1])
        return known[0]

    def _per_unit(self, value: object, place: str, units: int) -> list[Real]:
        entries = value if isinstance(value, list) else [value] * units
        if len(entries) != units:
            raise InputError(f"{place}: {len(entries)} entries for {units} row(s) of weights")
        return [self._number(entry, place, unit) for unit, entry in enumerate(entries)]

    def _dense_row(self, value: object, place: str, columns: int) -> Row:
        entries = items(value, place)
        if len(entries) != columns:
            raise InputError(
                f"{place}: {len(entries)} weight(s) for {columns} incoming value(s); "
                "each row holds the weights of one unit"
            )
        weights = ((j, self._number(w, place, j)) for j, w in enumerate(entries) if w != "0")
        return tuple(pair for pair in weights if pair[1] != 0)

    def _sparse_row(self, value: object, place: str, columns: int) -> Row:
        row: dict[int, Real] = {}
        for index, pair in enumerate(items(value, place)):
            where = f"{place}[{index}]"
            column, weight = items(pair, where, 2)
            column = integer(column, where, 0, columns - 1)
            if column in row:
                raise InputError(f"{place}: column {column} is given twice")
            row[column] = self._number(weight, place, index)
        return tuple((column, row[column]) for column in sorted(row) if row[column] != 0)

    def layer(self, value: object, place: str, columns: int) -> Layer:
        form = "sparse" if isinstance(value, dict) and "sparse" in value else "weights"
        layer = fields(value, place, f"{form} activation", "bias slope")
        read_row = self._sparse_row if form == "sparse" else self._dense_row
        rows = tuple(
            read_row(row, f"{place}.{form}[{unit}]", columns)
            for unit, row in enumerate(items(layer[form], f"{place}.{form}"))
        )
        units, given = len(rows), layer.get("bias")
        bias: list[Real] = [ZERO] * units
        if given is not None:
            given = given if isinstance(given, list) else [given]
            bias = self._per_unit(given, f"{place}.bias", units)
        return Layer(rows, tuple(bias), self._activations(layer, place, units, columns))

    def _activation(self, value: object, place: str, columns: int) -> Activation:
        if not isinstance(value, dict):
            return _WITHOUT_SLOPE[activation_name(value, place)]
        unit, others = fields(value, place, "formula", "with"), []
        for index, entry in enumerate(items(unit.get("with", []), f"{place}.with")):
            other = fields(entry, where := f"{place}.with[{index}]", "sparse", "bias")
            row = self._sparse_row(other["sparse"], f"{where}.sparse", columns)
            others.append((row, self._number(other.get("bias", 0), f"{where}.bias", 0)))
        written, names = text(unit["formula"], f"{place}.formula"), argument_names(1 + len(others))
        with located(f"{place}.formula"):
            return Activation.of(parse_formula(written, names, self._worked), others)

    def _activations(
        self, layer: Json, place: str, units: int, columns: int
    ) -> tuple[Activation, ...]:
        given, where = layer["activation"], f"{place}.activation"
        if isinstance(given, list):
            found = [self._activation(each, where, columns) for each in items(given, where, units)]
        else:
            found = [self._activation(given, where, columns)] * units
        leaky = [each.name == "leaky_relu" for each in found]
        if any(leaky) != ("slope" in layer):
            raise InputError(f'{place}: leaky_relu needs a "slope", and nothing else takes one')
        if "slope" not in layer:
            return tuple(found)
        slopes = self._per_unit(layer["slope"], f"{place}.slope", units)
        return tuple(
            a._replace(slope=s) if takes else a for a, s, takes in zip(found, slopes, leaky)
        )


def write_network(net: Net) -> Json:
    columns, layers = net.inputs, []
    for layer in net.layers:
        layers.append(_write_layer(layer, columns))
        columns = len(layer.rows)
    version = 1 if all(each.own is None for each in net.activations) else FORMAT
    return {"format": version, "inputs": net.inputs, "layers": layers}


def _write_layer(layer: Layer, columns: int) -> Json:
    size = len(layer.rows) * columns
    document: Json = {}
    if size > _LARGEST_DENSE_LAYER and 3 * sum(map(len, layer.rows)) < size:
        document["sparse"] = list(map(_sparse, layer.rows))
    else:
        document["weights"] = [["0"] * columns for _ in layer.rows]
        for dense, row in zip(document["weights"], layer.rows):
            for column, weight in row:
                dense[column] = str(weight)
    document["bias"] = [str(bias) for bias in layer.bias]
    document["activation"] = _one_or_each(list(map(_write_activation, layer.activations)))
    if any(activation.name == "leaky_relu" for activation in layer.activations):
        document["slope"] = _one_or_each([str(each.slope) for each in layer.activations])
    return document


def _sparse(row: Row) -> list[list[object]]:
    return [[column, str(weight)] for column, weight in row]


def _write_activation(activation: Activation) -> object:
    if activation.own is None:
        return activation.name
    others = [{"sparse": _sparse(row), "bias": str(bias)} for row, bias in activation.others]
    return {"formula": activation.name} | ({"with": others} if others else {})


def _one_or_each(values: list[object]) -> object:
    return values[0] if values.count(values[0]) == len(values) else values
