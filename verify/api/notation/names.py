"""The names of inputs."""

from collections.abc import Sequence

from verify.kernel.errors import InputError, quoted


def split_names(names: Sequence[str]) -> tuple[str, ...]:
    """("x", "y"), ("x y",) and ("x, y",) all name two variables."""
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'expected names such as "x", "y"; found {quoted(names)}')
    return tuple(" ".join(names).replace(",", " ").split())


def require_one_order(*orders: tuple[str, ...]) -> None:
    """Refuse to match inputs by position where matching them by name would differ."""
    seen: dict[str, tuple[int, tuple[str, ...]]] = {}
    for names in orders:
        for position, name in enumerate(names):
            place, first = seen.setdefault(name, (position, names))
            if place != position:
                raise InputError(
                    f"the inputs are named in different orders, {quoted(first)} and "
                    f"{quoted(names)}; give {name} the same place in both"
                )
