"""One day of a channel in a Slack export, as threads of who said what."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from ..contents import Body, Excerpt
from ..decoding import label, normalize
from ..passages import Part, pack_parts

_Message = dict[str, Any]

_STAMP = re.compile(r"\d{9,10}\.\d+")
_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_NOTICES = ("channel_join", "channel_leave", "group_join", "group_leave", "tombstone")
# After a silence this long, what is said outside threads is another conversation.
_PAUSE_SECONDS = 30 * 60


def is_slack_day(items: Any) -> bool:
    return bool(items) and all(
        isinstance(item, dict) and item.get("type") == "message" and _STAMP.fullmatch(str(item.get("ts")))
        for item in (items if isinstance(items, list) else [None])
    )


def slack_body(messages: Sequence[_Message], users: Any) -> Body:
    """`users` is the export's users.json. Without it, only those who wrote that day have names."""
    profiles = [(each.get("user"), each.get("user_profile")) for each in messages]
    for user in users if isinstance(users, list) else ():
        profiles += (
            [(user.get("id"), user), (user.get("id"), user.get("profile"))] if isinstance(user, dict) else []
        )
    names = {str(key): name for key, profile in profiles if (name := _name(profile))}
    shown = sorted((each for each in messages if each.get("subtype") not in _NOTICES), key=_seconds)
    excerpts = []
    for thread, said in _conversations(shown):
        parts = [
            Part(f"{_speaker(each, names)}: {words}", number)
            for number, each in enumerate(said)
            if (words := _words(each, names))
        ]
        for first, _, text in pack_parts(parts):
            place = f"thread of {_time(float(thread))}" if thread else _time(_seconds(said[first]))
            excerpts.append(Excerpt((), place, text))
    return Body(excerpts, fields={"speakers": list(dict.fromkeys(_speaker(each, names) for each in shown))})


def _conversations(messages: Sequence[_Message]) -> Iterator[tuple[str, list[_Message]]]:
    """Each thread after the time at which it began, and each run of other messages after nothing."""
    groups: dict[tuple[str, float], list[_Message]] = {}
    began = last = 0.0
    for message in messages:
        if _STAMP.fullmatch(thread := str(message.get("thread_ts"))):
            groups.setdefault((thread, 0), []).append(message)
        else:
            began = _seconds(message) if _seconds(message) - last > _PAUSE_SECONDS else began
            last = _seconds(message)
            groups.setdefault(("", began), []).append(message)
    return ((thread, said) for (thread, _), said in groups.items())


def _words(message: _Message, names: Mapping[str, str]) -> str:
    def shown(reference: re.Match[str]) -> str:
        kind, target, words = reference.groups()
        if kind == "@":
            return names.get(target) or words or f"@{target}"
        if kind:
            return f"#{words or target}" if kind == "#" else words or f"@{target}"
        return f"{words} ({target})" if words and words not in target else words or target

    lines = [message.get("text")]
    # A bot's message, or one that was passed on, has its words here.
    for card in message.get("attachments") or ():
        lines += [card.get("pretext"), card.get("title"), card.get("text") or card.get("fallback")]
    lines += [f"[File: {name}]" for file in message.get("files") or () if (name := file.get("name"))]
    text = "\n".join(dict.fromkeys(str(line) for line in lines if line))
    return normalize(html.unescape(_REFERENCE.sub(shown, text))).strip()


def _name(profile: Any) -> str:
    given = (profile.get(key) for key in ("real_name", "display_name", "name") if isinstance(profile, dict))
    return label(normalize(str(next(filter(None, given), ""))))


def _speaker(message: _Message, names: Mapping[str, str]) -> str:
    user = str(message.get("user") or "")
    bot = _name(message.get("bot_profile")) or _name({"name": message.get("username")})
    return names.get(user) or bot or f"@{user or 'unknown'}"


def _seconds(message: _Message) -> float:
    return float(message["ts"])


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
