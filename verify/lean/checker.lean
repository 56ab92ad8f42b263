/-! A checker of certificates for polynomial inequalities, with the proof that it is sound. -/
namespace Checker
local instance : IntCast F := Ring.intCast
noncomputable section
set_option genSizeOf false
set_option genInjectivity false

/-- A polynomial as it is written, in numbered values. -/
inductive Term
  | var (i : Nat) | num (n : Nat) | neg (a : Term) | sum (a b : Term) | sub (a b : Term)
  | prod (a b : Term) | raise (a : Term) (n : Nat) | quot (a : Term) (n : Nat)

def nth {α : Type} (default : α) (list : List α) : Nat → α :=
  list.rec (fun _ => default) fun head _ rest i => i.rec head fun j _ => rest j

def Term.value (v : List F) (t : Term) : F :=
  t.rec (nth 0 v) (fun n => OfNat.ofNat n) (fun _ a => -a) (fun _ _ a b => a + b)
    (fun _ _ a b => a - b) (fun _ _ a b => a * b) (fun _ n a => a ^ n)
    (fun _ n a => a / OfNat.ofNat (n + 1))

/-- A normal form: `node i p q` is p + (value i) * q. Recursors reduce faster than `match`. -/
inductive Poly | const (c : Int) | node (i : Nat) (p q : Poly)

namespace Poly

def value (v : List F) (p : Poly) : F := p.rec (fun c => (c : F)) fun i _ _ a b => a + nth 0 v i * b
def isZero (p : Poly) : Bool := p.rec (fun c => c.rec (Nat.beq 0) fun _ => false) fun _ _ _ _ _ => false
def join (i : Nat) (p q : Poly) : Poly := q.isZero.rec (node i p q) p

def add (p : Poly) : Poly → Poly :=
  p.rec (fun c q => q.rec (fun d => const (c.add d)) fun j _ s r _ => node j r s)
    fun i _ b addA addB q => q.rec (fun d => node i (addA (const d)) b) fun j r s addR _ =>
      (Nat.beq i j).rec ((Nat.ble i j).rec (node i (addA (node j r s)) b) (node j addR s))
        (join i (addA r) (addB s))

def shift (i : Nat) (p : Poly) : Poly :=
  p.rec (fun c => join i (const 0) (const c)) fun j r s a b =>
    (Nat.ble j i).rec (node j a b) (node i (const 0) (node j r s))

def scale (c : Int) (p : Poly) : Poly := p.rec (fun d => const (c.mul d)) fun i _ _ a b => node i a b

def mul (p q : Poly) : Poly :=
  p.rec (fun c => (const c).isZero.rec (q.scale c) (const 0)) fun i _ _ a b => a.add (b.shift i)

variable (v : List F)
theorem value_const (c) : (const c).value v = (c : F) := rfl
theorem value_node (i p q) : (node i p q).value v = p.value v + nth 0 v i * q.value v := rfl

theorem value_zero {p : Poly} (h : p.isZero = true) : p.value v = 0 := by
  rcases p with ((_ | _) | _) | _ <;> first | exact Ring.intCast_zero | cases h

theorem pick {α : Type} (P : α → Prop) {test : Bool} {no yes : α} (h : P no)
    (g : test = true → P yes) : P (test.rec no yes) := by
  cases test; exact h; exact g rfl

theorem value_join (i p q) : (join i p q).value v = p.value v + nth 0 v i * q.value v :=
  pick (value v · = _) rfl fun h => by rw [value_zero v h, Semiring.mul_zero, Semiring.add_zero]

theorem swap (a b c : F) : a + b + c = a + c + b := by
  rw [Semiring.add_assoc, Semiring.add_comm b, Semiring.add_assoc]

