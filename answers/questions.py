"""The shape of a question: its parts, and the kind of answer that it wants."""

import re

ASKING = r"who|whom|whose|what|which|when|where|why|how"

_NEXT_CLAUSE = re.compile(
    r"(?<=[?？;]) (?=\w)|(?<=？)(?=\w)|(?:,? (?:and|but|plus)(?: also| then)?,?|, (?:also|then)) "
    rf"(?=(?:(?:in|on|at|by|to|for|since) )?(?:{ASKING}) (?!(?:else|not)\b)\w|"
    r"(?:list|describe|explain|summari[sz]e|tell me|give me) )",
    re.IGNORECASE,
)
_TWO_ATTRIBUTES = re.compile(
    r"(?P<head>[Ww]hat(?: is| was| are| were|['’]s) (?:.{1,80}['’]s|the|its)) "
    r"(?P<first>(?:[a-z]+ )?[a-z]+) and (?:the )?(?P<second>(?:[a-z]+ )??[a-z]+)(?P<tail> (?:of|for) .+|\W*)"
)
_WANTS_LIST = re.compile(
    r"^\W*(?:please )?(?:list|enumerate|name (?:all|every)|who (?:are|were|all|works|reports to|is on|is in)|"
    r"(?:what|which) (?:are|were|(?:\w+ )?(?:\w+[^s\W]s|people) (?:do|does|did|are|were|ha\w+)))\b"
    r"|\b(?:all (?:of )?the|list of|steps|checklist|procedure|how (?:do|can|should) (?:i|we|you)|how to)\b",
    re.IGNORECASE,
)

_MONTH = r"Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_COUNT = (
    r"(?i)\b(?!(?:1[89]|20)\d\d\b)\d+|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"\w{3,5}teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand)\b"
)
PERSON = re.compile(r"\b[A-Z][\w'’-]+(?: [A-Z][\w'’-]+)+")

# What a question asks for, and how a statement that gives it looks. The first match decides.
_ANSWER_SHAPES = [
    (re.compile(asks, re.IGNORECASE), re.compile(gives))
    for asks, gives in [
        (
            r"^\W*(?:why|how come)\b|\b(?:cause|reason)",
            r"(?i)\b(?:because|due to|cause[ds]?|reason|so|led to)\b",
        ),
        (r"^\W*who(?:m|se)?\b", PERSON),
        (
            r"\bhow (?:long|often|soon)\b|\bduration\b",
            r"(?i)\b(?:second|min|minute|hour|day|week|month|year)(?:s|ly)?\b",
        ),
        (
            r"\bhow (?:many|old|far|big|large|tall|high|fast|deep)\b|\b(?:number of|percent\w*|population)\b",
            _COUNT,
        ),
        (
            r"\b(?:cost|price|budget|salary|revenue|fee|spen[dt]|worth|money|expensive|pay)s?\b",
            r"[$€£¥₹]\s?\d|\d\s?(?:[mb]illion|dollars|euros|pounds|USD|EUR|GBP|€)",
        ),
        (r"\bhow much\b", _COUNT),
        (
            r"^\W*when\b|\bwhen\W*$|\b(?:year|date|day|month|deadline|timeline|birthday|earlier|later|older|younger)\b",
            rf"\b(?:1\d|20)\d\d\b|\b(?:{_MONTH})[a-z]*\.? \d|\d (?:{_MONTH})|\b[A-Z][a-z]+days?\b",
        ),
        (
            r"\b(?:stud(?:y|ied)|graduate|degrees?|educat\w+|university|college)\b",
            r"\b(?:University|College|School|Academy|Bachelor|Master|PhD|MBA|degree|studied|graduated|educated)\b",
        ),
        (
            r"\bwork\w*(?: \w+)? (?:before|previously)\b|"
            r"\b(?:previous(?:ly)?|former(?:ly)?) (?:work|job|employ|compan)",
            r"(?i)\b(?:previous|former|prior|before|after|joined|worked|spent)",
        ),
        (
            r"^\W*where\b|\bwhere\W*$|\b(?:place|city|town|country|county|state)\b",
            r"(?:\b(?:in|at|near|from|on)|\d{4} ?,) (?:the )?[A-Z]\w+",
        ),
        (r"\bwho(?:m|se)?\W*$|\b(?:person|people|members)\b", PERSON),
    ]
]


def clauses(question: str) -> list[str]:
    """The separate things asked: "Who leads it and what does it cost?" has two, "When and where?" one."""
    question = " ".join(question.split())
    if (pair := _TWO_ATTRIBUTES.fullmatch(question)) and not pair["first"].endswith("s"):
        return [f"{pair['head']} {pair[attribute]}{pair['tail']}" for attribute in ("first", "second")]
    parts: list[str] = []
    for part in _NEXT_CLAUSE.split(question):
        if parts and re.fullmatch(ASKING, parts[-1], re.IGNORECASE):
            parts[-1] += f" and {part}"
        else:
            parts.append(part)
    return parts


def wants_list(question: str) -> bool:
    return bool(_WANTS_LIST.search(question))


def answer_shape(question: str) -> re.Pattern[str] | None:
    """A pattern for the cause, person, length of time, count, sum, date or place that is asked for."""
    return next((gives for asks, gives in _ANSWER_SHAPES if asks.search(question)), None)
