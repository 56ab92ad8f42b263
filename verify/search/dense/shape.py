"""What the shape of a network says about the engine that suits it."""

from verify.kernel.network import Net

_LEAST_UNITS = 12
_MOST_LAYERS = 40
_LEAST_INPUTS_IF_SHALLOW = 2  # one input and one hidden layer have only a cell per unit


def looks_dense(net: Net) -> bool:
    """Whether the weights are many and nearly all different in size, as training leaves them."""
    hidden = net.hidden
    units = sum(len(layer.rows) for layer in hidden)
    if units < _LEAST_UNITS or len(hidden) > _MOST_LAYERS:
        return False
    if len(hidden) == 1 and net.inputs < _LEAST_INPUTS_IF_SHALLOW:
        return False
    weights = sum(len(row) for layer in hidden for row in layer.rows)
    if weights < units * (min(net.inputs, 2) if len(hidden) == 1 else 4):
        return False
    rows = [row for layer in net.layers for row in layer.rows[:4]]
    sample = [weight for row in rows for _, weight in row[:8]]
    return 2 * len(set(sample)) > len(sample)
