"""A collection works only in its known folders, and loses nothing from them."""

import os
import shutil
from itertools import combinations
from pathlib import Path

import pytest

from tests.support.commands import stackroom
from tests.support.deciding import decide
from tests.support.library import BUGLE, DAY, Library, contents, names, page, pages, pdf, put, sips
from tests.support.mounts import copy_folder, every_file, move_folder, second_mount, unmounted, unseen_writers

pytestmark = pytest.mark.slow

ROLES = "sorted", "ready", "review", "filed"
MARCH = "--from=2021-03-01", "--to=2021-03-31", "--yes"


def filed_once(library):
    library.deliver(pages(1, 2))
    library.run()
    library.ingest()
    library.do("file", "--move")
    return library


def states(*flags, status=0):
    return {
        row["role"]: row["state"]
        for row in stackroom("folders", "--json", *flags, status=status).summary["rows"]
    }


def fixity():
    return stackroom("components", "run", "fixity", "--json").counts


def test_a_first_run_needs_no_step_and_its_folders_are_known_from_then_on(any_library):
    assert states(*any_library.flags()) == dict.fromkeys(ROLES, "new")
    assert every_file(any_library.ready) == {}
    filed_once(any_library)
    assert states() == dict.fromkeys(ROLES, "known")


def test_an_emptied_root_stops_the_run_before_anything_is_written(any_library):
    library = filed_once(any_library)
    library.deliver(pages(1, 2, day="20210306"))
    for role in ROLES:
        with unmounted(getattr(library, role)):
            before = every_file(library.root)
            error = library.run("--move", *library.flags("filed"), status=2).summary
            assert f"The {role} folder {getattr(library, role)} is empty." == error["message"]
            assert f"stackroom folders adopt {role}" in error["remedy"]
            assert (states(status=1)[role], every_file(library.root)) == ("empty", before)
    assert library.run().counts["sips_made_ready"] == 1


def test_a_root_that_goes_away_during_a_run_stops_it(library, monkeypatch):
    from flows.newspapers.daily import filing

    filed_once(library).deliver(pages(1, day="20210306"))
    library.run()
    library.ingest()
    file_sip = filing.file_sip

    def drop_the_mount_first(*arguments):
        library.filed.rename_to(library.root / "unmounted")
        return file_sip(*arguments)

    monkeypatch.setattr(filing, "file_sip", drop_the_mount_first)
    assert "went away during the run" in library.do("file", "--move", status=1).out
    assert len(sips(library.ready)) == 1


@pytest.mark.parametrize("kept_apart", [False, True])
def test_with_the_record_gone_an_ingested_issue_is_still_not_made_again(any_library, monkeypatch, kept_apart):
    library, role = any_library, "records" if kept_apart else "ready"
    if kept_apart:
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__RECORDS", str(library.root / "records"))
    library.deliver(pages(1, 2))
    library.run()
    for folder in ("ready", "records"):
        (library.root / folder).delete_tree()
    library.run(status=2)
    library.adopt(*{"ready", role})
    assert (library.run().counts["sips_unchanged"], sips(library.ready), sips(library.review)) == (1, {}, {})


@pytest.mark.parametrize("lost", ["sorted", "its days", "the record"])
def test_a_late_page_never_goes_as_the_whole_issue(any_library, lost):
    library, move = any_library, ["--move"] * (lost == "the record")
    library.deliver(pages(2, 3, 4))
    library.run(*move)
    library.do("clean-ftp", *MARCH)
    gone = {"sorted": library.sorted, "its days": library.sorted / DAY}
    gone.get(lost, library.ready / ".stackroom/issues").delete_tree()
    library.deliver(page(1))
    if lost == "sorted":
        library.run(status=2)
        library.adopt("sorted")
    for _ in range(2):
        assert "3 pages left the sorted folder" in library.run(*move).out
        assert (sips(library.ready), library.only_review()[1].order) == ({}, pages(1, 2, 3, 4))
    decide("approve")
    assert library.run(*move).counts["sips_made_for_review"] == 0
    assert (sips(library.ready)[BUGLE].order, sips(library.review)) == (pages(1, 2, 3, 4), {})


