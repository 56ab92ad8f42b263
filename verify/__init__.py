"""netproof: hold a network exactly, and prove or refute what is claimed about it.

The public names are those of `verify.api`. They load on first use, so that replaying a certificate
imports the kernel alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from verify.kernel.display import Displayed as _Displayed


def _html(shown: object) -> str:
    from verify.report.notebook import to_html

    return to_html(shown)


def _text(verdict: "Verdict") -> str:
    from verify.report.text.verdicts import whole_text

    return whole_text(verdict)


_Displayed.render, _Displayed.describe = _html, _text

if TYPE_CHECKING:
    from verify.api import *  # noqa: F403
    from verify.kernel.verdict import Verdict
else:

    def __getattr__(name: str) -> object:
        api = import_module("verify.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'verify' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return list(import_module("verify.api").__all__)
