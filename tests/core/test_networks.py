"""Networks as data, their file's object, and the typed access to JSON that reads it."""

import pytest
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, located, quoted
from verify.kernel.fields import choice, integer, rational
from verify.kernel.formula import ONE, ZERO, Call
from verify.kernel.network import IDENTITY, RELU, Activation, Layer, Net, zero_network
from verify.kernel.network_file import read_network, write_network

PI = Call("pi")


def document(*layers, inputs=2):
    return {"format": 1, "inputs": inputs, "layers": list(layers)}


def dense(weights=([1, 2],), activation="relu", **more):
    return {"weights": list(weights), "activation": activation, **more}


def sparse(*rows):
    return {"sparse": list(rows), "activation": "relu"}


def unit(row=((0, ONE),), bias=ZERO, activation=RELU):
    return Layer((row,), (bias,), (activation,))


@pytest.mark.parametrize(
    "layer",
    [
        dense([["1", "0", "1/2"]]),
        dense([[1, 0, "0.5"]], " ReLU", bias=None),
        dense([["2 - 1", "1 - 1", "5e-1"]], ["poslin"], bias=0),
        sparse([[2, "1/2"], [1, "0"], ["0", 1]]),
    ],
)
def test_every_spelling_gives_the_same_network(layer):
    assert read_network(document(layer, inputs=3)) == Net(3, (unit(((0, ONE), (2, ONE / 2))),))


def test_a_network_is_written_as_it_was_read():
    given = document(
        dense(
            [["pi", "0"], ["0", "-1/3"]],
            ["leaky_relu", "tanh"],
            slope=["1/8", "0"],
            bias=["1", "0"],
        ),
        dense([["1", "1"], ["2", "2"]], "leaky_relu", slope="1/2", bias=["0", "0"]),
        dense([["1", "2"]], "identity", bias=["sqrt(2)"]),
    )
    net = read_network(given)
    assert write_network(net) == given
    assert net.layers[0].activations == (Activation("leaky_relu", ONE / 8), Activation("tanh"))
    given["layers"][0]["slope"] = "1/8"
    assert read_network(given) == net


@pytest.mark.parametrize(
    ("columns", "used", "form"),
    [(2048, 1, "weights"), (2049, 1, "sparse"), (2049, 1365, "sparse"), (2049, 1366, "weights")],
)
def test_only_a_large_and_mostly_empty_layer_is_written_sparse(columns, used, form):
    rows = (tuple((column, ONE) for column in range(used)), ())
    net = Net(columns, (Layer(rows, (ZERO, ONE), (RELU, RELU)),))
    written = write_network(net)
    assert form in written["layers"][0] and read_network(written) == net


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "network: expected an object, found a list"),
        ({"format": 1, "inputs": 1}, "network: the field 'layers' is missing"),
        (document(dense()) | {"size": 3}, "unknown field 'size'; known: format, inputs, layers, n"),
        (document(dense()) | {"format": 3}, "version 3 needs a newer"),
        (document(dense()) | {"format": 0}, "format: expected a whole number from 1 "),
        (document(dense()) | {"layers": {}}, "layers: expected a list, found an object"),
        (document(), "at least one input and one layer"),
        (document(dense(), inputs=0), "inputs: expected a whole number from 1 "),
        (document(dense(), inputs=True), "inputs: expected a number or a formula, found true"),
        (document(None), r"layers\[0\]: expected an object, found null"),
        (document(dense([])), r"layers\[0\]: a layer needs at least one unit"),
        (document(dense(), dense()), r"layers\[1\].weights\[0\]: 2 weight.* for 1 incoming"),
        (document(dense([3])), r"weights\[0\]: expected a list, found 3"),
        (document(dense([[0, False]])), r"weights\[0\]\[1\]: expected a number.* found false"),
        (document(dense([[1, [2]]])), r"weights\[0\]\[1\]: expected a number.* found a list"),
        (document(dense([[1, 0.5]])), r"weights\[0\]\[1\]: expected a number.* found 0.5"),
        (document(dense([[1, "1/0"]])), r"weights\[0\]\[1\]: in '1/0'.* division by zero"),
        (document(dense(bias=[1, 2])), r"layers\[0\].bias: 2 entries for 1 row"),
        (document(dense([[1, 2]] * 2, bias=1)), "bias: 1 entries for 2 row"),
        (document(dense(activation="mish")), "activation: unknown activation 'mish'; known"),
        (document(dense(activation=None)), "activation: expected text, found null"),
        (document(dense(activation=["relu"] * 2)), "activation: expected 1 entries, found 2"),
        (document(dense(activation="leaky-relu")), 'needs a "slope"'),
        (document(dense(slope=1)), "nothing else takes one"),
        (document(sparse([[2, 1]])), r"sparse\[0\]\[0\]: expected a whole number from 0 to 1"),
        (document(sparse([[0, 1, 2]])), r"sparse\[0\]\[0\]: expected 2 entries"),
        (document(sparse([[1, 0], [1, 2]])), "column 1 is given twice"),
    ],
)
def test_a_fault_in_a_file_is_named_with_its_place(given, message):
    with pytest.raises(InputError, match=message):
        read_network(given)


