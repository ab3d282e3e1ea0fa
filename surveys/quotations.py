"""What stands in for a model's reading when there is none. It claims no value, yes or no."""

from collections import Counter
from collections.abc import Sequence
from math import log, log1p, sqrt

from ..answers.scoring import ranked
from ..answers.statements import Statement, statements_of
from ..evidence import Citation, Cited, Passage
from ..language.dates import dates_in
from ..language.terms import terms
from ..models.encoders.reranker import Reranker
from ..table import Cell, Row
from .quotes import cite, numbered
from .report import Report, literal

PASSAGES = 3
_STRETCHES = 12
_FULL_TERMS = 12  # A sentence with fewer says too little alone.
_ABOUT_CHANGE = frozenset(
    terms("develop evolve change progress happened history timeline over time years give")
)


def quoted_cell(question: str, passages: Sequence[Passage], reranker: Reranker) -> Cell:
    """Cites each passage by its best sentence, the best of all first."""
    best: dict[str, Statement] = {}
    for statement in ranked(question, passages, reranker):
        best.setdefault(statement.passage.passage_id, statement)
    citations = [
        *map(_cited, best.values()),
        *(cite(p, p.text) for p in passages if p.passage_id not in best),
    ]
    return Cell(status="quoted", citations=numbered(citations))


def likeliest_first(question: str, rows: Sequence[Row], reranker: Reranker) -> list[Row]:
    quotes = [next((c.quote for cell in row.cells.values() for c in cell.citations), "") for row in rows]
    scores = reranker.score(question, quotes)
    return [rows[at] for at in sorted(range(len(rows)), key=lambda at: -scores[at])]


def dated_cell(question: str, passages: Sequence[Passage]) -> Cell:
    """The sentences on the question's subject that have a date, or the first of them in a dated document."""
    asked = set(terms(question)) - _ABOUT_CHANGE
    statements = [each for passage in passages for each in statements_of(passage)]
    about = [each for each in statements if 2 * len(asked.intersection(terms(each.in_context))) > len(asked)]
    dated = [each for each in about if dates_in(each.text)] or [e for e in about if e.passage.date][:1]
    return Cell(status="quoted", citations=numbered(list(map(_cited, dated))))


def spread_over(documents: Sequence[Sequence[Passage]]) -> Cited:
    """From each stretch of a document, the sentence with most of the words that recur in the whole."""
    report = Report()
    for passages in documents:
        statements = [
            each for passage in passages for each in statements_of(passage) if "\n" not in each.text
        ]
        uses = Counter(term for each in statements for term in each.terms)
        weights = {term: log(count) * log1p(len(statements) / count) for term, count in uses.items()}
        report.add("", f"**{literal(passages[0].document)}**" if len(documents) > 1 else "")
        count = min(max(_STRETCHES // len(documents), 3), max(len(statements) // 3, 1), len(statements))
        for at in range(count):
            stretch = statements[at * len(statements) // count : (at + 1) * len(statements) // count]
            best = max(stretch, key=lambda one: _weight(one, weights))
            report.add(f"- {report.quotation(_cited(best))}")
            weights |= {
                term: weights[term] / 2 for term in best.terms
            }  # So that the next says something new.
    return report.cited()


def _weight(statement: Statement, weights: dict[str, float]) -> float:
    size = len(statement.terms)
    return sum(weights[term] for term in statement.terms) / sqrt(max(size, _FULL_TERMS) * max(size / 25, 1))


def _cited(statement: Statement) -> Citation:
    return cite(statement.passage, statement.passage.text[statement.start : statement.end].strip())
