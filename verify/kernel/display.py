"""The hook by which notebooks show an object. The package fills it in, so no import runs upward."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    render: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayed.render(self)
