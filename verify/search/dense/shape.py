"""What the shape of a network says about the engine that suits it."""

from verify.kernel.network import Net

_LEAST_UNITS = 12
_MOST_LAYERS = 40


def looks_dense(net: Net) -> bool:
    """Whether the weights are many and mostly different, as training leaves them."""
    hidden = net.hidden
    units = sum(len(layer.rows) for layer in hidden)
    if units < _LEAST_UNITS or len(hidden) > _MOST_LAYERS:
        return False
    # Few weights to a unit mean a spline if the network is shallow, and a sawtooth if it is deep.
    if sum(len(row) for layer in hidden for row in layer.rows) < units * min(len(hidden) + 1, 8):
        return False
    rows = [row for layer in net.layers for row in layer.rows[:4]]
    sample = [weight for row in rows for _, weight in row[:8]]
    return 2 * len(set(sample)) > len(sample)
