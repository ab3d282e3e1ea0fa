"""Scans and images are read with the ocr extra, and name it without."""

import io
import subprocess
import sys

import pypdfium2 as pdfium
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from graphcrew.errors import install_command
from graphcrew.ingest.readers.contents import UnreadableError
from graphcrew.ingest.readers.formats import read_contents
from graphcrew.ingest.readers.pdf import ocr
from support.pdfs import cells, drawn, lines, lines_of, row
from support.places import require

FEES = [["Boat", "Length", "Fee"], ["Tern", "12", "40"], ["Fulmar", "18", "65"]]


def scan(page):
    """The top of the page, a little askew."""
    picture = pdfium.PdfDocument(drawn(page))[0].render(scale=2).to_pil()
    return picture.crop((0, 240, 800, 800)).rotate(1.5, Image.Resampling.BICUBIC, fillcolor="white")


def scanned_page(picture):
    return lambda canvas: canvas.drawImage(ImageReader(picture), 0, 300, 600, 420)


def saved(picture, kind="PNG", **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


@pytest.fixture
def without_extra(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.fixture
def with_extra():
    require(ocr.is_installed(), "needs the ocr extra")


@pytest.mark.usefixtures("without_extra")
def test_without_the_extra_an_image_names_it():
    with pytest.raises(UnreadableError, match=r"the ocr extra: .*rapidocr"):
        ocr.read_image(saved(scan([])))


@pytest.mark.usefixtures("without_extra")
def test_without_the_extra_scanned_pages_are_reported_and_the_others_read():
    picture = scanned_page(scan([]))
    data = drawn(lines(["The board met."]), [picture], [], [picture, (50, 700, "Exhibit 4")])
    contents = read_contents("a.pdf", data)
    assert [excerpt.text for excerpt in contents.bodies[0].excerpts] == ["The board met.", "Exhibit 4"]
    (problem,) = contents.problems
    assert problem.startswith("Left out page 2, 4:")
    assert f"{ocr.EXTRA}: {install_command('ocr')}" in problem


@pytest.mark.usefixtures("with_extra")
def test_a_scanned_page_keeps_its_rows_although_it_is_askew(monkeypatch):
    monkeypatch.setattr(ocr, "LONGEST_SIDE", 1000)
    data = drawn(lines(["The board met."]), [scanned_page(scan(cells(FEES, step=20)))])
    assert lines_of(data) == ["The board met.", *map(row, FEES)]


@pytest.mark.usefixtures("with_extra")
def test_a_photograph_is_turned_as_its_camera_says():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = scan(lines(["The ferry leaves at noon."])).rotate(90, expand=True)
    (body,) = ocr.read_image(saved(picture, "JPEG", exif=exif, quality=90)).bodies
    assert [excerpt.text for excerpt in body.excerpts] == ["The ferry leaves at noon."]


@pytest.mark.usefixtures("with_extra")
@pytest.mark.parametrize(("size", "cause"), [((14_000, 14_000), "too many pixels"), ((8, 8), "no text")])
def test_an_image_that_is_too_large_or_too_small_says_so(size, cause):
    with pytest.raises(UnreadableError, match=cause):
        ocr.read_image(saved(Image.new("1", size)))


@pytest.mark.usefixtures("with_extra")
@pytest.mark.parametrize("degrees", [90, 180])
def test_a_sheet_that_was_scanned_sideways_or_upside_down_is_turned(degrees):
    texts = ["The ferry leaves at noon.", "Dogs travel free of charge."]
    (body,) = ocr.read_image(saved(scan(lines(texts, step=30)).rotate(degrees, expand=True))).bodies
    assert [excerpt.text for excerpt in body.excerpts] == ["\n\n".join(texts)]


@pytest.mark.usefixtures("with_extra")
def test_telemetry_is_off_before_onnx_runtime_loads(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = """
import os, sys
from graphcrew.ingest.readers.pdf import ocr
def watch(event, of):
    if event == "import" and of[0].startswith("onnxruntime"):
        os._exit(7 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
sys.addaudithook(watch)
ocr._engine()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 7