def test_a_page_that_was_taken_out_of_sorted_on_purpose_can_be_left_out(library):
    put(library.issue, pages(1, 2, 9))
    library.do("package")
    (library.issue / page(9)).delete()
    library.do("package")
    decide("leave-out", f"--file={page(9)}")
    assert sips(library.ready)[BUGLE].order == pages(1, 2)
    assert pdf(page(9)) in contents(library.review).values()


@pytest.mark.parametrize("pair", list(combinations(("ftp", *ROLES), 2)), ids="=".join)
@pytest.mark.parametrize("how", ["the same path", "a link", "a second mount"])
def test_two_roles_may_not_be_one_folder(library, pair, how, request):
    one, other = (getattr(library, role) for role in pair)
    one.make_folder()
    library.deliver(pages(1, 2))
    if how == "a link":
        os.symlink(one.path, other.path)
    elif how == "a second mount":
        second_mount(request, one.path, other.path)
    else:
        setattr(library, pair[1], one)
    before = every_file(library.root)
    assert "a folder of its own" in library.run("--move", *library.flags("filed"), status=2).err
    assert every_file(library.root) == before


def test_two_roles_may_not_be_one_prefix(s3):
    library = Library(s3)
    assert "is also the" in library.run(f"--review={library.ready}/", status=2).err


@pytest.mark.parametrize("role", ["ready", "filed", "sorted"])
def test_a_folder_of_ours_is_not_emptied_as_ftp_by_a_command_that_does_not_name_it(any_library, role):
    library = filed_once(any_library)
    before, other = contents(getattr(library, role)), Library(library.root / "other")
    other.ftp = getattr(library, role)
    assert f"is the {role} folder of newspapers" in other.do("sort", "--move", status=2).err
    command = "newspapers", "clean-ftp", f"--ftp={other.ftp}", *MARCH, "--even-without-copy"
    stackroom(*command, status=2)
    assert contents(getattr(library, role)) == before


def test_sorting_never_takes_a_sip_apart(library):
    before = contents(filed_once(library).filed)
    library.do("sort", "--move", f"--ftp={library.filed}/newspaper")
    assert contents(library.filed) == before


@pytest.mark.parametrize(
    "layout",
    [{"ready": "filed"}, {"filed": "ready"}, {"review": "sorted"}, dict.fromkeys(ROLES, "ftp")],
    ids=["ready in filed", "filed in ready", "review in sorted", "all in ftp"],
)
def test_sound_nested_layouts_work(root, layout):
    library = Library(root, **{inner: root / outer for inner, outer in layout.items()})
    library.deliver([*pages(1, 2), *pages(1, 3, day="20210306")])
    for expected in (1, 0):
        assert library.run("--move").counts["sips_made_ready"] == expected
        library.ingest()
        assert library.do("file", "--move").counts["filed"] == expected
    [filed] = sips(library.filed / "newspaper").values()
    assert (list(filed.streams), list(library.only_review()[1].streams)) == (
        pages(1, 2),
        pages(1, 3, day="20210306"),
    )


def test_filed_may_be_a_second_mount_of_a_folder_in_ready(library, request):
    (library.ready / "ingested").make_folder()
    second_mount(request, f"{library.ready}/ingested", library.filed.path)
    filed_once(library)
    assert library.do("file", "--move").counts["found"] == 0
    assert [list(sip.streams) for sip in sips(library.filed).values()] == [pages(1, 2)]


def test_filed_may_not_be_a_second_mount_of_a_folder_that_rosetta_watches(library, request):
    library.deliver(page(1))
    library.run()
    second_mount(request, f"{library.ready}/newspaper", library.filed.path)
    assert "keeps its own" in library.do("file", "--move", status=2).err


@pytest.mark.parametrize("one_ledger", [True, False])
def test_two_publishers_share_ready_review_and_filed(root, monkeypatch, one_ledger):
    shared = dict.fromkeys(("ready", "review", "filed"), root)
    publishers = {"a": Library(root / "a", **shared), "b": Library(root / "b", **shared)}
    publishers["b"].titles({"title_code": "VCN", "title_parent": "Other"})

    def of(name):
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__COLLECTION", name)
        monkeypatch.setenv("STACKROOM_LEDGER", "one.sqlite" if one_ledger else f"{name}.sqlite")
        return publishers[name]

    for name, block in (("a", "HBUED1"), ("b", "VCNED1")):
        of(name).deliver([*pages(1, 3, block=block), page(1, block, "20210306")])
    for name in "abab":
        of(name).run("--move")
    assert [path.partition("/")[0] for path in sips(root / "review")] == ["missing-file-sequences"] * 2
    of("a").ingest()
    assert of("a").do("file", "--move").counts["filed"] == 1
    of("a").deliver(page(2))
    assert of("a").run("--move").counts["pages_packaged"] == 3
    assert of("b").do("file", "--move").counts["filed"] == 1
    listed = [item["id"] for item in stackroom("items", "list", "--json").summary]
    assert [item for item in listed if item.startswith("b/")] == [f"b/{DAY}/VCN", "b/20210306/VCN"]
    assert fixity()["failed"] == 0


