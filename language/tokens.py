"""Token counts for budgets. Models differ and their tokenizers need a download, so this errs high."""

import re
from itertools import islice

# Common tokenizers spend about one token on a short word, on a mark of punctuation and on a character
# outside the Latin alphabet. Those of many open models spend one on each digit, and on the space before it.
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[\u0370-\u052f]{1,2}|\S|\n[ \t]{0,7}|\s{2,8}|\s(?=[0-9])")


def count_tokens(text: str) -> int:
    return _TOKEN.subn("", text)[1]


def clip_to_tokens(text: str, tokens: int) -> str:
    """The longest start of the text within `tokens`, cut between words where it has spaces."""
    excess = next(islice(_TOKEN.finditer(text), max(tokens, 0), None), None)
    if excess is None:
        return text
    end = excess.start()
    space = text.rfind(" ", max(0, end - 20), end + 1)
    return text[: space if space > 0 else end].rstrip()
