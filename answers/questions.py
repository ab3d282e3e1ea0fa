"""The shape of a question: its parts, the names in it and the kind of answer that it wants."""

import re

ASKING = r"who|whom|whose|what|which|when|where|why|how"

_NEXT_CLAUSE = re.compile(
    r"(?<=[?？;])\s+(?=\w)|(?<=？)(?=\w)|(?:,? (?:and|but|plus)(?: also| then)?,?|, (?:also|then)) "
    rf"(?=(?:(?:in|on|at|by|to|for|since) )?(?:{ASKING}|list|describe|explain|summari[sz]e|tell me|give me)\b)",
    re.IGNORECASE,
)
_WANTS_LIST = re.compile(
    r"^\W*(?:please )?(?:list|enumerate|name (?:all|the|every)|who (?:are|were|all|works?|worked) |"
    r"(?:what|which) (?:are|were) |(?:what|which) (?:\w+ )?(?:\w+[^s\W]s|people) (?:do|does|did|are|were|is|ha\w+)\b)"
    r"|\b(?:all (?:of )?the|list of|steps)\b",
    re.IGNORECASE,
)

_MONTH = r"Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_COUNT = r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w{3,5}ty|hundred|thousand)\b"

# What a question asks for, and how a sentence that gives it looks. The first match decides.
_ANSWER_SHAPES = [
    (re.compile(asks, re.IGNORECASE), re.compile(gives))
    for asks, gives in [
        (
            r"\b(?:cost|price|budget|salary|revenue|fee|spen[dt]|worth|money|expensive|pa(?:y|id))s?\b",
            r"[$€£¥₹]\s?\d|\d\s?(?:[mb]illion|dollars|euros|pounds|USD|EUR|GBP|€)",
        ),
        (
            r"\bhow long\b|\bduration\b",
            r"(?i)\b(?:second|minute|hour|day|night|week|month|year)s?\b",
        ),
        (
            r"\bhow (?:many|much|old|far|big|large|tall|high|fast)\b|\b(?:number of|percentage|size)\b",
            f"(?i){_COUNT}",
        ),
        (
            r"^\W*when\b|\bwhen\W*$|\b(?:year|date|day|month|deadline|timeline|birthday|earlier|later|older|younger)\b",
            rf"\b(?:1\d|20)\d\d\b|\b(?:{_MONTH})[a-z]*\.? \d|\d (?:{_MONTH})|\b[A-Z][a-z]+day|\d:\d\d",
        ),
        (
            r"^\W*where\b|\bwhere\W*$|\b(?:place|city|town|country)\b",
            r"\b(?:in|at|near|from|on) (?:the )?[A-Z]",
        ),
        (
            r"\bwhy\b|\b(?:cause|reason)",
            r"(?i)\b(?:because|due to|cause[ds]?|reason|so that|since|result of|led to|owing to)\b",
        ),
        (r"\bwho(?:m|se)?\b|\b(?:person|people)\b", r"\b[A-Z][a-z]+ [A-Z][a-z]+"),
    ]
]


def clauses(question: str) -> list[str]:
    """The separate things asked: "Who leads it and what does it cost?" has two."""
    parts = [part.strip() for part in _NEXT_CLAUSE.split(" ".join(question.split()))]
    return [part for part in parts if part] or [question]


def wants_list(question: str) -> bool:
    return bool(_WANTS_LIST.search(question))


def answer_shape(question: str) -> re.Pattern[str] | None:
    """A pattern for the date, sum, count, place, cause or person that is asked for."""
    return next((gives for asks, gives in _ANSWER_SHAPES if asks.search(question)), None)
