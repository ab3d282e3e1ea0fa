"""Mail, with its headers and attachments."""

from email.message import EmailMessage

import pytest

from graphcrew.ingest.readers.mail.messages import MAX_NESTING
from support import files
from support.files import contents_of, documents_of, passages_of, text_of


def message(subject="Café fees", text="The fee is £40."):
    mail = EmailMessage()
    mail["Received"] = "from relay"
    mail["From"] = "Zoë Marsh <zoe@example.org>"
    mail["Date"] = "Wed, 09 Apr 2031 23:30:00 -0600"
    mail["Subject"] = subject
    mail.set_content(text, charset="iso-8859-1", cte="quoted-printable")
    return mail


def test_a_message_has_the_headers_that_a_mail_program_shows():
    to = b"To: =?iso-8859-1?Q?Roy=2C_Ren=E9?= <rene@example.org>,\n ann@example.org\n"
    (document,) = documents_of("2029/a.eml", to + bytes(message()))
    assert (document.title, document.date, document.date_source) == ("Café fees", "2031-04-09", "document")
    assert document.fields["to"] == ["rene@example.org", "Roy, René", "ann@example.org"]
    assert document.text.startswith("From: Zoë Marsh <zoe@example.org>\n")
    assert document.text.endswith("Subject: Café fees\n\nThe fee is £40.")
    assert "relay" not in document.text


def test_of_two_forms_only_the_one_that_is_shown_is_read():
    mail = message(text="The fee is £30 £40.")
    mail.add_alternative("<p>The fee is <s>£30</s> £40.<img src='cid:logo'></p>", subtype="html")
    mail.get_payload()[1].add_related(b"picture", "image", "png", cid="<logo>", filename="logo.png")
    assert text_of("a.eml", bytes(mail)).endswith("Café fees\n\nThe fee is ~~£30~~ £40.")
    assert contents_of("a.eml", bytes(mail)).problems == ()


def test_attachments_are_read_or_named_with_the_cause():
    mail = message()
    attached = {"plan.docx": files.word("It sails."), "all.zip": b"PK", "id_rsa": b"key", "bad.xlsx": b"cut"}
    for name, data in attached.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    mail.add_attachment(message("Earlier", "It was £30."))
    _, plan, earlier = passages_of("a.eml", bytes(mail))
    assert (plan.location, plan.text) == ("attachment plan.docx, part 1", "It sails.")
    assert earlier.text.endswith("It was £30.")
    problems = contents_of("a.eml", bytes(mail)).problems
    assert [problem.partition(":")[0] for problem in problems] == [f"Attachment {n}" for n in [*attached][1:]]


def test_messages_inside_messages_have_a_limit():
    mail = message()
    for _ in range(MAX_NESTING + 1):
        mail, inner = message(), mail
        mail.add_attachment(inner)
    assert f"more than {MAX_NESTING} messages deep" in contents_of("a.eml", bytes(mail)).problems[0]


def test_each_message_of_a_mailbox_is_a_document():
    bodies = [b"From here it is far.\n>From Oban.", b"Zo\xeb said \x93yes\x94 to the caf\xe9."]
    separator = b"From zoe@example.org Wed Apr  9 10:00:00 2031\n"
    box = b"".join(separator + b"Subject: Trip\nDate: soon\n\n" + body + b"\n\n" for body in bodies)
    assert [(d.name, d.date, d.text.partition("\n\n")[2]) for d in documents_of("a.mbox", box)] == [
        ("a.mbox#1", None, "From here it is far.\nFrom Oban."),
        ("a.mbox#2", None, "Zoë said “yes” to the café."),
    ]


def test_a_picture_pasted_into_a_message_is_reported():
    mail = message()
    mail.add_alternative("<p>See:<img src='cid:shot'></p>", subtype="html")
    mail.get_payload()[1].add_related(b"x" * 50_000, "image", "png", cid="<shot>")
    assert "its pictures" in contents_of("a.eml", bytes(mail)).problems[0]


def test_what_a_reply_quotes_is_marked_as_quoted():
    mail = message()
    mail.add_alternative('No, £65.<blockquote type="cite">Is it<br>£50?</blockquote>Zoë', subtype="html")
    assert text_of("a.eml", bytes(mail)).endswith("No, £65.\n\n> Is it\n> £50?\n\nZoë")


def test_an_attachment_with_no_suffix_is_read_as_its_stated_type():
    mail = message()
    mail.add_attachment(files.pdf(["It sails."]), "application", "pdf", filename="Plan")
    last = passages_of("a.eml", bytes(mail))[-1]
    assert (last.location, last.text) == ("attachment Plan.pdf, page 1", "It sails.")


@pytest.mark.parametrize("name", ["Inbox.mbox", "Inbox"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mail_that_thunderbird_marked_as_deleted_is_left_out_and_listed(name, line_end):
    marks = ["Status: 0009", "Status: 0001", "Status2: 00200000"]
    box = "".join(
        f"From - Wed Apr 09 10:00:00 2031\nX-Mozilla-{mark}\nSubject: Trip\n\nX-Mozilla-Status: 0008\n\n"
        for mark in marks
    ).replace("\n", line_end)
    assert [document.name for document in documents_of(name, box)] == [f"{name}#2"]
    assert "deleted: messages 1, 3" in contents_of(name, box).problems[0]
