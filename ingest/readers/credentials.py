"""Secrets: a file that is a credential is left out, and in any other text the secret is masked.

The services' formats are those of detect-secrets. Only its patterns are used, never its online checks.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate

from .contents import Body, Contents, Fields

MASK = "[redacted]"
LEFT_OUT = "It seems to hold keys or credentials, which are never indexed."
_MASKED = f"It holds passwords or keys, which are indexed as {MASK}."

_Span = tuple[int, int]
# Stands between the texts that are searched together. No document holds it.
_GAP = "\n\0\n"

_CREDENTIAL_NAME = re.compile(
    r"(?:.*[._-])?(?:secrets?|credentials?|creds|(?:api|private|secret|access)[_-]?keys?)\.json"
    r"|(?:client_secret.*|token|passwords?)\.json"
    r"|(?:credentials|creds|passwords|(?:api|private|secret|access)[_-]?keys?)\.txt"
)
_CREDENTIAL_SETTINGS = re.compile(
    rb"^kind: *[\"']?Secret[\"']?\s*$|^[ \t]*(?:client-key-data:|aws_secret_access_key *[=:]) *[\w/+]{16}"
    rb"|\A\s*\{[^{}\[]{0,5000}\"type\": *\"(?:service_account|authorized_user)\"",
    re.M | re.I,
)
_KEY_FILE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File-\d:|AGE-SECRET-KEY-1)"
)
_LARGEST_CREDENTIAL = 2**16

_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----")
# One of its lines, which may be quoted or escaped: a header, a whole line of its body, or the short last one.
_LINE_OF_A_KEY = re.compile(
    r"(?:[\s\0>|\"'`,]|\\[rn])*(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
    r"|([A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]{1,15}(?=\s*(?:\\n|-----END|\n=))))"
)
_IN_AN_ADDRESS = re.compile(r"://[^\s:/@]{0,100}:([^\s/]{1,200})@")
_LONG_WORD = re.compile(r"[\w+/=.:-]{20,}", re.A)
_LONGEST_TOKEN = 5_000
_LONGEST_PASSWORD = 200
# The formats that identify a secret with no name beside it.
_DETECTORS = (
    "aws.AWSKeyDetector azure_storage_key.AzureStorageKeyDetector discord.DiscordBotTokenDetector "
    "github_token.GitHubTokenDetector gitlab_token.GitLabTokenDetector jwt.JwtTokenDetector "
    "mailchimp.MailchimpDetector openai.OpenAIDetector pypi_token.PypiTokenDetector "
    "sendgrid.SendGridDetector slack.SlackDetector square_oauth.SquareOAuthDetector stripe.StripeDetector "
    "telegram_token.TelegramBotTokenDetector"
)
_NEWER_TOKEN = re.compile(
    r"\b(?:github_pat_|hf_|npm_|gsk_|lsv2_|xox[abps]-|sk-|AIza|GOCSPX-|AGE-SECRET-KEY-1)[\w-]{20,}"
)
_REST_OF_A_TOKEN = re.compile(r"(?:[\w-]|\.(?=\w))*", re.A)

# A name that says little, as "token" does, counts only beside a value that looks random.
_SURE = (
    r"(?<!no)pass(?:wor[dt]|wd|phrase)|kennwort|contraseña|mot de passe|[_.-](?:pass|pwd|secret)|;pwd"
    r"|(?:api|auth|access|account|client|private|secret|service|encryption|signing)[ _-]?key"
    r"|(?:client|api|app) ?secret|(?:api|auth|access|refresh|bot)[ _-]?token"
)
_NAME = re.compile(rf"(?:(?P<sure>{_SURE})|secret|token|pwd|bearer|\bpass)\Z", re.I)
_END_OF_A_NAME = re.compile(r"pass(?:wor[dt]|wd|phrase|e)?|kennwort|contraseña|pwd|secret|key|token|bearer")
_VALUE = re.compile(
    r"""[*"'`\]]{0,3}[ \t]{0,40}(?P<sign>:=|=>|[:=|>]|(?:for [^\n:=]{1,40} )?is:? |(?<=earer ))"""
    r"\*{0,2}[ \t]*"
    r"""(?:(?P<quote>["'`“‘]|\*\*)(?P<quoted>[^\n]{1,200}?)(?:(?P=quote)|[”’])"""
    r"""|(?P<bare>[^\s|]{1,2000})(?P<more>(?: [^\s|#]{1,40}){0,10}))"""
)
# Settings that put the value apart from its name: in a field of its own, or in a block of YAML.
_VALUE_APART = re.compile(
    r"""(?:["']?[;,]?\s{1,40}(?:\w{1,20} )?["']?value["']?[:=] ?["']?|: [>|][+-]?\n {1,40})"""
    r"""([^\n"';]{1,200})""",
    re.I,
)
# Looser forms, which prose has too, count only before a value with capitals, small letters and digits.
_VALUE_NEARBY = re.compile(
    r"""(?:(?:(?:[_-][A-Za-z]{1,12}){0,2}["']?| for [^\n:=]{1,40}) ?[:=]\s{0,40}|\t| - """
    r"""|(?i:(?<=[_-]password)|(?<=[_-]key)|(?<=[_-]token)) )["'`]?"""
    r"""([^\s"'`;,()\[\]{}<>/]{8,200})(?<!\.)(?![^\s"'`;,.)])"""
)
_IN_A_COMMAND = re.compile(
    r"(?:IDENTIFIED BY|identified by(?= '[^' ]*';)|PASSWORD) '([^'\s]{1,200})'"
    r"|Authorization\W{1,4}Basic ([A-Za-z0-9+/]{12,2000}=*)"
    r"""|curl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[^\s:]{1,100}:([^\s"']{1,200})"""
    r"|(?:密码|密碼|パスワード) ?[:：] ?((?=[!-~]{0,40}\d)[!-~]{4,200})"
)
_END_OF_A_FIELD = re.compile(r"; |;$|;\w[\w ]*=|&\w+=|</|[\"'`]")
_PLACEHOLDER = re.compile(
    r"\W*|[<{\[(].*[>}\])]|\$\{.*|\$\(.*|\$[A-Z_][A-Z\d_]+|%\(?\w+\)?[s%]?|\{\{.*|![a-z]+(?: .*)?|[xX*•.]+"
    r"|.*(?:\.\.\.|…)|[A-Z]+(?:_[A-Z]+)+|(?:~|\.{0,2})/[\w./-]+|[a-z]+://.*|[A-Za-z_.]+\d*[(\[].*"
    r"|(?i:(?:(?:your|my|the|new|old|some|example|sample)[ _-]?)*"
    rf"(?:{_SURE}|pass|pwd|secret|token|key)(?:[ _-]?here)?|your[ _-].*|.*example.*|change[_-]?me"
    r"|true|false|yes|no|on|off|none|null|nil|n/a|undefined|required|optional|default|empty|hidden|unknown"
    r"|enabled|disabled|expired|reset|changed|str|string|text|bytes|bool|boolean|any|value|description)"
)
_NO_WORD = re.compile(r"(?=.*[^\W_])(?=.*(?:\d|[!@#$%^&*+?].))\S{4,}")
_FIGURE = re.compile(r"\d+(?:[-–./:]\d+)*[-–]?[a-z%]*|\d+-[a-z-]+")
_TABLE = re.compile(r"(?:^\|.*\|$\n?){2,}", re.M)
_CELL = re.compile(r"(?<=\|) *((?:\\.|[^|\n\\])*?) *(?=\|)")