theorem value_add (p : Poly) : ∀ q, (p.add q).value v = p.value v + q.value v := by
  induction p with
  | const c => intro q; induction q with
    | const d => exact Ring.intCast_add c d
    | node j r s h _ => exact (congrArg (· + _) h).trans (Semiring.add_assoc ..)
  | node i a b ha hb => intro q; induction q with
    | const d => exact (congrArg (· + _) (ha _)).trans (swap ..)
    | node j r s h _ =>
      refine pick (value v · = _) (pick (value v · = _) ?_ fun _ => ?_) fun same => ?_
      · exact (congrArg (· + _) (ha _)).trans (swap ..)
      · exact (congrArg (· + _) h).trans (Semiring.add_assoc ..)
      · cases Nat.eq_of_beq_eq_true same
        refine (value_join v i (a.add r) (b.add s)).trans ?_
        rw [ha, hb, value_node, value_node, Semiring.left_distrib, ← Semiring.add_assoc,
          ← Semiring.add_assoc, swap (a.value v)]

theorem through (c a x b : F) : c * a + x * (c * b) = c * (a + x * b) := by
  rw [Semiring.left_distrib, CommSemiring.mul_left_comm]

theorem value_shift (i) (p : Poly) : (p.shift i).value v = nth 0 v i * p.value v := by
  have plain (x : F) : (const 0).value v + x = x := by
    rw [value_const, Ring.intCast_zero, Semiring.add_comm, Semiring.add_zero]
  induction p with
  | const c => exact (value_join ..).trans (plain _)
  | node j r s a b =>
    refine pick (value v · = _) ?_ fun _ => plain _
    exact (value_node v j (r.shift i) (s.shift i)).trans (by rw [a, b]; exact through ..)

theorem value_scale (c : Int) (p : Poly) : (p.scale c).value v = (c : F) * p.value v := by
  induction p with
  | const d => exact Ring.intCast_mul c d
  | node j r s a b =>
    exact (value_node v j (r.scale c) (s.scale c)).trans (by rw [a, b]; exact through ..)

theorem value_mul (p q : Poly) : (p.mul q).value v = p.value v * q.value v := by
  induction p with
  | const c =>
    refine pick (value v · = _) (value_scale ..) fun h => ?_
    rw [value_zero v h, Semiring.zero_mul]; exact Ring.intCast_zero
  | node i r s a b =>
    refine (value_add v (r.mul q) ((s.mul q).shift i)).trans ?_
    rw [value_shift, a, b, value_node, Semiring.right_distrib, Semiring.mul_assoc]

def pow (p : Poly) (n : Nat) : Poly := n.rec (const 1) fun _ r => r.mul p

theorem value_pow (p : Poly) (n) : (p.pow n).value v = p.value v ^ n := by
  induction n with
  | zero => exact Ring.intCast_one.trans (Semiring.pow_zero _).symm
  | succ n h => exact (value_mul v (p.pow n) p).trans (by rw [h, Semiring.pow_succ])

end Poly
open Poly

/-- A term is its numerator over its denominator. -/
def Term.den (t : Term) : Nat :=
  t.rec (fun _ => 1) (fun _ => 1) (fun _ a => a) (fun _ _ => Nat.mul) (fun _ _ => Nat.mul)
    (fun _ _ => Nat.mul) (fun _ n a => a.pow n) fun _ n a => a.mul (n + 1)

def Term.top (t : Term) : Poly :=
  t.rec (fun i => node i (const 0) (const 1)) (fun n => const (.ofNat n)) (fun _ => scale (-1))
    (fun a b p q => (p.scale (.ofNat b.den)).add (q.scale (.ofNat a.den)))
    (fun a b p q => (p.scale (.ofNat b.den)).add (q.scale (Int.ofNat a.den).neg))
    (fun _ _ => Poly.mul) (fun _ n p => p.pow n) fun _ _ p => p

