/-! Loops, whole numbers and powers. -/
namespace Lemmas

theorem named {α : Type} {P : Prop} (a : α) (next : ∀ b, b = a → P) : P := next a rfl

theorem upwards (P : Nat → Prop) {a b : Nat} (le : a ≤ b) (base : P a)
    (next : ∀ k, a ≤ k → k < b → P k → P (k + 1)) : P b := by
  induction le with
  | refl => exact base
  | step le rest =>
    exact next _ le (Nat.lt_succ_self _) (rest fun k g h => next k g (Nat.lt_succ_of_lt h))

theorem invariant {S : Type} {goal : Prop} {last : S} (P : Nat → S → Prop) (step : Nat → S → S)
    (start : S) (a b : Nat) (first : S) (ha : first = loop step start a)
    (hb : last = loop step start b) (le : a ≤ b) (base : P a first)
    (next : ∀ k s t, a ≤ k → k < b → t = step (k + 1) s → P k s → P (k + 1) t)
    (rest : P b last → goal) : goal := by
  subst ha hb
  exact rest (upwards (fun k => P k (loop step start k)) le base fun k g h => next k _ _ g h rfl)

theorem one_step {S : Type} {t : S} (step : Nat → S → S) (start : S) (a b : Nat) (s : S)
    (ha : s = loop step start a) (hb : t = loop step start b) (h : b = a + 1) : t = step b s := by
  subst ha hb h; rfl

theorem no_step {S : Type} {step : Nat → S → S} {start t : S} (b : Nat)
    (hb : t = loop step start b) (h : b = 0) : t = start := by
  subst hb h; rfl

theorem cast_start (c : Nat) : (c : F) = OfNat.ofNat c := (Semiring.ofNat_eq_natCast c).symm
theorem cast_more (c n : Nat) {e : Nat} {x : F} (h : (e : F) = x) :
    ((c * n + e : Nat) : F) = OfNat.ofNat c * (n : F) + x := by
  rw [Semiring.natCast_add, Semiring.natCast_mul, h, cast_start c]
theorem cast_le {a b : Nat} {x y : F} (ha : (a : F) = x) (hb : (b : F) = y) (h : a ≤ b) : x ≤ y :=
  ha ▸ hb ▸ OrderedRing.natCast_le_natCast_of_le a b h
theorem cast_eq {a b : Nat} {x y : F} (ha : (a : F) = x) (hb : (b : F) = y) (h : a = b) : x = y :=
  ha ▸ hb ▸ h ▸ rfl

theorem abs_within {a b : F} (h : abs a ≤ b) : -b ≤ a ∧ a ≤ b := by
  have flip {x y : F} (h : x ≤ y) : -y ≤ -x := OrderedAdd.neg_le_iff.1 (by rwa [AddCommGroup.neg_neg])
  unfold abs at h
  split at h <;> rename_i s
  · exact ⟨le_trans (flip h) (le_trans (AddCommGroup.neg_zero (M := F) ▸ flip s) s), h⟩
  · have s := Preorder.le_of_lt (LinearOrder.lt_of_not_le s)
    exact ⟨OrderedAdd.neg_le_iff.1 h, le_trans s (le_trans (OrderedAdd.neg_nonneg_iff.2 s) h)⟩

theorem quotient (a : F) {b : F} (h : 0 < b) : a / b * b = a :=
  Field.div_mul_cancel (Preorder.ne_of_gt h)
theorem negative_quotient (a : F) {b : F} (h : b < 0) : a / b * b = a :=
  Field.div_mul_cancel (Preorder.ne_of_lt h)

theorem power_more (n c : Nat) {b x : F} {e : Nat} (h : b ^ e = x) :
    b ^ (n * c + e) = (b ^ n) ^ c * x := by
  rw [Semiring.pow_add, h]; congr 1
  induction c with
  | zero => rw [Nat.mul_zero, Semiring.pow_zero, Semiring.pow_zero]
  | succ c h => rw [Nat.mul_succ, Semiring.pow_add, h, Semiring.pow_succ]
theorem power_start (b : F) (c : Nat) : b ^ c = b ^ c := rfl
theorem nat_power (e : Nat) {b x y : F} {p q : Nat} (hp : b ^ p = x) (hq : b ^ q = y)
    (h : e + q = p) : b ^ e * y = x := by rw [← hp, ← hq, ← h, Semiring.pow_add]
