"""Global search: the best of many communities' passages within a token budget, with no model call."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...evidence import Passage, SearchResult, Theme
from ...filters import Filters
from ...index.arrays import Array, top
from ...index.snapshot import Index
from ...language.tokens import clip_to_tokens, count_tokens
from ..boosts import boosts_of, documents_meant
from ..excerpts import Excerpter
from ..question import Question, check_question
from .communities import Communities
from .grouping import Group, distinctive_terms, group_by_theme
from .naming import Namer, leading_part
from .selection import Pool, overview_pool, relevant_pool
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
_POOL_FOR_EACH_EXCERPT = 3
_OVERVIEW_SAMPLE = 400
_SUMMARY_TOKENS = 70
_PASSAGES_FOR_A_THEME = 4
_SPREAD = 0.2
_NEAR = 0.4
_OUTER_SHARE = 0.2
_PASSAGES_TO_NAME_BY = 8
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
    question, namer = Question(index, query), Namer(index)
    boosts = boosts_of(question)
    result.context = question.context(boosts.labels)
    # A broad question about one file, day or company is about nothing else.
    if (meant := documents_meant(boosts)).any():
        index, query = index.narrowed(meant), boosts.question.text
    subject = subject_of(index, query)
    size = _POOL_FOR_EACH_EXCERPT * max(max_tokens, EVIDENCE_TOKENS) // EXCERPT_TOKENS
    pool, wanted = relevant_pool(index, subject, size), THEMES
    if pool is None:
        # Also when nothing matches: the words may only be another language's way to ask for an overview.
        subject = replace(subject, words=[])
        pool, wanted = overview_pool(index, subject, max(size, _OVERVIEW_SAMPLE)), OVERVIEW_THEMES

    limit = min(limit or len(pool.rows), len(pool.rows))
    wanted = min(wanted, min(limit, max_tokens // _SHORTEST_EXCERPT) // _PASSAGES_FOR_A_THEME + 1)
    groups = group_by_theme(index, pool, community_level, wanted)
    drafts = [_draft(index, pool, group, max_tokens) for group in groups]
    _fill(index, subject, pool, drafts, max_tokens, limit)
    drafts = [draft for draft in drafts if draft.sources]
    for draft in drafts:
        draft.name = draft.name or _name(namer, index, subject, pool, draft)
    counted = list(zip(drafts, _documents(index, subject, pool, drafts), strict=True))
    if not subject.words:
        counted.sort(key=lambda pair: -_prominence(*pair))
    for draft, documents in counted:
        ids = [source.passage_id for source in draft.sources]
        theme = Theme(name=draft.name, documents=documents, passage_ids=ids, summary=draft.summary)
        result.context.themes.append(theme)
        result.sources += draft.sources
    return result


def _draft(index: Index, pool: Pool, group: Group, max_tokens: int) -> _Draft:
    members = group.members
    direction = unit(pool.relevance[members] @ pool.vectors[members]).astype(np.float32)
    title, summary = Communities(index).report(group.community)
    summary = clip_to_tokens(summary, _SUMMARY_TOKENS * max_tokens // EVIDENCE_TOKENS)
    terms = distinctive_terms(index, pool.rows[members[:_PASSAGES_FOR_TERMS]])
    return _Draft(group, direction, terms, title, summary)


def _fill(index: Index, subject: Subject, pool: Pool, drafts: list[_Draft], tokens: int, limit: int) -> None:
    """Take passages one by one. Each lowers the worth of the others from its work and its theme."""
    excerpter = Excerpter(
        {term: weight * index.lexicon.idf(term) for term, weight in subject.weights.items()}
    )
    relevance = pool.relevance if subject.words else _typicality(pool, drafts)
    theme_of = np.zeros(len(pool.rows), np.int64)
    for number, draft in enumerate(drafts):
        theme_of[draft.group.members] = number
    # Excerpts shrink with a small budget, and grow when there are few passages to share a large one.
    share = max(min(EXCERPT_TOKENS, tokens // 10), tokens * 2 // 3 // limit, _SHORTEST_EXCERPT)
    left_after_leaders = tokens * (1 - LEADING_SHARE)
    from_work, from_theme = np.zeros((2, len(pool.rows)))
    waiting = np.ones(len(pool.rows), bool)
    taken = 0
    while waiting.any() and taken < limit and (tokens >= _SHORTEST_EXCERPT or not taken):
        crowding = 1 + CROWDED_WORK * np.log1p(from_work) + CROWDED_THEME * np.log1p(from_theme)
        place = int(np.where(waiting, relevance / crowding, -1).argmax())
        waiting[place] = False
        draft = drafts[theme_of[place]]
        passage = index.passage(int(pool.rows[place]), round(float(relevance[place]), 4))
        size = share * (2 if subject.words and tokens > left_after_leaders else 1)
        text = excerpter.excerpt(passage.text, draft.terms, min(size, tokens))
        if text is None:
            continue
        shown = f"{passage.title or passage.document} {text}"
        # The budget also holds for callers who reckon four characters to a token.
        cost = _FRAME_TOKENS + max(count_tokens(shown), len(shown) // 4)
        if not draft.sources:
            cost += _FRAME_TOKENS + count_tokens(draft.summary)
        if cost > tokens and taken:
            break
        passage.text = text if cost <= tokens else clip_to_tokens(text, tokens)
        draft.sources.append(passage)
        tokens -= cost
        taken += 1
        from_work += pool.works == pool.works[place]
        from_theme += theme_of == theme_of[place]


def _typicality(pool: Pool, drafts: list[_Draft]) -> Array:
    """For a question about everything, a passage matters as far as it stands for its theme."""
    relevance = pool.relevance.copy()
    for draft in drafts:
        members = draft.group.members
        likeness = (pool.vectors[members] @ draft.direction).clip(min=0.01)
        relevance[members] *= np.sqrt(likeness / likeness.max())
    return np.asarray(relevance / relevance.max())


def _prominence(draft: _Draft, documents: int) -> float:
    """In an overview, the main themes are those whose best passages sum up, and that are widespread."""
    return float(np.mean([source.score for source in draft.sources[:2]]) * documents**_SPREAD)


def _name(namer: Namer, index: Index, subject: Subject, pool: Pool, draft: _Draft) -> str:
    """A theme with few sources is named from its most typical passages too."""
    members = draft.group.members
    typical = top(pool.vectors[members] @ draft.direction, _PASSAGES_TO_NAME_BY)[len(draft.sources) :]
    passages = draft.sources + [index.passage(row) for row in pool.rows[members[typical]].tolist()]
    return namer.name(passages, draft.terms, unit(draft.direction + subject.vector / 2))


def _documents(index: Index, subject: Subject, pool: Pool, drafts: list[_Draft]) -> list[int]:
    """How many documents speak to each theme: with a passage in it, near it in meaning, or naming it.

    Only passages on the question count. An overview's pool is a sample, and its count is of a larger one.
    """
    rows = pool.rows if subject.words else np.union1d(pool.rows, index.lexicon.sample)
    vectors = index.analyses(rows).vectors
    directions = np.array([draft.direction for draft in drafts]).T
    # The cosine of each centred vector, without making a centred copy of the whole index.
    lengths = np.sqrt((1 - 2 * (vectors @ pool.centre) + pool.centre @ pool.centre).clip(min=1e-9))
    nearness = (vectors @ directions - pool.centre @ directions).T / lengths
    counts = []
    for draft, near in zip(drafts, nearness, strict=True):
        own = np.isin(rows, pool.rows[draft.group.members])
        speaks = own | (near >= min(np.quantile(near[own], _OUTER_SHARE), _NEAR))
        if (entity := index.graph.find(leading_part(draft.name))) is not None:
            speaks |= np.isin(rows, index.graph.holders([entity]))
        counts.append(len(np.unique(index.document_numbers[rows[speaks & index.lexicon.inside[rows]]])))
    return counts
