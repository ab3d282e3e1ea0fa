"""`graphcrew entities`, and the graph as GraphML."""

import json
from pathlib import Path

import networkx
from click.testing import CliRunner

from graphcrew.cli.main import graphcrew
from support.files import write_files

FILES = {
    "a.md": "The ferry is steered by Maren Holt for Bluebird & Sons.",
    "b.md": "We sued Oban Ferries in Tromvik.",
}


def run(*arguments):
    return CliRunner().invoke(graphcrew, [*arguments, "--docs", "docs"], catch_exceptions=False).stdout


def test_entities_are_listed_searched_shown_corrected_and_exported():
    write_files(Path("docs"), FILES)
    assert run("entities").endswith("4 of 4 entities.\n")
    assert [each["name"] for each in json.loads(run("entities", "list", "ferr", "--json"))["entities"]] == [
        "Oban Ferries"
    ]
    assert run("entities", "merge", "oban ferries", "Bluebird & Sons").startswith(
        "Correction 1: Oban Ferries is merged"
    )
    run("entities", "retype", "Tromvik", "port")
    run("entities", "hide", "Maren Holt")
    assert "Undid correction 3" in run("entities", "undo")
    assert len(json.loads(run("entities", "corrections", "--json"))) == 2
    assert "We sued Oban Ferries in Tromvik.\n  b.md, line 1" in run("entities", "show", "Bluebird & Sons")

    run("export", "out", "--format", "graphml")
    graph = networkx.read_graphml("out/graph.graphml")
    graph = networkx.relabel_nodes(graph, dict(graph.nodes(data="label")))
    assert networkx.shortest_path(graph, "Maren Holt", "Tromvik") == [
        "Maren Holt",
        "Bluebird & Sons",
        "Tromvik",
    ]
    assert graph.nodes["Tromvik"]["type"] == "PORT" and graph.nodes["Bluebird & Sons"]["passages"] == 2
    assert graph.edges["Tromvik", "Bluebird & Sons"]["document"] == "b.md"


def test_index_types_entities_and_a_first_search_does_not(entity_model):
    write_files(Path("docs"), FILES)
    run("search", "Who steers?")
    assert "PERSON" not in run("entities")
    CliRunner().invoke(graphcrew, ["index", "docs"], catch_exceptions=False)
    assert "Maren Holt" in run("entities", "--type", "person")
