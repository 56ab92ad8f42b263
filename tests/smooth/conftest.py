import pytest
from smooth.first_cells import BITS

from verify.kernel.balls import precision


@pytest.fixture
def working_precision():
    with precision(BITS):
        yield
