"""Global search: the best of many communities' passages within a token budget, with no model call."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...evidence import Passage, SearchResult, Theme
from ...filters import Filters
from ...index.arrays import Array, top
from ...index.snapshot import Index
from ...language.names import name_spans
from ...language.terms import terms
from ...language.tokens import clip_to_tokens, count_tokens
from ..boosts import boosts_of, documents_meant
from ..excerpts import Excerpter
from ..question import Question, check_question
from .communities import Communities
from .grouping import Group, distinctive_terms, group_by_theme
from .long_works import PARTS
from .naming import Namer
from .selection import Candidates, overview_candidates, relevant_candidates
from .subject import Subject, subject_of, unit

EVIDENCE_TOKENS = 8_000
EXCERPT_TOKENS = 150
THEMES = 7
OVERVIEW_THEMES = 10
# The best passages get double the room, until they have had this share of the budget.
LEADING_SHARE = 0.3
# How much a passage's worth falls as others are taken from its work, and from its theme.
CROWDED_WORK = 0.3
CROWDED_THEME = 0.1

_SHORTEST_EXCERPT = 40
_CANDIDATES_FOR_EACH_EXCERPT = 3
_OVERVIEW_SAMPLE = 400
_SUMMARY_TOKENS = 70
_PASSAGES_FOR_A_THEME = 4
_SPREAD = 0.3
_PASSAGES_TO_NAME_BY = 12
_PASSAGES_FOR_TERMS = 100
_FRAME_TOKENS = 12  # A passage's number and tags in a prompt, or a theme's name.


@dataclass
class _Draft:
    """A theme in the making. `direction` is its mean embedding; a model's report gives it a name."""

    group: Group
    direction: Array
    terms: dict[int, float]
    name: str = ""
    summary: str = ""
    sources: list[Passage] = field(default_factory=list)


