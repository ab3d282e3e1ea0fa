import pytest

from graphcrew import InputError
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.settings import Settings
from support.surveying import LEASES, write_documents


@pytest.fixture
def client(tmp_path):
    odd = {"flats/[a]*.md": "# Odd\n\nPets: yes", "elm.md": "# Other\n\nPets: no"}
    return KnowledgeClient(Settings.load(docs=write_documents(tmp_path / "docs", LEASES | odd)))


async def test_search_documents_gives_each_document_in_scope_its_own_best_passages_in_pages(client):
    seen, offset = [], 0
    while offset is not None:
        page = await client.call("search_documents", {"query": "pets", "limit": 4, "offset": offset})
        assert [each["document"] for each in page["sources"]] == [
            each["document"] for each in page["documents"]
        ]
        seen += [each["document"] for each in page["documents"]]
        offset = page["next_offset"]

    assert len(set(seen)) == len(seen) == page["total"] == 6
    outside = await client.call(
        "search_documents", {"names": ["shops/ash.md", "flats/oak.md"], "documents": "flats/"}
    )
    assert [each["document"] for each in outside["documents"]] == ["flats/oak.md"]


async def test_compare_documents_gives_both_sides_in_pages_and_keeps_to_its_scope(client):
    pair = {"first": "flats/elm.md", "second": "oak.md"}

    page = await client.call("compare_documents", {**pair, "limit": 2})

    assert (page["second"], len(page["changes"]), page["next_offset"]) == ("flats/oak.md", 2, 2)
    texts = {each["passage_id"]: each["text"] for each in page["sources"]}
    sides = [side for change in page["changes"] for side in (change["before"], change["after"]) if side]
    assert sides and all(side["quote"] in texts[side["passage_id"]] for side in sides)
    with pytest.raises(InputError, match="no document"):
        await client.call("compare_documents", {**pair, "documents": "shops/"})
