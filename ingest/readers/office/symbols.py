"""The characters of symbol fonts, which Word stores as private code points: U+F000 plus the font's code."""

import string

# Dropping these would change a value: 5 μg would read 5 g.
_SYMBOL = {
    **dict(zip(string.ascii_lowercase, "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", strict=True)),
    **dict(zip(string.ascii_uppercase, "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True)),
    **{same: same for same in " !#%&()+,./0123456789:;<=>?[]_{|}°±"},
    **dict(zip("-\xa3\xa5\xac\xae\xb3\xb4\xb7\xb8\xb9\xbb", "−≤∞←→≥×•÷≠≈", strict=True)),
}
_WINGDINGS = dict(zip("\xfe\xfdx\xa8oq\xfc\xfb\xa7\xd8lnv", "☑☒☒☐☐☐✓✗•••••", strict=True))
SYMBOL_FONTS = ("Symbol", "Wingdings")


def in_font(text: str, font: str, letters_too: bool = True) -> str:
    """What a text shows in a font. Office stores a symbol by its private code, or as the letter typed."""
    if font not in SYMBOL_FONTS:
        return text
    table = _SYMBOL if font == "Symbol" else _WINGDINGS
    return "".join(table.get(c, c) if letters_too and c.isascii() else symbol(c, font.encode()) for c in text)


def symbol(character: str, font: bytes) -> str:
    """What the character shows, as one character, or itself if that is not known."""
    name = font.lower().rpartition(b"+")[2]
    is_wingdings = name.startswith(b"wingdings") and not any(digit in name for digit in b"23")
    table = _SYMBOL if name.startswith(b"symbol") else _WINGDINGS if is_wingdings else {}
    return table.get(chr(ord(character) - 0xF000), character) if character >= "\uf000" else character