def global_search(
    index: Index,
    query: str,
    community_level: int | None = None,
    max_tokens: int = EVIDENCE_TOKENS,
    limit: int | None = None,
    *,
    filters: Filters | None = None,
) -> SearchResult:
    """Evidence for a broad question, grouped by theme. A source's text may be an excerpt of its passage."""
    check_question(query)
    index = index.within(filters)
    result = SearchResult(query=query, search_type="global")
    if not index.lexicon.passage_count:
        result.context.notices = index.catalog.notices(filters)
        return result
    question = Question(index, query)
    boosts = boosts_of(question)
    result.context = question.context(boosts.labels)
    # A broad question about one file, day or company is about nothing else.
    if (meant := documents_meant(boosts)).any():
        index, query = index.narrowed(meant), boosts.question.text
    subject, usable = subject_of(index, query), _usable(question, index, boosts.asides)
    size = _CANDIDATES_FOR_EACH_EXCERPT * max(max_tokens, EVIDENCE_TOKENS) // EXCERPT_TOKENS
    candidates, wanted = relevant_candidates(index, subject, usable, size), THEMES
    if candidates is None:
        # Also when nothing matches: the words may only be another language's way to ask for an overview.
        subject = replace(subject, words=[])
        candidates, wanted = (
            overview_candidates(index, subject, usable, max(size, _OVERVIEW_SAMPLE)),
            OVERVIEW_THEMES,
        )

    limit = min(limit or len(candidates.rows), len(candidates.rows))
    wanted = min(wanted, min(limit, max_tokens // _SHORTEST_EXCERPT) // _PASSAGES_FOR_A_THEME + 1)
    groups = group_by_theme(index, candidates, community_level, wanted)
    drafts = [_draft(index, candidates, group, max_tokens) for group in groups]
    _fill(index, subject, candidates, drafts, max_tokens, limit)
    drafts = [draft for draft in drafts if draft.sources]
    if not subject.words:
        drafts.sort(key=lambda draft: _rank(candidates, draft))
    namer = Namer(question.index, in_one_work=len(candidates.long_work.rows) > 0)
    for draft in drafts:
        draft.name = draft.name or _name(namer, index, subject, candidates, draft)
    for draft in drafts:
        ids = [source.passage_id for source in draft.sources]
        documents = len({source.document for source in draft.sources})
        theme = Theme(name=draft.name, documents=documents, passage_ids=ids, summary=draft.summary)
        result.context.themes.append(theme)
        result.sources += draft.sources
    return result


def _usable(question: Question, index: Index, asides: Array) -> Array:
    """The passages in scope but for its licences and bibliographies, unless those are what is asked about.

    They are when there is nothing else, or when the question names something that mostly they mention.
    """
    usable = index.lexicon.inside.copy()
    usable[asides] = False
    if len(asides):
        named = (question.text[start:end] for start, end in name_spans(question.text) if start)
        holders = [index.lexicon.holders_of_phrase(own) for name in named if (own := terms(name))]
        if not usable.any() or any(2 * usable[rows].sum() < len(rows) for rows in holders):
            return index.lexicon.inside
    return usable


def _draft(index: Index, candidates: Candidates, group: Group, max_tokens: int) -> _Draft:
    members = group.members
    direction = unit(candidates.relevance[members] @ candidates.vectors[members]).astype(np.float32)
    title, summary = Communities(index).report(group.community)
    summary = clip_to_tokens(summary, _SUMMARY_TOKENS * max_tokens // EVIDENCE_TOKENS)
    distinctive = distinctive_terms(index, candidates.rows[members[:_PASSAGES_FOR_TERMS]])
    return _Draft(group, direction, distinctive, title, summary)


def _fill(
    index: Index, subject: Subject, candidates: Candidates, drafts: list[_Draft], tokens: int, limit: int
) -> None:
    """Take passages one by one. Each lowers the worth of the others from its work and its theme.

    After the leaders, a long work's ending and the best of each part not yet heard come before any others.
    """
    excerpter = Excerpter(
        {term: weight * index.lexicon.idf(term) for term, weight in subject.weights.items()}
    )
    relevance = candidates.relevance if subject.words else _typicality(candidates, drafts)
    theme_of = np.zeros(len(candidates.rows), np.int64)
    for number, draft in enumerate(drafts):
        theme_of[draft.group.members] = number
    # Excerpts shrink with a small budget, and grow when there are few passages to share a large one.
    share = max(min(EXCERPT_TOKENS, tokens // 10), tokens * 2 // 3 // limit, _SHORTEST_EXCERPT)
    left_after_leaders = tokens * (1 - LEADING_SHARE)
    from_work, from_theme = np.zeros((2, len(candidates.rows)))
    waiting = np.ones(len(candidates.rows), bool)
    parts = np.nan_to_num(candidates.positions, nan=PARTS).astype(np.int64)
    closes, unheard = np.isin(candidates.rows, candidates.long_work.ending), parts < PARTS
    taken = 0
    while waiting.any() and taken < limit and (tokens >= _SHORTEST_EXCERPT or not taken):
        crowding = 1 + CROWDED_WORK * np.log1p(from_work) + CROWDED_THEME * np.log1p(from_theme)
        is_leading = tokens > left_after_leaders and taken < LEADING_SHARE * limit
        due = 0 if is_leading else 2 * closes + unheard
        place = int(np.where(waiting, relevance / crowding + due, -1).argmax())
        waiting[place] = False
        draft = drafts[theme_of[place]]
        passage = index.passage(int(candidates.rows[place]), round(float(relevance[place]), 4))
        size = share * (2 if closes[place] or (subject.words and tokens > left_after_leaders) else 1)
        if not (excerpt := excerpter.excerpt(passage, draft.terms, size, tokens)):
            continue
        shown = f"{passage.title or passage.document} {excerpt.text}"
        # The budget also holds for callers who reckon four characters to a token.
        cost = _FRAME_TOKENS + max(count_tokens(shown), len(shown) // 4)
        if not draft.sources:
            cost += _FRAME_TOKENS + count_tokens(draft.summary)
        if cost > tokens and taken:
            break
        draft.sources.append(excerpt)
        tokens -= cost
        taken += 1
        unheard &= parts != parts[place]
        from_work += (candidates.works == candidates.works[place]) & (parts == parts[place])
        from_theme += theme_of == theme_of[place]


def _typicality(candidates: Candidates, drafts: list[_Draft]) -> Array:
    """For a question about everything, a passage matters as far as it stands for its theme."""
    relevance = candidates.relevance.copy()
    for draft in drafts:
        members = draft.group.members
        likeness = (candidates.vectors[members] @ draft.direction).clip(min=0.01)
        relevance[members] *= np.sqrt(likeness / likeness.max())
    return np.asarray(relevance / relevance.max())


def _rank(candidates: Candidates, draft: _Draft) -> tuple[float, float]:
    """An overview follows a long work from its start.

    Other themes lead as far as they sum up in words of their own, are widespread, and are of a piece.
    """
    members = draft.group.members
    position = np.median(np.nan_to_num(candidates.positions[members], nan=PARTS))
    spread = len(np.unique(candidates.works[members])) ** _SPREAD
    cohesion = np.mean(candidates.vectors[members] @ draft.direction)
    worth = np.mean([source.score for source in draft.sources[:2]]) * candidates.relevance[members].mean()
    return float(position), -float(worth * spread * cohesion)


def _name(namer: Namer, index: Index, subject: Subject, candidates: Candidates, draft: _Draft) -> str:
    """A theme with few sources is named from its most typical passages too."""
    members = draft.group.members
    typical = top(candidates.vectors[members] @ draft.direction, _PASSAGES_TO_NAME_BY)[len(draft.sources) :]
    passages = draft.sources + [index.passage(row) for row in candidates.rows[members[typical]].tolist()]
    return namer.name(passages, draft.terms, unit(draft.direction + subject.vector / 2))