def names_a_credential(name: str) -> bool:
    """Among JSON and text files, which are otherwise read whatever their names."""
    return bool(_CREDENTIAL_NAME.fullmatch(name.lower()))


def is_credential(data: bytes, is_settings: bool) -> bool:
    """Whether a file is there to hold a secret, so that masking would leave nothing worth reading."""
    return len(data) <= _LARGEST_CREDENTIAL and bool(
        _KEY_FILE.match(data) or (is_settings and _CREDENTIAL_SETTINGS.search(data))
    )


def masked(found: Contents, is_settings: bool = False) -> Contents:
    """A file's documents without their secrets. In settings, any value named like a password is one."""
    texts: list[str] = []
    for body in found.bodies:
        texts += [excerpt.text for excerpt in body.excerpts]
        texts += {body.title, *(label for each in body.excerpts for label in (each.location, *each.headings))}
    safe = {old: new for old, new in zip(texts, _mask_all(texts, is_settings), strict=True) if new != old}
    bodies = [_with_safe_fields(_replaced(body, safe) if safe else body) for body in found.bodies]
    return (
        found
        if bodies == found.bodies
        else found._replace(bodies=bodies, problems=(*found.problems, _MASKED))
    )


def _replaced(body: Body, safe: dict[str, str]) -> Body:
    excerpts = [
        each._replace(
            headings=tuple(safe.get(heading, heading) for heading in each.headings),
            location=safe.get(each.location, each.location),
            text=safe.get(each.text, each.text),
        )
        for each in body.excerpts
    ]
    return body._replace(excerpts=excerpts, title=safe.get(body.title, body.title))


