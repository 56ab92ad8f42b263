"""The network file's object, which certificates embed too. docs/formats.md specifies it."""

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.fields import Json, fields, integer, items, real, text
from verify.kernel.formula import ZERO, Real, bits
from verify.kernel.network import ACTIVATIONS, Activation, Layer, Net, Row

FORMAT = 1
_LARGEST_DENSE_LAYER = 4096
_ALIASES = {
    "linear": "identity",
    "none": "identity",
    "logistic": "sigmoid",
    "leakyrelu": "leaky_relu",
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
    if (version := integer(top["format"], "format", 1, 10**9)) != FORMAT:
        raise InputError(f"format: version {version} needs a newer netproof")
    columns = inputs = integer(top["inputs"], "inputs", 1, limits.UNITS)
    reader, layers = _LayerReader(), []
    for index, entry in enumerate(items(top["layers"], "layers")):
        layers.append(reader.layer(entry, f"layers[{index}]", columns))
        columns = len(layers[-1].rows)
    return Net(inputs, tuple(layers))


class _LayerReader:
    def __init__(self) -> None:
        self._parsed: dict[str, Real] = {}
        self._bits = 0

    def _number(self, value: object, place: str, index: int) -> Real:
        if type(value) is str and value in self._parsed:
            return self._parsed[value]
        number = real(value, f"{place}[{index}]")
        self._bits += bits(number) if isinstance(number, mpq) else 0
        if self._bits > limits.TOTAL_NUMBER_BITS:
            raise TooLarge(f"{place}: the numbers pass {limits.TOTAL_NUMBER_BITS} bits in all")
        if type(value) is str:
            self._parsed[value] = number
        return number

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
            column, weight = items(pair, place, 2)
            column = integer(column, place, 0, columns - 1)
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
        return Layer(rows, tuple(bias), self._activations(layer, place, units))

    def _activations(self, layer: Json, place: str, units: int) -> tuple[Activation, ...]:
        given, where = layer["activation"], f"{place}.activation"
        if isinstance(given, list):
            names = [activation_name(name, where) for name in items(given, where, units)]
        else:
            names = [activation_name(given, where)] * units
        if ("leaky_relu" in names) != ("slope" in layer):
            raise InputError(f'{place}: leaky_relu needs a "slope", and nothing else takes one')
        if "slope" not in layer:
            return tuple(map(Activation, names))
        slopes = self._per_unit(layer["slope"], f"{place}.slope", units)
        return tuple(
            Activation(name, slope if name == "leaky_relu" else ZERO)
            for name, slope in zip(names, slopes)
        )


def write_network(net: Net) -> Json:
    columns, layers = net.inputs, []
    for layer in net.layers:
        layers.append(_write_layer(layer, columns))
        columns = len(layer.rows)
    return {"format": FORMAT, "inputs": net.inputs, "layers": layers}


def _write_layer(layer: Layer, columns: int) -> Json:
    size = len(layer.rows) * columns
    document: Json = {}
    if size > _LARGEST_DENSE_LAYER and 3 * sum(map(len, layer.rows)) < size:
        document["sparse"] = [[[j, str(weight)] for j, weight in row] for row in layer.rows]
    else:
        document["weights"] = [["0"] * columns for _ in layer.rows]
        for dense, row in zip(document["weights"], layer.rows):
            for column, weight in row:
                dense[column] = str(weight)
    document["bias"] = [str(bias) for bias in layer.bias]
    names = [activation.name for activation in layer.activations]
    document["activation"] = _one_or_each(names)
    if "leaky_relu" in names:
        document["slope"] = _one_or_each([str(each.slope) for each in layer.activations])
    return document


def _one_or_each(values: list[str]) -> str | list[str]:
    return values[0] if len(set(values)) == 1 else values
