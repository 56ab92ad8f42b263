"""Which claims an audit runs, and which records of the baseline they answer for."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from verify.audit.baseline import Baseline, Key
from verify.suite.loading import Entry, NoSuchClaim, is_built_in, select


def _place(target: str) -> tuple[Path | None, str]:
    """The file or folder that `target` names, unless it is built in, and the claim, if any."""
    place, _, member = target.partition("::")
    return None if is_built_in(target) else Path(place).resolve(), member


class Selection:
    def __init__(self, targets: Sequence[str], baseline: Baseline, path: Path) -> None:
        self._targets, self._folder = targets, path.resolve().parent
        self._places = {target: _place(target) for target in targets}
        present = [target for target in targets if self._is_present(target, baseline)]
        self.entries = select(present) if present or not targets else []

    def _is_present(self, target: str, baseline: Baseline) -> bool:
        """A target that names nothing is a deletion if the baseline knows it, else a mistake."""
        try:
            select([target])
        except NoSuchClaim:
            if not any(self._names(target, key) for key in baseline):
                raise
            return False
        return True

    def key(self, entry: Entry) -> Key:
        origin = entry.family.origin
        if isinstance(origin, str):
            return Key(entry.family.name, entry.name)
        return Key(Path(os.path.relpath(origin, self._folder)).as_posix(), entry.name)

    def file(self, key: Key) -> Path | None:
        return None if key.is_built_in else self._file(key.source)

    def _file(self, source: str) -> Path:
        return Path(os.path.normpath(self._folder / source))

    def _names(self, target: str, key: Key) -> bool:
        if key.is_built_in:
            family, _, member = target.partition(".")
            return family == key.source and member in ("", key.name)
        place, member = self._places[target]
        if place is None or member not in ("", key.name):
            return False
        return self._file(key.source).is_relative_to(place)

    def _is_selected(self, key: Key) -> bool:
        return any(self._names(target, key) for target in self._targets)

    def _own_keys(self, baseline: Baseline) -> list[Key]:
        if not self._targets:
            return [key for key in baseline if key.is_built_in]
        keys = set(map(self.key, self.entries))
        return [key for key in baseline if key in keys or self._is_selected(key)]

    def _namesakes(self, baseline: Baseline) -> list[Key]:
        """The records of a selected file from before it was moved or copied."""
        by_source = defaultdict(list)
        for key in baseline:
            by_source[key.source].append(key)
        first_named = {Key(source, "").id: keys for source, keys in reversed(by_source.items())}
        new = {self.key(e).source for e in self.entries if isinstance(e.family.origin, Path)}
        return [
            key
            for source in sorted(new - by_source.keys())
            for key in first_named.get(Key(source, "").id, ())
            if self._is_selected(Key(source, key.name))
        ]

    def held(self, baseline: Baseline) -> list[Key]:
        """The records that the selection is compared with."""
        return list(dict.fromkeys([*self._own_keys(baseline), *self._namesakes(baseline)]))

    def replaced(self, baseline: Baseline) -> set[Key]:
        """The records that an update drops. A namesake that still exists keeps its own."""
        files = ((key, self.file(key)) for key in self._namesakes(baseline))
        moved = (key for key, file in files if file is not None and not os.path.exists(file))
        return {*self._own_keys(baseline), *moved}
