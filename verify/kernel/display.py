"""The hooks by which an object is shown. The package fills them in, so no import runs upward."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    render: ClassVar[Callable[[object], str]]  # as HTML
    describe: ClassVar[Callable[[Any], str]]  # a verdict, as text

    def _repr_html_(self) -> str:
        return Displayed.render(self)
