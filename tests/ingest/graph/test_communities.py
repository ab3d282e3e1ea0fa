import json
from itertools import combinations

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.microsoft_graphrag.quoted_reports import community_tables
from graphcrew.microsoft_graphrag.tables import SCHEMAS


def clustered(passages):
    """Each passage is a list of names; names in one passage are related."""
    units, weights = {}, {}
    for number, names in enumerate(passages):
        for name in sorted(set(names)):
            units.setdefault(name, []).append(f"passage {number}")
        for pair in combinations(sorted(set(names)), 2):
            weights[pair] = weights.get(pair, 0) + 1
    entities = [
        {"id": name, "title": name, "description": f"{name} is here.", "text_unit_ids": ids}
        for name, ids in units.items()
    ]
    relationships = [
        {"id": f"{a}+{b}", "source": a, "target": b, "weight": w} for (a, b), w in weights.items()
    ]
    communities, reports = community_tables(
        pa.Table.from_pylist(entities, SCHEMAS["entities"]),
        pa.Table.from_pylist(relationships, SCHEMAS["relationships"]),
    )
    assert set(communities.column_names) == set(SCHEMAS["communities"].names)
    assert set(reports.column_names) == set(SCHEMAS["community_reports"].names)
    return communities.to_pylist(), reports.to_pylist()


def test_teams_islands_and_loners_each_get_a_community():
    passages = [["Ann", "Bo", "Cy"]] * 3 + [["Di", "Ed", "Flo"]] * 3 + [["Cy", "Di"], ["Ann", "Guest"]]
    communities, reports = clustered([*passages, ["Isle", "Bay"], ["Hermit"]])

    assert sorted(sorted(one["entity_ids"]) for one in communities) == [
        ["Ann", "Bo", "Cy", "Guest"],
        ["Bay", "Isle"],
        ["Di", "Ed", "Flo"],
        ["Hermit"],
    ]
    assert (reports[0]["title"], reports[0]["summary"]) == ("Ann, Cy, Bo", "Ann is here.")
    assert json.loads(reports[0]["full_content_json"])["findings"] == reports[0]["findings"]


def test_a_large_community_is_split_into_a_deeper_level():
    teams = [[f"{team}.{member}" for member in range(6)] for team in range(300)]
    ring = [[team[0], following[1]] for team, following in zip(teams, teams[1:] + teams[:1], strict=True)]
    communities, _ = clustered(teams * 2 + ring * 4)

    by_number = {one["community"]: one for one in communities}
    split = [one for one in communities if one["children"]]
    assert split
    for parent in split:
        children = [by_number[number] for number in parent["children"]]
        assert {(child["parent"], child["level"]) for child in children} == {
            (parent["community"], parent["level"] + 1)
        }
        assert sorted(name for child in children for name in child["entity_ids"]) == sorted(
            parent["entity_ids"]
        )


def test_a_large_clique_ends():
    communities, _ = clustered([[f"name {n}" for n in range(60)]] * 2)
    assert sum(one["size"] for one in communities if one["level"] == 0) == 60


@given(st.lists(st.lists(st.integers(0, 60).map(str), max_size=6), max_size=60))
def test_every_entity_is_in_one_top_community_and_the_result_repeats(passages):
    communities, reports = clustered(passages)

    top = [name for one in communities if one["level"] == 0 for name in one["entity_ids"]]
    assert sorted(top) == sorted({name for names in passages for name in names})
    assert len({one["id"] for one in communities}) == len(reports)
    for one in communities:
        members = set(one["entity_ids"])
        assert all(members.issuperset(link.split("+")) for link in one["relationship_ids"])
        assert set(one["text_unit_ids"]) == {
            f"passage {n}" for n, names in enumerate(passages) if members & set(names)
        }
    assert clustered(passages) == (communities, reports)