def _with_safe_fields(body: Body) -> Body:
    return body._replace(fields=mask_fields(body.fields)) if body.fields else body


def mask_fields(fields: Fields) -> Fields:
    return {
        name: mask_column(name, [value])[0] if isinstance(value, str) else mask_column(name, value)
        for name, value in fields.items()
    }


def mask_column(name: str, cells: Sequence[str]) -> list[str]:
    """The cells under a table's heading, without their secrets."""
    if named := _NAME.search(name.strip()):
        is_secret = _is_given if named["sure"] else _is_random
        cells = [MASK if is_secret(cell.strip()) else cell for cell in cells]
    return _mask_all(cells, is_settings=False)


def mask(text: str) -> str:
    return _mask_all([text], is_settings=False)[0]


def _mask_all(texts: Sequence[str], is_settings: bool) -> list[str]:
    """They are searched as one, which is quicker, and finds a key that runs over several passages."""
    whole, safe = _GAP.join(texts), list(texts)
    spans: list[_Span] = []
    for start, end in sorted({*_by_format(whole), *_by_name(whole, is_settings), *_by_column(whole)}):
        if spans and (start <= spans[-1][1] or whole[spans[-1][1] : start] in ("\n", "\\n", " ")):
            start, earlier = spans.pop()
            end = max(end, earlier)
        spans.append((start, end))
    starts = [0, *accumulate(len(text) + len(_GAP) for text in texts)] if spans else []
    for start, end in reversed(spans):
        at = bisect_right(starts, start) - 1
        safe[at] = safe[at][: start - starts[at]] + MASK + safe[at][end - starts[at] :]
    return safe


def _by_format(text: str) -> Iterator[_Span]:
    at = 0
    while key := _PRIVATE_KEY.search(text, at):
        at = key.end()
        while line := _LINE_OF_A_KEY.match(text, at):
            at = line.end()
            if line[1]:
                yield line.span(1)
    yield from (found.span(1) for found in _IN_AN_ADDRESS.finditer(text) if _is_given(found[1]))
    for command in _IN_A_COMMAND.finditer(text):
        if command.lastindex and _is_given(command[command.lastindex]):
            yield command.span(command.lastindex)
    for word in _LONG_WORD.finditer(text):
        start, end = word.start(), min(word.end(), word.start() + _LONGEST_TOKEN)
        if word[0].islower() and not re.search("xox|-us|gh._|gl|_live", word[0]):
            continue  # Most are paths, hashes and addresses.
        found = [each for each in _NEWER_TOKEN.finditer(text, start, end) if _is_random(each[0])]
        if not word[0].isalpha():
            found += _services().finditer(text, start, end)
        for each in found:
            if "EXAMPLE" not in each[0] and (rest := _REST_OF_A_TOKEN.match(text, each.end())):
                yield each.start(), rest.end()


