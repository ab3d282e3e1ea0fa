import pytest

from graphcrew.language.editions import edition_of


def are_editions(one, other):
    """Each is a path, or a path and a title after a bar."""
    a, b = (
        edition_of(path, title or path.rpartition("/")[2].rpartition(".")[0])
        for path, _, title in (each.partition("|") for each in (one, other))
    )
    return a.folder == b.folder and bool((a.name and a.name == b.name) or (a.title and a.title == b.title))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Boots_v2.docx|Boots", "boots V3 FINAL.pdf|Boots and hats"),
        ("BootPolicyV2.docx", "Copy of boot policy (1).docx"),
        ("2030/Q4/sales.md", "2031/Q1/sales.md"),
        ("2030/04/09/sales.md", "2031/05/10/sales.md"),
        ("Protokoll 03.04.2031.docx", "Protokoll 12. Mai 2031.docx"),
        ("2031-03-04.md|Council, 4 March", "2031-04-09.md|Council, 9 April"),
        ("terms-2027.md|Terms of hire", "terms-of-hire.md|Terms of hire"),
        ("release-4-17.html|Release 4.17", "release-4-18.html|Release 4.18"),
        ("pump Rev A.pdf", "pump rev-C.pdf"),
        ("DRAFT boots.docx", "FINAL_boots.docx"),
        ("Updated boot policy.pdf", "Boot policy.pdf"),
        ("old_rota.md|Rota", "new_rota.md|Rota"),
        ("Preise_alt.txt", "Preise_neu.txt"),
        ("anciens/tarifs.md", "tarifs nouveau.md"),
        ("horario_borrador.md", "horario_definitivo.md"),
        ("docs/old/api.md", "docs/v2/api.md"),
        ("rules/older versions/bylaws.1.3.txt", "rules/bylaws.txt"),
        ("versions/bylaws-1.9.txt", "versions/bylaws-1.10.txt"),
    ],
)
def test_names_that_differ_by_a_date_or_version_are_one_series(one, other):
    assert are_editions(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("acme.md|Lease", "beta.md|Lease"),
        ("flat-1/lease.md", "flat-2/lease.md"),
        ("rfc-2616.txt|Hypertext", "rfc-5321.txt|Mail"),
        ("appendix-a.md", "appendix-b.md"),
        ("past clients/lease.md", "lease.md"),
        ("old town.md", "new town.md"),
        ("2031-03-04.md|Dredging", "2031-04-09.md|Painting"),
    ],
)
def test_names_of_different_things_are_not(one, other):
    assert not are_editions(one, other)


def test_versions_sort_as_numbers():
    versions = [
        edition_of(f"a_{mark}.md", "").version for mark in ("x", "v0.9", "v1", "rev 1.2", "v1.10", "v10")
    ]
    assert versions == sorted(set(versions))
