"""Text from a file, made safe to show."""


def printable(text: str) -> str:
    """`text` with line breaks, terminal escapes and other invisible characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
