"""Running users' Python: with its mistakes reported as input."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

from verify.api import Undecided
from verify.kernel.errors import InputError, InternalError
from verify.suite.alarm import Overrun
from verify.suite.imports import Imports

_OWN_FOLDER = Path(__file__).parents[1]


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
def user_code(file: Path, what: str, imports: Imports | None) -> Iterator[None]:
    """`imports` is None for a module that Python or pytest has loaded. Prints go to stderr."""
    try:
        with redirect_stdout(sys.stderr), nullcontext() if imports is None else imports.active():
            yield
    except (InternalError, Undecided, KeyboardInterrupt, Overrun):
        raise
    except BaseException as error:
        if imports is None and not isinstance(error, Exception | SystemExit):
            raise  # pytest.skip, for pytest to act on
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        cause = text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
        raise InputError(f"{_place(error, file.parent) or f'{file}: '}{what}: {cause}") from None