theorem Term.den_pos (t : Term) : (0 : F) < t.den := by
  refine OrderedRing.pos_natCast_of_pos _ ?_
  induction t with
  | var | num => exact Nat.one_pos
  | neg _ h => exact h
  | sum _ _ g h | sub _ _ g h | prod _ _ g h => exact Nat.mul_pos g h
  | raise _ _ h => exact Nat.pow_pos h
  | quot _ _ h => exact Nat.mul_pos h (Nat.succ_pos _)

theorem mixed (a b x y : F) : b * (a * x) = a * b * x ∧ a * (b * y) = a * b * y :=
  ⟨by rw [← Semiring.mul_assoc, CommSemiring.mul_comm b], (Semiring.mul_assoc ..).symm⟩

theorem Term.value_top (v : List F) (t : Term) : t.top.value v = (t.den : F) * t.value v := by
  have one (x : F) : x = ((1 : Nat) : F) * x := by rw [Semiring.natCast_one, Semiring.one_mul]
  induction t with
  | var i =>
    show ((0 : Int) : F) + nth 0 v i * ((1 : Int) : F) = _
    rw [Ring.intCast_zero, Ring.intCast_one, Semiring.mul_one, Semiring.add_comm, Semiring.add_zero]
    exact one _
  | num n => exact (Ring.intCast_ofNat n).trans (one _)
  | neg a h =>
    show (a.top.scale (-1)).value v = a.den * -a.value v
    rw [value_scale, h, Ring.intCast_neg_one, Ring.neg_mul, Semiring.one_mul, Ring.mul_neg]
  | sum a b g h =>
    show ((a.top.scale b.den).add (b.top.scale a.den)).value v
      = (a.den * b.den : Nat) * (a.value v + b.value v)
    rw [value_add, value_scale, value_scale, g, h, Ring.intCast_natCast, Ring.intCast_natCast,
      Semiring.natCast_mul, Semiring.left_distrib, (mixed _ _ _ 0).1, (mixed _ _ 0 (b.value v)).2]
  | sub a b g h =>
    show ((a.top.scale b.den).add (b.top.scale (-a.den))).value v
      = (a.den * b.den : Nat) * (a.value v - b.value v)
    rw [value_add, value_scale, value_scale, g, h, Ring.intCast_neg, Ring.intCast_natCast,
      Ring.intCast_natCast, Semiring.natCast_mul, Ring.sub_eq_add_neg, Semiring.left_distrib,
      Ring.neg_mul, Ring.mul_neg, (mixed _ _ _ 0).1, (mixed _ _ 0 (b.value v)).2]
  | prod a b g h =>
    show (a.top.mul b.top).value v = (a.den * b.den : Nat) * (a.value v * b.value v)
    rw [value_mul, g, h, Semiring.natCast_mul, Semiring.mul_assoc, Semiring.mul_assoc,
      CommSemiring.mul_left_comm (a.value v)]
  | raise a n h =>
    show (a.top.pow n).value v = (a.den ^ n : Nat) * a.value v ^ n
    rw [value_pow, h, Semiring.natCast_pow, CommSemiring.mul_pow]
  | quot a n h =>
    show a.top.value v = (a.den * n.succ : Nat) * (a.value v / OfNat.ofNat n.succ)
    rw [h, Semiring.natCast_mul, Semiring.ofNat_eq_natCast, Semiring.mul_assoc,
      CommSemiring.mul_comm _ (_ / _),
      Field.div_mul_cancel (Preorder.ne_of_gt (OrderedRing.pos_natCast_of_pos _ (Nat.succ_pos n)))]

inductive Sign | any | zero | nonzero | nonneg | pos

def Sign.of (x : F) (s : Sign) : Prop := s.rec True (x = 0) (x ≠ 0) (0 ≤ x) (0 < x)
def Sign.add (s t : Sign) : Sign :=
  s.rec any t (t.rec any nonzero any any any) (t.rec any nonneg any nonneg pos)
    (t.rec any pos any pos pos)
def Sign.mul (s t : Sign) : Sign :=
  s.rec (t.rec any zero any any any) zero (t.rec any zero any any nonzero)
    (t.rec any zero any nonneg nonneg) t

