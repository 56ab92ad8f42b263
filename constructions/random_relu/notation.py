"""The cube, its features and its trigonometric bases, written as formulas."""

from collections.abc import Sequence

from verify import Box, Exact, Statement, exact, gram_matrix

PI = exact("pi")

Frequency = Sequence[int]


def cube(d: int, radius: int = 1) -> Box:
    return Box(**{f"x{i}": (-radius, radius) for i in range(1, d + 1)})


def dot(weights: Sequence[object]) -> str:
    return "(" + " + ".join(f"({w})*x{i}" for i, w in enumerate(weights, 1)) + ")"


def feature(weights: Sequence[object], threshold: object) -> str:
    return f"relu({dot(weights)} - ({threshold}))"


def squared_norm(alpha: Frequency) -> int:
    return sum(a * a for a in alpha)


def sinusoid(alpha: Frequency, angle: str) -> str:
    """1 at alpha = 0; else a sine if the first non-zero entry is positive, and a cosine if not."""
    if not any(alpha):
        return "1"
    return f"sqrt(2)*{'sin' if next(a for a in alpha if a) > 0 else 'cos'}({angle})"


def wave(alpha: Frequency) -> str:
    """T_alpha(x)"""
    return sinusoid(alpha, f"pi*{dot(alpha)}")


def half_wave(alpha: Frequency) -> str:
    """T_alpha(x/2)"""
    return sinusoid(alpha, f"pi*{dot(alpha)}/2")


def are_orthonormal(functions: Sequence[str], domain: Box) -> Statement:
    rows = enumerate(gram_matrix(functions, on=domain))
    gaps: list[Exact] = [entry - int(i == j) for i, row in rows for j, entry in enumerate(row)]
    defect = sum(gap * gap for gap in gaps)
    return exact(defect, "squared distance of the Gram matrix from the identity") == 0
