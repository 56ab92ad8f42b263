"""Has Lean check a file."""

import re
import shutil
import subprocess

from verify.kernel.errors import InputError

AXIOMS = frozenset(("propext", "Classical.choice", "Quot.sound"))
_PRINTED = re.compile(r"'.*' depends on axioms: \[([^\]]*)\]\s*")


def lean_program() -> str:
    if (path := shutil.which("lean")) is None:
        raise InputError("--lean: no program named lean is on the path; install Lean 4")
    return path


def objection_to(text: str, timeout: float) -> str:
    """Empty if Lean says nothing but that the last theorem rests on its own axioms alone."""
    try:
        done = subprocess.run(
            [lean_program(), "--stdin"],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"Lean did not finish in {timeout:g} s"
    except OSError as error:
        raise InputError(f"--lean: lean cannot be run: {error.strerror}") from None
    printed = _PRINTED.fullmatch(done.stdout)
    if not done.returncode and printed and set(printed[1].replace(",", " ").split()) <= AXIOMS:
        return ""
    lines = (done.stdout + done.stderr).strip().splitlines()
    return lines[0] if lines else f"Lean ended with code {done.returncode}, and said nothing"