def test_unsorted_files_in_a_shared_review_folder_are_their_own_publishers(disk, monkeypatch):
    shared = dict.fromkeys(("ready", "review"), disk)
    for name, stray in (("a", page(1, "XXXED1")), ("b", page(1, "YYYED1")), ("a", ())):
        monkeypatch.setenv("STACKROOM_NEWSPAPERS__COLLECTION", name)
        (library := Library(disk / name, **shared)).deliver(stray)
        library.run("--move")
    listed = [item["id"] for item in stackroom("items", "list", "--json").summary]
    assert [(item[0], item[-3:]) for item in listed] == [("a", "XXX"), ("b", "YYY")]


def test_a_moved_root_is_followed_with_its_stored_files(any_library):
    library = filed_once(any_library)
    move_folder(library.filed, moved := library.root / "elsewhere")
    library.filed = moved
    assert states(*library.flags())["filed"] == "moved"
    library.do("file")
    library.deliver(page(2), pdf("corrected"))
    library.run()
    assert (states()["filed"], fixity()["succeeded"]) == ("known", 1)


def test_a_new_root_or_a_copy_must_be_adopted_and_the_former_is_refused_from_then_on(any_library):
    library = filed_once(any_library)
    former = library.filed
    copy_folder(former, library.root / "copy")
    for name, why in (("new", "is not the known one"), ("copy", "is a copy of the known one")):
        library.filed = library.root / name
        assert why in library.do("file", status=2).err
    assert library.adopt("filed").counts["adopted"] == 1
    library.do("file")
    assert "was replaced" in library.do("file", f"--filed={former}", status=2).err
    former.delete_tree()
    assert fixity()["succeeded"] == 1


def test_an_older_copy_of_a_root_is_refused(library):
    library.deliver(pages(1, 3))
    library.run()
    copy_folder(library.ready, library.root / "backup")
    library.deliver(page(2))
    library.run()
    library.ready.delete_tree()
    move_folder(library.root / "backup", library.ready)
    assert "is an older copy" in library.run(status=2).err
    library.adopt("ready")
    assert (library.run().counts["sips_made_ready"], sips(library.ready)) == (0, {})


def test_another_set_ups_root_is_refused_and_one_in_use_cannot_be_adopted(library, monkeypatch):
    filed_once(library)
    assert "is the review folder" in library.do("file", f"--filed={library.review}", status=2).err
    stackroom("folders", "adopt", "filed", f"--filed={library.review}", *library.flags("ready"), status=2)
    assert "Did you mean filed?" in stackroom("folders", "adopt", "filde", status=2).err
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__COLLECTION", "other")
    assert "is the sorted folder of newspapers" in library.run(status=2).err


def test_once_rosetta_has_taken_issues_a_whole_new_set_of_folders_must_be_adopted(library, disk):
    filed_once(library)
    elsewhere = Library(disk / "elsewhere", ftp=disk)
    elsewhere.run(status=2)
    elsewhere.adopt("sorted", "ready", "review")
    assert (elsewhere.run().counts["sips_unchanged"], sips(elsewhere.ready)) == (1, {})


@pytest.mark.parametrize("damage", ["changed", "missing", "no mets", "cut mets"])
def test_a_sip_that_does_not_match_its_mets_is_neither_filed_nor_removed(any_library, damage):
    library = any_library
    library.deliver(pages(1, 2))
    library.run()
    library.ingest()
    file = library.ready / BUGLE / ("content/mets.xml" if "mets" in damage else f"content/streams/{page(2)}")
    file.delete() if damage in ("missing", "no mets") else file.write_bytes(file.read_bytes()[:-99])
    before = contents(library.ready)
    for flags in (["--dry-run"], [], ["--move"]):
        assert "does not match its mets.xml" in library.do("file", *flags, status=1).out
    assert (contents(library.ready), names(library.filed)) == (before, [])


