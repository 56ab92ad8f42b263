"""A family as data, and the sizes of all its members."""

import json
from dataclasses import replace

import pytest
from induction.families import HALVES, dense, formula, tick

from verify import Network
from verify.kernel import limits
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ONE
from verify.kernel.induction.scheme import Scheme, read_scheme, write_scheme
from verify.kernel.induction.sizes import decide_size


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"block": ()}, "needs a block"),
        ({"last": (dense([[1]]),)}, "identity layer"),
        ({"index": "m"}, "different names"),
        ({"index": "#"}, "different names"),
        ({"first": (dense([[1]], bias="k"),)}, "only the block"),
        ({"first": (dense([[1]])._replace(activations=()),)}, "one activation"),
        ({"first": (dense([[1]])._replace(bias=()),)}, "one bias"),
        ({"first": (dense([]),)}, "needs units"),
        ({"first": (dense([[1], [1]]),)}, "one weight for each"),
        ({"least": 0}, "runs backwards"),
    ],
)
def test_one_flaw_spoils_a_family(changes, cause):
    with pytest.raises(InputError, match=cause):
        replace(HALVES, **changes)


@pytest.mark.parametrize("first", [(), HALVES.first, (dense([[1]] * 4), dense([[1] * 4]))])
@pytest.mark.parametrize("measure", ["depth", "width", "units", "nonzero_parameters"])
def test_sizes_for_all_members_are_those_of_the_members(first, measure):
    scheme = replace(HALVES, first=first)
    at_2, at_3 = (int(getattr(Network.of(scheme.network(m)), measure)) for m in (2, 3))
    size = f"{at_2} + {at_3 - at_2}*(m - 2)"
    assert decide_size(scheme, measure, "==", formula(size), tick)
    assert not decide_size(scheme, measure, "<", formula(size), tick)


@pytest.mark.parametrize("changes", [{}, {"first": (), "block": HALVES.first}])
def test_a_member_without_blocks_may_be_narrower(changes):
    with pytest.raises(Inapplicable, match="narrower"):
        decide_size(replace(HALVES, least=1, **changes), "width", ">=", ONE, tick)


def test_the_largest_parameter_is_bounded_from_above_only():
    with pytest.raises(Inapplicable, match="only upper bounds"):
        decide_size(HALVES, "largest_parameter", ">=", ONE, tick)


@pytest.mark.parametrize(
    ("weight", "bound", "outcome"),
    [
        ("1", "2", "proved"),
        ("1", "3/2", "refuted"),
        ("-k", "m - 1 + 2^(2 - m)", "proved"),
        ("-k", "m - 2 + 2^(3 - m)", "unknown"),
        ("m - k + 1", "m", "proved"),
        ("m - k + 2", "m", "unknown"),
        ("2^(5 - k)", "16", "proved"),
        ("2^(5 - k)", "15", "unknown"),
    ],
)
def test_the_largest_parameter_is_sought_in_every_block_of_every_member(weight, bound, outcome):
    scheme = replace(HALVES, first=(dense([[-2]]),), block=(dense([[weight]]),))
    try:
        status = decide_size(scheme, "largest_parameter", "<=", formula(bound), tick).status
    except Inapplicable:
        status = "unknown"
    assert status == outcome


@pytest.mark.parametrize("weight", ["k", "2^k - 8", "m*2^k", "k - k"])
def test_a_weight_that_may_vanish_is_not_counted(weight):
    def count(weight):
        scheme = replace(HALVES, block=(dense([[weight]]),))
        return decide_size(scheme, "nonzero_parameters", "==", formula("m + 1"), tick)

    assert count("-2^(m - k)")
    with pytest.raises(Inapplicable, match="may be zero"):
        count(weight)


def test_a_member_without_blocks_is_as_wide_if_the_other_layers_are():
    scheme = replace(HALVES, least=1, block=HALVES.first)
    verdict = decide_size(scheme, "width", "==", ONE, tick)
    assert (verdict.status, verdict.statement) == ("proved", "width == 1 for all whole m >= 1")


def test_a_member_has_one_block_for_each_index():
    block, last = dense([["k - 4"]], bias="k*m"), dense([["m"]], "identity")
    scheme = Scheme((), (block,), (last,), "k", 3, "m", 2, 1)
    layers = [(rows[0], bias[0]) for rows, bias, _ in scheme.network(3).layers]
    assert layers == [(((0, -1),), 9), ((), 12), (((0, 1),), 15), (((0, 3),), 0)]
    with pytest.raises(InputError, match="m must be at least 1, not 0"):
        scheme.network(0)


def test_the_limit_on_units_is_met_before_a_member_is_built(monkeypatch):
    monkeypatch.setattr(limits, "UNITS", 12)
    assert len(HALVES.before_last(4)) == 7
    with pytest.raises(InputError, match="at most 12 units"):
        HALVES.before_last(5)


@pytest.mark.parametrize("weight", ["2^k", "2^(m - k)"])
def test_the_limit_on_digits_holds_wherever_the_long_weights_are(monkeypatch, weight):
    scheme = replace(HALVES, block=(dense([[weight]], bias=3),))
    needed = sum(k + 1 + 2 for k in range(1, 10))
    monkeypatch.setattr(limits, "NETWORK_BITS", needed)
    assert len(scheme.before_last(10)) == 10
    monkeypatch.setattr(limits, "NETWORK_BITS", needed - 1)
    with pytest.raises(InputError, match="bits in all"):
        scheme.before_last(10)


def test_a_family_is_read_as_it_was_written():
    scheme = replace(HALVES, block=(dense([["2^-k"]], bias="m"),), start=-3)
    assert read_scheme(json.loads(json.dumps(write_scheme(scheme)))) == scheme


def test_only_activations_that_commute_with_scaling_are_read():
    with pytest.raises(InputError, match="family: activation"):
        read_scheme(write_scheme(replace(HALVES, first=(dense([[1]], "tanh"),))))
