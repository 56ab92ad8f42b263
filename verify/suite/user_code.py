"""Running users' Python: with its neighbours importable, and its mistakes reported as input."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from verify.api import Undecided
from verify.kernel.errors import InputError, InternalError

_OWN_FOLDER = Path(__file__).parents[1]
_neighbours: dict[Path, dict[str, ModuleType]] = {}


def _is_neighbour(name: str, module: ModuleType, folder: Path) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    top = name.partition(".")[0]
    return Path(file).parent == folder or Path(file).is_relative_to(folder / top)


@contextmanager
def _beside(folder: Path) -> Iterator[None]:
    """Two folders may each have a `helpers.py`, so such modules are visible only in here."""
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.modules.update(_neighbours.get(folder, {}))
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        fresh = [
            name for name in sys.modules if name not in before and not name.startswith("verify.")
        ]
        _neighbours[folder] = {
            name: sys.modules.pop(name)
            for name in fresh
            if _is_neighbour(name, sys.modules[name], folder)
        }


def _place(error: BaseException, folder: Path) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: "
    places = [
        f"{frame.f_code.co_filename}:{line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (file := Path(frame.f_code.co_filename)).is_relative_to(folder)
        and not file.is_relative_to(_OWN_FOLDER)
        and "site-packages" not in file.relative_to(folder).parts
    ]
    return places[-1] if places else ""


@contextmanager
def user_code(file: Path, what: str, *, standalone: bool) -> Iterator[None]:
    """A `standalone` file is one outside any installed package. What it prints goes to stderr."""
    try:
        with redirect_stdout(sys.stderr):
            if standalone:
                with _beside(file.parent):
                    yield
            else:
                yield
    except (InternalError, Undecided):
        raise
    except (Exception, SystemExit) as error:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        cause = text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
        raise InputError(f"{_place(error, file.parent) or f'{file}: '}{what}: {cause}") from None