def Sign.isUp (s : Sign) : Bool := s.rec false true false true true

theorem Sign.of_up {x : F} {s : Sign} (up : s.isUp = true) (h : s.of x) : 0 ≤ x := by
  cases s
  case zero => exact h ▸ le_refl x
  case nonneg => exact h
  case pos => exact Preorder.le_of_lt h
  all_goals cases up

theorem Sign.of_add {x y : F} {s t : Sign} (g : s.of x) (h : t.of y) : (s.add t).of (x + y) := by
  have left (g : x = 0) : x + y = y := by rw [g, Semiring.add_comm, Semiring.add_zero]
  have right (h : y = 0) : x + y = x := by rw [h, Semiring.add_zero]
  have up (h : 0 ≤ y) : x ≤ x + y := by
    have := OrderedAdd.add_le_right x h; rwa [Semiring.add_zero] at this
  have past (h : 0 < y) : x < x + y := by
    have := OrderedAdd.add_lt_right x h; rwa [Semiring.add_zero] at this
  cases s
  case any => trivial
  case zero => rw [left g]; exact h
  all_goals cases t
  case nonneg.nonneg => exact le_trans g (up h)
  case nonneg.pos => exact Preorder.lt_of_le_of_lt g (past h)
  case pos.nonneg => exact Preorder.lt_of_lt_of_le g (up h)
  case pos.pos => exact Preorder.lt_trans g (past h)
  all_goals first | exact True.intro | (rw [right h]; exact g)

theorem Sign.of_mul {x y : F} {s t : Sign} (g : s.of x) (h : t.of y) : (s.mul t).of (x * y) := by
  have left (g : x = 0) : x * y = 0 := by rw [g, Semiring.zero_mul]
  have right (h : y = 0) : x * y = 0 := by rw [h, Semiring.mul_zero]
  have apart (g : x ≠ 0) (h : y ≠ 0) : x * y ≠ 0 := fun e => (Field.of_mul_eq_zero e).elim g h
  cases s
  case zero => exact left g
  all_goals cases t
  case nonzero.pos => exact apart g (Preorder.ne_of_gt h)
  case pos.nonzero => exact apart (Preorder.ne_of_gt g) h
  case nonneg.nonneg => exact OrderedRing.mul_nonneg g h
  case nonneg.pos => exact OrderedRing.mul_nonneg g (Preorder.le_of_lt h)
  case pos.nonneg => exact OrderedRing.mul_nonneg (Preorder.le_of_lt g) h
  case pos.pos => exact OrderedRing.mul_pos g h
  all_goals first | exact True.intro | exact right h

abbrev Fact := Sign × Poly
def Fact.holds (v : List F) (f : Fact) : Prop := f.1.of (f.2.value v)
def Known (v : List F) (facts : List Fact) : Prop := ∀ i, Fact.holds v (nth (.any, const 0) facts i)

theorem Known.more {v : List F} {facts f} (h : Known v facts) (g : Fact.holds v f) :
    Known v (f :: facts) := fun i => match i with | 0 => g | j + 1 => h j

/-- What follows from facts by sums and products. `both a b` is for a ≥ 0 and b = -a ≥ 0. -/
inductive Cone
  | nought | fact (i : Nat) | count (n : Nat) | poly (p : Poly) | square (p : Poly)
  | plus (a b : Cone) | times (a b : Cone) | both (a b : Cone)

def Cone.result (facts : List Fact) (c : Cone) : Fact :=
  c.rec (.zero, const 0) (nth (.any, const 0) facts) (fun n => (.pos, const (.ofNat (n + 1))))
    (fun p => (.any, p))
    (fun p => (.nonneg, p.mul p)) (fun _ _ a b => (a.1.add b.1, a.2.add b.2))
    (fun _ _ a b => (a.1.mul b.1, a.2.mul b.2)) fun _ _ a b =>
      ((a.1.isUp.and b.1.isUp).and (a.2.add b.2).isZero).rec a (.zero, a.2)

