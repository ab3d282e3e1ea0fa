"""What documents call their parts."""

import re

_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
# French law counts "Article premier", "Article 2".
SPELLED = {word: number for number, word in enumerate(_NUMBERS.split(), 1)} | {"premier": 1}

_ABSTRACT = re.compile(
    r"\W*(a ?b ?s ?t ?r ?a ?c ?t|r[ée]sum[ée]|resumen|resumo|zusammenfassung|sommario|аннотация|摘\s*要|要旨)"
    r"\s*([.:：—–-]|$)",
    re.IGNORECASE,
)
_BIBLIOGRAPHY = re.compile(
    r"([\dIVX]+\.?\s+)?(references( and notes| cited)?|(works|literature) cited|bibliogra(ph|f)(y|ie|[ií]a)"
    r"|références( bibliographiques)?|refer[eê]ncias( bibliográficas)?|literatur(verzeichnis)?"
    r"|riferimenti bibliografici|список литературы|参考文献|참고\s?문헌)\W*",
    re.IGNORECASE,
)


def opens_abstract(line: str) -> bool:
    return bool(_ABSTRACT.match(line))


def is_bibliography(heading: str) -> bool:
    return bool(_BIBLIOGRAPHY.fullmatch(heading))
