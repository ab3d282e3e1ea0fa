"""Where sentences end, around figures."""

import pytest

from graphcrew.language.sentences import sentence_spans


@pytest.mark.parametrize(
    "sentences",
    [
        ["Sie ist vom 3. Oktober bis 15. März geschlossen.", "Der Kran hebt 12.", "Danach ruht er."],
        ["Das Büro liegt im 2. Stock, vgl. Anhang bzw. Nr. 4 der Liste.", "Es ist offen."],
        ["3. Oktober ist ein Feiertag."],
        ["The score was 3.", "Nobody left."],
    ],
)
def test_a_german_ordinal_ends_no_sentence(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["La Sra. Ruiz firma en la pág. 4.", "¿Quién más firma?"],
        ["Mme. Roy a dit « il part à midi. »", "Le bac est parti."],
        ["Er sagte: „Es gilt Art. 6 der Satzung.“", "Dann ging er."],
        ["یہ کشتی ہے۔", "وہ بندرگاہ ہے۔"],
    ],
)
def test_other_languages_have_their_own_marks_and_abbreviations(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@pytest.mark.parametrize(("second", "count"), [("Receivables, net 1,141 1,042", 2), ("euros in all.", 1)])
def test_a_line_that_ends_in_a_figure_is_a_row_unless_its_sentence_goes_on(second, count):
    assert len(sentence_spans(f"Cash and cash equivalents at the end of the year 1,874\n{second}")) == count
