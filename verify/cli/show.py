"""`netproof show`"""

import inspect
from collections.abc import Iterator
from itertools import groupby

import click

from verify.cli.common import print_lines
from verify.report.text.words import printable
from verify.suite.exit_codes import (
    AS_EXPECTED,
)
from verify.suite.loading import Entry, select
from verify.suite.tasks import parameter_texts


def _described(entry: Entry) -> Iterator[str]:
    claim = entry.claim
    with entry.family.running(entry.id):
        sweep = [parameter_texts(parameters) for parameters in claim.instances()]
    file, line = entry.place
    facts = {"expected": claim.expected, "erratum": claim.erratum, "corrected": claim.corrected}
    for name in sweep[0]:
        values = list(dict.fromkeys(instance.get(name, "") for instance in sweep))
        facts[name] = ", ".join(values if len(values) <= 12 else [*values[:8], "...", values[-1]])
    facts |= {"source": claim.source, "covers": ", ".join(map(str, claim.coverage))}
    facts["note"] = " ".join(dict.fromkeys(each.result.note for each in claim.coverage)).strip()
    facts["left open"] = " ".join(dict.fromkeys(each.result.gap for each in claim.coverage)).strip()
    yield entry.id
    yield from (f"  {text}" for text in claim.text.splitlines())
    yield from (f"  {name}: {value}" for name, value in facts.items() if value)
    yield f"  defined at: {file}:{line}"


@click.command("show")
@click.argument("target", metavar="ID")
def command(target: str) -> int:
    """Describe a claim, or all of a family or file: statement, parameters and source."""
    lines = []
    for family, entries in groupby(select([target]), lambda entry: entry.family):
        lines += [f"{family.name}:", *family.text.splitlines()]
        for name, build in family.constructions.items():
            lines.append(
                f"Exports {family.name}.{name}({', '.join(inspect.signature(build).parameters)})"
            )
        for entry in entries:
            lines += ["", *_described(entry)]
    print_lines(map(printable, lines))
    return AS_EXPECTED
