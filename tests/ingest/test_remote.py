"""Sources behind a URL: a real S3 server on loopback, and fsspec's own file systems."""

import json
import os
import shutil
import subprocess
import time
import zipfile
from importlib.util import find_spec

import fsspec
import pytest

from graphcrew.addresses import as_source
from graphcrew.errors import GraphcrewError, InputError
from graphcrew.ingest.roots import list_sources, read_source
from graphcrew.library import open_library
from graphcrew.settings import Settings
from support.commands import graphcrew_json
from support.forked import PATIENCE
from support.places import free_port, require

KEY, SECRET = "tester", "not-a-real-secret-1"


def listed(*sources):
    return list_sources([as_source(source) for source in sources], [], [], lambda path: False)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    require(shutil.which("weed") and find_spec("s3fs"), "needs SeaweedFS and the s3 extra")
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    users = [{"name": KEY, "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": users}))
    command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=8", "-volume.max=20", "-volume.preStopSeconds=0"]
    command += ["-s3", "-s3.config=s3.json", f"-s3.port={port}", f"-s3.port.grpc={free_port()}"]
    command += ["-s3.port.iceberg=0"]
    for part in ("master", "volume", "filer"):
        command += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE
        while "Start Seaweed S3" not in (said := (folder / "log").read_text()):
            assert server.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def bucket(endpoint, monkeypatch):
    """Yields the file system and a bucket's name."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    system, name = fsspec.filesystem("s3", skip_instance_cache=True), f"b{time.time_ns()}"
    system.mkdir(name)
    return system, name


def test_a_bucket_s_changes_are_found_by_its_tags(bucket, tmp_path):
    system, name = bucket
    files = {"a.md": b"One", "hr/b #1?.md": b"Two", "c.md": b"Old", "draft.md": b"", ".gitignore": b"draft*"}
    system.pipe({f"{name}/docs/{path}": data for path, data in files.items()} | {f"{name}/docs2/x.md": b"X"})
    url = f"s3://{name}/docs"
    before = {file.name: file for file in listed(f"{url}/").files}
    assert list(before) == ["a.md", "c.md", "hr/b #1?.md"]
    assert read_source("hr/b #1?.md", [url]) == before["hr/b #1?.md"].read() == b"Two"
    assert [file.name for file in listed(f"s3://{name}").files][-2:] == ["docs/hr/b #1?.md", "docs2/x.md"]

    system.pipe(f"{name}/docs/a.md", b"Uno")
    system.rm(f"{name}/docs/c.md")
    after = listed(url)
    assert {file.name: file.tag == before[file.name].tag for file in after.files} == {
        "a.md": False,
        "hr/b #1?.md": True,
    }
    assert not after.keeps("c.md", before["c.md"].tag)
    with pytest.raises(OSError, match="FileNotFound"):
        read_source("c.md", [url])

    (tmp_path / "x.md").write_text("Here")
    sources = [f"s3://{name}/docs2", f"{url}/a.md", tmp_path / "x.md"]
    read = {file.name: read_source(file.name, sources) for file in listed(*sources).files}
    assert read == {"a.md": b"Uno", "docs2/x.md": b"X", "x.md": b"Here"}


def test_a_bucket_is_indexed_searched_served_and_followed(bucket):
    system, name = bucket
    system.pipe({f"{name}/docs/crew.md": b"Maren Holt steers.", f"{name}/docs/old.md": b"Ivo Brandt cooks."})
    assert graphcrew_json("index", f"s3://{name}/docs")["documents"] == 2
    assert graphcrew_json("ask", "Who steers?")["citations"][0]["document"] == "crew.md"
    library = open_library(Settings.load())
    assert library.original("crew.md")[1] == b"Maren Holt steers."
    system.pipe(f"{name}/docs/crew.md", b"Laura Fenn steers.")
    system.rm(f"{name}/docs/old.md")
    with pytest.raises(InputError, match="has changed"):
        library.original("crew.md")
    assert str(library.refresh().changes) == "1 edited, 1 removed"
    assert library.original("crew.md")[1] == b"Laura Fenn steers."


def test_a_listing_that_is_cut_short_or_refused_is_an_error_with_no_key_in_it(bucket, monkeypatch):
    system, name = bucket
    system.pipe({f"{name}/docs/{number}.md": b"Words" for number in range(3)})
    pages = type(system)._iterdir

    async def cut_short(*given, **how):
        async for entry in pages(*given, **how):
            yield entry
            raise ConnectionResetError("The server went away")

    with monkeypatch.context() as patch:
        patch.setattr(type(system), "_iterdir", cut_short)
        with pytest.raises(GraphcrewError, match=r"can't be listed.*went away"):
            listed(f"s3://{name}/docs")
    with pytest.raises(InputError, match="no folder or file"):
        listed(f"s3://{name}/other")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    type(system).clear_instance_cache()
    with pytest.raises(InputError, match="can't be listed") as refused:
        listed(f"s3://{name}/docs")
    assert "wrong-secret" not in str(refused.value)


def test_a_remote_folder_that_fails_keeps_its_files(tmp_path, monkeypatch):
    system, top = fsspec.filesystem("memory"), f"/{tmp_path.name}"
    system.pipe({f"{top}/a.md": b"One", f"{top}/hr/b.md": b"Two", f"{top}/x::y.md": b"Three"})
    assert [file.read() for file in listed(f"memory:/{top}").files] == [b"One", b"Two"]
    real = type(system).ls

    def failing(self, path, **how):
        if path.endswith("hr"):
            raise TimeoutError
        return real(self, path, **how)

    monkeypatch.setattr(type(system), "ls", failing)
    listing = listed(f"memory:/{top}")
    assert [file.name for file in listing.files] == ["a.md"]
    assert listing.keeps("hr/b.md", "")


def test_a_chain_of_urls_reads_inside_an_archive_as_it_is_now(tmp_path):
    url = f"zip://::file://{tmp_path}/a.zip"
    for text in (b"One", b"Other"):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("docs/a.md", text)
        assert [(file.name, file.read()) for file in listed(url).files] == [("docs/a.md", text)]


@pytest.mark.parametrize(
    "url",
    [
        "ftp://ann:hunter2@127.0.0.1/docs",
        "s3://KEY:hunter2/x@bucket",
        "https://hunter2@127.0.0.1/a.pdf",
        "az://box/docs?sig=hunter2",
        "zip://::ftp://ann:hunter2@127.0.0.1/a.zip",
    ],
)
def test_an_address_with_a_credential_is_refused_without_showing_it(url):
    with pytest.raises(InputError, match="FSSPEC_") as refused:
        as_source(url)
    assert "hunter2" not in str(refused.value)


def test_an_unknown_kind_of_address_is_named():
    with pytest.raises(InputError, match="Protocol not known"):
        listed("s4://bucket")
