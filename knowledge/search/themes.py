"""Global search: the best of many communities' passages within a token budget, with no model call."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...evidence import Passage, SearchResult, Theme
from ...language.tokens import clip_to_tokens, count_tokens
from ...models.embedding import embed
from ..arrays import Array
from ..index import Index
from .excerpts import Excerpter
from .grouping import Group, group_by_theme
from .naming import Namer
from .pool import Pool, overview_pool, relevant_pool, unit
from .question import check_question, search_context
from .subject import Subject, subject_of

EVIDENCE_TOKENS = 8_000
THEMES = 7
EXCERPT_TOKENS = 170
LEADING_PASSAGES = 3
SAME_WORK = 0.15
SAME_THEME = 0.1

_SHORTEST_EXCERPT = 40
_POOL_FOR_EACH_EXCERPT = 3
_OVERVIEW_SAMPLE = 600
_SUMMARY_TOKENS = 70
_PASSAGES_TO_NAME_BY = 12
_FRAME_TOKENS = 12  # A passage's number and tags in a prompt, or a theme's name.


@dataclass
class _Theme:
    group: Group
    direction: Array
    name: str = ""
    summary: str = ""
    sources: list[Passage] = field(default_factory=list)


def global_search(
    index: Index,
    query: str,
    community_level: int | None = None,
    max_tokens: int = EVIDENCE_TOKENS,
    limit: int | None = None,
) -> SearchResult:
    """Evidence for a broad question, grouped by theme. A source's text may be an excerpt of its passage."""
    check_question(query)
    result = SearchResult(query=query, search_type="global", context=search_context(index, query))
    subject = subject_of(index, query)
    size = _POOL_FOR_EACH_EXCERPT * max(max_tokens, EVIDENCE_TOKENS) // EXCERPT_TOKENS
    pool = (
        relevant_pool(index, subject, size)
        if subject.text
        else overview_pool(index, max(size, _OVERVIEW_SAMPLE))
    )
    if not len(pool.rows):
        return result

    groups = group_by_theme(index.themes, pool, community_level, THEMES)
    themes = [_theme(index, pool, group, max_tokens) for group in groups]
    if not subject.text:
        pool = replace(pool, relevance=_typicality(pool, themes))
    _fill(index, subject, pool, themes, max_tokens, limit or len(pool.rows))

    namer = Namer(index)
    for theme in themes:
        if theme.sources:
            members = theme.group.members
            best = members[np.argsort(-pool.relevance[members], kind="stable")[:_PASSAGES_TO_NAME_BY]]
            name = theme.name or namer.name(
                [index.passage(row) for row in pool.rows[best].tolist()], theme.direction
            )
            documents = len(np.unique(index.document_numbers[pool.rows[members]]))
            ids = [source.passage_id for source in theme.sources]
            result.context.themes.append(
                Theme(name=name, documents=documents, passage_ids=ids, summary=theme.summary)
            )
            result.sources += theme.sources
    return result


def _theme(index: Index, pool: Pool, group: Group, max_tokens: int) -> _Theme:
    theme = _Theme(group, unit(pool.relevance[group.members] @ pool.vectors[group.members]))
    if group.report is not None:
        theme.name = index.themes.titles[group.report].as_py()
        summary = index.themes.summaries[group.report].as_py()
        theme.summary = clip_to_tokens(summary, _SUMMARY_TOKENS * max_tokens // EVIDENCE_TOKENS)
    return theme


def _typicality(pool: Pool, themes: list[_Theme]) -> Array:
    """For a question about everything, a passage matters as it stands for its theme, and as that is large."""
    relevance = np.zeros(len(pool.rows))
    for theme in themes:
        members = theme.group.members
        likeness = (pool.vectors[members] @ theme.direction).clip(min=0.01)
        relevance[members] = likeness / likeness.max() * len(members) ** 0.1
    return np.asarray(relevance / relevance.max())


def _fill(index: Index, subject: Subject, pool: Pool, themes: list[_Theme], tokens: int, limit: int) -> None:
    """Take passages one by one. Each lowers the worth of the others from its work and its theme."""
    excerpter = Excerpter(
        {term: weight * index.lexicon.idf(term) for term, weight in subject.weights.items()}
    )
    asked = embed([subject.text])[0]
    works = index.themes.works[pool.rows]
    theme_of = np.zeros(len(pool.rows), np.int64)
    for number, theme in enumerate(themes):
        theme_of[theme.group.members] = number
    share = max(min(EXCERPT_TOKENS, tokens // 10), tokens // min(len(pool.rows), limit), _SHORTEST_EXCERPT)
    from_work, from_theme = np.zeros((2, len(pool.rows)))
    waiting = np.ones(len(pool.rows), bool)
    taken = 0
    while waiting.any() and taken < limit and (tokens >= _SHORTEST_EXCERPT or not taken):
        worth = pool.relevance / (1 + SAME_WORK * np.log1p(from_work) + SAME_THEME * np.log1p(from_theme))
        place = int(np.where(waiting, worth, -1).argmax())
        waiting[place] = False
        theme = themes[theme_of[place]]
        passage = index.passage(int(pool.rows[place]), round(float(pool.relevance[place]), 4))
        frame = _FRAME_TOKENS + count_tokens(passage.title or passage.document)
        if not theme.sources:
            frame += _FRAME_TOKENS + count_tokens(theme.summary)
        size = share * (2 if subject.text and taken < LEADING_PASSAGES else 1)
        text = excerpter.excerpt(passage.text, unit(asked + theme.direction / 2), min(size, tokens))
        if text is None:
            continue
        if count_tokens(text) + frame > tokens:
            if taken:
                break
            text = clip_to_tokens(text, tokens)
        theme.sources.append(passage.model_copy(update={"text": text}))
        tokens -= count_tokens(text) + frame
        taken += 1
        from_work += works == works[place]
        from_theme += theme_of == theme_of[place]
