"""Subtitles and transcripts, as what each speaker said. A passage's location is its stretch of time."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..contents import Body, Contents, Excerpt
from ..decoding import decode, label, one_line
from ..passages import split_prose

_TIME = r"\d{1,3}(?::\d\d?){1,2}"
_CUE = re.compile(
    rf"^ *(?P<start>{_TIME})(?:[.,]\d+)?(?: *--> *|,)(?P<end>{_TIME})(?:[.,]\d+)?(?: .*)?$", re.MULTILINE
)
_NAME = r"[^\W\d_][\w.'’-]*+(?:,? [\w.'’()-]++(?!:\d)){0,4}"
# "Ann Lee  0:03" or "Ann Lee (0:03):" above what she says, or "[0:03] Ann Lee:" before it.
_TURNS = (
    re.compile(rf"^ *(?P<speaker>{_NAME})(?:\s\s+|\t| [(\[])(?P<start>{_TIME})[)\]]?:? *$", re.MULTILINE),
    re.compile(rf"^ *[(\[](?P<start>{_TIME})(?:\.\d+)?[)\]] +(?P<speaker>{_NAME}): ", re.MULTILINE),
)
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^<>]*)>")
_MARKUP = re.compile(r"</?(?:[cibuv]|lang|ruby|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
# A line that only tells of a sound, for those who cannot hear it.
_SOUND = re.compile(r"(?:\[[^\[\]]{1,30}\]|[♪♫ ])+")
_NAMED = re.compile(rf"({_NAME}): ")
_NEW_VOICE = re.compile(r"(?:>>|[-–]) *(?!\d)")
_LEAST_TURNS = 4
_LONGEST_CUE = 600
_NO_CUES = "It has no timed cues. If it is text, add .txt to its name."


class _Line(NamedTuple):
    """With no `speaker`, the last one goes on. It is empty if another begins, whose name is not given."""

    start: str
    end: str
    speaker: str | None
    words: str


def read_subtitles(data: bytes) -> Contents:
    text = decode(data)
    return Contents([_body(_cue_lines(text, is_typed=False))], () if _CUE.search(text) else (_NO_CUES,))


def transcript(text: str) -> Body | None:
    """For a text or Word file that a meeting's software wrote. What stands above the first turn is kept."""
    if " --> " in text[:2000] and (first := _CUE.search(text, 0, 2000)):
        # A manual may show a cue or two.
        if len(text) > _LONGEST_CUE * len(_CUE.findall(text)):
            return None
        lines = _cue_lines(text, is_typed=True)
    else:
        form = next((form for form in _TURNS if form.search(text, 0, 2000)), None)
        turns = list(form.finditer(text)) if form else []
        speakers = {turn["speaker"] for turn in turns}
        # A timetable has names and times too.
        if len(turns) < max(_LEAST_TURNS, 2 * len(speakers)):
            return None
        # So has a log: "[10:32] INFO: started".
        if any(name.isupper() or not _is_name(name) for name in speakers):
            return None
        first, ends = turns[0], [*(turn.start() for turn in turns[1:]), len(text)]
        lines = [
            _Line(turn["start"], turn["start"], turn["speaker"], one_line(text[turn.end() : end]))
            for turn, end in zip(turns, ends, strict=True)
        ]
        if sum(bool(line.words) for line in lines) < 0.9 * len(lines):
            return None
    above = text[: first.start()].strip()
    body = _body(lines)
    is_heading = "WEBVTT" not in above and any(map(str.isalpha, above))
    opening = [Excerpt((), "line 1", above[start:end]) for start, end in split_prose(above) if is_heading]
    return body._replace(excerpts=opening + body.excerpts)


def _cue_lines(text: str, is_typed: bool) -> list[_Line]:
    cues = list(_CUE.finditer(text))
    said, asides = [], []
    for cue, end in zip(cues, [*(cue.start() for cue in cues[1:]), len(text)], strict=False):
        # After a blank line come notes and the next cue's name, unless someone typed more there.
        own, _, rest = text[cue.end() : end].partition("\n\n")
        if not rest and end < len(text):
            own = re.sub(r"\n\d+\n\Z", "", own)
        if is_typed and not own.strip():
            own, rest = re.sub(r"\n\n\d+\s*\Z", "", rest), ""
        said.append([line.strip() for line in own.split("\n") if line.strip()])
        asides.append(one_line(rest) if is_typed and len(rest.split()) > 1 else "")
    # Teams puts the speaker's name on a line of its own.
    has_names = is_typed and all(len(lines) > 1 and _is_name(lines[0]) for lines in said)
    found: list[_Line] = []
    shown: list[tuple[str | None, str]] = []
    for cue, lines, aside in zip(cues, said, asides, strict=True):
        spoken: list[tuple[str | None, str]]
        spoken = [(lines[0], " ".join(lines[1:]))] if has_names else list(_spoken(lines))
        # Live captions roll up: each cue opens with the last lines of the one before.
        repeated = next((n for n in range(min(len(spoken), 4), 0, -1) if spoken[:n] == shown[-n:]), 0)
        found += [_Line(cue["start"], cue["end"], *each) for each in spoken[repeated:]]
        found += [_Line(cue["end"], cue["end"], "", aside)] * bool(aside)
        shown = spoken or shown
    return found


def _spoken(lines: Sequence[str]) -> Iterator[tuple[str | None, str]]:
    for line in lines:
        first, *voiced = _VOICE.split(line)
        for speaker, marked in zip([None, *voiced[::2]], [first, *voiced[1::2]], strict=True):
            words = one_line(html.unescape(_MARKUP.sub("", marked)))
            if speaker is None and (mark := _NEW_VOICE.match(words)):
                speaker, words = "", words[mark.end() :]
            if not speaker and (named := _NAMED.match(words)) and _is_name(named[1]):
                speaker, words = named[1], words[named.end() :]
            if words and (speaker or not _SOUND.fullmatch(words)):
                yield speaker and label(html.unescape(speaker)), words


def _is_name(words: str) -> bool:
    parts = words.split()
    return len(parts) <= 5 and words[-1] not in ".?!,:" and not (parts[0].islower() or parts[-1].islower())


def _body(lines: Sequence[_Line]) -> Body:
    pieces, starts, speakers = [], [], []
    length, speaker = 0, ""
    for line in lines:
        is_new = line.speaker is not None and (line.speaker != speaker or not line.speaker)
        speaker = speaker if line.speaker is None else line.speaker
        gap = "\n\n" if is_new else " "
        pieces.append(gap + (f"{speaker}: " if is_new and speaker else "") + line.words)
        starts.append(length + len(gap))
        speakers.append(speaker)
        length += len(pieces[-1])
    text = "".join(pieces)
    excerpts = []
    for start, end in split_prose(text):
        first, last = (bisect_right(starts, at) - 1 for at in (start, end - 1))
        lead = f"{speakers[first]}: " if speakers[first] and text[start - 1] != "\n" else ""
        times = dict.fromkeys([_clock(lines[first].start), _clock(lines[last].end)])
        excerpts.append(Excerpt((), "-".join(times), lead + text[start:end]))
    named = [name for name in dict.fromkeys(speakers) if name]
    return Body(excerpts, fields={"speakers": named} if named else None)


def _clock(time: str) -> str:
    hours, minutes, seconds = [0, *map(int, time.split(":"))][-3:]
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