theorem Cone.sound {v : List F} {facts} (known : Known v facts) (c : Cone) :
    (c.result facts).holds v := by
  induction c with
  | nought => exact Ring.intCast_zero
  | fact i => exact known i
  | count n => exact OrderedRing.pos_intCast_of_pos _ (Int.natCast_pos.2 (Nat.succ_pos n))
  | poly => trivial
  | square p =>
    show 0 ≤ (p.mul p).value v
    rw [value_mul, ← Semiring.pow_two]; exact OrderedRing.sq_nonneg
  | plus a b g h => exact (congrArg (Sign.of · _) (value_add v ..)).mpr (Sign.of_add g h)
  | times a b g h => exact (congrArg (Sign.of · _) (value_mul v ..)).mpr (Sign.of_mul g h)
  | both a b g h =>
    refine pick (Fact.holds v) g fun e => ?_
    have ⟨ups, e⟩ := Bool.and_eq_true_iff.1 e
    have ⟨upA, upB⟩ := Bool.and_eq_true_iff.1 ups
    have e := (value_add v (a.result facts).2 (b.result facts).2).symm.trans (value_zero v e)
    have := OrderedAdd.add_le_right ((a.result facts).2.value v) (Sign.of_up upB h)
    rw [e, Semiring.add_zero] at this
    exact le_antisymm this (Sign.of_up upA g)

inductive Claim | le (a b : Term) | lt (a b : Term) | eq (a b : Term) | kink (u z a b : Term)

def Claim.holds (v : List F) (c : Claim) : Prop :=
  c.rec (fun a b => a.value v ≤ b.value v) (fun a b => a.value v < b.value v)
    (fun a b => a.value v = b.value v)
    fun u z a b => u.value v = if 0 ≤ z.value v then a.value v else b.value v

def Claim.fact (c : Claim) : Fact :=
  c.rec (fun a b => (.nonneg, (b.sub a).top)) (fun a b => (.pos, (b.sub a).top))
    (fun a b => (.zero, (b.sub a).top)) fun _ _ _ _ => (.any, const 0)

theorem Term.sign {v : List F} {s : Sign} (t : Term) (h : s.of (t.value v)) :
    Fact.holds v (s, t.top) :=
  (congrArg (Sign.of · s) (t.value_top v)).mpr (Sign.of_mul (s := .pos) t.den_pos h)

theorem Claim.sound {v : List F} (c : Claim) (h : c.holds v) : c.fact.holds v := by
  cases c with
  | le a b => exact Term.sign (b.sub a) (OrderedAdd.sub_nonneg_iff.2 h)
  | lt a b => exact Term.sign (b.sub a) (OrderedAdd.sub_pos_iff.2 h)
  | eq a b => exact Term.sign (b.sub a) (AddCommGroup.sub_eq_zero_iff.2 (Eq.symm h))
  | kink => trivial

def Claim.denial (c : Claim) : Fact :=
  c.rec (fun a b => (lt b a).fact) (fun a b => (le b a).fact)
    (fun a b => (.nonzero, (a.sub b).top)) fun _ _ _ _ => (.any, const 0)

theorem Claim.denied {v : List F} (c : Claim) (h : ¬c.holds v) : c.denial.holds v := by
  cases c with
  | le a b => exact sound (lt b a) (LinearOrder.lt_of_not_le h)
  | lt a b => exact sound (le b a) (LinearOrder.le_of_not_lt h)
  | eq a b => exact Term.sign (a.sub b) fun e => h (AddCommGroup.sub_eq_zero_iff.1 e)
  | kink => trivial

/-- A proof that the facts contradict each other. `branch i` takes the two sides of premise i. -/
inductive Proof
  | clash (c : Cone) | derive (c : Cone) (rest : Proof) | split (c : Claim) (yes no : Proof)
  | branch (i : Nat) (yes no : Proof)

