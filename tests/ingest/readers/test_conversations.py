"""Subtitles, transcripts and Slack exports."""

import json

import pytest

from graphcrew.ingest.readers.formats import companion_of, read_contents
from support import files
from support.files import contents_of, documents_of, passages_of, text_of

TALK = "Ann Lee: The budget is £48,000 & no more.\n\nBo Tam: Agreed."


def cues(*texts, header=""):
    times = (f"00:{n // 60:02}:{n % 60:02}" for n in range(len(texts)))
    return header + "".join(f"{n + 1}\n{at},000 --> {at},900\n{texts[n]}\n\n" for n, at in enumerate(times))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.vtt",
            cues(
                *("<v Ann Lee>The budget</v>", "<v.loud Ann Lee>is <i>£48,000</i> &amp; no more.</v>"),
                "<v Bo Tam>Agreed.\n\nNOTE checked by Cy",
                header="WEBVTT\n\nSTYLE\n::cue { color: red }\n\n",
            ),
        ),
        ("a.srt", cues("{\\an8}Ann Lee: The budget\nis £48,000", "& no more.", "Bo Tam: Agreed.")),
        ("a.txt", cues("Ann Lee: The budget is", "Ann Lee: £48,000 & no more.", "Bo Tam: Agreed.")),
        (
            "a.docx",
            files.word(
                "0:0:0.0 --> 0:0:1.510\nAnn Lee\nThe budget is £48,000 & no more.",
                "0:0:2.0 --> 0:0:2.510\nBo Tam\nAgreed.",
            ),
        ),
    ],
    ids=["vtt", "srt", "txt", "docx"],
)
def test_cues_become_what_each_speaker_said(name, content):
    (document,) = documents_of(name, content)
    assert [(unit.location, unit.text) for unit in document.units] == [("0:00-0:02", TALK)]
    assert document.fields["speakers"] == ["Ann Lee", "Bo Tam"]


@pytest.mark.parametrize("form", ["{0}   1:0{1}\n{2}\n", "{0} (1:0{1}):\n{2}\n", "[00:01:0{1}] {0}: {2}"])
def test_a_typed_transcript(form):
    turns = [
        ("Ann Lee", "The budget"),
        ("Ann Lee", "is £48,000"),
        ("Ann Lee", "& no more."),
        ("Bo Tam", "Agreed."),
    ]
    text = "Budget meeting\n\n" + "\n".join(form.format(who, n, said) for n, (who, said) in enumerate(turns))
    assert [(unit.location, unit.text) for unit in passages_of("a.txt", text)] == [
        ("line 1", "Budget meeting"),
        ("1:00-1:03", TALK),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Oban  9:00\nMull  9:45\nOban  11:00\nMull  11:45",
        "\n".join(f"[10:32:0{n}] INFO: pump {n} started" for n in range(5)),
        "A cue looks like this:\n\n0:01 --> 0:02\nHello\n\n" + "It goes on. " * 70 + "It ends.",
    ],
    ids=["timetable", "log", "manual"],
)
def test_other_text_with_times_is_no_transcript(text):
    assert text_of("a.txt", text) == text


def test_rolling_captions_say_each_line_once():
    rolling = cues(
        " \nthe<00:00:00.500><c> tide</c>", "the tide\n ", "the tide\nturns at six", "turns at six\ntoday"
    )
    assert text_of("a.vtt", f"WEBVTT\n\n{rolling}") == "the tide turns at six today"


def test_each_passage_of_a_long_speech_names_its_speaker_and_time():
    units = passages_of("a.vtt", cues(*(f"<v Ann>Crossing number {n} was calm." for n in range(100))))
    second = int(units[1].text.split()[3])
    assert units[1].text.startswith("Ann: Crossing") and units[1].location.startswith(f"0:{second}-")


def test_subtitles_with_no_cues_say_so():
    assert "no timed cues" in contents_of("a.srt", "Just words.").problems[0]


def said(user, second, text, **rest):
    profile = {"U1": {"real_name": "Ann Lee"}}.get(user)
    return {
        "type": "message",
        "user": user,
        "user_profile": profile,
        "ts": f"{1933495200 + second}.0001",
        "text": text,
    } | rest


DAY = json.dumps(
    [
        said("U1", 0, "When is it due?", thread_ts="1933495200.0001"),
        said("U2", 30, "<@U2> has joined the channel", subtype="channel_join"),
        said(
            "U1",
            60,
            "<@U2>, see <#C1|yard> &amp; <https://example.org/a|the plan>",
            files=[{"name": "a.pdf"}],
        ),
        said("U2", 90, "17 April.", thread_ts="1933495200.0001"),
        said("", 9000, "", username="Tide bot", attachments=[{"text": "High water at six."}]),
    ]
).encode()


def test_a_day_of_slack_becomes_threads_with_names():
    users = json.dumps([{"id": "U2", "name": "bo", "profile": {"real_name": "Bo Tam"}}]).encode()
    (body,) = read_contents("yard/2031-04-09.json", DAY, users).bodies
    assert [(each.location, each.text) for each in body.excerpts] == [
        ("thread of 2031-04-09 10:00 UTC", "Ann Lee: When is it due?\n\nBo Tam: 17 April."),
        (
            "2031-04-09 10:01 UTC",
            "Ann Lee: Bo Tam, see #yard & the plan (https://example.org/a)\n[File: a.pdf]",
        ),
        ("2031-04-09 12:30 UTC", "Tide bot: High water at six."),
    ]


@pytest.mark.parametrize("users", [b"", b"[{", b"[1]"])
def test_without_the_list_of_users_a_stranger_keeps_their_id(users):
    (body,) = read_contents("yard/2031-04-09.json", DAY, users).bodies
    assert body.excerpts[0].text == "Ann Lee: When is it due?\n\n@U2: 17 April."


def test_the_list_of_users_lies_beside_the_channels():
    names = ["slack/yard/2031-04-09.json", "yard/2031-04-09.json", "yard/plan.json"]
    assert list(map(companion_of, names)) == ["slack/users.json", "users.json", None]


def test_a_sound_is_not_put_into_the_last_speakers_mouth():
    assert text_of("a.srt", cues("Ann Lee: Cast off.", "[door slams]\n♪ ♪")) == "Ann Lee: Cast off."