@pytest.mark.parametrize(
    ("limit", "last", "layers", "message"),
    [
        ("UNITS", 5, [dense([[1, 2]] * 2), dense()], r"layers\[1\]: .* at most 4 units"),
        ("WEIGHTS", 3, [dense([[1, "0"], [0, "0.0"]]), dense()], r"layers\[1\]: .* 2 weights"),
        ("WEIGHTS", 2, [sparse([[0, 1], [1, 1]])], "at most 1 weights"),
        ("NETWORK_BITS", 258, [dense([[2**128] * 2, [2**127] * 2])], r"\[0\]\[1\]: .* 257 bits"),
    ],
)
def test_a_limit_accepts_its_last_value(monkeypatch, limit, last, layers, message):
    monkeypatch.setattr(limits, limit, last)
    read_network(document(*layers))
    monkeypatch.setattr(limits, limit, last - 1)
    with pytest.raises(TooLarge, match=message):
        read_network(document(*layers))


def test_formulas_count_towards_the_limit_by_what_they_hold_and_work_out(monkeypatch):
    monkeypatch.setattr(limits, "NETWORK_BITS", 1500)
    read_network(document(dense([["pi*2^1000", 1]])))
    for weights in (["pi*2^1000"] * 2, ["0*2^1000", "0*2^1001"], ["+".join(["pi"] * 30), 1]):
        with pytest.raises(TooLarge, match="1500 bits in all"):
            read_network(document(dense([weights])))


@pytest.mark.parametrize(
    ("inputs", "layer", "message"),
    [
        (0, unit(()), "at least one input"),
        (limits.UNITS, unit(), "at most 1000000 units"),
        (1, unit()._replace(bias=()), "1 row.* but 0 bias"),
        (1, unit()._replace(activations=()), "1 row.* but 0 activation"),
        (1, unit(activation=Activation("mish")), "unknown activation"),
        (1, unit(bias=0.5), "not an exact number"),
        (1, unit(activation=Activation("leaky_relu", 0.5)), "not an exact number"),
        (1, unit(((0, 0.5),)), "not an exact number"),
        (1, unit(((0, ZERO),)), "is zero"),
        (1, unit(((1, ONE),)), "column 1 "),
        (1, unit(((-1, ONE),)), "column -1 "),
        (2, unit(((0, ONE), (0, ONE))), "column 0 "),
        (2, unit(((1, ONE), (0, ONE))), "column 0 "),
    ],
)
def test_a_malformed_network_cannot_be_made(inputs, layer, message):
    with pytest.raises(InputError, match=message):
        Net(inputs, (layer,))


def test_a_network_knows_its_outputs_hidden_layers_and_parameters():
    wide, affine = Layer((((0, ONE),), ()), (ZERO, ONE), (RELU, IDENTITY)), unit((), -ONE, IDENTITY)
    net = Net(1, (wide, wide, affine))
    assert (net.outputs, net.hidden, list(net.parameters())) == (1, (wide, wide), [1, 1, 1, 1, -1])
    assert Net(1, (affine, affine, wide)).hidden == (affine, affine, wide)
    zero = zero_network(2, 3)
    assert (zero.inputs, zero.outputs, zero.hidden, list(zero.parameters())) == (2, 3, (), [])


def test_one_irrational_number_makes_a_network_irrational():
    assert Net(1, (unit(),)).is_rational
    for layer in (unit(((0, PI),)), unit(bias=PI), unit(activation=Activation("leaky_relu", PI))):
        assert not Net(1, (layer,)).is_rational


def test_a_whole_number_is_taken_within_its_range_only():
    assert [integer(value, "n", 2, 4) for value in (2, "6/2", "4.0")] == [2, 3, 4]
    for value in (1, 5, "5/2"):
        with pytest.raises(InputError, match=f"n: .* from 2 to 4, found '{value}'"):
            integer(value, "n", 2, 4)
    assert rational("1/2", "q") == mpq(1, 2)
    with pytest.raises(InputError, match="q: expected a rational number, found 'pi'"):
        rational("pi", "q")


@pytest.mark.parametrize("value", ["c", ["a"]])
def test_a_choice_lists_what_is_known(value):
    with pytest.raises(InputError, match=r"kind: .* is not one of a, b"):
        choice(value, "kind", {"a": 1, "b": 2})


def test_an_error_keeps_its_kind_and_quotes_briefly():
    with pytest.raises(TooLarge, match=r"^file: entry: vast$"), located("file"), located("entry"):
        raise TooLarge("vast")
    assert quoted("a\n") == "'a\\n'" and quoted("a" * 58) == repr("a" * 58)
    short = quoted("start" + "-" * 51 + "end")
    assert len(short) <= 60 and short.startswith("'start") and short.endswith("end'")


def test_a_layer_may_hold_more_distinct_numbers_than_the_reader_remembers():
    weights = list(range(1, 2**14 + 3))
    assert (
        list(read_network(document(dense([weights]), inputs=len(weights))).parameters()) == weights
    )
