"""Changes that a statement's text and figures do not show."""

import re
import shutil
from pathlib import Path

import pytest
from gmpy2 import mpq

from verify.audit.baseline import read_baseline
from verify.kernel.ledger import Ledger
from verify.kernel.verdict import decide
from verify.suite import sharpening

STORED = Path(__file__).parents[1] / "stored/format-1/project"
CLAIM = """
from verify import Cube, Points, all_of, equal, inner_product, integral
(x,) = inputs("x")
line, unit = Network([x], [x]), Box(x=(0, 1))
def wide(v):
    xs = inputs(" ".join(f"x{{i}}" for i in range(1, 21)))
    kept = [i for i in range(20) if i != 9 + v]
    net = Network(xs, [sum(xs[i] for i in kept)])
    return equal(net, " + ".join(f"x{{i + 1}}" for i in kept), on=Cube(20))
@claim
def c():
    v = {}
    return {}
"""


@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("equal(line, 'x', on=Points([0, 1, 5 - v], 'x'))", 1, "reads the same"),
        ("equal(Network([x], [v * x]), {0: 0, 3: 3 * v}, on=Points([0, 3], 'x'))", 1, "labels"),
        ("wide(v)", 1, "reads the same"),
        ("integral('x', on=Box(x=(0, 2 - v))) <= 9", 1, "reads the same"),
        ("inner_product('x', f'x^{v + 1}', on=unit) <= 9", 1, "reads the same"),
        ("equal(square(2 - v), square(2 - v), on=unit)", 1, "reads the same"),
        ("equal(square(2 - v), square(2 - v), on=Points([0, '1/4'], 'x'))", 1, "reads the same"),
        ("sup_error(square(2 - v), square(2 - v), on=unit).value() <= 1", 1, "reads the same"),
        ("(error(1) <= 1).trusting('a lemma') if v else error(1) <= 1", 1, "now assumes a lemma"),
        ("all_of([error(1) <= 1, error(2) <= 1]).trusting(f'L{v}')", 1, "now assumes L1"),
        ("(error(1).value() if v else error(1)) <= 1", 1, "lost its certificate"),
        ("[error(3 - 2 * v) <= 1] + [error(3) <= 1] * v", 1, "grew"),
        ("[error(3) <= 1] + [error(1) <= 1] * v", 3, "stated once more"),
        ("[error(3) <= 1] + [error(4) <= 1] * v", 0, "1 new"),
        ("error(1) <= 1 if v else (error(1) <= 1).trusting('L')", 0, "no longer assumes L"),
    ],
)
def test_what_the_text_leaves_out_is_compared(quick, statement, code, words):
    before, after = (CLAIM.format(v, statement) for v in (0, 1))
    result = quick.audit_change(before, after)
    assert result.code == code and words in result.out
    assert quick("audit", "paper.py", "--update").code == 0
    assert "1 unchanged." in quick("audit", "paper.py").out


THEOREM = """
from verify import Whole, repeat, theorem
(x,) = inputs("x")
unit, v = Box(x=(0, 1)), {}
def halved(m):
    return Network([x], repeat(lambda k, s: (relu(s) / 2,), (x,), times=m))
def renamed(m):
    return Network([x], repeat(lambda j, value: (relu(value) / 2,), (x,), times=m))
kept = [relu(x - 1)] if v else []
def hinges(m):
    return Network([x], [relu(x - m) + relu(x - 1)])
@theorem(m=Whole(1))
def c(m):
    return {}
"""


@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("sup_error(halved(m), halved(m + 1 - v), on=unit) <= 1", 1, "reads the same"),
        ("sup_error(halved(m), halved(m + 1 - v), on=unit) <= 2 - v", 1, "not proved to imply"),
        ("sup_error(halved(m), halved(m + 1), on=unit) <= 2 - v", 0, "which implies it"),
        ("sup_error(halved(m), (renamed if v else halved)(m), on=unit) <= 1", 0, "1 unchanged"),
        ("sup_error(Network([x], [x]), hinges(m), on=unit) <= 1", 0, "1 unchanged"),
        ("square(2 + v).depth <= m + 3", 1, "not proved to imply"),
        ("exact(2 + v) <= m + 3", 1, "not proved to imply"),
        ("2 + v <= m + 3", 0, "which implies it"),
    ],
)
def test_what_the_text_of_a_theorem_leaves_out_is_compared(quick, statement, code, words):
    result = quick.audit_change(*(THEOREM.format(v, statement) for v in (0, 1)))
    assert result.code == code and words in result.out


