"""The plots that a claim gets by default: its sweep, and its network on one or two inputs."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from math import isqrt
from typing import NamedTuple

from gmpy2 import mpq

from verify.api.figures import Curve, ErrorMap, Panel, Plot, Scales, Style
from verify.kernel.errors import InputError
from verify.kernel.formula import ZERO, Real
from verify.kernel.network import Net
from verify.kernel.parser import parse_constant
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real, is_narrow
from verify.kernel.verdict import Verdict
from verify.report.contents.readings import problem_of
from verify.report.text.readings import Reading, principal, series
from verify.report.text.verdicts import quantity_name
from verify.search.evaluation.tracing import Trace, cost, trace_grid, trace_line, window
from verify.suite.results import Outcome

_MOST_GROUPS = 3
_SCATTER = (
    "The detail is finer than the picture, which shows precise values at scattered points, "
    "not the shape between them."
)


class Drawing(NamedTuple):
    panels: list[Panel]
    caption: str
    resolved: bool = True


def _rational(value: Real) -> mpq:
    return enclose_real(value, 30)[0]


@lru_cache(maxsize=2**16)
def _number(text: str) -> mpq | None:
    try:
        return _rational(parse_constant(text))
    except InputError:
        return None


def _parameter(reading: Reading, name: str) -> mpq | None:
    return _number(reading.instance.parameters.get(name, ""))


def _swept(readings: list[Reading]) -> str | None:
    """The numerical parameter with the most values, if it has several. Seeds have no order."""
    counts = {
        name: len(values)
        for name in readings[0].instance.parameters
        if name != "seed"
        and None not in (values := {_parameter(reading, name) for reading in readings})
    }
    return max((name for name in counts if counts[name] > 1), key=counts.__getitem__, default=None)


def _value_curves(suffix: str, rows: list[tuple[mpq | None, Verdict]]) -> list[Curve]:
    """A value that is only enclosed is drawn as its enclosure, never as a point of it."""
    known = [(x, v.lower if is_narrow(v.lower, v.upper, 1) else None) for x, v in rows]
    wide = [(x, v) for x, v in rows if not is_narrow(v.lower, v.upper, 1)]
    bars = [(x, end) for x, v in wide for end in (v.lower, v.upper)]
    if len(wide) == len(rows):
        return [Curve(f"enclosure{suffix}", bars, "ranges")]
    return [Curve(f"value{suffix}", known, "joined dots"), Curve("", bars, "ranges")]


def _spans_decades(values: list[mpq], factor: int) -> bool:
    """Whether a logarithmic axis suits them: none is negative, and few are zero."""
    positive = [value for value in values if value > 0]
    if min(values) < 0 or 3 * len(positive) < 2 * len(values):
        return False
    return max(positive) >= factor * min(positive)


def _sweep(readings: list[Reading]) -> Drawing | None:
    if (name := _swept(readings)) is None:
        return None
    groups: dict[str, list[tuple[mpq | None, Verdict]]] = defaultdict(list)
    first = readings[0].instance.parameters
    fixed = {k for k in first if all(r.instance.parameters.get(k) == first[k] for r in readings)}
    for reading in sorted(readings, key=lambda reading: _parameter(reading, name) or ZERO):
        others = (item for item in reading.instance.parameters.items() if item[0] != name)
        label = "".join(f", {k}={v}" for k, v in others if k not in fixed)
        groups[label].append((_parameter(reading, name), reading.verdict))
    shown = sorted(groups.items(), key=lambda item: -len(item[1]))[:_MOST_GROUPS]
    if len(shown[0][1]) < 2:
        return None
    curves = []
    for label, rows in shown:
        stated = [(x, verdict.bound) for x, verdict in rows if verdict.bound is not None]
        curves += _value_curves(label, rows)
        curves += [Curve("" if label else "bound", stated, "dashed")] if stated else []
    xs = [x for curve in curves for x, _ in curve.points if x is not None]
    ys = [y for curve in curves for _, y in curve.points if y is not None]
    if not ys or all(len({y for _, y in curve.points} - {None}) <= 1 for curve in curves):
        return None
    log_y = _spans_decades(ys, 50)
    log_x = min(xs) > 0 and _spans_decades(xs, 50)
    # An error that falls exponentially is a straight line only over a linear axis.
    if not _spans_decades(xs, 10**5) and _spans_decades(ys, 10**15):
        log_x = False
    if not log_y and 8 * sorted(xs)[len(xs) // 2] >= max(xs):
        log_x = False
    drawn = (verdict for _, rows in shown for _, verdict in rows)
    *others_measured, measured = dict.fromkeys(map(quantity_name, drawn))
    measured += " and the like" * bool(others_measured)
    log: Scales = ("xy" if log_y else "x") if log_x else "y" if log_y else ""
    plot = Plot(*curves, x=name, y=measured, log=log)
    caption = f"Over {name}: {measured}"
    caption += ", and its bound (dashed)." if any(c.style == "dashed" for c in curves) else "."
    if any(curve.style == "ranges" and curve.points for curve in curves):
        caption += " A bar encloses the value; a lone tick bounds it from one side."
    caption += " Zeros are left out." * (log_y and 0 in ys)
    if len(groups) > len(shown):
        caption += f" {len(shown)} of {len(groups)} choices of the other parameters are drawn."
    return Drawing([plot], caption)


def sweep_plot(outcome: Outcome) -> Drawing | None:
    """For the first quantity that varies, or whose bound does; none that is 0 or only tested."""
    drawable = (
        readings
        for readings in series(outcome)[:8]
        if 2 * sum(verdict.exact == 0 for _, verdict in readings) < len(readings)
        and all(verdict.status != "tested" for _, verdict in readings)
    )
    return next(filter(None, map(_sweep, drawable)), None)


def _curve(label: str, trace: Trace) -> Curve:
    return Curve(label, trace.points, "line" if trace.resolved else "dots")


def _is_placeholder(net: Net) -> bool:
    """A network of zeros stands where a claim is about the target alone."""
    return not any(True for _ in net.parameters())


def _line_panels(problem: Problem, verdict: Verdict, cells: int) -> tuple[list[Panel], bool]:
    (name,), target = problem.region.variables, problem.target
    through = [_rational(x) for x in verdict.witness or ()]
    error = trace_line(problem, cells, through)
    marks = []
    if problem.is_extremum:
        signs = (1, -1) if problem.norm == "sup" else (1,)
        level = ZERO if verdict.bound is None else _rational(verdict.bound)
        # A bound far from the curve would flatten it.
        if 0 < abs(level) <= 40 * max(abs(y or ZERO) for _, y in error.points):
            ends = error.points[0][0], error.points[-1][0], None
            path = [(x, sign * level) for sign in signs for x in ends]
            marks.append(Curve("bound", path, "dashed"))
        if at := [point for point in error.points if point[0] in through]:
            marks.append(Curve("witness", at, "cross"))
    if not isinstance(target, Net) and all(formula == 0 for formula in target):
        return [Plot(_curve("net", error), *marks, x=name, y="net")], error.resolved
    bare = replace(problem, target=(ZERO,) * problem.outputs)
    net = trace_line(bare, cells, through)
    # Both traces have the same inputs, so the target is their difference.
    pairs = ((x, a, b) for (x, a), (_, b) in zip(net.points, error.points))
    goal = [(x, None if a is None or b is None else a - b) for x, a, b in pairs]
    style: Style = "dashed" if net.resolved else "dots"
    functions = Plot(_curve("net", net), Curve("target", goal, style), x=name, y="net and target")
    if not any(y for _, y in error.points):
        return [functions], net.resolved
    errors = Plot(_curve("net - target", error), *marks, x=name, y="net - target")
    return [functions, errors], error.resolved and net.resolved


def _pictured(outcome: Outcome) -> list[Reading]:
    """The best first: a counterexample, else an early instance, whose pieces can be told apart."""
    if outcome.status == "refuted":
        return [principal(outcome)]
    drawable = (group for group in series(outcome) if group[0].verdict.variables)
    return [
        reading
        for group in drawable
        for reading in group[2::-1]
        if len(reading.verdict.variables) <= 2
    ][:6]


def problem_plot(problem: Problem, verdict: Verdict, label: str, work: int) -> Drawing | None:
    """`work` caps the multiplications; a network too large for a fair picture gets none."""
    names, points = problem.region.variables, work // cost(problem)
    if len(names) > 2 or points < (200 if len(names) == 1 else 32**2):
        return None
    spans = [window(problem.region, axis) for axis in range(len(names))]
    if any(low == high for low, high in spans):
        return None
    marked = False
    if len(names) == 1:
        panels, resolved = _line_panels(problem, verdict, min(points // 2, 300))
        curves = (curve for panel in panels if isinstance(panel, Plot) for curve in panel.curves)
        if not any(y for curve in curves for _, y in curve.points):
            return None
    else:
        grid = trace_grid(problem, min(isqrt(points), 96))
        if not any(map(any, grid.rows)):
            return None  # the error is 0, or the domain is too thin to hold a sample
        witness = tuple(map(_rational, verdict.witness or ()))
        marked = bool(witness) and all(a <= x <= b for x, (a, b) in zip(witness, spans))
        panels = [ErrorMap(grid, names[0], names[1], witness=witness if marked else None)]
        resolved = grid.resolved
    subject = "The network" if problem.outputs == 1 else "The network's first output"
    if len(names) == 2:
        subject += " minus its target"
    unbounded = any(None in span for part in problem.region.parts for span in part.spans)
    sentences = [
        f"{subject}{f' at {label}' if label else ''}. The claim is about {quantity_name(verdict)}.",
        "A cross marks the witness." * marked,
        "The domain goes on beyond the picture." * unbounded,
        _SCATTER * (not resolved),
    ]
    return Drawing(panels, " ".join(filter(None, sentences)), resolved)


def network_plot(outcome: Outcome, work: int) -> Drawing | None:
    scattered = None
    for reading in _pictured(outcome):
        problem, label = problem_of(reading), reading.instance.label
        if problem is None or _is_placeholder(problem.network):
            continue
        if drawing := problem_plot(problem, reading.verdict, label, work):
            if drawing.resolved:
                return drawing
            scattered = scattered or drawing
    return scattered
