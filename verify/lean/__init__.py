"""Theorems as Lean 4 files. Nothing here is trusted but the wording of the statement."""
