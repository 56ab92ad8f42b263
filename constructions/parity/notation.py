"""What the claims on parity share: the ball, the dimensions that are swept, and fitting."""

from verify import Ball, Cube, Exact, Network, SignSum, Statement, equal, exact

Statements = list[Statement]

SMALL, LARGE = range(2, 9), (9, 10, 16, 20, 100, 1000, 1001)
ERRORS = ("1/10", "1/2")


def ball_of(d: int) -> Ball:
    return Ball(d, f"sqrt({d})")


def root(d: int) -> Exact:
    return exact(f"sqrt({d})")


def fits(f: Network | SignSum, d: int, method: str | None = None) -> Statement:
    cube = Cube(d, method=method)
    return equal(f, cube.parity, on=cube)
