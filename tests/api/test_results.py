import pytest

from verify import InputError, claim, exact, result, uncheckable
from verify.api.statements.results import by_source
from verify.cli import exit_code_of

FIRST = result("The first lemma", "It holds.", source="Notes", whose="ours", gap="Only n = 1.")
SECOND = result("The second lemma", source="Notes")


def covering(covers, **options):
    return claim(covers=covers, **options)(lambda: exact(1) == 1)


def test_labels_are_results_of_the_claims_source():
    one, other = covering("L1 L2", source="Notes"), covering("L2", source="Notes")
    assert one.covers == ("L1", "L2")
    assert one.coverage[1] == other.coverage[0] != covering("L2", source="Book").coverage[0]


def test_a_claim_covers_results_in_roles_and_takes_no_source_from_them():
    declared = covering([FIRST, SECOND.step, SECOND.remark])
    assert [role for _, role in declared.coverage] == ["statement", "step", "remark"]
    assert covering(SECOND.step).coverage == ((SECOND, "step"),)
    assert declared.source == ""


def test_results_keep_the_order_of_their_declaration():
    other = result("A theorem", source="Book")
    assert by_source([SECOND, other, FIRST, SECOND]) == {"Notes": [FIRST, SECOND], "Book": [other]}


def test_an_uncheckable_result_keeps_its_heading():
    assert uncheckable(FIRST, "A limit.") == ("The first lemma", "A limit.", FIRST)
    assert uncheckable("L1", "A limit.").result is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: result(" "), "needs a heading"),
        (lambda: result("A", gap=["x"]), "gap is text"),
        (lambda: result("A", whose="mine"), "authors, ours, repaired"),
        (lambda: covering(3), "labels are text"),
        (lambda: covering([FIRST, "L1"]), "labels are text"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_report_shows_order_roles_and_gaps(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from verify import claim, exact, result\n"
        "A, B = result('Lemma A', gap='Only one case'), result('Lemma B')\n"
        "@claim(covers=B.step)\ndef late(): return exact(1) == 1\n"
        "@claim(covers=A)\ndef early(): return exact(2) == 2\n"
    )
    options = ["--out", str(tmp_path), "--jobs", "1", "--no-cache"]
    assert exit_code_of(["report", str(tmp_path / "mine.py"), *options]) == 0
    text = (tmp_path / "report-mine.md").read_text()
    first, second = text.partition("</a>Lemma A")[2].split("</a>Lemma B")
    assert "Only one case" in first
    assert "a step for [Lemma B]" in second
