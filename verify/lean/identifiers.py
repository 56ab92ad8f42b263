"""Users' names and sentences in a Lean file, where they must mean nothing else."""

import re
from copy import deepcopy
from itertools import count

# Lean's own words, but for those with an underscore, and the words that our definitions use.
_RESERVED = frozenset(
    """
    abbrev at attribute axiom bif break by calc catch class coinductive continue def deriving do
    dsimproc elab else end example exists export extends finally for forall from fun generalizing
    have hiding idbg if import in include inductive infix infixl infixr initialize instance lemma
    let local macro match matches meta mut mutual namespace nofun nomatch noncomputable nonrec
    notation omit opaque open partial postfix prefix private protected public renaming repeat
    reprove return scoped seal section show simproc sorry admit structure suffices syntax then
    theorem try universe unless unsafe unseal until using variable where while with this
    Prop Sort Type Nat Int Rat F
    relu abs maximum minimum heaviside choose loop state rfl
    """.split()  # noqa: SIM905
)
_OURS = re.compile(r"(net|target|step|part|Statement|Depth)\d*")
_LETTER = "A-Za-zα-κμ-ω"  # noqa: RUF001
# No keyword has a digit, starts with one letter and an underscore, or is short and in mixed case.
_SAFE = re.compile(
    rf"[{_LETTER}][a-z]*|[{_LETTER}](_[A-Za-z0-9_]*)?|[{_LETTER}]+_?[0-9][0-9_]*|[A-Za-z]{{1,3}}"
)


class Identifiers:
    """Hands out different names, each as like the user's as Lean allows."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def copy(self) -> "Identifiers":
        return deepcopy(self)

    def release(self, word: str) -> None:
        self._taken.discard(word.strip("«»"))

    def like(self, wish: str) -> str:
        wish = "".join(c if c.isalnum() else "_" for c in wish.partition(" ")[0]) or "x"
        wish += "_" * bool(wish in _RESERVED or _OURS.fullmatch(wish))
        word = next(w for j in count() if (w := wish + "_" * j) not in self._taken)
        self._taken.add(word)
        is_plain = _SAFE.fullmatch(word) or re.fullmatch(r"[A-Za-z]\w*_", word, re.ASCII)
        return word if is_plain else f"«{word}»"


def comment(text: str) -> str:
    """A line comment ends at a line break and at nothing else."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return "\n".join(f"-- {line}".rstrip() for line in lines)
