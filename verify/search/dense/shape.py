"""What the shape of a network says about the engine that suits it."""

from verify.kernel.network import Net, Row
from verify.kernel.nodes import Linear, Relu
from verify.kernel.subgraph import Subgraph

_PIECEWISE_LINEAR = {"identity", "relu", "leaky_relu", "abs"}
_LEAST_UNITS = 12
_MOST_LAYERS = 40
_LONG_ROW = 32


def is_piecewise_linear(net: Net) -> bool:
    """False if some kind of unit plainly is not. The graph tells for a formula of one's own."""
    return all(each.name in _PIECEWISE_LINEAR or each.own is not None for each in net.activations)


def has_short_outputs(net: Net) -> bool:
    """A tournament adds up a few units for each input at most."""
    rows = net.roots if isinstance(net, Subgraph) else net.layers[-1].rows
    return max(map(len, rows)) <= 4 * net.inputs + 8


def _rows(net: Net) -> tuple[list[Row], list[Row]]:
    """Those of the hidden units, and a few from all over the network."""
    if not isinstance(net, Subgraph):
        sample = [row for layer in net.layers for row in layer.rows[:4]]
        return [row for layer in net.hidden for row in layer.rows], sample
    arguments = (net.nodes[node.argument] for node in net.nodes if isinstance(node, Relu))
    rows: list[Row] = [tuple(z.form.items()) if isinstance(z, Linear) else () for z in arguments]
    # The graph scales each argument so that it leads with 1.
    return rows, [row[1:] for row in rows[:: 1 + len(rows) // 16]]


def looks_dense(net: Net) -> bool:
    """Whether the weights are many and mostly different, as training leaves them."""
    if net.depth > _MOST_LAYERS:
        return False
    rows, sample = _rows(net)
    # Few weights to a unit mean a spline if the network is shallow, and a sawtooth if it is deep.
    if len(rows) < _LEAST_UNITS or sum(map(len, rows)) < len(rows) * min(net.depth + 1, 8):
        return False
    weights = [weight for row in sample for _, weight in row[:8]]
    return 2 * len(set(weights)) > len(weights)


def is_fully_connected(net: Net) -> bool:
    """Dense, and with long rows. Rescaling its units makes a sparse network look dense too."""
    if not looks_dense(net):
        return False
    rows, _ = _rows(net)
    width = (net.inputs + len(rows)) / (net.depth + 1)
    return sum(map(len, rows)) >= len(rows) * min(width / 2, _LONG_ROW) or net.depth < 2
