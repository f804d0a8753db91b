import pytest

from tests.support.builder import Shelf


def _quick(root, monkeypatch):
    shelf = Shelf(root / "library", monkeypatch)
    shelf.configure(ocr=False)
    return shelf


@pytest.fixture
def shelf(disk, monkeypatch):
    """A library on disk, with OCR turned off."""
    return _quick(disk, monkeypatch)


@pytest.fixture
def any_shelf(root, monkeypatch):
    return _quick(root, monkeypatch)


@pytest.fixture
def cores(new_core):
    """The settings for a new pair of Solr cores."""
    return {"solr_documents": new_core("documents"), "solr_pages": new_core("pages")}
