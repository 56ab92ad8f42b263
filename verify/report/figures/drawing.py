"""Figures as SVG, by Matplotlib.

Exact data may lie far outside the range of floats, so it is first reduced to a sketch: short
floats on linear axes, with the ticks spelled out. A file records the digest of its sketch, which
tells whether it is current whatever release of Matplotlib drew it.
"""

from __future__ import annotations

import hashlib
import io
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gmpy2 import mpq

from verify.api.figures import ErrorMap, Panel, Plot
from verify.report.text.words import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DESIGN = 2  # raise it with any change to the look, so that kept figures are drawn again
_PANEL = (4.4, 3.1)  # inches
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a8559c", "#b8860b", "#56b4e9")
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.3},
    "dashed": {"linewidth": 1.2, "linestyle": (0, (4, 3)), "zorder": 3},
    "dots": {"linestyle": "", "marker": "o", "markersize": 2.4, "markeredgewidth": 0},
    "joined dots": {"linewidth": 1, "marker": "o", "markersize": 4, "markeredgewidth": 0},
    "ranges": {"linewidth": 1.3, "marker": "_", "markersize": 6},
    "cross": {"linestyle": "", "marker": "x", "markersize": 7, "color": "k", "clip_on": False},
}
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "netproof",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titley": 1,  # spares a measurement of all the text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "grid.color": "#e6e6e6",
    "legend.fontsize": 8,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _log10(value: mpq) -> float:
    return math.log10(int(value.numerator)) - math.log10(int(value.denominator))


def _power(exponent: int) -> str:
    return f"{10.0**exponent:g}" if -2 <= exponent <= 3 else f"10{str(exponent).translate(_RAISED)}"


class _Axis(NamedTuple):
    """A value v is drawn at log10(v), or else at v / 10^exponent."""

    label: str
    log: bool
    exponent: int
    whole: bool

    def place(self, value: mpq | None) -> float:
        if value is None or (self.log and value <= 0):
            return math.nan
        return round(_log10(value) if self.log else float(value / mpq(10) ** self.exponent), 7)


def _axis(label: str, values: Iterable[mpq | None], log: bool = False) -> _Axis:
    known = [value for value in values if value is not None]
    largest = max(map(abs, known), default=mpq(0))
    exponent = math.floor(round(_log10(largest), 9)) if largest and not log else 0
    exponent = 0 if -2 <= exponent <= 4 else exponent
    unit = f" (in units of {_power(exponent)})" if exponent else ""
    whole = not exponent and all(value.denominator == 1 for value in known)
    return _Axis(plain(label, 24 if unit else 42) + unit, log, exponent, whole)


class _Lines(NamedTuple):
    title: str
    x: _Axis
    y: _Axis
    curves: list[tuple[str, str, list[float], list[float]]]


class _Colours(NamedTuple):
    title: str
    x: _Axis
    y: _Axis
    z: _Axis
    extent: tuple[float, float, float, float]
    rows: list[list[float]]
    witness: tuple[float, float] | None


class Sketch(NamedTuple):
    panels: list[_Lines | _Colours]

    @property
    def header(self) -> bytes:
        """The start of the file."""
        digest = hashlib.sha256(repr((_DESIGN, self.panels)).encode()).hexdigest()[:32]
        return f"<!-- generator: netproof; data {digest} -->".encode()

    @property
    def apart(self) -> list[Sketch]:
        return [Sketch([panel]) for panel in self.panels]


def _lines(plot: Plot) -> _Lines:
    points = [point for curve in plot.curves for point in curve.points]
    x = _axis(plot.x, (x for x, _ in points), "x" in plot.log)
    y = _axis(plot.y, (y for _, y in points), "y" in plot.log)
    curves = []
    for curve in plot.curves:
        path = curve.points
        if curve.style == "ranges":
            path = [p for bar in zip(path[::2], path[1::2]) for p in (*bar, (None, None))]
        places = [x.place(a) for a, _ in path], [y.place(b) for _, b in path]
        curves.append((plain(curve.label, 44), str(curve.style), *places))
    return _Lines(plain(plot.title, 52), x, y, curves)


def _colours(picture: ErrorMap) -> _Colours:
    (across, up), rows, _ = picture.grid
    x, y = _axis(picture.x, across), _axis(picture.y, up)
    z = _axis("net - target", (value for row in rows for value in row))
    extent = x.place(across[0]), x.place(across[1]), y.place(up[0]), y.place(up[1])
    at = picture.witness
    witness = None if at is None else (x.place(at[0]), y.place(at[1]))
    heights = [list(map(z.place, row)) for row in rows]
    return _Colours(plain(picture.title, 52), x, y, z, extent, heights, witness)


