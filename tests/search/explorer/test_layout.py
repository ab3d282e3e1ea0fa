import numpy as np
import pytest

from graphcrew.ingest.graph.communities import Network, cluster
from graphcrew.search.explorer.layout import Links, lay_out, radius


def graph(seed, entities, links, circles=8):
    """Mentions fall off as in real text, and most links stay within one of some circles."""
    chance = np.random.default_rng(seed)
    mentions = np.sort(chance.zipf(2, entities).clip(max=500))[::-1]
    source = (chance.random(links) ** 2 * entities).astype(np.int64)
    target = (source + circles * chance.integers(1, 60, links) + (chance.random(links) < 0.05)) % entities
    ties = Links(source, target, chance.random(links) + 0.1).between(np.arange(entities))
    return mentions, cluster(Network(mentions, np.arange(entities) // 3, *ties)), ties


@pytest.mark.parametrize(
    ("entities", "links"),
    [(1, 0), (2, 1), (3, 0), (40, 30), (300, 900), (1200, 0), (1200, 500), (2000, 8000)],
)
def test_no_entity_covers_another_and_little_room_is_wasted(entities, links):
    mentions, levels, ties = graph(entities, entities, links, circles=2)

    places, radii = lay_out(mentions, levels, ties), radius(mentions)

    apart = abs(places[:, None] - places) / (radii[:, None] + radii)
    np.fill_diagonal(apart, 1)
    assert apart.min() > 0.95
    assert np.ptp(places.real) * np.ptp(places.imag) < 60 * (radii**2).sum()


def test_linked_entities_lie_close_and_the_picture_is_the_same_each_time():
    mentions, levels, ties = graph(1, 1000, 3000)

    places = lay_out(mentions, levels, ties)

    linked = np.median(abs(places[ties.source] - places[ties.target]))
    assert linked < 0.5 * np.median(abs(places[:, None] - places))
    assert (lay_out(mentions, levels, ties) == places).all()
