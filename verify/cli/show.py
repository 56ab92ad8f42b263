"""`netproof show`"""

import inspect
from collections.abc import Iterator

import click

from verify.cli.common import print_lines
from verify.report.text.words import printable
from verify.suite.loading import Entry, select
from verify.suite.tasks import parameter_texts


def _described(entry: Entry) -> Iterator[str]:
    claim = entry.claim
    with entry.family.running(entry.id):
        sweep = [parameter_texts(parameters) for parameters in claim.instances()]
    code = inspect.unwrap(claim.function).__code__
    facts = {"expected": claim.expected, "erratum": claim.erratum, "corrected": claim.corrected}
    for name in sweep[0]:
        values = list(dict.fromkeys(instance.get(name, "") for instance in sweep))
        facts[name] = ", ".join(values if len(values) <= 12 else [*values[:8], "...", values[-1]])
    facts |= {"source": claim.source, "covers": ", ".join(claim.covers)}
    yield entry.id
    yield from (f"  {line}" for line in claim.text.splitlines())
    yield from (f"  {name}: {value}" for name, value in facts.items() if value)
    yield f"  defined at: {code.co_filename}:{code.co_firstlineno}"


@click.command("show")
@click.argument("target", metavar="ID")
def command(target: str) -> int:
    """Describe a claim, or all of a family or file: statement, parameters and source."""
    entries, lines = select([target]), []
    for family in dict.fromkeys(entry.family for entry in entries):
        lines += [f"{family.name}:", *family.text.splitlines()]
        for name, build in family.constructions.items():
            lines.append(
                f"Exports {family.name}.{name}({', '.join(inspect.signature(build).parameters)})"
            )
        for entry in entries:
            lines += ["", *_described(entry)] if entry.family is family else []
    print_lines(map(printable, lines))
    return 0
