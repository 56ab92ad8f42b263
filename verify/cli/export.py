"""`netproof export`"""

from pathlib import Path

import click

from verify.api import Network
from verify.api.claims import check_arguments
from verify.cli.common import parse_settings, print_lines, set_option
from verify.kernel.errors import InputError, located
from verify.suite.loading import locate


def build_network(target: str, settings: tuple[str, ...]) -> Network:
    families, member = locate(target)
    known = {name: (f, build) for f in families for name, build in f.constructions.items()}
    if (member or next(iter(known), "")) not in known:
        hint = f"known: {', '.join(known)}" if known else "mark one with @construction"
        raise InputError(f"{target}: no such construction; {hint}")
    family, build = known[member or next(iter(known))]
    values = parse_settings(settings)
    if any(len(each) != 1 for each in values.values()):
        raise InputError("--set: a network needs one value for each parameter")
    with located(f"{target} with --set"):
        check_arguments(build, values)
    with family.running(target):
        network = build(**{name: each[0] for name, each in values.items()})
        if not isinstance(network, Network):
            raise InputError("a construction must return a Network")
    return network


@click.command("export")
@click.argument("target", metavar="FAMILY")
@set_option
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def command(target: str, settings: tuple[str, ...], out: Path) -> int:
    """Write a network: a family's first construction, FAMILY.NAME, or FILE.py::NAME."""
    network = build_network(target, settings)
    network.save(out)
    print_lines([f"Wrote {out}: depth {network.depth}, width {network.width}."])
    return 0
