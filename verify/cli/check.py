"""`netproof check`"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from click.core import ParameterSource

from verify.cli.common import (
    Progress,
    json_option,
    print_json,
    print_lines,
    single_option,
    timeout_option,
)
from verify.formats.arguments import require_one_output, split_assignment, split_list
from verify.formats.files import json_bytes, require_writable, write_bytes
from verify.formats.networks import load_network
from verify.kernel import limits
from verify.kernel.certificate import write_certificate
from verify.kernel.errors import InputError, located
from verify.kernel.fields import Json
from verify.kernel.floats.program import require_run
from verify.kernel.floats.rounding import FORMATS
from verify.kernel.formula import ZERO, Formula
from verify.kernel.network import Layer, Net
from verify.kernel.norms import NORMS, norm_named
from verify.kernel.parser import parse_constant, parse_formula
from verify.kernel.problem import Problem
from verify.kernel.region import Part, Region, Span, read_end
from verify.kernel.verdict import Goal, Verdict, conjunction, decide
from verify.report.text.numbers import decimal
from verify.report.text.verdicts import outline_lines, verdict_json, verdict_lines
from verify.search.attempt import Attempt
from verify.search.float_run import FloatReport, find_float_report, first_half
from verify.search.options import DEFAULT_DIGITS, DEFAULT_TIMEOUT, Options
from verify.search.solve import settle
from verify.suite.alarm import Overrun, alarm
from verify.suite.exit_codes import (
    exit_code,
)

_GRACE_SECONDS = 1.25  # a search that heeds its limit takes one more second for an enclosure
_OUT_OF_TIME = "the time limit was reached"
_WITH_PROPERTY = ("network", "property_file", "certificate", "timeout", "as_json")


def _parse_span(text: str) -> Span:
    """A point needs both ends too, or a mistyped x=0-1 would be proved for x = -1 alone."""
    if len(split_list(text)) > 1:
        raise InputError("expected the form x=0:1, with decimal points and one --domain per input")
    ends = text.split(":")
    if len(ends) != 2:
        raise InputError("expected the form x=0:1; a single point is x=1:1")
    return Span(
        read_end(ends[0], "lower end", upper=False), read_end(ends[1], "upper end", upper=True)
    )


def _parse_region(domains: Sequence[str]) -> Region:
    names, spans = [], []
    for domain in domains:
        with located(f"--domain {domain}"):
            name, text = split_assignment(domain, "x=0:1")
            names.append(name)
            spans.append(_parse_span(text))
    with located("--domain"):
        return Region(tuple(names), (Part(tuple(spans)),))


def _is_file(target: str) -> bool:
    return target.strip().lower().endswith((".json", ".onnx", ".onnx.gz", ".nnet"))


def _parse_target(
    targets: Sequence[str], region: Region, outputs: int
) -> tuple[Formula, ...] | Net:
    with located("--target"):
        if any(map(_is_file, targets)):
            if len(targets) > 1:
                raise InputError("a network file is the target of all outputs; give it alone")
            return load_network(Path(targets[0]))
        return tuple(parse_formula(text, region.variables) for text in targets) or (ZERO,) * outputs


def _one_output(target: tuple[Formula, ...] | Net, output: int) -> tuple[Formula, ...] | Net:
    """Of a target for every output, the part for the chosen one."""
    if not isinstance(target, Net):
        return target[output : output + 1]
    last = target.layers[-1]
    chosen = Layer((last.rows[output],), (last.bias[output],), (last.activations[output],))
    return Net(target.inputs, (*target.layers[:-1], chosen))


def build_problem(
    network: Path, targets: Sequence[str], domains: Sequence[str], norm: str, output: int | None
) -> Problem:
    region = _parse_region(domains)
    net = load_network(network)
    target = _parse_target(targets, region, net.outputs)
    given = target.outputs if isinstance(target, Net) else len(target)
    if output is not None and output < given == net.outputs:
        target = _one_output(target, output)
    problem = Problem(net, target, region, norm, output)
    require_one_output(problem, "--output")
    return problem


def _decide(
    load: Callable[[], Problem], goal: Goal, dtype: str | None, options: Options
) -> tuple[Verdict, FloatReport | None]:
    attempt = None
    try:
        with alarm(max(options.deadline - time.monotonic(), 0) + _GRACE_SECONDS):
            problem = load()
            if dtype is not None and not problem.is_extremum:
                raise InputError(f"--float needs the norm sup, max or min, not {problem.norm}")
            if dtype is not None:
                require_run(problem.network, FORMATS[dtype])
            attempt = Attempt(problem, goal, options if dtype is None else first_half(options))
            reason = settle(attempt)
            floats = find_float_report(problem, goal, FORMATS[dtype], options) if dtype else None
        return decide(attempt.ledger, goal, reason), floats
    except Overrun:
        if attempt is None:
            reason = f"{_OUT_OF_TIME} while loading"
            return Verdict(
                status="undecided", statement="the claim", method="none", reason=reason
            ), None
    verdict = decide(attempt.ledger, goal, _OUT_OF_TIME)
    if dtype is not None and verdict.status == "proved":
        reason = f"it holds in exact arithmetic, but {_OUT_OF_TIME} for {dtype}"
        verdict = replace(verdict, status="undecided", reason=reason)
    return verdict, None


def _float_json(report: FloatReport) -> Json:
    return verdict_json(report.run) | {
        "format": report.dtype,
        "evaluation_error": str(report.evaluation_error),
        "weights": verdict_json(report.weights),
    }


def _float_lines(report: FloatReport, digits: int) -> list[str]:
    drift = (
        f"  {'rounding':<11}moves an output by at most {decimal(report.evaluation_error, 4, 'up')}"
    )
    return [
        "",
        *verdict_lines(report.weights, digits),
        "",
        *verdict_lines(report.run, digits),
        drift,
    ]


def _save_certificate(verdict: Verdict, path: Path | None) -> None:
    if path is None:
        return
    if (document := write_certificate(verdict)) is None:
        click.echo("No certificate was written, as nothing was decided.", err=True)
    else:
        write_bytes(path, json_bytes(document))


def _check_property(
    network: Path, path: Path, options: Options, certificate: Path | None, *, as_json: bool
) -> int:
    from verify.formats.vnnlib.reader import read_property
    from verify.search.properties import find_answer

    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.name not in _WITH_PROPERTY:
            raise InputError(f"{option.opts[0]} cannot go with --property, which states the claim")
    try:
        with Progress("searching"), alarm(options.deadline - time.monotonic() + _GRACE_SECONDS):
            verdict = find_answer(read_property(path, load_network(network)), options)
    except Overrun:
        verdict = Verdict(
            status="undecided", statement="the property", method="none", reason=_OUT_OF_TIME
        )
    _save_certificate(verdict, certificate)
    answer = {"proved": "unsat", "refuted": "sat"}.get(verdict.status, "unknown")
    if as_json:
        print_json(verdict_json(verdict) | {"answer": answer})
    else:
        print_lines([answer, *verdict_lines(verdict)])
    return exit_code(verdict.status)


@click.command("check")
@click.argument("network", type=click.Path(path_type=Path))
@click.option("--target", "targets", multiple=True, help="A formula per output, or a network file.")
@click.option("--domain", "domains", multiple=True, help="x=0:1, for each input.")
@single_option(
    "--property",
    "property_file",
    type=click.Path(path_type=Path),
    help="A VNN-LIB file, in place of target, domain and bound: exit 0 if unsat, 1 if sat.",
)
@single_option("--bound", help="Claim value <= BOUND (for min, >=). Without it, find the value.")
@single_option("--norm", default=["sup"], type=str.lower, help=f"{', '.join(NORMS)}; l3/2; w2,inf")
@single_option("--output", type=click.IntRange(min=0), help="Only this output, counted from 0.")
@click.option("--digits", default=DEFAULT_DIGITS, type=click.IntRange(1, limits.DIGITS))
@click.option("--certificate", type=click.Path(dir_okay=False, path_type=Path), help="Write one.")
@single_option(
    "--float",
    "dtype",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="Also decide the claim for a run in this format.",
)
@timeout_option(DEFAULT_TIMEOUT, "Seconds after which the verdict is undecided.")
@json_option
def command(
    network: Path,
    targets: tuple[str, ...],
    domains: tuple[str, ...],
    property_file: Path | None,
    bound: str | None,
    norm: str,
    output: int | None,
    digits: int,
    certificate: Path | None,
    dtype: str | None,
    timeout: float,
    as_json: bool,
) -> int:
    """Measure NETWORK - target in a norm, or decide a bound on it or a VNN-LIB property."""
    options = Options.within(timeout, digits=digits, sharpen=False)
    with located("--norm"):
        relation = ">=" if norm_named(norm).is_infimum else "<="
    with located("--bound"):
        goal = Goal(
            relation,
            None if bound is None else parse_constant(bound),
            digits,
        )
    sources = [network, *map(Path, filter(_is_file, targets)), *filter(None, [property_file])]
    if certificate is not None:
        require_writable(certificate)
        if certificate.exists() and any(map(certificate.samefile, sources)):
            raise InputError(f"--certificate {certificate} would overwrite a network or property")
    if property_file is not None:
        return _check_property(network, property_file, options, certificate, as_json=as_json)
    if not domains:
        raise InputError("give --domain x=0:1 for each input, or --property FILE.vnnlib")
    load = partial(build_problem, network, targets, domains, norm, output)
    with Progress("searching"):
        verdict, floats = _decide(load, goal, dtype, options)
    _save_certificate(verdict, certificate)
    verdict = replace(verdict, written=bound or "")
    if as_json:
        extra = {} if floats is None else {"float": _float_json(floats)}
        print_json(verdict_json(verdict) | extra)
    else:
        more = [] if floats is None else _float_lines(floats, digits)
        print_lines(verdict_lines(verdict, digits) + outline_lines(verdict) + more)
    return exit_code(conjunction([verdict] if floats is None else [verdict, floats.run]).status)
