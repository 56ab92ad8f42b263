"""Formulas that Python's operations on text have turned into others than were meant."""

import ast
import re
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from verify.api.notation.source import Code, code_of, stack
from verify.kernel.errors import InputError, quoted

_POWER = r"(?:\^|\*\*)"
_SUSPECT = re.compile(rf"(?:{_POWER}|/)[-\s]*\d+/\d|(?:\d/|-)\d+\s*{_POWER}")
_BINDS_AFTER, _BINDS_BEFORE = re.compile(rf"(?:{_POWER}|/)[-\s]*$"), re.compile(rf"\s*{_POWER}")
_HOLE = re.compile(r"\{[^{}]*\}|%s")
_ATOM = r"[\w.]+|\(.*\)"
_LONGEST, _MOST_HOLES, _MOST_FRAMES = 400, 6, 16


class _Template(NamedTuple):
    """Text with a hole beside ^ or after /, as patterns for what it may give."""

    sound: str  # each such hole holds one operand
    unsound: str  # or a fraction or negative number, which the operator tears apart
    line: int


def _pieces(node: ast.AST) -> list[str]:
    """The text between the holes."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _HOLE.split(node.value)
    if not isinstance(node, ast.JoinedStr):
        return []
    parts = (str(each.value) if isinstance(each, ast.Constant) else "\0" for each in node.values)
    return "".join(parts).split("\0")


def _template(pieces: list[str], line: int) -> _Template:
    sound = unsound = re.escape(pieces[0])
    for before, after in pairwise(pieces):
        is_base = _BINDS_BEFORE.match(after)
        if is_base or _BINDS_AFTER.search(before):
            sound += f"(?:{_ATOM})" if is_base else f"-?(?:{_ATOM})"
            unsound += rf"-?(?:\d+/\d+|{_ATOM})"
        else:
            sound, unsound = (each + r"(?:\w+|-?\d+(?:/\d+)?|.*)" for each in (sound, unsound))
        sound, unsound = sound + re.escape(after), unsound + re.escape(after)
    return _Template(sound, unsound, line)


@lru_cache(maxsize=64)
def _templates(code: Code) -> list[_Template]:
    """With the file's plain texts, each of which explains itself."""
    found = ((_pieces(node), getattr(node, "lineno", 0)) for node in code.file_nodes)
    templates = ((_template(p, line), len(p)) for p, line in found if 0 < len(p) <= _MOST_HOLES + 1)
    return [each for each, size in templates if size == 1 or each.sound != each.unsound]


def _require_brackets(text: str) -> None:
    codes = list(filter(None, map(code_of, islice(stack(), _MOST_FRAMES))))
    templates = [(code, each) for code in codes for each in _templates(code)]
    fitting = [(code, each) for code, each in templates if re.fullmatch(each.unsound, text)]
    if fitting and not any(re.fullmatch(each.sound, text) for _, each in fitting):
        code, template = fitting[0]
        raise InputError(
            f"a fraction or a negative number was pasted into {quoted(text)} without brackets "
            f'({code.place(template.line)}); write f"x^({{p}})"'
        )


def require_as_meant(text: str) -> None:
    """Refuse what `2 * "1/4"` and `f"x^{Fraction(1, 2)}"` give."""
    if len(text) > _LONGEST:
        return
    unit = text[: (text + text).find(text, 1)]
    if unit != text and not unit.isalnum() and unit[-1:].isdigit() and unit[0] not in "+ ":
        raise InputError(
            f"{quoted(text)} is {quoted(unit)} repeated, as Python's * does to text; "
            f"write m * exact({quoted(unit)})"
        )
    if _SUSPECT.search(text):
        _require_brackets(text)
