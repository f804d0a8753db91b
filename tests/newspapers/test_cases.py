"""The scenarios of SIP Generation Fairfax, through its own flags."""

import hashlib
import json
import shutil
from urllib.parse import unquote

import pytest

from tasks.common.storage import locate
from tasks.newspapers.packaging.sip.placeholder import PAGE_UNAVAILABLE
from tests.support import SHARED
from tests.support.commands import stackroom
from tests.support.library import names, sips, versions
from tests.support.schemas import assert_valid_mets

CASES = sorted(folder.name for folder in SHARED.glob("newspapers/cases/*"))


def base_names(paths):
    return [path.rpartition("/")[2] for path in paths]


def described(path, destination, sip):
    state, has_mets = sip.state, (sip.folder / "content/mets.xml").exists()
    keys = {"mmsid": "objectIdentifierValue", "entity_type": "IEEntityType", "access": "policyId"}
    terms = {"title": "title", "dc_date": "date", "dc_available": "available", "dc_coverage": "coverage"}
    files = [unquote(name) for name in sip.order] if has_mets else []
    gaps = [exception for exception in state["exceptions"] if exception["type"] == "MISSING_SEQUENCE_FILES"]
    return {
        "type": state["type"],
        "edition": state["currentEdition"],
        "destination": destination,
        "folder": path,
        **{field: sip.keys(key)[0] if has_mets else None for field, key in keys.items()},
        **{field: sip.dc(term) if has_mets else None for field, term in terms.items()},
        "files": files,
        "labels": sip.keys("label") if has_mets else [],
        "replaced": [name for name in files if sip.streams[name] == PAGE_UNAVAILABLE],
        "after_gap": [name for exception in gaps for name in base_names(exception["files"])],
        "exceptions": sip.exceptions,
        "invalid": sorted(base_names(state["invalidFiles"])),
        "ignored": sorted(base_names(state["ignoredFiles"])),
        "unrecognised": sorted(base_names(state["unrecognizedFiles"])),
        "thumbnail_page": any(name.endswith("_thumbnail_page.jpeg") for name in names(sip.folder)),
    }


def test_all_twenty_cases_are_there(shared):
    assert len(CASES) == 20


@pytest.mark.parametrize("case", CASES or ["absent"])
def test_a_case_gives_its_expected_sips(shared, disk, tmp_path, case):
    folder = shutil.copytree(shared / "newspapers/cases" / case, tmp_path / "case")
    ready, review = disk / "ready", disk / "review"
    expected = json.loads((folder / "expected.json").read_text())
    before = versions(locate(folder)), sorted(folder.rglob("*"))
    stackroom(
        *("fairfax", "--readyForIngestion", "-c", "-s", folder / "input", "-r", review),
        *("-b", expected["date"], "-e", expected["date"], "--spreadsheet", folder / "parameters.json"),
        f"--targetForIngestionFolder={ready}",
        f"--forIngestionProcessingTypes={','.join(expected['types'])}",
        f"--forIngestionProcessingRules={','.join(expected['rules'])}",
        f"--forIngestionProcessingOptions={','.join(expected['options'])}",
    )
    made = [(path, "ready", sip) for path, sip in sips(ready).items()]
    made += [
        (path.partition("/")[2], f"for-review/{path.partition('/')[0]}", sip)
        for path, sip in sips(review).items()
    ]
    assert [described(*item) for item in sorted(made, key=lambda item: item[:2])] == expected["sips"]
    set_aside = [name for name in names(review) if name.startswith(("IGNORED/", "INVALID/", "UNRECOGNIZED/"))]
    assert set_aside == expected["set_aside"]
    assert (versions(locate(folder)), sorted(folder.rglob("*"))) == before
    for _, _, sip in made:
        if streams := sip.streams:
            assert_valid_mets(sip)
            held = [streams.pop(unquote(name)) for name in sip.order]
            assert not streams
            assert sip.keys("fixityValue") == [hashlib.md5(data).hexdigest() for data in held]
            assert sip.keys("fileSizeBytes") == [str(len(data)) for data in held]
