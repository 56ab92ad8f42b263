"""The bracketed lists that a VNN-LIB file consists of."""

import re
from typing import NamedTuple, TypeAlias

from verify.kernel import limits
from verify.kernel.errors import InputError, quoted

# A tensor's indices belong to the name before them, with or without a space.
_TOKEN = re.compile(r';[^\r\n]*|\r\n?|\n|"[^"\r\n]*"|[^\s();"\[]+(?:\s*\[[\d\s,]*\])?|\S')


class Group(NamedTuple):
    """What stands between two brackets."""

    line: int
    items: list["Term"]


Term: TypeAlias = str | Group


def read_groups(text: str) -> list[Group]:
    if text.count("(") > limits.JSON_ENTRIES // 4:
        raise InputError(f"more than the limit of {limits.JSON_ENTRIES // 4} pairs of brackets")
    line = 1
    commands: list[Group] = []
    unclosed: list[Group] = []
    for count, match in enumerate(_TOKEN.finditer(text)):
        token = match[0]
        if count > 2 * limits.JSON_ENTRIES:
            raise InputError(f"more than the limit of {2 * limits.JSON_ENTRIES} symbols")
        if token[0] in ";\r\n":
            line += token[0] != ";"
        elif token == "(":
            if len(unclosed) == limits.FORMULA_DEPTH:
                raise InputError(f"line {line}: nested more than {limits.FORMULA_DEPTH} deep")
            group = Group(line, [])
            (unclosed[-1].items if unclosed else commands).append(group)
            unclosed.append(group)
        elif not unclosed:
            raise InputError(f"line {line}: expected '(' or a comment, found {quoted(token)}")
        elif token == ")":
            unclosed.pop()
        else:
            unclosed[-1].items.append(token)
            line += token.count("\n")
    if unclosed:
        raise InputError(f"line {unclosed[0].line}: this '(' is never closed")
    return commands
