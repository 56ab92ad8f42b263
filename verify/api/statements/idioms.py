"""Python decides `a and b`, `low <= q <= high`, an order of tuples and `assert [a, b]` by itself,
and would leave parts of them unchecked. This reads the running instruction to keep or refuse them.
"""

from __future__ import annotations

import ast
import dis
import threading
from functools import lru_cache
from types import FrameType
from typing import NamedTuple

from verify.api.notation.source import Code, Span, caller, code_of, is_within, span_of, stack
from verify.kernel.errors import InputError

_AND = "`and`, or a chain such as low <= q <= high, hands on one part; write (a <= b) & (c <= d)"
_TUPLES = "tuples and lists compare by their first unequal pair alone; write (a <= b) & (c <= d)"
_LIST = "a list is true whatever it holds; write assert all_of([...])"
_TEXT = 'Python\'s * repeats text; write m * exact("3")'
_ORDERS = ("<", "<=", ">", ">=")
_PLUMBING = (
    *("JUMP", "POP", "SWAP", "COPY", "NOP", "NOT_TAKEN", "TO_BOOL"),
    *("RETURN", "STORE", "LIST_APPEND", "SET_ADD", "MAP_ADD"),
)
_FAILURES = ("LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT")
_TAKERS = ("prove", "all_of", "float_run", "float_weights", "float_report", "export_vnnlib")


class _Site(NamedTuple):
    """What an instruction of the user's does with the statements that it makes or tests."""

    span: Span
    is_order: bool  # it is <, <=, > or >=
    is_assert: bool
    is_and: bool  # it tests a part of `and`, or of a chain, whose value is then used
    last: dis.Instruction | None = None  # the one that gives the value of the last part


def _is_and(node: ast.AST) -> bool:
    chain = isinstance(node, ast.Compare) and len(node.ops) > 1
    return chain or (isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And))


def _hands_on_an_and(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = getattr(node.func, "id", getattr(node.func, "attr", ""))
    given = [*node.args, *(keyword.value for keyword in node.keywords)]
    given += [entry for each in given for entry in getattr(each, "elts", ())]
    return name in _TAKERS and any(map(_is_and, given))


@lru_cache(maxsize=4096)
def _site(code: Code, index: int) -> _Site:
    this, *later = code.instructions[index:]
    span = span_of(this.positions)
    order = this.opname == "COMPARE_OP" and this.argval in _ORDERS
    order &= code.code.co_name not in ("__lt__", "__le__", "__gt__", "__ge__")  # meant for sorting
    asserts = [n for n in code.nodes if isinstance(n, ast.Assert) and is_within(span, span_of(n))]
    if asserts and "@pytest_ar" in code.code.co_names:
        # pytest takes an assert apart, and gives the pieces the place of the whole.
        return _Site(span, order, True, any(map(_hands_on_an_and, ast.walk(asserts[0]))))
    raises = bool(asserts) or any(each.opname in _FAILURES for each in later[:2])
    kept = code.instructions[index - 1].opname == "COPY"
    jump = later[0] if this.opname == "TO_BOOL" else this
    if not (jump.opname == "JUMP_IF_FALSE_OR_POP" or (kept and jump.opname == "POP_JUMP_IF_FALSE")):
        return _Site(span, order, raises, False)
    inside = (each for each in later if is_within(span_of(each.positions), span))
    working = [each for each in inside if not each.opname.startswith(_PLUMBING)]
    return _Site(span, order, False, True, working[-1] if working else None)


class Running(NamedTuple):
    frame: FrameType
    code: Code
    site: _Site

    def refusal(self, advice: str) -> InputError:
        return InputError(f"{advice} ({self.code.place(self.frame.f_lineno)})")


def _running(frame: FrameType) -> Running | None:
    code = code_of(frame)
    return Running(frame, code, _site(code, code.indices[frame.f_lasti])) if code else None


def _is_always_true(test: ast.expr) -> bool:
    if isinstance(test, ast.ListComp | ast.SetComp):  # with a filter it asks whether any is left
        return not any(each.ifs for each in test.generators) or isinstance(test.elt, ast.Compare)
    return isinstance(test, ast.List | ast.Tuple | ast.Set | ast.GeneratorExp)


def _repeats_digits(node: ast.AST) -> bool:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    texts = (side.value for side in (node.left, node.right) if isinstance(side, ast.Constant))
    return any(isinstance(text, str) and text.isdigit() for text in texts)


@lru_cache(maxsize=4096)
def _mistake_in(code: Code) -> str:
    """These leave no trace as they run, so the function's source is read."""
    for node in code.nodes:
        if isinstance(node, ast.Assert) and _is_always_true(node.test):
            return f"{_LIST} ({code.place(node.lineno)})"
        ordered = isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Eq | ast.NotEq)
        if ordered and any(map(_repeats_digits, ast.iter_child_nodes(node))):
            return f"{_TEXT} ({code.place(getattr(node, 'lineno', None))})"
    return ""


