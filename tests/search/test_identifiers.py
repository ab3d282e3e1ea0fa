"""A question that names a section or a version, and the parts of documents that answer nothing."""

import pytest

from graphcrew.search.local import local_search


def statute(name):
    parts = [f"## § {n} Teil\n\nNach § 4 und § {n + 1} gilt 4 Wochen lang Regel {n}." for n in range(1, 30)]
    return "\n\n".join([f"# Gesetz ({name})", *parts])


CITED = "\n\n".join(f"Author {n}. Tidal drag on mussel ropes. Mussel Letters, 20{n}." for n in range(10, 30))
FILES = {
    "hafen.md": statute("HafG"),
    "deich.md": statute("DeichG"),
    "charter.md": "# Charter\n\n## ARTICLE III Fees\n\nSee Article IV.\n\n## ARTICLE IV Votes\n\nOne each.",
    "loan.md": "# Loan\n\n## Section 4.02 Interest\n\nFive a year.\n\n## Section 4.20 Notice\n\nAs 4.2 says.",
    "hire.md": "# Hire terms\n\n## 4. Money\n\n4.2 Deposits are kept.\n\n## 5. Keys\n\nSection 4.2 applies.",
    "CHANGES.md": "# Changes\n\n## v3.1.10\n\nMended what version 3.1.1 changed.\n\n## v3.1.1\n\nNew icons.",
    "paper.md": f"# Farming at sea\n\n## Results\n\nDrag doubles on thick ropes.\n\n## References\n\n{CITED}",
    "tale.md": "# Skua\n\n## Chapter One\n\nTwo men row.\n\n## Chapter Two\n\nFog.\n\n## Chapter 3\n\nLand.",
    "statuts.md": "# Statuts\n\n## Article 1er\n\nLa pêche.\n\n## Article 2º\n\nVoir l'article 1.",
    "LICENSE": "Permission is granted to copy and share the software, without warranty.",
    "sharing.md": "# Tools\n\nAsk before you share software.",
}


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("Was steht in § 4 DeichG?", "Gesetz (DeichG) > § 4 Teil"),
        ("§14 HafG", "Gesetz (HafG) > § 14 Teil"),
        ("What does section 4 of the HafG say?", "Gesetz (HafG) > § 4 Teil"),
        ("What is Article IV of the charter?", "Charter > ARTICLE IV Votes"),
        ("What is article 4 of the charter?", "Charter > ARTICLE IV Votes"),
        ("section 4.2 of the loan", "Loan > Section 4.02 Interest"),
        ("section 4.2 of the hire terms", "Hire terms > 4. Money"),
        ("What happens in chapter 2 of Skua?", "Skua > Chapter Two"),
        ("What happens in chapter three of Skua?", "Skua > Chapter 3"),
        ("article 1 des statuts", "Statuts > Article 1er"),
        ("article 2 des statuts", "Statuts > Article 2º"),
        ("What changed in version 3.1.1?", "Changes > v3.1.1"),
        ("What is the tidal drag on mussel ropes?", "Farming at sea > Results"),
        ("Which works on tidal drag are cited?", "Farming at sea > References"),
        ("Is permission needed to share software?", "Tools"),
        ("Does the licence give permission to share software?", "LICENSE"),
    ],
)
def test_the_part_that_is_meant_comes_first(index, question, title):
    assert local_search(index, question).sources[0].title == title
