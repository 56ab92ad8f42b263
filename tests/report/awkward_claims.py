"""::error::<script>alert(1)</script>"""

from verify import Box, Curve, Network, Plot, claim, exact, figure, inputs, sup_error, uncheckable

TEXT = (
    r"<script>alert(1)</script> a|b 50% _c_ \input{nowhere} $x$ ^^5c & [l](u) `<t>` *s* "
    "https://example.invalid :smile: \N{GREEK SMALL LETTER ALPHA} \N{SNOWMAN} \x1b[0m"
)
LIMIT = uncheckable(TEXT, f"1. {TEXT}")


def wrong(word, n):
    (x,) = inputs("\N{GREEK SMALL LETTER XI}_")
    yield sup_error(Network([x], [n * x]), on=Box(ξ_=(0, 1))) <= 9
    yield (exact(n, TEXT) <= 1).trusting(TEXT)


wrong.__doc__ = f"::error::{TEXT}\n\n# {TEXT}\n\n---"
wrong = claim(word=[TEXT], n=(1, 2), source=TEXT, covers=TEXT, erratum="typo", corrected=TEXT)(
    wrong
)


@claim(word=["[x]", "*"], n=(1, 2))
def loose(word, n):
    """[not an option]"""
    return exact(n, TEXT) <= 100


def picture():
    return Plot(
        Curve(TEXT, [(0, 0), (1, 1)]), Curve("_$\\x$", [(0, 1)]), x=TEXT, y=TEXT, title=TEXT
    )


picture.__doc__ = TEXT
picture = figure(picture)
