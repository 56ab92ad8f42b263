open Lean.Grind Std
set_option autoImplicit false
set_option linter.all false
set_option linter.unusedSectionVars false
set_option linter.unusedVariables false
set_option maxRecDepth 100000
set_option maxHeartbeats 0

-- F is any ordered field, such as the real numbers.
variable {F : Type} [Field F] [LE F] [LT F] [DecidableLE F] [LawfulOrderLT F] [IsLinearOrder F]
  [OrderedRing F]
local instance : NatCast F := Semiring.natCast

def relu (z : F) : F := if 0 ≤ z then z else 0
def abs (z : F) : F := if 0 ≤ z then z else -z
def maximum (a b : F) : F := if 0 ≤ a - b then a else b
def minimum (a b : F) : F := if 0 ≤ a - b then b else a
def heaviside (z : F) : F := if 0 ≤ z then 1 else 0
def choose (z a b : F) : F := if 0 ≤ z then a else b

/-- The state after `step k` has replaced it for k = 1, ..., n. -/
def loop {S : Type} (step : Nat → S → S) (start : S) : Nat → S
  | 0 => start
  | n + 1 => step (n + 1) (loop step start n)