def Proof.checks (given : Nat → Claim) (p : Proof) : List Fact → Bool :=
  p.rec (fun c facts => (c.result facts).2.isZero.rec false
      ((c.result facts).1.rec false false true false true))
    (fun c _ rest facts => rest (c.result facts :: facts))
    (fun c _ _ yes no facts => (yes (c.fact :: facts)).and (no (c.denial :: facts)))
    fun i _ _ yes no facts => (given i).rec (fun _ _ => false) (fun _ _ => false) (fun _ _ => false)
      fun u z a b => (yes ((Claim.eq u a).fact :: (Claim.le (.num 0) z).fact :: facts)).and
        (no ((Claim.eq u b).fact :: (Claim.lt z (.num 0)).fact :: facts))

theorem Proof.sound {v : List F} {given : Nat → Claim} (all : ∀ i, (given i).holds v) (p : Proof) :
    ∀ facts, Known v facts → p.checks given facts = true → False := by
  induction p with
  | clash c =>
    intro facts known
    refine pick (· = true → False) Bool.false_ne_true fun e => ?_
    have h := c.sound known
    have e := value_zero v (p := (c.result facts).2) e
    generalize c.result facts = f at *
    rw [Fact.holds, e] at h
    rcases f with ⟨_ | _ | _ | _ | _, p⟩
    case nonzero => exact fun _ => h rfl
    case pos => exact fun _ => Preorder.lt_irrefl _ h
    all_goals exact Bool.false_ne_true
  | derive c _ rest => exact fun _ known => rest _ (known.more (c.sound known))
  | split c _ _ yes no =>
    intro facts known h
    have h := Bool.and_eq_true_iff.1 h
    exact no _ (known.more (c.denied fun s => yes _ (known.more (c.sound s)) h.1)) h.2
  | branch i _ _ yes no =>
    intro facts known
    have g := all i
    simp only [checks]
    generalize given i = c at g
    cases c <;> try exact Bool.false_ne_true
    rename_i u z a b
    intro h
    have h := Bool.and_eq_true_iff.1 h
    exact if s : 0 ≤ z.value v then
      yes _ ((known.more (Claim.sound (.le (.num 0) z) s)).more
        (Claim.sound (.eq u a) (Eq.trans g (if_pos s)))) h.1
    else
      no _ ((known.more (Claim.denied (.le (.num 0) z) s)).more
        (Claim.sound (.eq u b) (Eq.trans g (if_neg s)))) h.2

/-- The premises, one after another, imply the goal. -/
def Follows (v : List F) (premises : List Claim) (goal : Claim) : Prop :=
  premises.rec (goal.holds v) fun c _ rest => c.holds v → rest

def Claim.plain : Claim := .eq (.num 0) (.num 0)

theorem certified (v : List F) (premises : List Claim) (goal : Claim) (p : Proof)
    (h : p.checks (nth .plain premises)
      (goal.denial :: premises.rec [] fun c _ rest => c.fact :: rest) = true) :
    Follows v premises goal := by
  have gather (cs : List Claim) : ((∀ i, (nth .plain cs i).holds v) →
      Known v (cs.rec [] fun c _ rest => c.fact :: rest) → goal.holds v) → Follows v cs goal := by
    induction cs with
    | nil => exact fun g => g (fun _ => rfl) fun _ => True.intro
    | cons c _ rest =>
      exact fun g hc => rest fun all known =>
        g (fun i => i.rec hc fun j _ => all j) (known.more (c.sound hc))
  exact gather _ fun all known =>
    Classical.byContradiction fun no => p.sound all _ (known.more (goal.denied no)) h

end
end Checker
open Checker (Follows certified)
open Checker.Term (var num neg sum sub prod raise quot)
open Checker.Poly (const node)
open Checker.Cone (nought fact count poly square plus times both)
open Checker.Proof (clash derive split branch)
