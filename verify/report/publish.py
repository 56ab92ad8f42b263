"""Writing all the files of `netproof report`, or checking those that are committed."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from verify.formats.files import json_bytes, read_bytes
from verify.report.contents.report import Report
from verify.report.figures.gallery import (
    Exhibit,
    declared_exhibits,
    default_exhibits,
    draw_all,
    hung,
)
from verify.report.folder import OutputFolder, file_name, is_ours
from verify.report.markup.fragment import fragment
from verify.report.markup.latex import latex
from verify.report.markup.markdown import markdown
from verify.report.markup.page import page
from verify.report.text.runs import run_json
from verify.report.text.words import plain
from verify.suite.loading import BUILT_IN, Family, built_in_names, load_family, locate

_MOST_CHANGES = 30  # lines


class Edition:
    """One report, under the name `stem` in `folder`."""

    def __init__(
        self, folder: OutputFolder, stem: str, report: Report, targets: Sequence[str]
    ) -> None:
        self._folder, self._stem = folder, stem
        self._figures = stem.replace("report", "figures", 1)
        selected = [f for target in targets or built_in_names() for f in locate(target)[0]]
        claimless = [family for family in dict.fromkeys(selected) if not family.claims]
        self._report = replace(report, claimless=claimless)
        self._declared = self._declared_in(selected)

    def _declared_in(self, selected: list[Family]) -> list[Exhibit]:
        shown = {family.name for family in selected}
        shown |= {outcome.entry.id for outcome in self._report.outcomes}
        # A built-in family's figures may be declared in another built-in file.
        if any(isinstance(family.origin, str) for family in selected):
            selected = selected + [load_family(f"{BUILT_IN}.{name}") for name in built_in_names()]
        return list(declared_exhibits(selected, shown))

    def _defaults(self) -> list[Exhibit]:
        return list(default_exhibits(self._report.outcomes, short=self._report.is_short))

    def _file_of(self, exhibit: Exhibit) -> str:
        """In a long report only declared figures get a file, so that it stays small."""
        if not (exhibit.declared or self._report.is_short):
            return ""
        path = self._folder.place(f"{self._figures}/{file_name(exhibit.name)}.svg")
        return path.relative_to(self._folder.root).as_posix()

    def _is_current(self, exhibit: Exhibit) -> bool:
        path = self._folder.root / self._file_of(exhibit)
        return path.is_file() and read_bytes(path).startswith(exhibit.sketch.header)

    def _orphans(self, exhibits: Sequence[Exhibit]) -> list[Path]:
        root = self._folder.root
        wanted = {root / self._file_of(exhibit) for exhibit in exhibits}
        present = sorted((root / self._figures).glob("*.svg"))
        return [path for path in present if path not in wanted and is_ours(path)]

    def write(self, jobs: int | None) -> list[Path]:
        exhibits = self._declared + self._defaults()
        # A figure whose data is unchanged is left alone, whichever Matplotlib drew it.
        stale = [each for each in exhibits if self._file_of(each) and not self._is_current(each)]
        panels = [panel for exhibit in exhibits for panel in exhibit.sketch.apart]
        sketches = {each.header: each for each in (*panels, *(each.sketch for each in stale))}
        drawn = dict(zip(sketches, draw_all(list(sketches.values()), jobs)))
        for exhibit in stale:
            self._folder.write(self._file_of(exhibit), drawn[exhibit.sketch.header])
        svgs = (drawn[panel.header] for panel in panels)
        for orphan in self._orphans(exhibits):
            orphan.unlink(missing_ok=True)
        report = replace(self._report, pictures=hung(exhibits, svgs, self._file_of))
        files = {
            "html": page(report).encode(),
            "md": markdown(report).encode(),
            "json": json_bytes(
                run_json(report.outcomes, report.certificates, report.skipped), indent=1
            ),
            "tex": latex(report).encode(),
        }
        named = {f"{self._stem}.{kind}": data for kind, data in files.items()}
        named[f"{self._stem.replace('report', 'values', 1)}.tex"] = fragment(report).encode()
        return [self._folder.write(name, data) for name, data in named.items()]

    def differences(self) -> list[str]:
        """Lines that say what `write` would change in the Markdown file and the figures."""
        exhibits = self._declared + (self._defaults() if self._report.is_short else [])
        pictures = hung(exhibits, iter(()), self._file_of)
        wanted = markdown(replace(self._report, pictures=pictures)).splitlines()
        path, root = self._folder.place(f"{self._stem}.md"), self._folder.root
        kept = read_bytes(path).decode(errors="replace").splitlines() if path.is_file() else []
        figures = [root / self._file_of(each) for each in exhibits if not self._is_current(each)]
        lines = [f"Out of date: {figure}" for figure in figures + self._orphans(exhibits)]
        if kept != wanted:
            changes = islice(unified_diff(kept, wanted, n=0, lineterm=""), 2, 2 + _MOST_CHANGES)
            lines += [f"Out of date: {path}", *(f"  {plain(line, 200)}" for line in changes)]
        return lines
