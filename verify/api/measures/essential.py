"""One derivative that jumps makes the extremum essential for all outputs, even for plain ones."""

from collections.abc import Sequence
from enum import Flag, auto
from functools import reduce
from operator import or_

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.network import RELU_DERIVATIVE, Activation
from verify.kernel.problem import Problem

_JUMPING = ("heaviside", "sign", "floor", "ceil", "factorial", "binomial")


class _Reads(Flag):
    NOTHING = 0
    INPUT = auto()
    JUMP = auto()
    DERIVATIVE = auto()


class _Reading(Algebra[_Reads]):
    def rational(self, value: mpq) -> _Reads:
        return _Reads.NOTHING

    def apply(self, op: str, args: Sequence[_Reads]) -> _Reads:
        read = reduce(or_, args, _Reads.NOTHING)
        jumps = args[1] if op == "^" else op in _JUMPING and read  # 0^z jumps at z = 0
        return read | _Reads.JUMP if jumps else read

    def activate(self, activation: Activation, z: _Reads) -> _Reads:
        if activation == RELU_DERIVATIVE:
            return z | _Reads.DERIVATIVE
        return super().activate(activation, z)


def require_no_point_lost(problem: Problem) -> None:
    """Null sets make no difference to an output that is continuous on one part with volume."""
    errors = problem.residuals(_Reading(), [_Reads.INPUT] * problem.network.inputs)
    for output, read in enumerate(errors, problem.output or 0):
        if _Reads.DERIVATIVE not in read and (_Reads.JUMP in read or problem.region.parts[1:]):
            raise InputError(
                f"output {output} stands beside a derivative that jumps, so its values at single "
                "points would be ignored; measure it as a network of its own"
            )
