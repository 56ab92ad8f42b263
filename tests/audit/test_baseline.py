import json
import random
import re
import threading

import pytest
from gmpy2 import mpq
from hypothesis import given, settings
from hypothesis import strategies as st

from verify.audit.baseline import read_baseline, updating, write_baseline
from verify.audit.values import Value, exactly, movement, read_value, write_value
from verify.kernel.errors import InputError

CLAIMS = """
@claim(m=[1, 1000])
def sizes(m):
    yield exact(F(3**m, 7**m), "ratio") <= 1
    yield exact(F(1, 4**m), "error") < "pi"

@claim(expect="tested")
def sampled():
    return True
"""


@pytest.fixture
def recorded(quick):
    quick.write(CLAIMS)
    assert quick("audit", "paper.py", "--update").code == 0
    return quick


def test_each_instance_is_one_short_line(recorded):
    text = recorded.baseline.read_text()
    assert '     "m=1": ["s1 3/7 <= 1", "s2 1/4 < pi"],\n' in text
    assert "4^-1000" in text and max(map(len, text.splitlines())) < 160
    recorded("audit", "paper.py", "--update")
    assert recorded.baseline.read_text() == text


def test_a_missing_baseline_is_an_error(quick):
    quick.write(CLAIMS)
    result = quick("audit", "paper.py")
    assert result.code == 2 and "--update" in result.err
    assert not quick.baseline.exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (r"(?s).*", "", "not valid JSON"),
        (r"(?s).+", "{}", "format"),
        (r"(?s).+", "[]", "expected an object"),
        (r'"format": 2', '"format": 3', "newer netproof"),
        (r' +"m=1":', '<<<<<<< HEAD\n"m=1":', "line "),
        (r'"m=1000"', '"m=1"', "appears twice"),
        (r"s1 3/7", "s9 3/7", "paper.sizes: instance 'm=1': statements.s9"),
        (r"3/7", "3/0", "instance 'm=1'"),
        (r"3/7", "9^9^9", "instance 'm=1'"),
        (r"3/7", "[2,1]", "lower end"),
        (r'"fingerprint"', '"finger"', "statements.s1"),
        (r'"assumes"', '"certified"', "true or false"),
        (r"< pi", "< ?", "not an exact number"),
        (r'\["s1 3/7.*\]', "[]", "each instance a statement"),
    ],
)
def test_a_damaged_baseline_is_an_error_and_is_left_alone(recorded, old, new, words):
    damaged = re.sub(old, new, recorded.baseline.read_text(), count=1)
    recorded.baseline.write_text(damaged)
    for options in ([], ["--update"]):
        result = recorded("audit", "paper.py", *options)
        assert result.code == 2 and words in result.err and "baseline.json" in result.err
    assert recorded.baseline.read_text() == damaged


def test_a_reformatted_baseline_reads_the_same(recorded):
    expected, document = read_baseline(recorded.baseline), json.loads(recorded.baseline.read_text())
    text = json.dumps(document, indent=4, sort_keys=True).replace("\n", "\r\n")
    recorded.baseline.write_bytes(text.encode("utf-8-sig"))
    assert read_baseline(recorded.baseline) == expected


def test_fuzzed_baselines_are_read_or_refused(recorded):
    rng, outcomes = random.Random(0), set()
    tokens = re.findall(r'"[^"]*"|.', recorded.baseline.read_text(), re.S)
    odd = ["null", "[]", "{}", "1.5", '"\\ud800"', '"\\u0000.py"', '"s1 [-inf,inf] != 0"', "true"]
    strings = [i for i, token in enumerate(tokens) if len(token) > 1]
    for _ in range(600):
        changed = list(tokens)
        i = rng.choice(strings)
        cut = rng.randrange(1, len(tokens[i]))
        edited = tokens[i][:cut] + rng.choice([*"^-/[,#e0 (", "inf"]) + tokens[i][cut:]
        changed[i] = rng.choice([edited, edited, rng.choice(odd), tokens[rng.choice(strings)]])
        recorded.baseline.write_text("".join(changed))
        try:
            read_baseline(recorded.baseline)
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add(recorded("audit", "paper.py", "--junit", "j.xml").code)
    assert outcomes == {"refused", 0, 1, 2, 3}


rationals = st.builds(
    lambda top, bottom, twos: mpq(top, bottom) * mpq(2) ** twos,
    st.integers(-(10**60), 10**60),
    st.integers(1, 10**60),
    st.integers(-3000, 3000),
)


@settings(derandomize=True, database=None, deadline=None)
@given(rationals, rationals)
def test_what_is_written_encloses_the_value_and_never_misjudges_a_move(a, b):
    enclosure = read_value(write_value(Value(min(a, b), max(a, b))))
    assert enclosure.lower <= min(a, b) and max(a, b) <= enclosure.upper
    kept = read_value(write_value(exactly(a)))
    assert movement(kept, exactly(a)) == 0
    for other in (b, a + b / 10**999):
        assert other == a or movement(kept, exactly(other)) in (1 if other > a else -1, None)


def test_an_update_waits_for_another_and_keeps_its_records(recorded):
    records = read_baseline(recorded.baseline)
    recorded.baseline.unlink()
    recorded.write(CLAIMS, "other.py")
    second = threading.Thread(target=recorded, args=("audit", "other.py", "--update"))
    with updating(recorded.baseline):
        second.start()
        second.join(0.5)
        write_baseline(recorded.baseline, records)
    second.join()
    assert len(read_baseline(recorded.baseline)) == 4
