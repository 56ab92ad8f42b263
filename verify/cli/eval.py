"""`netproof eval`"""

from pathlib import Path

import click

from verify.cli.common import Progress, json_option, print_json, print_lines, single_option
from verify.formats.arguments import split_list
from verify.formats.networks import load_network
from verify.kernel import limits
from verify.kernel.errors import InputError, located
from verify.kernel.parser import parse_constant
from verify.report.text.numbers import interval
from verify.search.evaluation.values import enclose_outputs
from verify.suite.exit_codes import (
    AS_EXPECTED,
    OPEN,
)


@click.command("eval")
@click.argument("network", type=click.Path(path_type=Path))
@single_option("--at", required=True, metavar="POINT", help="One value per input: 1/2,1/3.")
@click.option("--digits", default=20, type=click.IntRange(1, limits.DIGITS), show_default=True)
@json_option
def command(network: Path, at: str, digits: int, as_json: bool) -> int:
    """Evaluate NETWORK exactly, or enclose each output where it is irrational."""
    with located("--at"):
        point = [parse_constant(text) for text in split_list(at)]
    with Progress("evaluating"):
        net = load_network(network)
        if len(point) != net.inputs:
            raise InputError(
                f"--at: {len(point)} value(s) for a network with {net.inputs} input(s); "
                "commas part the values, and decimals take a point"
            )
        bounds = enclose_outputs(net, point, digits)
    if as_json:
        lower, upper = ([str(end) for end in ends] for ends in zip(*bounds))
        print_json({"lower": lower, "upper": upper})
    else:
        print_lines(
            str(low) if low == high else interval(low, high, digits) for low, high in bounds
        )
    if any(isinstance(end, float) for ends in bounds for end in ends):
        click.echo("An output is too large to be enclosed.", err=True)
        return OPEN
    return AS_EXPECTED
