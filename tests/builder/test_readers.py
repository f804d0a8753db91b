"""The package readers, and the format numbers of the files that let a rerun go on."""

import json

import pytest

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.intake import readers
from tasks.builder.intake.moving import Mover
from tasks.builder.library import find_library
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.mets.document import Mets
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import parse_xml
from tasks.common.errors import BlockedError
from tasks.common.storage import locate
from tasks.common.storage.base import RECORDS
from tests.support.builder import ONE, tiff


class TitleFileReader:
    def takes(self, folder):
        return "title.txt" in folder.item_files

    def read(self, folder):
        package = folder.new_package()
        title = package.files["title.txt"].location.read_bytes().decode()
        package.mets = Mets(parse_xml(sample.mets_for(package.key, title)))
        return package


def test_another_reader_needs_only_a_place_in_the_list(builder, monkeypatch):
    monkeypatch.setattr(readers, "READERS", (TitleFileReader(), *readers.READERS))
    builder.send(ONE, {"1.tif": tiff(), "title.txt": b"Tide tables"})
    assert builder.poll().counts["loaded"] == 1
    assert [builder.show()[name] for name in ("title", "pages", "online")] == ["Tide tables", 1, True]


def test_a_journal_with_no_format_is_resumed_and_a_newer_one_is_refused(disk):
    library = find_library(BuilderSettings(), str(disk), locate)
    journal = LoadJournal(library, key_of(ONE), "fingerprint", ONE)
    journal.save()
    file = journal.folder / "journal.json"
    stored = json.loads(file.read_bytes())
    assert stored.pop("format") == 1

    file.write_bytes(json.dumps(stored).encode())
    assert LoadJournal(library, key_of(ONE), "fingerprint", ONE).notes == journal.notes

    file.write_bytes(b'{"format": 2}')
    with pytest.raises(BlockedError, match="newer stackroom"):
        LoadJournal(library, key_of(ONE), "fingerprint", ONE)


def test_the_intent_of_a_newer_release_is_left_alone(disk):
    (intent := disk / f"{RECORDS}/moves/1.json").write_bytes(b'{"format": 2}')
    with pytest.raises(BlockedError, match="newer stackroom"):
        Mover(disk, locate).recover()
    assert intent.exists()