@cache
def _services() -> re.Pattern[str]:
    patterns = []
    for module, _, name in (detector.partition(".") for detector in _DETECTORS.split()):
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        patterns += [each.pattern.strip() for each in detector.denylist]
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})")


def _by_name(text: str, is_settings: bool) -> Iterator[_Span]:
    seen = 0
    # Only this capital is longer in lower case, which would move every place after it.
    for ending in _END_OF_A_NAME.finditer(text.replace("İ", "I").lower()):
        if ending.start() < seen:
            continue
        if not (name := _NAME.search(text, max(0, ending.start() - 12), ending.end())):
            continue
        is_sure = bool(name["sure"]) or (is_settings and name[0].lower() in ("secret", "pwd"))
        if is_sure and (apart := _VALUE_APART.match(text, ending.end())):
            yield from [apart.span(1)] if _is_given(apart[1]) else []
            continue
        nearby = _VALUE_NEARBY.match(text, ending.end())
        if nearby and (is_sure or (is_settings and name[0] == "pass")) and _is_mixed(nearby[1]):
            yield nearby.span(1)
        if not (value := _VALUE.match(text, ending.end())):
            continue
        is_assigned = value["sign"] in (":", "=", ":=", "=>")
        if value["quoted"]:
            start, secret = value.start("quoted"), value["quoted"]
            is_whole = is_settings or "=" in value["sign"] or " " not in secret
        else:
            start = value.start("bare")
            field = _END_OF_A_FIELD.split(value["bare"] + value["more"], maxsplit=1)[0]
            secret = field if is_settings and is_assigned else field.partition(" ")[0].rstrip(",.)")
            # In code, a bare word after a sign with spaces round it is a variable.
            is_alone = secret == field and secret.isalnum() and text[ending.end()] != " "
            is_whole = is_assigned and (is_settings or is_alone)
        if len(secret) > _LONGEST_PASSWORD:
            # Or an endless word would be read over and over.
            seen = start + len(secret) - _LONGEST_PASSWORD
        if " " in secret and _END_OF_A_NAME.search(secret.lower()):
            continue  # A label, such as "Enter your password".
        if _is_random(secret) or (is_sure and (_is_given(secret) if is_whole else _is_no_word(secret))):
            yield start, start + len(secret)


def _by_column(text: str) -> Iterator[_Span]:
    for table in _TABLE.finditer(text) if "|\n|" in text else ():
        header, *rows = table[0].split("\n")
        if not _END_OF_A_NAME.search(header.lower()):
            continue
        names = [_NAME.search(cell.strip("*` ")) for cell in header.split("|")[1:]]
        start = table.start() + len(header) + 1
        for row in rows if any(names) else ():
            for place, (name, cell) in enumerate(zip(names, _CELL.finditer(row), strict=False)):
                # A first column that begins with "Password" may be one of labels.
                is_sure = name and name["sure"] and (_is_given if place else _is_no_word)(cell[1])
                if is_sure or (name and _is_random(cell[1])):
                    yield start + cell.start(1), start + cell.end(1)
            start += len(row) + 1


def _is_given(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value[:_LONGEST_PASSWORD])


def _is_no_word(value: str) -> bool:
    is_figure = _FIGURE.fullmatch(value) and not (value.isdecimal() and len(value) > 3)
    return bool(_NO_WORD.fullmatch(value)) and not is_figure and _is_given(value)


def _is_mixed(value: str) -> bool:
    return all(re.search(kind, value) for kind in (r"[A-Z]", r"[a-z]", r"\d")) and _is_given(value)


def _is_random(value: str) -> bool:
    """As a real key is, and a name or a placeholder is not."""
    changes = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2})", value))
    return len(value) >= 16 and changes >= 4 and " " not in value and _is_given(value)