def sketch(panels: Sequence[Panel]) -> Sketch:
    return Sketch([_lines(p) if isinstance(p, Plot) else _colours(p) for p in panels])


def _set_ticks(drawn: Any, axis: _Axis) -> None:
    from matplotlib.ticker import MaxNLocator

    drawn.set_label_text(axis.label)
    low, high = drawn.get_view_interval()
    if axis.log and high - low < 2.5 and max(-low, high) < 100:
        decades = range(math.floor(low), math.ceil(high))
        steps = (1, 2, 5) if high - low > 0.9 else range(1, 10)
        marks = {e + math.log10(k): f"{k * 10.0**e:g}" for e in decades for k in steps}
        marks = {place: text for place, text in marks.items() if low <= place <= high}
        drawn.set_ticks(list(marks), list(marks.values()))
        return
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=axis.log or axis.whole, min_n_ticks=1)
    drawn.set_major_locator(locator)
    drawn.set_major_formatter(lambda v, _: _power(round(v)) if axis.log else f"{round(v, 9) + 0:g}")


def _draw_lines(axes: Axes, panel: _Lines) -> None:
    from matplotlib.colors import to_rgb

    lines, colour = [], -1
    for label, style, xs, ys in panel.curves:
        colour += bool(label) or colour < 0  # a curve without a label belongs to the one before
        look = {"color": _COLOURS[colour % len(_COLOURS)], **_STYLES[style]}
        if style == "dashed":
            # Darker, so that it shows on top of a line of its colour.
            look["color"] = tuple(0.5 * share for share in to_rgb(look["color"]))
        if style == "joined dots":
            look["markevery"] = 1 + len(xs) // 48
        (line,) = axes.plot(xs, ys, **look)
        lines += [(line, label)] if label else []
    axes.grid()
    if lines:
        # Above the axes, where it hides nothing.
        columns = 2 if max(len(label) for _, label in lines) <= 24 else 1
        columns = 3 if max(len(label) for _, label in lines) <= 12 else columns
        rows = -(-len(lines) // columns)
        box = axes.get_position()
        axes.set_position((box.x0, box.y0, box.width, box.height * max(0.4, 1 - 0.068 * rows)))
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        axes.legend(*zip(*lines), ncols=columns, columnspacing=1.2, labelspacing=0.3, **place)


def _draw_colours(axes: Axes, panel: _Colours) -> None:
    reach = max((abs(z) for row in panel.rows for z in row if not math.isnan(z)), default=0) or 1
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width * 0.76, box.height))
    axes.set_facecolor("#bbbbbb")
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    image = axes.imshow(panel.rows, "RdBu_r", vmin=-reach, vmax=reach, extent=panel.extent, **look)
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.045, 1)))
    _set_ticks(bar.ax.yaxis, panel.z._replace(whole=False))
    if panel.witness:
        axes.plot(*panel.witness, "X", color="k", markeredgecolor="w", markersize=9, clip_on=False)


def draw(picture: Sketch) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    count = len(picture.panels)
    columns = min(count, 2)
    rows = -(-count // columns)
    svg = io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The viewer's fonts set the text, so a glyph that Matplotlib lacks is no loss.
        warnings.simplefilter("ignore", UserWarning)
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        canvas = Figure((_PANEL[0] * columns, _PANEL[1] * rows))
        for index, panel in enumerate(picture.panels):
            left, bottom = index % columns, rows - 1 - index // columns
            height = 0.74 if panel.title else 0.81
            box = (left + 0.17) / columns, (bottom + 0.15) / rows, 0.79 / columns, height / rows
            axes = canvas.add_axes(box)
            canvas.text(box[0], (bottom + 0.93) / rows, panel.title, weight="bold")
            if isinstance(panel, _Lines):
                _draw_lines(axes, panel)
            else:
                _draw_colours(axes, panel)
            is_map = isinstance(panel, _Colours)
            _set_ticks(axes.xaxis, panel.x._replace(whole=False) if is_map else panel.x)
            _set_ticks(axes.yaxis, panel.y._replace(whole=False) if is_map else panel.y)
        canvas.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    drawn = svg.getvalue()
    return picture.header + b"\n" + drawn[drawn.index(b"<svg") :]
