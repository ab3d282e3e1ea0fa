"""Saying which of several things of one name a passage means, in a way that can be taken back.

The passage is then found by a key of its own for that name and that meaning, which is an alias of the
entity meant. So a scope that holds only this passage shows the name as it is written here.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .corrections import Correction
from .keys import key_of_name, text_key
from .records import Mention, Relation

# Why a passage is taken to mean it: a person said so; other passages give the name in full; or its
# documents have nothing to do with the others of that name, which is too unsure to keep search from them.
BY_HAND, JOINED, SHARED = 1, 2, 3
# A passage's key has this many bits for its namesakes. The others depend on its content alone.
TAG_BITS = 24


class Graph(NamedTuple):
    """One passage's part of the graph."""

    mentions: list[Mention]
    relations: list[Relation]


class Meaning(NamedTuple):
    entity: int
    basis: int
    title: str = ""  # For an entity that no text names so. Only give it where all who read here may see it.


def meaning(graph: Graph, key: int, meant: Meaning) -> Graph:
    """With the name, and its short forms, standing for that. What has a meaning already keeps it."""
    own = [
        each
        for each in graph.mentions
        if key in (each.key, each.short_for)
        and not each.basis
        and (meant.basis == BY_HAND or not each.short_for)
    ]
    if not any(each.uses or each.about for each in own):
        return graph
    namesake = text_key(f"{key} {meant.entity}")
    mentions = [
        each._replace(namesake=namesake, split_from=key, basis=meant.basis) if each in own else each
        for each in graph.mentions
    ]
    spelling = min(own, key=lambda each: each.key != key).spelling
    added = [Mention(namesake, spelling, sure=1, alias_of=meant.entity)]
    added += [Mention(meant.entity, meant.title, sure=1)] if meant.title else []
    before = own[0].link
    is_left = any(each.link == before and each.uses for each in mentions)
    return Graph(
        mentions + [each._replace(split_from=key, basis=meant.basis) for each in added],
        graph.relations if is_left else _renamed(graph.relations, {before: namesake}),
    )


def without_meanings(graph: Graph, keys: Collection[int], bases: Collection[int]) -> Graph:
    """As it was analysed, as far as these names go, where they were given a meaning on these grounds."""
    mentions, before = [], dict[int, int]()
    for each in graph.mentions:
        if each.split_from not in keys or each.basis not in bases:
            mentions.append(each)
        elif each.namesake:
            mentions.append(each._replace(namesake=0, split_from=0, basis=0))
            before.setdefault(each.namesake, mentions[-1].link)
    return Graph(mentions, _renamed(graph.relations, before))


def split_by_hand(graph: Graph, splits: Iterable[Correction]) -> Graph:
    for split in splits:
        for key in split_keys(split):
            graph = meaning(graph, key, Meaning(key_of_name(split.to), BY_HAND, split.to))
    return graph


def split_keys(split: Correction) -> list[int]:
    return list(map(key_of_name, [split.name, *split.aliases]))


def tag_of(mentions: Sequence[Mention]) -> int:
    """For the passage's key, so that search structures notice a change of meaning."""
    meant = sorted((each.link, each.basis) for each in mentions if each.basis)
    return text_key(str(meant)) % 2**TAG_BITS if meant else 0


def _renamed(relations: list[Relation], keys: dict[int, int]) -> list[Relation]:
    return [
        each._replace(source=keys.get(each.source, each.source), target=keys.get(each.target, each.target))
        for each in relations
    ]
