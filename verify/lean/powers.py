"""Powers with whole parameters in the exponent. Each is a product of roots: a prime, a symbol or a
sum, to the power of one parameter less its least value."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpz
from gmpy2 import mpq

from verify.kernel.families.sums import UNITY, Sum
from verify.lean.context import POINTS
from verify.lean.facts import Fact, inverse
from verify.lean.script import bullet, nested
from verify.lean.signs import Prover, relation_of
from verify.lean.terms import ONE, ZERO, Claim, Term, natural, number, term_of_sum, whole

if TYPE_CHECKING:
    from verify.lean.workspace import Workspace

_MOST_INDUCTIONS, _FACTORED_BITS = 6, 64


def define(space: Workspace, term: Term) -> Term:
    (base, exponent), wholes = term.args, space.wholes
    count = wholes.pinned(exponent.value)
    if exponent.op == "whole" and count.names and exponent == wholes.past_start(min(count.names)):
        return _root(space, base, min(count.names))
    slopes = {word: count.terms[(word, 1, 1),] for word in sorted(count.names)}
    start = count.terms.get((), 0) + sum(c * wholes.start(word) for word, c in slopes.items())

    def side(sign: int) -> tuple[Term, str]:
        first = max(start * sign, 0)
        image, proof = base ** number(first), f"(power_start {base.operand} {first})"
        for word, c in slopes.items():
            if c * sign > 0:
                past = wholes.past_start(word)
                image = space.plain(base**past) ** number(abs(c)) * image
                proof = f"(power_more {past.nat} {abs(c)} {proof})"
        return image, proof

    (above, first), (below, second) = side(1), side(-1)
    share = space.inverse(space.value(below))
    if not exponent.has_minus:
        proof = f"nat_power {exponent.nat} {first} {second} (by omega)"
    else:
        defined = "inl (by omega)"
        if not wholes.is_natural(count):
            sign = space.prove(Claim(ZERO, "<", base), "the sign of a base", is_stated=True)
            defined = f"inr {sign.proof}"
        proof = f"int_power ({exponent.text(0, 'Int')}) {first} {second} (by omega) (.{defined})"
    atom = space.let(term)
    given = space.given(Claim(atom * below, "=", above), proof)
    space.context.equate(atom.word, space.value(above) * share, (-share, given))
    return atom


def _factor(f: Sum) -> tuple[Sum, bool] | None:
    """One of a single term, and whether it stands in the numerator."""
    if len(f.terms) != 1:
        return None
    ((term, c),) = f.terms.items()
    if c < 0:
        return -UNITY, True
    for part, is_above in ((c.numerator, True), (c.denominator, False)):
        if part > 1:
            is_short = part.bit_length() < _FACTORED_BITS
            return Sum.of(int(fmpz(int(part)).factor()[0][0] if is_short else part)), is_above
    return (Sum.symbol(term[0][0]), term[0][1] > 0) if term else None


def _root(space: Workspace, base: Term, word: str) -> Term:
    f, n = space.value(base), space.wholes.past_start(word)
    usual, factor = space.plain(term_of_sum(f)), _factor(f)

    def alias(image: Term, proof: str) -> Term:
        image = space.plain(image)
        space.define(atom := space.let(base**n), image, proof)
        return atom

    def equation(a: Term, b: Term) -> str:
        return space.prove(Claim(a, "=", b), "an equation of bases", is_stated=True).proof

    if factor and factor[0] != f:
        part = term_of_sum(factor[0])
        rest = space.plain(term_of_sum(f * (inverse(factor[0]) if factor[1] else factor[0])))
        if factor[1]:
            return alias(part**n * rest**n, f"power_product {n.nat} {equation(base, part * rest)}")
        share, above = space.inverse(space.value(part**n)), space.plain(rest**n)
        proof, atom = f"power_product {n.nat} {equation(rest, base * part)}", space.let(base**n)
        given = space.given(Claim(above, "=", atom * part**n), proof)
        space.context.equate(atom.word, space.value(above) * share, (share, given))
        return atom
    if base != usual:
        return alias(usual**n, f"power_equal {n.nat} {equation(base, usual)}")
    return alias(ONE, f"power_one (F := F) {n.nat}") if f == UNITY else _symbol(space, base, word)


def _symbol(space: Workspace, base: Term, word: str) -> Term:
    context, f, n = space.context, space.value(base), space.wholes.past_start(word)
    is_fixed, facts = context.is_fixed(f), list[tuple[Claim, str]]()

    def known(claim: Claim) -> str:
        fact = space.holds(space.value(claim.margin), strict=claim.relation == "<")
        return space.publish(claim, fact).proof if fact else ""

    def bound(claim: Claim, proof: str) -> None:
        space.plain(claim.right if claim.left == base**n else claim.left)
        facts.append((claim, proof))

    if rises := known(Claim(ONE, "≤", base)):
        bound(Claim(base**ZERO, "≤", base**n), f"power_grows 0 {n.nat} {rises} (by omega)")
        for high in space.wholes[word].highs:
            most = natural(high - space.wholes.start(word))
            proof = f"power_grows {n.nat} {most.nat} {rises} (by omega)"
            bound(Claim(base**n, "≤", base**most), proof)
    elif natural_base := known(Claim(ZERO, "≤", base)):
        bound(Claim(ZERO, "≤", base**n), f"power_nonneg {n.nat} {natural_base}")
    sizes = Prover(context).estimates.size(f, lambda w: is_fixed or not context.symbols[w].is_fixed)
    if sizes and (size := space.plain(term_of_sum(-sizes[0].value))) != base:
        ends = [known(Claim(-size, "≤", base)), known(Claim(base, "≤", size))]
        for claim, half in (
            (Claim(-(size**n), "≤", base**n), 1),
            (Claim(base**n, "≤", size**n), 2),
        ):
            bound(claim, f"(power_within {n.nat} {' '.join(ends)}).{half}") if all(ends) else None
    counts = context.samples(space.value(n))
    samples = [x ** int(count) for x, count in zip(context.samples(f), counts)]
    space.atoms[(base**n).text(0)] = atom = space.let(base**n)
    context.declare(atom.word, samples[:POINTS], fixed=is_fixed)
    if is_fixed and (positive := known(Claim(ZERO, "<", base))):
        given = space.given(Claim(ZERO, "<", atom), f"power_pos {n.nat} {positive}")
        context.assume(given)
        context.change(atom.word, positive=given)
    for claim, proof in facts:
        space.assume(claim, proof)
    return atom


def _wholes_in(term: Term) -> set[str]:
    return set(term.count.names).union(*map(_wholes_in, term.args))


def _with(term: Term, word: str, value: Term) -> Term:
    """A root's exponent becomes an integer, which is never cut off at 0."""
    if term.op != "whole":
        return Term(term.op, tuple(_with(a, word, value) for a in term.args)) if term.args else term
    return term_of_sum(term.count, lambda each: value if each == word else whole(each))


