"""`netproof export`"""

import math
from pathlib import Path

import click
from gmpy2 import mpq

from verify.api import Network, Statement, Undecided
from verify.api.exchange import VNNLIB_STATEMENTS, export_onnx, export_vnnlib, is_safety_property
from verify.api.statements.claims import check_arguments
from verify.api.statements.statement import Comparison, conjuncts
from verify.cli.common import Progress, print_lines, set_option, timeout_option
from verify.cli.lean import write_theorem
from verify.formats.arguments import parse_settings
from verify.formats.files import require_writable
from verify.formats.networks import is_onnx
from verify.formats.vnnlib.writer import VERSIONS
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, located
from verify.kernel.floats.rounding import FORMATS
from verify.kernel.formula import bits
from verify.report.text.words import printable
from verify.search.options import DEFAULT_TIMEOUT
from verify.search.supervision import supervised
from verify.suite.exit_codes import (
    AS_EXPECTED,
    OPEN,
)
from verify.suite.loading import Entry, locate, select
from verify.suite.tasks import overrides_for


def _refuse(reason: str) -> Network:
    raise TooLarge(f"the network is too large: {reason}")


def _member_of(entry: Entry, settings: tuple[str, ...]) -> Network:
    """The first network whose error a theorem states."""
    family, _, claim = entry
    values = overrides_for(claim, settings)
    if unknown := parse_settings(settings).keys() - set(claim.parameter_names):
        raise InputError(f"--set {min(unknown)}: the theorem has no such parameter")
    with family.running(entry.id):
        instance, *others = claim.instances(values)
        if others or instance.keys() != set(claim.parameter_names):
            raise InputError(
                f"--set: give one value for each of {', '.join(claim.parameter_names)}"
            )
        stated = (
            each for each in conjuncts(claim.statement(instance)) if isinstance(each, Comparison)
        )
        if (first := next(stated, None)) is None:
            raise InputError("it states no error of a network without an any_network")
    return Network.of(first.problem.network)


def _build_network(target: str, settings: tuple[str, ...]) -> Network:
    families, member = locate(target)
    for family in families:
        if (
            member in family.claims
            and member not in family.constructions
            and family.claims[member].ranges
        ):
            return _member_of(Entry(family, member, family.claims[member]), settings)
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
        arguments = {name: each[0] for name, each in values.items()}
        network = supervised(lambda: build(**arguments), lambda: math.inf, _refuse)
        if not isinstance(network, Network):
            raise InputError("a construction must return a Network")
    return network


def _build_properties(target: str, settings: tuple[str, ...]) -> list[Statement]:
    """The statements of one instance of a claim that VNN-LIB can express."""
    entries = select([target])
    if len(entries) != 1:
        raise InputError(f"{target}: name one claim: {', '.join(entry.id for entry in entries)}")
    (family, _, claim), values = entries[0], parse_settings(settings)
    if unknown := values.keys() - set(claim.parameter_names):
        raise InputError(f"--set {min(unknown)}: the claim has no such parameter")
    with family.running(target):
        instances = claim.instances(overrides_for(claim, settings))
        if len(instances) != 1:
            raise InputError(f"--set: give one value for each of {', '.join(instances[0])}")
        statements = conjuncts(claim.statement(instances[0]))
    properties: list[Statement] = [each for each in statements if is_safety_property(each)]
    if not properties:
        raise InputError(f"{target}: {VNNLIB_STATEMENTS}")
    return properties


def _require_loadable(network: Network, out: Path) -> None:
    rationals = (each for each in network.net.parameters() if isinstance(each, mpq))
    if sum(bits(each) for each in rationals) * math.log10(2) > limits.FILE_BYTES:
        raise InputError(f"{out}: it would be larger than the limit of {limits.FILE_BYTES} bytes")


def _export_claim(
    statements: list[Statement], out: Path, dtype: str | None, version: str, timeout: float
) -> int:
    for number, statement in enumerate(statements, 1):
        path = out if len(statements) == 1 else out.with_stem(f"{out.stem}-{number}")
        try:
            with Progress("proving the answer"):
                export = export_vnnlib(
                    statement, path, dtype=dtype, version=version, timeout=timeout
                )
        except Undecided as error:
            print_lines([printable(f"{path}: {error}")])
            return OPEN
        print_lines(printable(f"Wrote {each}.") for each in (export.model, export))
    return AS_EXPECTED


@click.command("export")
@click.argument("target", metavar="FAMILY")
@set_option
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file ending in .json, .onnx, .vnnlib or .lean.",
)
@click.option(
    "--float",
    "dtype",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="The ONNX model's type.  [default: float64; beside .vnnlib, float32 if that is exact]",
)
@click.option(
    "--vnnlib", "version", type=click.Choice(VERSIONS), help="Its version.  [default: 1.0]"
)
@click.option(
    "--partial",
    "is_partial",
    is_flag=True,
    help="For .lean, leave out the statements that cannot be written, and name them.",
)
@timeout_option(DEFAULT_TIMEOUT, "Seconds for each proof, of a VNN-LIB answer or for Lean.")
def command(
    target: str,
    settings: tuple[str, ...],
    out: Path,
    dtype: str | None,
    version: str | None,
    is_partial: bool,
    timeout: float,
) -> int:
    """Write a network: a family's first construction, FAMILY.NAME, or FILE.py::NAME.

    For a .vnnlib file, name a claim instead: it is written with its model and its known answer.
    For a .lean file, name a theorem: it is written with a proof that Lean 4 checks.
    """
    if out.suffix.lower() not in (".json", ".onnx", ".vnnlib", ".lean"):
        raise InputError(f"--out {out}: the name must end in .json, .onnx, .vnnlib or .lean")
    require_writable(out)
    is_lean = out.suffix.lower() == ".lean"
    if is_partial and not is_lean:
        raise InputError("--partial is for a file that ends in .lean")
    if out.suffix.lower() == ".vnnlib":
        return _export_claim(
            _build_properties(target, settings), out, dtype, version or "1.0", timeout
        )
    if version is not None:
        raise InputError("--vnnlib is for a file that ends in .vnnlib")
    if dtype is not None and not is_onnx(out):
        raise InputError("--float is for .onnx and .vnnlib; a network file is always exact")
    if is_lean:
        return write_theorem(target, settings, out, timeout, is_partial=is_partial)
    network = _build_network(target, settings)
    if is_onnx(out):
        written = str(export_onnx(network, out, dtype=dtype or "float64"))
    else:
        _require_loadable(network, out)
        network.save(out)
        written = f"{out}: exact"
    print_lines([printable(f"Wrote {written}; depth {network.depth}, width {network.width}.")])
    return AS_EXPECTED
