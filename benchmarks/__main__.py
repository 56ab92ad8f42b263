"""`python -m benchmarks [TOPIC | NET.json ...]`. With neither, it rewrites the docs' tables."""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, Timing

TOPICS = {
    "deep": "Deep ReLU constructions",
    "dense": "Dense networks and tournaments",
    "maxima": "Lattices and dynamic programs",
    "properties": "VNN-LIB properties",
    "smooth": "Smooth networks",
    "parity": "Parity and R-norms",
    "lattice": "Lattice points",
    "building": "Building",
    "loading": "Loading",
    "replay": "Replay",
    "commands": "Commands",
    "audit": "A second audit",
    "workers": "Workers",
}
PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
TABLE_STARTS = "## Results"


def _figure(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def _seconds(timing: Timing | None) -> str:
    if timing is None:
        return ""
    return _figure(timing.seconds) if timing.seconds else f"over {timing.at_least:.0f}"


def table_line(row: Row) -> str:
    ours, peer, ratio, goals, met = row.ours, row.peer, "", [], bool(row.ours.seconds)
    if peer is not None and ours.seconds:
        factor = (peer.seconds or peer.at_least) / ours.seconds
        ratio = ("" if peer.seconds else "over ") + _figure(factor)
        if row.least_ratio is not None:
            goals.append(f"ratio {_figure(row.least_ratio)}")
            met &= factor >= row.least_ratio
    if row.most_seconds is not None:
        goals.append(f"{_figure(row.most_seconds)} s")
        met = met and ours.seconds <= row.most_seconds
    if row.most_megabytes is not None:
        goals.append(f"{row.most_megabytes:.0f} MB")
        met &= ours.megabytes <= row.most_megabytes
    goal = f"{', '.join(goals)}: {'met' if met else '**missed**'}" if goals else ""
    figures = _seconds(ours), f"{ours.megabytes:.0f}", row.peer_name, _seconds(peer), ratio, goal
    return "| " + " | ".join((row.work.replace("|", r"\|"), *figures)) + " |"


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def write_page(tables: dict[str, list[str]]) -> None:
    machine = f"{os.cpu_count()} cores ({_processor()}), {platform.system()}"
    lines = [f"{TABLE_STARTS}\n\n{machine}, Python {platform.python_version()}."]
    for topic, rows in tables.items():
        lines += [
            f"\n### {TOPICS[topic]}\n\n`python -m benchmarks {topic}`\n",
            "| Work | Ours, s | MB | Compared with | Its time, s | Ratio | Goal |",
            "|---|---|---|---|---|---|---|",
            *rows,
        ]
    PAGE.write_text(PAGE.read_text().partition(TABLE_STARTS)[0] + "\n".join(lines) + "\n")


def main(topics: list[str]) -> None:
    if unknown := {topic for topic in topics if not Path(topic).is_file()} - set(TOPICS):
        raise SystemExit(f"unknown topic {min(unknown)}; known: {', '.join(TOPICS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile its source
    tables: dict[str, list[str]] = {topic: [] for topic in topics or TOPICS}
    for topic, lines in tables.items():
        module = import_module(f"benchmarks.{topic if topic in TOPICS else 'dense'}")
        for row in module.rows() if topic in TOPICS else [module.file_row(topic)]:
            lines.append(table_line(row))
            print(lines[-1], flush=True)
    if not topics:
        write_page(tables)


if __name__ == "__main__":
    main(sys.argv[1:])
