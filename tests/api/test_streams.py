"""Residual streams: sums that every layer reads and adds to."""

import pickle
from fractions import Fraction
from random import Random

import pytest
from sample_networks import UNIT, square, status

from verify import (
    InputError,
    Network,
    Real,
    Whole,
    any_network,
    block,
    inputs,
    prove,
    relu,
    repeat,
    sup_error,
    theorem,
)
from verify.api.networks import builder
from verify.api.networks.programs import nodes_behind

POINTS = [(1, 2), (Fraction(-7, 3), Fraction(5, 2)), (-3, -4)]


def plain_relu(value):
    return max(value, 0)


def ramps(value, relu):
    return relu(value) - relu(value - 1) + 1, relu(relu(value) - 2)


def mixed(seed, x, y, relu, ramps):
    """Three streams that read, add to and cancel one another."""
    random, streams, earlier = Random(seed), [x, y, x + y], [x]
    for _ in range(40):
        place, (b, c) = random.randrange(3), random.choices(streams, k=2)
        a, weight = streams[place], random.choice([1, 1, -1, 2, Fraction(1, 2)])
        streams[place] = random.choice(
            [
                lambda a, b, c, w: w * a + relu(b - 1),
                lambda a, b, c, w: a + w * relu(b - c),
                lambda a, b, c, w: a + w * b,
                lambda a, b, c, w: a + ramps(b)[w > 0],
                lambda a, b, c, w: a - earlier[-1],
                lambda a, b, c, w: a - relu(a - b),
            ]
        )(a, b, c, weight)
        earlier.append(a)
    return streams


@pytest.mark.parametrize("seed", range(40))
def test_subtotals_change_neither_values_nor_depth(seed, monkeypatch):
    (z,) = inputs("z")
    part = Network([z], ramps(z, relu))

    def built():
        x, y = inputs("x y")
        return Network([x, y], mixed(seed, x, y, relu, part))

    # Equal units that are spelled with different Subtotals are not shared, so they do not cancel.
    monkeypatch.setattr(builder, "_key", lambda argument: object())
    depth = built().depth
    monkeypatch.setattr("verify.api.networks.streams.LONG", 1 + seed % 4)
    network = built()
    assert network.depth == depth
    for point in POINTS:
        expected = mixed(seed, *point, plain_relu, lambda value: ramps(value, plain_relu))
        assert network(*point) == tuple(expected)


def folded(x, steps, relu=relu):
    for k in range(1, steps + 1):
        x = x - 2 * relu(x - Fraction(1, 2**k))
    return x


def test_a_stream_is_held_in_as_many_terms_as_it_has_steps():
    def terms(steps):
        nodes = nodes_behind([folded(*inputs("x"), steps)])
        sums = [s for n in nodes for s in getattr(n, "arguments", [getattr(n, "value", None)])]
        return sum(len(each.terms) for each in sums if each is not None)

    assert terms(400) - terms(300) == terms(200) - terms(100) <= 5 * 100


@pytest.mark.parametrize(("start", "width"), [(lambda x: x, 3), (relu, 2)])
def test_one_stream_is_carried_once_and_by_one_unit_if_its_signs_allow(start, width):
    (x,) = inputs("x")
    stream = start(x)
    for _ in range(100):
        stream = stream + relu(1 - stream) / 2
    assert Network([x], [stream]).width == width


def test_several_streams_end_up_carried_as_they_were_written():
    random, (x, y) = Random(0), inputs("x y")

    def mixture(values):
        return sum(Fraction(random.randint(1, 99), 100) * value for value in values)

    streams = [x, y]
    for _ in range(90):
        units = [relu(mixture(streams) - 1), relu(1 - mixture(streams))]
        streams = [stream - mixture(units) for stream in streams]
    network = Network([x, y], streams)
    assert set(map(int, network.widths[40:])) == {6}
    assert all(norm <= 2 for norm in network.layer_norms("max")[40:])


def test_what_cancels_across_subtotals_is_a_constant():
    (x,) = inputs("x")
    before = folded(x, 50)
    after = before + (first := relu(before)) + (second := relu(before + first - 1))
    assert Network([x], [(after - before - first - second + 2) * x]).depth == 0


def test_irrational_weights_pass_through_subtotals():
    (x,) = inputs("x")
    stream = x
    for k in range(40):
        stream = stream - relu(stream - 1 - Fraction(1, k + 1)) * "sqrt(1/2)"
    ((low, high),) = Network([x], [stream * "sqrt(2)"]).enclose(["sqrt(1/2)"])
    assert low <= 1 <= high < 1 + Fraction(1, 10**10)


def test_a_stream_of_blocks_is_proved_and_can_be_sent_to_a_worker(monkeypatch):
    monkeypatch.setattr("verify.api.networks.streams.LONG", 1)
    part, (x,) = block(square(12), "x^2", on=UNIT), inputs("x")
    stream = x
    for _ in range(4):
        stream = stream - part(stream) / 2
    network = pickle.loads(pickle.dumps(Network([x], [stream])))
    assert status(sup_error(network, 0, on=UNIT) <= "0.26") == "proved"
    assert status(sup_error(network, 0, on=UNIT) <= "0.25") == "refuted"


def test_a_stream_can_be_part_of_a_family(monkeypatch):
    monkeypatch.setattr("verify.api.networks.streams.LONG", 1)

    @theorem(m=Whole(1))
    def shifted(m):
        (x,) = inputs("x")
        return sup_error(Network([x], [folded(x, 5) + 1 / m]), 0, on=UNIT) <= 2

    (x,) = inputs("x")
    near_zero = any_network("0*x", on=UNIT, within=1)
    assert Network([x], [folded(x, 5) + near_zero(x)]).program is not None
    assert prove(shifted.statement(None)).status == "proved"


def test_the_same_code_gives_the_same_layers_whatever_ran_before():
    x, y = inputs("x y")
    start = x + relu(y), x - y

    def built():
        a, b = start
        for _ in range(36):
            u, v = relu(a - b - 1), relu(1 - a - 2 * b)
            a, b = a - u / 2 + v / 3, b + u / 5 - v / 7
        return Network([x, y], [a, b]).net

    assert built() == built()


@pytest.mark.parametrize(
    "gather",
    [
        lambda s, t: (relu(s), s + t)[1],
        lambda s, t: 2 * s + t - s,
        lambda s, t: s + t + 0 * relu(s),
    ],
)
def test_a_running_sum_keeps_the_sizes_that_a_theorem_proves(gather):
    (x,) = inputs("x")

    def step(k, tooth, total):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        return tooth, gather(total, tooth / 1000)

    def network(m):
        return Network([x], [1000 * repeat(step, (x, x / 1000), times=m)[1]])

    assert prove(theorem(m=Whole(1))(lambda m: network(m).largest_parameter <= 4)())
    assert network(70).largest_parameter == 4


def test_a_theorem_states_no_size_of_a_stream_but_the_depth(monkeypatch):
    monkeypatch.setattr("verify.api.networks.streams.LONG", 3)
    (x,) = inputs("x")

    def network(M):
        stream = x / M
        for _ in range(6):
            stream = stream + relu(10 - M * stream) / M
        return Network([x], [stream])

    assert network(Fraction(100)).largest_parameter == 100
    with pytest.raises(InputError, match="largest parameter: of a long residual stream"):
        theorem(M=Real(1, 100))(lambda M: network(M).largest_parameter <= 10)()
    assert prove(theorem(M=Real(1, 100))(lambda M: network(M).depth <= 6)())
