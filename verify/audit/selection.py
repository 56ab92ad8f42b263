"""Which claims an audit runs, and which records of the baseline they answer for."""

import os
from collections.abc import Sequence
from pathlib import Path

from verify.audit.baseline import Baseline, Key
from verify.suite.loading import Entry, NoSuchClaim, built_in_names, select


class Selection:
    def __init__(self, targets: Sequence[str], baseline: Baseline, path: Path) -> None:
        self._targets, self._folder = targets, path.resolve().parent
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
        return None if key.is_built_in else Path(os.path.normpath(self._folder / key.source))

    def _names(self, target: str, key: Key) -> bool:
        family, _, member = target.partition(".")
        if (file := self.file(key)) is None:
            return family == key.source and member in ("", key.name)
        if family in built_in_names() and not target.endswith(".py"):
            return False
        place, _, member = target.partition("::")
        return file.is_relative_to(Path(place).resolve()) and member in ("", key.name)

    def _own_keys(self, baseline: Baseline) -> list[Key]:
        if not self._targets:
            return [key for key in baseline if key.is_built_in]
        keys = set(map(self.key, self.entries))
        return [k for k in baseline if k in keys or any(self._names(t, k) for t in self._targets)]

    def _namesakes(self, baseline: Baseline) -> list[Key]:
        """The records of a selected file from before it was moved or copied."""
        sources, found = {key.source for key in baseline}, list[Key]()
        new = {self.key(e).source for e in self.entries if isinstance(e.family.origin, Path)}
        for source in sorted(new - sources):
            same = [key for key in baseline if Key(source, key.name).id == key.id]
            found += [
                key
                for key in same
                if key.source == same[0].source
                and any(self._names(target, Key(source, key.name)) for target in self._targets)
            ]
        return found

    def held(self, baseline: Baseline) -> list[Key]:
        """The records that the selection is compared with."""
        return list(dict.fromkeys([*self._own_keys(baseline), *self._namesakes(baseline)]))

    def replaced(self, baseline: Baseline) -> set[Key]:
        """The records that an update drops. A namesake that still exists keeps its own."""
        files = ((key, self.file(key)) for key in self._namesakes(baseline))
        moved = (key for key, file in files if file is not None and not os.path.exists(file))
        return {*self._own_keys(baseline), *moved}
