"""An audit as JUnit XML: a test case for each claim."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from verify.audit.findings import Finding
from verify.audit.github import repository_path
from verify.formats.files import read_bytes, write_bytes
from verify.report.text.strength import strength_words, verdict_word
from verify.report.text.words import printable

_SUITE = "netproof audit"
_UNFINISHED = f"""\
<testsuites tests="1" failures="0" errors="1">
  <testsuite tests="1" failures="0" errors="1" name="{_SUITE}" skipped="0">
    <testcase classname="netproof" name="audit"><error message="it did not finish" /></testcase>
  </testsuite>
</testsuites>
"""


def retract_junit(path: Path) -> None:
    """If this audit ends early, an earlier one's results must not pass for its own."""
    if path.is_file() and f'name="{_SUITE}"'.encode() in read_bytes(path):
        write_bytes(path, _UNFINISHED.encode())


def junit_xml(found: Sequence[Finding]) -> bytes:
    failures = sum(bool(finding.exit_code) for finding in found)
    counts = {"tests": str(len(found)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=_SUITE, skipped="0")
    for finding in found:
        name = printable(finding.id)  # XML has no way to hold most control characters
        case = ElementTree.SubElement(
            suite, "testcase", classname=name.rpartition(".")[0], name=name
        )
        if finding.file is not None:
            case.set("file", printable(repository_path(finding.file)))
        if finding.line is not None:
            case.set("line", str(finding.line))
        if finding.outcome is not None:
            listed = ElementTree.SubElement(case, "properties")
            for key, words in ("verdict", verdict_word), ("strength", strength_words):
                ElementTree.SubElement(listed, "property", name=key, value=words(finding.outcome))
        notes = list(finding.notes(most=None))
        lines = [f"{kind}: {text}" for kind, text in notes]
        if finding.exit_code:
            failure = ElementTree.SubElement(case, "failure", type=notes[0][0], message=notes[0][1])
            failure.text = "\n".join(lines)
        elif lines:
            ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    ElementTree.indent(root)
    data: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return data + b"\n"
