"""Looks for a point that settles a bound, by seeded random steps from the best point so far."""

from random import Random

from gmpy2 import mpq

from verify.kernel.reals import enclose_real
from verify.search.attempt import Attempt
from verify.search.sampling import inner_span, off_strips, offer_samples

_STEPS = 400
_FINEST = 60  # halvings of a side
_SHARES = 1009  # a prime, so that a step lands anywhere in a tooth of any base


def climb(attempt: Attempt) -> None:
    """A deep network's error has peaks at every scale, so each step draws its own."""
    offer_samples(attempt)
    problem, ledger, random = attempt.problem, attempt.ledger, Random(0)
    scales = min(problem.network.depth + 8, _FINEST)
    for _ in range(_STEPS):
        if attempt.decided or attempt.goal.bound is None or ledger.witness is None:
            return
        attempt.tick()
        point, part = list(ledger.witness), random.choice(problem.region.parts)
        for axis in random.choices(range(len(point)), k=random.randint(1, 2)):
            low, high = inner_span(part.spans[axis])
            share = mpq(random.randint(-_SHARES, _SHARES), _SHARES << random.randrange(scales))
            moved = enclose_real(point[axis], 30)[0] + (high - low) * share
            point[axis] = min(max(moved, low), high)
            if strips := problem.region.strips:
                point[axis] = off_strips(strips[axis], min(max(moved, low), high))
        attempt.offer(tuple(point))
