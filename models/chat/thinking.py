"""Thinking that a model writes into its reply, between tags or with a closing tag alone."""

import re

# Families whose chat template writes the opening tag, so that the reply starts in mid-thought.
_THINKERS = re.compile(r"(?<![a-z\d])r1(?!\d)|qwq|qwen-?3|think|reason|glm|minimax|nemotron", re.IGNORECASE)
_OPENINGS = ("<think>", "<thought>")
CLOSING = "</think>"


def may_think_inline(model_name: str) -> bool:
    return bool(_THINKERS.search(model_name))


class Answer:
    """The answer in a reply that comes piece by piece.

    With `expected`, nothing is shown until thinking has ended or the reply has. With `quoted`, the prompt
    holds a closing tag, so one in the reply may be a quotation.
    """

    def __init__(self, expected: bool = False, quoted: bool = False) -> None:
        self.expected = expected
        self.thought_untagged = False  # Whether there was thinking with no opening tag.
        self._quoted = quoted
        self._reply = ""
        self._start: int | None = None  # Where the answer begins, once thinking has ended.
        self._shown = 0

    @property
    def thought(self) -> bool:
        return self._start is not None or self._opening is not None

    @property
    def text(self) -> str:
        if self._start is not None:
            return self._reply[self._start :].lstrip()
        return "" if self._opening else self._reply

    def add(self, piece: str) -> tuple[bool, str]:
        """Whether what was shown has turned out to be thinking, and the text that may be shown now."""
        self._reply += piece
        void = False
        if self._start is None and ">" in piece and self._find_end():
            void, self._shown = self._shown > 0, 0
        if self._start is not None:
            return void, self.rest()
        begun = self._reply[:100].lstrip()
        if self.expected or self._opening or any(tag.startswith(begun) for tag in _OPENINGS):
            return False, ""
        last = self._reply.rfind("<", -len(CLOSING))
        return False, self.rest(last if last >= 0 and CLOSING.startswith(self._reply[last:]) else None)

    def rest(self, end: int | None = None) -> str:
        """What has not been shown yet."""
        text = self.text[self._shown : end]
        self._shown += len(text)
        return text

    @property
    def _opening(self) -> str | None:
        begun = self._reply[:100].lstrip()
        return next((tag for tag in _OPENINGS if begun.startswith(tag)), None)

    def _find_end(self) -> bool:
        opening = self._opening
        before, tag, _ = self._reply.partition(opening.replace("<", "</") if opening else CLOSING)
        is_mention = before.endswith("`") or _OPENINGS[0] in before or (self._quoted and not self.expected)
        if not tag or (is_mention and not opening):
            return False
        self._start, self.thought_untagged = len(before + tag), not opening
        return True