def test_a_damaged_filed_copy_leaves_the_source_whole_and_its_remedy_works(any_library):
    library = any_library
    library.deliver(pages(1, 2, 3))
    library.run()
    library.ingest()
    library.do("file")
    [filed], before = sips(library.filed).values(), contents(library.ready)
    was = (filed.folder / f"content/streams/{page(2)}").stat()
    put(filed.folder / "content/streams", page(2), pdf(page(2))[::-1], was.modified)
    library.do("file", "--move", status=1)
    assert contents(library.ready) == before
    filed.folder.delete_tree()
    library.do("file", "--move")
    assert (names(library.ready), fixity()["succeeded"]) == ([], 1)


@pytest.mark.parametrize("is_seen", [True, False])
@pytest.mark.parametrize("command", ["run", "package"])
def test_a_page_that_is_being_written_waits_with_its_issue(library, monkeypatch, command, is_seen):
    folder, data = library.ftp if command == "run" else library.issue, pdf(page(3))
    put(folder, pages(1, 2), modified=0)
    if not is_seen:
        unseen_writers(monkeypatch)
    with open(str(folder / page(3)), "wb", buffering=0) as upload:
        upload.write(data[:300])
        assert library.do(command, "--move").findings("STILL_ARRIVING")
        library.do("clean-ftp", *MARCH, "--even-without-copy")
        assert sips(library.ready) == sips(library.review) == {}
        upload.write(data[300:])
    library.do(command, "--move")
    assert sips(library.ready)[BUGLE].streams[page(3)] == data


def test_cleaning_keeps_and_lists_what_is_nowhere_else(any_library):
    library = any_library
    library.deliver([*pages(1, 2), page(1, "XXXED1"), *pages(1, 3, day="20210306")])
    library.run()
    library.issue.delete_tree()  # so the SIP has the only other copies
    library.deliver(page(2), pdf("corrected"))
    library.deliver(page(1, day="20210307"))
    only = [page(2), page(1, day="20210307")]
    result = stackroom("newspapers", "clean-ftp", f"--ftp={library.ftp}", *MARCH, "--json")
    assert [one["subject"] for one in result.findings("ONLY_COPY")] == [
        str(library.ftp / name) for name in only
    ]
    assert (names(library.ftp), result.counts["deleted"], result.counts["kept"]) == (only, 4, 2)
    library.do("clean-ftp", *MARCH, "--even-without-copy")
    assert names(library.ftp) == []


def test_a_link_back_to_the_ftp_file_is_no_copy_of_it(library):
    library.deliver(page(1))
    library.issue.make_folder()
    os.symlink(str(library.ftp / page(1)), str(library.issue / page(1)))
    assert library.do("clean-ftp", *MARCH, *library.flags("sorted")).findings("ONLY_COPY")


@pytest.mark.parametrize("swapped", ["ftp/x", "ftp", f"sorted/{DAY}"])
def test_a_changed_page_with_the_same_size_and_time_is_noticed_in_a_renamed_folder(library, swapped):
    is_sorted = swapped.startswith("sorted")
    inside, changed = "HBU/" if is_sorted else "", pdf(page(2))
    changed = changed[:-600] + b"changed!" + changed[-592:]
    for folder, data in ((swapped, None), ("new", changed)):
        put(library.root / folder, inside + page(1), pdf(page(1)), modified=0)
        put(library.root / folder, inside + page(2), data or pdf(page(2)), modified=0)
    library.run()
    shutil.rmtree(str(library.root / swapped))
    Path(str(library.root / "new")).rename(str(library.root / swapped))
    assert library.run().findings("CHANGED_AFTER_PACKAGING")


def test_filing_notices_another_sip_that_was_renamed_into_place(library):
    library.deliver(pages(1, 2), modified=0)
    library.run()
    library.ingest()
    copy_folder(library.ready / BUGLE, other := library.root / "other")
    put(other / "content/streams", page(2), pdf(page(2))[::-1], 0)
    library.do("file")
    (library.ready / BUGLE).delete_tree()
    move_folder(other, library.ready / BUGLE)
    assert "differs in" in library.do("file", status=1).out