def test_a_record_from_before_targets_were_digested_still_passes(quick):
    quick.write(THEOREM.format(0, "sup_error(halved(m), halved(m + 1), on=unit) <= 1"))
    quick("audit", "paper.py", "--update")
    text, removed = re.subn(r' "hidden": "\w+",', "", quick.baseline.read_text())
    quick.baseline.write_text(text)
    assert removed and "1 unchanged." in quick("audit", "paper.py").out


@pytest.fixture
def loosely(quick, monkeypatch):
    """Audits a changed network, whose first proof is by intervals and one poor witness."""

    def solve(problem, goal, options):
        ledger = Ledger(problem)
        ledger.apply({"rule": "intervals"})
        ledger.apply({"rule": "witness", "point": ["1/4"]})
        return decide(ledger, goal)

    def audit(before, after, *options):
        statement = "sup_error(Network([x], [{}]), on=unit) <= 99"
        quick.write(CLAIM.format(0, statement.format(before)))
        quick("audit", "paper.py", "--update", "--no-cache")
        quick.write(CLAIM.format(0, statement.format(after)))
        return quick("audit", "paper.py", "--no-cache", *options)

    monkeypatch.setattr(sharpening, "solve", solve)
    monkeypatch.setattr("verify.api.statements.statement.solve", _through(solve))
    return audit


def _through(solve):
    return lambda problem, goal, options: (options.known.solve if options.known else solve)(
        problem, goal, options
    )


@pytest.mark.parametrize(
    ("after", "code", "words"),
    [
        ("relu(x)", 0, "1 unchanged"),
        ("2 * relu(x)", 1, "grew"),  # in [1/2, 2] at first, against [1/4, 1]
        ("relu(x) / 2", 3, "the network has changed"),
        ("relu(x) - relu(x - F(1, 5))", 0, "fell"),  # in [1/5, 1] at first
    ],
)
def test_a_loose_value_of_a_changed_network_is_sharpened_or_left_open(loosely, after, code, words):
    result = loosely("relu(x)", after)
    assert result.code == code and words in result.out


def test_an_error_shows_the_other_claims_and_updates_nothing(quick):
    good = "@claim\ndef a():\n    return exact(1) <= 2\n@claim\ndef b():\n    return exact(1) < 2\n"
    bad = good.replace("<= 2", "<= 0.1").replace("< 2", "< 3")
    result = quick.audit_change(good, bad)
    assert result.code == 2 and "1 error, 1 regressed" in result.out
    before = quick.baseline.read_bytes()
    assert quick("audit", "paper.py", "--update").code == 2
    assert quick.baseline.read_bytes() == before


@pytest.fixture
def released(quick):
    """The project whose baseline release 0.1.0 wrote."""
    shutil.copytree(STORED, quick.root, dirs_exist_ok=True)
    return lambda *arguments: quick("audit", *arguments, "--baseline", "baseline.json")


def test_an_unchanged_project_passes_against_its_baseline_of_format_1(released):
    result = released("paper.py")
    assert result.code == 0 and "as far as records of format 1 show" in result.out


def test_an_update_of_one_claim_keeps_the_other_records_of_format_1(released):
    before = read_baseline(Path("baseline.json"))
    assert released("paper.py::error", "--update").code == 0
    after = read_baseline(Path("baseline.json"))
    assert [key.name for key in before if before[key] != after[key]] == ["error"]
    assert mpq(after["paper.py", "error"].instances["m=1"][0].value) == mpq(1, 16)
    assert released("paper.py::error").out.endswith("1 unchanged.\n")


@pytest.mark.parametrize(
    ("claim", "old", "new"),
    [("error", "F(1, 4**m)", "F(2, 4**m)"), ("norms", "x=(0, 1)", "x=(0, F(7, 8))")],
)
def test_a_baseline_of_format_1_still_shows_regressions(released, claim, old, new):
    Path("paper.py").write_text(Path("paper.py").read_text().replace(old, new))
    assert released(f"paper.py::{claim}").code == 1


def test_each_statement_that_and_joins_is_compared(quick):
    statement = "error(3 - v) <= 1 + v and exact(1) <= 2"
    result = quick.audit_change(*(CLAIM.format(v, statement) for v in (0, 1)))
    assert result.code == 1 and "grew" in result.out and "loosened" in result.out
