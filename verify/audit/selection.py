"""Which claims an audit runs, and which records of the baseline they answer for."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from verify.audit.baseline import Baseline, Key
from verify.suite.loading import Entry, NoSuchClaim, claim_files, is_built_in, select


def _place(target: str) -> tuple[Path | None, str]:
    """The file or folder that `target` names, unless it is built in, and the claim, if any."""
    place, _, member = target.partition("::")
    if not place or is_built_in(target):
        return None, member
    path = Path(place)
    return path.parent.resolve() / path.name if path.suffix == ".py" else path.resolve(), member


def _links(places: Iterable[Path]) -> dict[Path, Path]:
    """For each file that is reached only through a link, the path by which it is."""
    files = [f for place in places for f in (claim_files(place) if place.is_dir() else [place])]
    direct = set(files)
    return {file.resolve(): file for file in files if file.resolve() not in direct}


class Selection:
    def __init__(self, targets: Sequence[str], baseline: Baseline, path: Path) -> None:
        self._targets, self._folder = targets, path.resolve().parent
        self._places = {target: _place(target) for target in targets}
        self._links = _links(place for place, _ in self._places.values() if place)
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
        # By the link's path, a record stays in its folder when the claim or the link is gone.
        file = self._links.get(origin, origin)
        return Key(Path(os.path.relpath(file, self._folder)).as_posix(), entry.name)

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

    def _former_folders(self, source: str, former: str) -> Iterator[Path]:
        """Where the selected folders around `source` were, if they have moved with it."""
        file = self._file(source)
        for now, before in zip(file.parents, self._file(former).parents):
            if (now, "") in self._places.values() and not os.path.exists(before):
                yield before

    def _former_names(self, source: str, by_source: Mapping[str, list[Key]]) -> Iterator[Key]:
        """The records of files that are gone from its folder, and shared a claim's name with it."""
        names = {entry.name for entry in self.entries if self.key(entry).source == source}
        for keys in by_source.values():
            file = self.file(keys[0])
            is_gone = file and file.parent == self._file(source).parent and not os.path.exists(file)
            if is_gone and not names.isdisjoint(key.name for key in keys):
                yield from keys

    def _namesakes(self, baseline: Baseline) -> list[Key]:
        """The records of a selected file or folder from before it was moved, renamed or copied."""
        by_source = defaultdict(list)
        for key in baseline:
            by_source[key.source].append(key)
        first_named = {Key(source, "").id: keys for source, keys in reversed(by_source.items())}
        new = {self.key(e).source for e in self.entries if isinstance(e.family.origin, Path)}
        found, folders = [], set[Path]()
        for source in sorted(new - by_source.keys()):
            keys = first_named.get(Key(source, "").id, [])
            found += [key for key in keys if self._is_selected(Key(source, key.name))]
            if not keys:
                found += self._former_names(source, by_source)
            elif not keys[0].is_built_in:
                folders.update(self._former_folders(source, keys[0].source))
        files = ((key, self.file(key)) for key in baseline if folders)
        return found + [key for key, file in files if file and not folders.isdisjoint(file.parents)]

    def held(self, baseline: Baseline) -> list[Key]:
        """The records that the selection is compared with."""
        return list(dict.fromkeys([*self._own_keys(baseline), *self._namesakes(baseline)]))

    def replaced(self, baseline: Baseline) -> set[Key]:
        """The records that an update drops. A namesake that still exists keeps its own."""
        files = ((key, self.file(key)) for key in self._namesakes(baseline))
        moved = (key for key, file in files if file is not None and not os.path.exists(file))
        return {*self._own_keys(baseline), *moved}
