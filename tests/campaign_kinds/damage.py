"""Changes to a certificate, as a fault or a forger would make them."""

import copy
import re
from fractions import Fraction

from campaign_kinds.parts import small

_NUMBER = re.compile(r"-?[0-9]+(/[0-9]+)?")
_EFFORT = ("digits", "bits", "order")  # more of these costs time, and changes no claim
_JUNK = (None, True, -1, 0, 10**30, "", "1/0", "pi", "inf", [], [[]], {}, 0.5)


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)


def _nearby(rng, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice((value + 1, value - 1, -value, 0))
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        old = Fraction(value)
        options = (-old, 2 * old, old / 2, old + small(rng), old + Fraction(1, 10**9), 0)
        return str(rng.choice(options))
    if isinstance(value, str) and value:
        digits = [match.start() for match in re.finditer("[0-9]", value)]
        place = rng.choice(digits or range(len(value)))
        return value[:place] + rng.choice(("0", "1", "2", "3", "")) + value[place + 1 :]
    if isinstance(value, list) and value:
        return rng.choice((value[::-1], value[1:], value[:-1], [*value, value[0]]))
    return rng.choice(_JUNK)


def altered(rng, document):
    """With one entry changed a little, dropped, or replaced by junk."""
    document = copy.deepcopy(document)
    places = list(_places(document))
    if places:
        holder, key = rng.choice(places)
        chance = rng.random()
        if chance < 0.15:
            del holder[key]
        elif chance < 0.3 or key in _EFFORT:
            holder[key] = copy.deepcopy(rng.choice(_JUNK))
        else:
            holder[key] = _nearby(rng, holder[key])
    return document


def reweighted(rng, network):
    network = copy.deepcopy(network)
    layer = rng.choice(network["layers"])
    row = rng.choice([layer["bias"], *layer.get("weights", [])])
    place = rng.randrange(len(row))
    old, factor = row[place], rng.choice(("-1", "2", "1/2", "1001/1000"))
    row[place] = _nearby(rng, old) if _NUMBER.fullmatch(old) else f"({old})*({factor})"
    return network


def widened(rng, claim):
    claim = copy.deepcopy(claim)
    part = rng.choice(claim["domain"]["parts"])
    span, end = rng.choice(part["box"]), rng.randrange(2)
    if _NUMBER.fullmatch(span[end]):
        span[end] = str(Fraction(span[end]) + (2 * end - 1) * rng.choice((1, Fraction(1, 64))))
    return claim
