"""Users' text, made safe to print. This module imports nothing, so that `--help` stays quick."""


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def plain(text: str, longest: int | None = None) -> str:
    """One printable line, with its middle left out if it is longer than `longest`."""
    line = printable(" ".join(text.split()))
    if longest is None or len(line) <= longest:
        return line
    return f"{line[: longest * 2 // 3]} … {line[-(longest // 3 - 3) :]}"


def paragraphs(text: str) -> list[str]:
    return [plain(paragraph) for paragraph in text.split("\n\n") if paragraph.strip()]


def first_paragraph(text: str) -> str:
    return next(iter(paragraphs(text)), "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
