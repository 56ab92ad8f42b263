"""Near misses for the rule `lattice`, on maxima of affine forms."""

from sample_networks import of_xy

from verify import Box, max_error
from verify.kernel.ledger import Ledger


def test_an_input_is_fixed_only_if_its_own_ends_meet():
    ledger = Ledger(max_error(of_xy(lambda x, y: y - x), on=Box(x=(0, 1), y=(1, 2))).problem)
    ledger.apply({"rule": "lattice"})
    assert ledger.upper == 2
