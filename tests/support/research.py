"""A scripted model that plays every research role over the bundled example."""

import json
import re
from dataclasses import replace

from .scripted import Reply

QUESTION = "Who leads Project Undertow?"
FACT = "Maren Okafor leads Project Undertow"
PLAN = {
    "primary_question": QUESTION,
    "search_type": "local",
    "entities_of_interest": ["Project Undertow"],
    "sub_questions": [QUESTION, "What does Project Undertow cost?"],
}


def role_of(request):
    if request.schema:
        return request.schema
    if "Reply with the whole answer" in request.last:
        return "revising"
    signs = {"follow-up": "Rewrite the", "router": "You route", "verifying": "Check each sentence"}
    for role, sign in {**signs, "themes": "theme"}.items():
        if sign in request.system.partition("\n")[0]:
            return role
    return "writing"


def cite(request, words=FACT):
    """The marker of the prompt's passage that holds the words."""
    passages = re.findall(r"<passage>\n(\[\d+\])(.*?)</passage>", request.text, re.DOTALL)
    return next((marker for marker, text in passages if words in text), "")


def first_sentence(request):
    """A true sentence with its marker, whatever passages the prompt holds."""
    for marker, text in re.findall(r"<passage>\n(\[\d+\])[^\n]*\n(.*?)</passage>", request.text, re.DOTALL):
        if sentence := re.search(r"^[A-Z][^.\n]{20,}(?=\. )", text, re.MULTILINE):
            return f"{sentence[0]} {marker}."
    raise AssertionError("the prompt holds no passage")


def researcher(delay=0, **replies):
    """A script. Give a role's reply, or a function of the request, under its name."""
    script = {
        "follow-up": "What does Project Undertow cost?",
        "router": "entity",
        "Plan": PLAN,
        "FollowUpSearches": {"queries": []},
        "verifying": "S1: supported",
        "themes": first_sentence,
        "writing": lambda request: f"{FACT} {cite(request)}." if cite(request) else first_sentence(request),
        **replies,
    }

    def reply(request):
        chosen = script[role_of(request)]
        chosen = chosen(request) if callable(chosen) else chosen
        if not isinstance(chosen, Reply):
            chosen = Reply(chosen if isinstance(chosen, str) else json.dumps(chosen))
        return replace(chosen, delay=chosen.delay or delay)

    return reply