theorem int_power (e : Int) {b x y : F} {p q : Nat} (hp : b ^ p = x) (hq : b ^ q = y)
    (h : e + q = p) (defined : 0 ≤ e ∨ 0 < b) : b ^ e * y = x := by
  rcases defined with g | g
  · obtain ⟨n, rfl⟩ := Int.eq_ofNat_of_zero_le g
    rw [Field.zpow_natCast]; exact nat_power n hp hq (Int.ofNat_inj.1 h)
  · rw [← hp, ← hq, ← Field.zpow_natCast b q, ← Field.zpow_add (Preorder.ne_of_gt g), h,
      Field.zpow_natCast]
theorem power_product (n : Nat) {a b c : F} (h : a = b * c) : a ^ n = b ^ n * c ^ n :=
  h ▸ CommSemiring.mul_pow b c n
theorem power_equal (n : Nat) {a b : F} (h : a = b) : a ^ n = b ^ n := h ▸ rfl

theorem power_pos (n : Nat) {b : F} (h : 0 < b) : 0 < b ^ n := by
  induction n with
  | zero => rw [Semiring.pow_zero]; exact OrderedRing.zero_lt_one
  | succ n g => rw [Semiring.pow_succ]; exact OrderedRing.mul_pos g h
theorem power_nonneg (n : Nat) {b : F} (h : 0 ≤ b) : 0 ≤ b ^ n := by
  induction n with
  | zero => rw [Semiring.pow_zero]; exact OrderedRing.zero_le_one
  | succ n g => rw [Semiring.pow_succ]; exact OrderedRing.mul_nonneg g h
theorem power_le (n : Nat) {a b : F} (ha : 0 ≤ a) (h : a ≤ b) : a ^ n ≤ b ^ n := by
  induction n with
  | zero => rw [Semiring.pow_zero, Semiring.pow_zero]; exact le_refl _
  | succ n g =>
    rw [Semiring.pow_succ, Semiring.pow_succ]
    exact le_trans (OrderedRing.mul_le_mul_of_nonneg_right g ha)
      (OrderedRing.mul_le_mul_of_nonneg_left h (power_nonneg n (le_trans ha h)))
theorem power_within (n : Nat) {b c : F} (low : -c ≤ b) (high : b ≤ c) :
    -(c ^ n) ≤ b ^ n ∧ b ^ n ≤ c ^ n := by
  have size : ∃ a, 0 ≤ a ∧ a ≤ c ∧ (b = a ∨ b = -a) := (le_total (a := 0) (b := b)).elim
    (fun h => ⟨b, h, high, .inl rfl⟩) fun h => ⟨-b, OrderedAdd.neg_nonneg_iff.2 h,
      OrderedAdd.neg_le_iff.1 low, .inr (AddCommGroup.neg_neg b).symm⟩
  obtain ⟨a, ha, le, sign⟩ := size
  have either : b ^ n = a ^ n ∨ b ^ n = -(a ^ n) := by
    induction n with
    | zero => exact .inl (by rw [Semiring.pow_zero, Semiring.pow_zero])
    | succ n g =>
      rw [Semiring.pow_succ, Semiring.pow_succ]
      rcases g with g | g <;> rw [g] <;> rcases sign with h | h <;> rw [h] <;>
        simp only [Ring.neg_mul, Ring.mul_neg, AddCommGroup.neg_neg, true_or, or_true]
  have up := power_le n ha le
  have down : -(c ^ n) ≤ -(a ^ n) := OrderedAdd.neg_le_iff.1 (by rwa [AddCommGroup.neg_neg])
  have mid : -(a ^ n) ≤ a ^ n := le_trans
    (OrderedAdd.neg_nonneg_iff.1 (by rw [AddCommGroup.neg_neg]; exact power_nonneg n ha))
    (power_nonneg n ha)
  rcases either with g | g <;> rw [g]
  · exact ⟨le_trans down mid, up⟩
  · exact ⟨down, le_trans mid up⟩
theorem power_one (n : Nat) : (1 : F) ^ n = 1 := Semiring.one_pow n
theorem power_grows (i j : Nat) {b : F} (h : 1 ≤ b) (le : i ≤ j) : b ^ i ≤ b ^ j := by
  refine upwards (fun k => b ^ i ≤ b ^ k) le (le_refl _) fun k _ _ g => le_trans g ?_
  have := OrderedRing.mul_le_mul_of_nonneg_left h
    (power_nonneg k (le_trans OrderedRing.zero_le_one h))
  rwa [Semiring.mul_one, ← Semiring.pow_succ] at this

end Lemmas
open Lemmas
