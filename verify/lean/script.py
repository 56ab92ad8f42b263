"""The tactic proof as it is being written. Only what the last line depends on is kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import count
from textwrap import indent
from typing import NamedTuple

_LOCAL = re.compile(r"\b[vh]\d{4,}\b")


class Line(NamedTuple):
    """It is dropped if it `defines` names and none is used. `write` is told which are."""

    defines: frozenset[str]
    write: Callable[[set[str]], str]


def locals_in(text: str) -> set[str]:
    return set(_LOCAL.findall(text))


def nested(text: str) -> str:
    return indent(text, "  ")


def bullet(text: str) -> str:
    return "·" + nested(text)[1:]


class Lemmas:
    """Those of one file. Equal ones are proved once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._serials = count(1)

    def fresh(self, letter: str) -> str:
        """Padded, so that names sort as they were made and equal arguments give equal text."""
        return f"{letter}{next(self._serials):04}"

    def named(self, text: str) -> str:
        return self._names.setdefault(text, f"lemma_{len(self._names) + 1}")

    def used_in(self, proof: str) -> list[str]:
        used = set(re.findall(r"\blemma_\d+\b", proof))
        return [f"theorem {word} {text}" for text, word in self._names.items() if word in used]


class Script:
    def __init__(self) -> None:
        self._lines: list[Line] = []

    def add(self, text: str | Callable[[set[str]], str], defines: Iterable[str] = ()) -> None:
        self._lines.append(Line(frozenset(defines), text if callable(text) else lambda _: text))

    def text(self, ending: str) -> str:
        kept, used = [ending], locals_in(ending)
        for line in reversed(self._lines):
            if not line.defines or line.defines & used:
                kept.append(line.write(used))
                used |= locals_in(kept[-1])
        return "\n".join(reversed(kept))