class Conjoined:
    """An `and` whose first `parts` have held. Python drops them, so the last one carries them."""

    def __init__(self, running: Running, parts: tuple[object, ...]) -> None:
        self.parts, self._offset, self._span = parts, running.frame.f_lasti, running.site.span
        self._frame, self._code = id(running.frame), id(running.code.code)

    @property
    def is_open(self) -> bool:
        """Whether Python is still working out a later part."""
        frame = next((each for each in stack() if id(each) == self._frame), None)
        if frame is None or id(frame.f_code) != self._code or frame.f_lasti <= self._offset:
            return False
        running = _running(frame)
        return running is not None and is_within(running.site.span, self._span)


class _State(threading.local):
    def __init__(self) -> None:
        self.begun: list[Conjoined] = []
        self.tuples: tuple[int, int] | None = None  # the frame and instruction that compare them


_state = _State()


class Context(NamedTuple):
    """What a statement is part of, beyond what it says itself."""

    after: Conjoined | None = None
    refusal: str = ""


NO_CONTEXT = Context()


def context_of_new() -> Context:
    """For a statement that is being made."""
    while _state.begun and not _state.begun[-1].is_open:
        _state.begun.pop()
    frame, refusal = caller(), ""
    if running := _running(frame):
        for code in (running.code, frame.f_back and code_of(frame.f_back)):
            if code and (mistake := _mistake_in(code)):
                raise InputError(mistake)
        if _state.tuples == (id(frame), frame.f_lasti):
            refusal = str(running.refusal(_TUPLES))
    _state.tuples = None
    after = _state.begun[-1] if _state.begun else None
    return Context(after, refusal) if after or refusal else NO_CONTEXT


def note_test(context: Context, frame: FrameType, relation: str, *, plain: bool) -> Running | None:
    """`frame` takes a statement as a truth value. It is returned if more is to follow.

    Exact numbers serve as `plain` ones too, so their comparisons are refused only where a part
    would surely be lost.
    """
    if (running := _running(frame)) is None:
        return None
    site = running.site
    if relation == "==" and site.is_order:  # Python is walking through two sequences
        if site.is_assert:
            raise running.refusal(_TUPLES)
        return running
    if context.refusal and site.is_assert:
        raise InputError(context.refusal)
    if not site.is_and:
        return None
    last = site.last
    if last is None or not (plain or last.opname == "COMPARE_OP"):
        raise running.refusal(_AND)
    if last.opname.startswith("LOAD") and isinstance(name := last.argval, str):
        made_before = frame.f_locals.get(name, frame.f_globals.get(name))
        if isinstance(getattr(made_before, "context", None), Context):
            raise running.refusal(_AND)
    return running


def note_outcome(running: Running, part: object, *, holds: bool) -> str:
    """Prepare for what follows the test of `part`. Returns advice if that cuts an `and` short."""
    if running.site.is_order:
        _state.tuples = None if holds else (id(running.frame), running.frame.f_lasti)
    elif holds:
        earlier = next((each.parts for each in _state.begun[::-1] if each.is_open), ())
        _state.begun.append(Conjoined(running, (*earlier, part)))
    else:
        return str(running.refusal(_AND))
    return ""


def place_of(frame: FrameType | None) -> str:
    return code.place(frame.f_lineno) if frame and (code := code_of(frame)) else ""


def place_of_result(function: object) -> str:
    """The line of the function's `return`, if it has just one; else its first."""
    if (compiled := getattr(function, "__code__", None)) is None:
        return ""
    code = Code(compiled)
    lines = [node.lineno for node in code.nodes if isinstance(node, ast.Return)]
    return code.place(lines[0] if len(lines) == 1 else compiled.co_firstlineno)
