"""The user's own code on the call stack, to see how a statement or a formula was written."""

from __future__ import annotations

import ast
import dis
import linecache
import os
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType, FrameType

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_INSTALLED = f"-packages{os.sep}"
_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_MOST_KEPT = 4096

Span = tuple[tuple[int, int], tuple[int, int]]  # (line, column) of the start and of the end


@lru_cache(maxsize=64)
def _parsed(text: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return []  # the file has changed since it was loaded


def span_of(place: dis.Positions | ast.AST | None) -> Span:
    names = "lineno", "col_offset", "end_lineno", "end_col_offset"
    line, column, last_line, last_column = (getattr(place, name, None) or 0 for name in names)
    return (line, column), (last_line, last_column)


def is_within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


class Code:
    """One function. It has no nodes if it is installed, or has no source, as under `-c`."""

    def __init__(self, code: CodeType) -> None:
        self.code = code

    @cached_property
    def instructions(self) -> list[dis.Instruction]:
        return [each for each in dis.get_instructions(self.code) if each.opname != "EXTENDED_ARG"]

    @cached_property
    def indices(self) -> list[int]:
        """For each `f_lasti`, the index of the instruction that is running."""
        ends = [each.offset for each in self.instructions[1:]] + [len(self.code.co_code)]
        return [i for i, (a, b) in enumerate(zip([0, *ends], ends)) for _ in range(a, b)]

    @cached_property
    def file_nodes(self) -> list[ast.AST]:
        if _INSTALLED in self.code.co_filename:
            return []
        linecache.checkcache(self.code.co_filename)
        return _parsed("".join(linecache.getlines(self.code.co_filename)))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        lines = {line for *_, line in self.code.co_lines()}
        return [node for node in self.file_nodes if getattr(node, "lineno", 0) in lines]

    def place(self, line: int | None) -> str:
        return f"{os.path.basename(self.code.co_filename)}, line {line}"


_known: dict[int, tuple[CodeType, Code | None]] = {}  # by id, as hashing a code object is slow


def code_of(frame: FrameType) -> Code | None:
    """None for a frame of netproof or of the standard library."""
    code = frame.f_code
    if id(code) not in _known:
        if len(_known) == _MOST_KEPT:
            _known.clear()
        file = code.co_filename
        foreign = file.startswith(_OURS) or (file.startswith(_LIBRARY) and _INSTALLED not in file)
        _known[id(code)] = code, None if foreign else Code(code)
    return _known[id(code)][1]


def is_users(frame: FrameType) -> bool:
    return code_of(frame) is not None and _INSTALLED not in frame.f_code.co_filename


def stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def caller() -> FrameType:
    """The innermost frame that is not netproof's own."""
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_OURS) and frame.f_back is not None:
        frame = frame.f_back
    return frame