def by_induction(space: Workspace, f: Sum, *, strict: bool) -> Fact | None:
    """Over the latest whole parameter: f(k + 1) is at least a multiple of f(k)."""
    origins = [space.origins.get(each) for each in f.names]
    raised = set().union(*(_wholes_in(o.args[1]) for o in origins if o and o.op == "^"))
    word = next((each for each in reversed(space.wholes) if each in raised), None)
    if word is None or space.inductions >= _MOST_INDUCTIONS:
        return None
    if word != next(w for w in reversed(space.wholes) if w in _wholes_in(space.spelled(f))):
        return None
    shape, start = space.spelled(f), Sum.of(space.wholes.start(word))

    def claim(at: Term) -> Claim:
        return Claim(ZERO, relation_of(strict=strict), _with(shape, word, at))

    base, step = space.fork(), space.fork()
    base.inductions = step.inductions = space.inductions + 1
    if not (first := base.holds(base.value(claim(natural(start)).right), strict=strict)):
        return None
    k, before, hypothesis = (space.lemmas.fresh(letter) for letter in "vhh")
    tops = space.context.samples(space.value(whole(word)))
    step.context.points = [p for p in step.context.points if tops[p] > (start.constant or 0)]
    step.declare_whole(k, [start], [Sum.symbol(word) - 1], [top - 1 for top in tops])
    given, after = step.given(claim(whole(k)), hypothesis), claim(natural(Sum.symbol(k) + 1))
    now, later = step.context.canonical(given.sum), step.value(after.right)
    growth = _slowest(step, now, k)
    if not (rest := step.holds(later - now * growth)):
        return None
    second = step.context.combine(step.plain(after.right).value, (1, rest), (growth, given))
    start_claim = claim(natural(start))
    first = base.context.combine(base.plain(start_claim.right).value, (1, first))
    ends = [
        each.script.text(f"exact {each.publish(*pair, is_stated=False).proof}")
        for each, pair in ((base, (start_claim, first)), (step, (after, second)))
    ]
    proof = [
        f"refine upwards (fun {k} : Nat => {claim(whole(k))}) (a := {start.constant}) (b := {word})"
        " (by omega) ?_ ?_",
        bullet(ends[0]),
        bullet(f"intro {k} _ {before} {hypothesis}\n{ends[1]}"),
    ]
    result = claim(whole(word))
    given = space.given(result, space.have("by\n" + nested("\n".join(proof)), result))
    return space.context.combine(f, (1, given))


def _slowest(space: Workspace, f: Sum, word: str) -> Sum:
    """The least factor by which the powers in a term of f grow with the parameter."""
    context, factors = space.context, []
    for term in f.terms:
        factor = UNITY
        for each, power, _ in term:
            origin = space.origins.get(each)
            if origin and origin.op == "^" and word in _wholes_in(origin.args[1]):
                base = space.value(origin.args[0])
                if context.is_positive_term(base):
                    factor *= (base if power > 0 else inverse(base)) ** abs(power)
        factors.append(factor)
    return min(factors, key=lambda each: sum(context.samples(each), mpq(0)), default=UNITY)
