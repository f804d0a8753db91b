"""What a delivery replaces, and what staff withdraw, leaves the public and stays in the archive."""

import hashlib

import pytest
from lxml import etree

from flows.pipelines import load_settings
from tasks.builder import sample
from tasks.builder.catalogue import Catalogue
from tasks.builder.identifiers import key_of
from tasks.builder.library import find_library
from tasks.builder.mets.document import HREF
from tasks.builder.published import Published
from tasks.builder.resource_folder import UnusableFolderError
from tasks.builder.settings import BuilderSettings
from tasks.builder.web import items
from tasks.common.storage import locate
from tasks.items.ledger import open_ledger
from tasks.newspapers.sample import page_pdf
from tests.support import pdfs
from tests.support.builder import ONE, coded, codes, contents, drawing, jpeg, labels, needs, printed, tiff
from tests.support.commands import stackroom
from tests.support.mounts import restore_ledger

SECRET = "Mary Smith"
ALTO = f'<alto><TextBlock><TextLine><String CONTENT="{SECRET}"/></TextLine></TextBlock></alto>'.encode()
LETTER = f"The doctor says that {SECRET} of Dock Street has been ill since last winter".encode()
FIRST = {"1.tif": tiff(1), "1.txt": b"A harbour"}
SECOND = {"2.jpg": jpeg(2, SECRET), "2.txt": SECRET.encode(), "2.alto.xml": ALTO}


@pytest.mark.parametrize("status", ["REPLACEMENT", "COMPLETE"])
def test_a_mets_that_lists_files_defines_the_item(any_shelf, status):
    shelf = any_shelf
    shelf.load(files=FIRST | SECOND | {"names.csv": SECRET.encode()})
    assert len(shelf.serving(SECRET)) == 5
    [finding] = shelf.load(files=FIRST, status=status).findings("FILES_REPLACED")
    assert "2.jpg" in finding["message"]
    assert (shelf.serving(SECRET), labels(shelf.mets()), shelf.show()["online"]) == ([], ["Page 1"], True)
    assert set(SECOND.values()) <= set(contents(shelf.archive).values())


def test_a_page_that_is_dropped_from_the_mets_goes_though_its_scan_is_sent_again(shelf):
    shelf.load(files=FIRST | SECOND)
    mets = sample.mets_for(key_of(ONE), "A title", FIRST, status="REPLACEMENT")
    shelf.send(ONE, FIRST | SECOND | {f"{ONE}.mets.xml": mets})
    shelf.poll()
    assert (shelf.serving(SECRET), labels(shelf.mets())) == ([], ["Page 1"])


@pytest.mark.parametrize("old", ["2.jpg", "2.png", "2.tif"])
@pytest.mark.parametrize("new", ["2.jpg", "2.TIF"])
def test_a_new_image_replaces_all_that_came_from_or_with_the_old_one(shelf, old, new):
    def image(name, number):
        return coded(drawing(number), {"jpg": "JPEG", "png": "PNG", "tif": "TIFF"}[name[2:].lower()])

    shelf.load(files=FIRST | {old: image(old, 2), "2.txt": SECRET.encode(), "2.alto.xml": ALTO})
    before = {data for name, data in shelf.served().items() if name.startswith("2")}
    shelf.send(ONE, {new: image(new, 9)})
    shelf.poll()
    assert (shelf.serving(SECRET), before & set(contents(shelf.web).values())) == ([], set())
    assert (labels(shelf.mets()), "A harbour" in shelf.page()) == (["Page 1", "Page 2"], True)


def test_a_pdf_of_the_whole_item_holds_it_once_a_page_is_replaced(shelf):
    shelf.load(files=FIRST | SECOND | {"book.pdf": pdfs.made(pages=2)})
    shelf.send(ONE, {"2.jpg": jpeg(9)})
    assert "OUTDATED_FILE" in codes(shelf.poll())
    assert shelf.mentions(ONE) == []
    shelf.run("set", ONE, "--withdraw=book.pdf")
    assert [name for name in shelf.served() if "book" in name] == []
    assert shelf.show()["online"]


BOOK = {"book.pdf": pdfs.made(pages=2)}
OTHER_BOOK = {"book.pdf": pdfs.made(pages=2, rotate=90)}
REDACTED = {"2.jpg": jpeg(9)}


@pytest.mark.parametrize(
    ("others", "status", "delivered", "doubted"),
    [
        (BOOK, "PARTIAL", REDACTED | BOOK, "book.pdf"),
        (BOOK, "REPLACEMENT", FIRST | BOOK, "book.pdf"),
        (BOOK, "PARTIAL", OTHER_BOOK, "2.jpg"),
        ({"all.csv": SECRET.encode() * 3}, "PARTIAL", REDACTED, "all.csv"),
        ({}, "REPLACEMENT", FIRST | SECOND | REDACTED, "2.txt"),
        ({}, "PARTIAL", {"0002.jpg": jpeg(9)}, "2.jpg"),
        ({}, "PARTIAL", {"fixed/2.jpg": jpeg(9)}, "2.jpg"),
        (BOOK, "PARTIAL", REDACTED | OTHER_BOOK, None),
        (BOOK, "REPLACEMENT", FIRST | SECOND | BOOK, None),
        (BOOK, "PARTIAL", {"3.jpg": jpeg(3), "2.txt": b"Corrected"}, None),
        ({"a/5.jpg": jpeg(5)}, "PARTIAL", {"b/5.jpg": jpeg(6)}, None),
    ],
)
def test_a_file_that_may_show_what_has_gone_waits_for_a_person(shelf, others, status, delivered, doubted):
    shelf.load(files=FIRST | SECOND | others)
    found = shelf.load(files=delivered, status=status).findings("OUTDATED_FILE")
    assert [doubted in one["message"] for one in found] == ([True] if doubted else []), found
    assert shelf.show()["online"] == (not doubted)
    shelf.run("set", ONE, "--accept=OUTDATED_FILE")
    shelf.load(files={"7.jpg": jpeg(7)}, status="PARTIAL")
    assert shelf.show()["online"]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_page_that_had_a_number_is_not_released_by_saving_it_again(shelf, deleted):
    shelf.load(files={"1.tif": tiff(1), "1.txt": b"000-12-3456"})
    if deleted:
        shelf.deliver(files={}, status="DELETE")
    shelf.poll()
    shelf.load(files={"1.png": coded(drawing(1), "PNG"), "1.txt": b"[redacted]"})
    assert (len(shelf.show()["holds"]), shelf.mentions(ONE)) == (1, [])
    shelf.run("set", ONE, "--clear-ssn")
    assert shelf.show()["online"]


def test_files_that_the_mets_puts_on_one_page_are_read_together(shelf):
    needs("tesseract")
    shelf.configure(ocr=True)
    files = {"1_m.tif": tiff(), "1_a.jpg": jpeg(), "1_ocr.txt": b"A harbour"}
    mets = etree.fromstring(
        sample.mets_for(key_of(ONE), "A title", {"1.tif": b"", "1.jpg": b"", "1.txt": b""})
    )
    for file in mets.iter("{*}file"):
        [name] = [name for name in files if name[-3:] == file[0].get(HREF)[-3:]]
        file[0].set(HREF, name)
        file.attrib.update({"SIZE": str(len(files[name])), "CHECKSUM": hashlib.md5(files[name]).hexdigest()})
    shelf.send(ONE, files | {f"{ONE}.mets.xml": etree.tostring(mets)})
    assert (codes(shelf.poll()), labels(shelf.mets()), shelf.show()["online"]) == ([], ["Page 1"], True)


def test_a_pdf_that_is_only_saved_again_is_doubted_too(shelf):
    def book(linearize):
        return {"book.pdf": pdfs.saved(page_pdf(SECRET), linearize=linearize)}

    shelf.load(files=FIRST | SECOND | book(False))
    assert "OUTDATED_FILE" in codes(shelf.load(files=REDACTED | book(True), status="PARTIAL"))


def test_a_pdf_takes_its_supplied_text_with_it(shelf):
    shelf.load(files=BOOK | {"book.txt": SECRET.encode()})
    shelf.load(files=OTHER_BOOK, status="PARTIAL")
    assert (shelf.serving(SECRET), shelf.show()["online"]) == ([], True)


def test_a_withdrawn_page_takes_its_copy_in_another_folder(shelf):
    shelf.load(files={"jpeg/1.jpg": jpeg(1, SECRET), "tiff/1.tif": tiff(1), "tiff/2.tif": tiff(2)})
    shelf.run("set", ONE, "--withdraw=tiff/1.jpg")
    assert (shelf.serving(SECRET), "tiff/2.jpg" in shelf.served()) == ([], True)


@pytest.mark.parametrize("closing", ["--withdraw-page=2", "--visibility=private", "--embargo=2099-01-01"])
def test_deleting_an_item_and_loading_it_again_opens_nothing(shelf, closing):
    shelf.load(files=FIRST | SECOND)
    shelf.run("set", ONE, closing)
    shelf.deliver(files={}, status="DELETE")
    shelf.poll()
    assert {"CATALOGUE_WINS", "STILL_WITHDRAWN"} & set(codes(shelf.load(files=FIRST | SECOND)))
    assert shelf.serving(SECRET) == []


def test_copies_of_the_whole_item_go_with_a_withdrawn_page(shelf):
    whole = {"book.pdf": pdfs.made(pages=2), "all.txt": f"A harbour. {SECRET}".encode()}
    shelf.load(files=FIRST | SECOND | whole | {"2.txt": LETTER, "note.txt": b"Gift"})
    shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.serving(SECRET), "book.pdf" in shelf.served(), "Gift" in shelf.page()) == ([], False, True)
    shelf.run("set", ONE, "--restore=book.pdf")
    shelf.poll()
    assert (shelf.serving(SECRET), "book.pdf" in shelf.served()) == ([], True)
    assert "OUTDATED_FILE" in codes(shelf.load(files={"new.pdf": pdfs.made(pages=3)}, status="PARTIAL"))


LONG = {"1.tif": tiff(1), "1.txt": b"Forty barrels of tar came in. " * 900, "2.jpg": jpeg(2), "2.txt": LETTER}
QUOTING = {
    "typed.txt": b"Transcribed by a volunteer, who notes: THE DOCTOR SAYS THAT\nMARY Smith",
    "index.csv": b"Smith,Mary,Dock Street",
    "extract.html": b"<p>" + LETTER,
    "reading.mp3": b"ID3 a recording",
}
UNRELATED = {"note.txt": b"A gift of the harbour board", "prices.csv": b"tar,40"}


@pytest.mark.parametrize("how", ["replaced", "dropped", "withdrawn"])
def test_a_short_file_with_the_words_of_a_redacted_page_leaves_the_public(shelf, how):
    shelf.load(files=LONG | QUOTING | UNRELATED)
    if how == "withdrawn":
        shelf.run("set", ONE, "--withdraw-page=2")
    else:
        rest = {name: data for name, data in (LONG | QUOTING | UNRELATED).items() if name[0] != "2"}
        shelf.load(files=rest | (REDACTED if how == "replaced" else {}), status="REPLACEMENT")
        assert {hold["subject"] for hold in shelf.show()["holds"]} == set(QUOTING)
        shelf.run("set", ONE, *(f"--withdraw={name}" for name in QUOTING))
    assert (shelf.serving("Smith"), shelf.serving("a recording")) == ([], [])
    assert ("prices.csv" in shelf.served(), "A gift" in shelf.page()) == (True, True)


def test_a_short_file_that_comes_after_its_page_was_withdrawn_waits(shelf):
    shelf.load(files=LONG)
    shelf.run("set", ONE, "--withdraw-page=2")
    shelf.load(files=UNRELATED | {"typed.txt": LETTER}, status="PARTIAL")
    assert ([hold["subject"] for hold in shelf.show()["holds"]], shelf.serving(SECRET)) == (["typed.txt"], [])


@pytest.mark.parametrize("text", [{}, {"2.txt": b"No text available"}])
def test_any_file_may_have_the_words_of_a_page_that_has_no_text(shelf, text):
    shelf.load(
        files={name: data for name, data in LONG.items() if name != "2.txt"} | text | {"a.txt": LETTER}
    )
    shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.serving(SECRET), shelf.show()["online"]) == ([], True)


def test_our_own_ocr_of_print_tells_which_files_have_its_words(shelf):
    needs("tesseract")
    shelf.configure(ocr=True)
    page = printed("The doctor says that Mary Smith\nhas been ill since last winter")
    shelf.load(files=LONG | {"2.jpg": page, "2.txt": b"", "typed.txt": LETTER} | UNRELATED)
    shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.serving(SECRET), "A gift" in shelf.page()) == ([], True)


@pytest.mark.parametrize("what", ["--withdraw-page=1", "--withdraw=1.JPG"])
def test_a_withdrawn_page_stays_withdrawn_until_staff_restore_it(shelf, what):
    files = {name.replace("2", "1"): data for name, data in SECOND.items()} | {"2.tif": tiff(2)}
    shelf.load(files=files)
    shelf.run("feeds")
    shelf.run("set", ONE, what)
    assert (shelf.serving(SECRET), "1thm.jpg" in shelf.served(), "2.jpg" in shelf.served()) == (
        [],
        False,
        True,
    )
    assert "STILL_WITHDRAWN" in codes(shelf.load(files=files))
    assert shelf.serving(SECRET) == shelf.serving("1thm.jpg") == []
    shelf.run("set", ONE, what.replace("withdraw", "restore"))
    assert shelf.served()["1.jpg"] == SECOND["2.jpg"]


@pytest.mark.parametrize(
    ("what", "said"), [("--withdraw-page=3", "no page 3"), ("--withdraw=l.jpg", "1.jpg")]
)
def test_a_page_or_file_that_is_not_there_is_named(shelf, what, said):
    shelf.load()
    assert said in shelf.run("set", ONE, what, status=2).summary["message"]


@pytest.mark.parametrize("spoil", ["flag", "damage"])
def test_an_item_whose_page_cannot_be_made_anew_goes_with_a_withdrawn_file(shelf, spoil):
    shelf.load(files=FIRST | SECOND)
    if spoil == "flag":
        shelf.run("flag", ONE)
    else:
        (shelf.folder() / "1.jpg").delete()
    result = shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.serving(SECRET), result.summary["rows"][0]["public"]) == ([], "no")


def test_a_file_that_no_load_has_checked_is_not_served(shelf):
    shelf.load(files=FIRST)
    for name in ("notes.txt", "1.txt"):
        (shelf.folder() / name).write_bytes(SECRET.encode())
        shelf.run("set", ONE, f"--thumbnail={name}")
        assert shelf.serving(SECRET) == []


def test_what_a_poll_loads_while_staff_publish_an_item_is_not_served_unjudged(shelf):
    shelf.load(files=FIRST)
    with open_ledger() as ledger:
        library = find_library(BuilderSettings.of(load_settings()), str(shelf.root), locate)
        read_before_the_load = Catalogue(ledger, library, "library").get(key_of(ONE))
    item = Published(read_before_the_load, shelf.folder())
    shelf.load(files=FIRST | {"1.txt": b"000-12-3456"})
    for publish in (lambda: items.present(library, item, {}), lambda: Published(item.volume, item.folder)):
        with pytest.raises(UnusableFolderError):
            publish()
    assert shelf.served() == {}


def test_what_is_withdrawn_leaves_solr(shelf, cores):
    shelf.configure(**cores)
    shelf.load(files=FIRST | SECOND)
    assert len(shelf.run("search", SECRET).summary) == 2
    shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.run("search", SECRET).summary, len(shelf.run("search", "harbour").summary)) == ([], 2)


@pytest.mark.parametrize("with_log", [True, False])
def test_a_rebuild_keeps_a_page_withdrawn(shelf, with_log):
    shelf.load(files=FIRST | SECOND)
    shelf.run("set", ONE, "--withdraw-page=2")
    restore_ledger({})
    for entry in [] if with_log else (shelf.resources / ".stackroom").walk():
        if entry.name.endswith(".jsonl") or "decisions" in entry.relative:
            entry.location.delete()
    stackroom("rebuild", "--library", shelf.root, status=None)
    shelf.poll()
    assert (shelf.serving(SECRET), shelf.show()["online"]) == ([], True)


def test_start_of_day_removes_what_a_restored_site_has_of_a_closed_item(shelf):
    shelf.load(files=SECOND)
    backup = {name: data for name, data in contents(shelf.web).items() if name.startswith("TE")}
    shelf.run("set", ONE, "--visibility=private")
    for name, data in backup.items():
        (shelf.web / name).write_bytes(data)
    shelf.run("start-of-day")
    assert shelf.mentions(ONE) == []


@pytest.mark.parametrize(
    ("with_the_image", "later", "doubted"),
    [
        ({"2.txt": b"\xef\xbb\xbf" + LETTER + b"\r\n"}, {}, ["2.txt"]),
        ({}, {"2.txt": LETTER}, ["2.txt"]),
        (
            {"2.txt": (CUT := LETTER.replace(SECRET.encode(), b"")), "all.txt": b"New. " + LETTER},
            {},
            ["all.txt"],
        ),
        ({"2.txt": CUT, "all.txt": b"New. " + CUT}, {}, []),
    ],
    ids=["saved again", "sent later", "in a new copy", "redacted in all"],
)
def test_the_old_words_of_a_replaced_page_are_known_in_new_bytes(shelf, with_the_image, later, doubted):
    shelf.load(files=FIRST | {"2.jpg": jpeg(2), "2.txt": LETTER})
    for files in filter(None, (REDACTED | with_the_image, later)):
        shelf.load(files=files, status="PARTIAL")
    assert ([hold["subject"] for hold in shelf.show()["holds"]], shelf.serving(SECRET)) == (doubted, [])


@pytest.mark.parametrize(
    ("first", "then", "doubted"),
    [
        (BOOK, {"book.pdf": BOOK["book.pdf"] + b"% A revision\n%%EOF\n"}, "book.pdf"),
        (BOOK, {"book_redacted.pdf": OTHER_BOOK["book.pdf"]}, "book.pdf"),
        ({"talk.mp3": b"ID3 all", "talk.vtt": SECRET.encode()}, {"talk.mp3": b"ID3 cut"}, "talk.vtt"),
    ],
    ids=["appended to", "named as redacted", "captions"],
)
def test_what_a_new_download_may_not_have_redacted_waits(shelf, first, then, doubted):
    shelf.load(files=first)
    shelf.load(files=then, status="PARTIAL")
    assert doubted in [hold["subject"] for hold in shelf.show()["holds"]]


def test_texts_in_other_folders_and_the_items_thumbnail_go_with_a_withdrawn_page(shelf):
    pages = {"tif/2.tif": tiff(2), "jpg/2.jpg": jpeg(2), "alto/2.xml": ALTO, "text/2.txt": SECRET.encode()}
    shelf.load(files=pages | {"tif/3.tif": tiff(3), "mainthm.jpg": jpeg(2, SECRET)})
    shelf.run("set", ONE, "--withdraw=tif/2.jpg")
    assert (shelf.serving(SECRET), "mainthm" in shelf.page(), shelf.show()["online"]) == ([], False, True)


def test_the_label_of_a_division_goes_with_its_last_page(shelf):
    mets = etree.fromstring(sample.mets_for(key_of(ONE), "A title", FIRST | REDACTED))
    for page, label in zip(mets.xpath("//*[@TYPE='Page']"), ("Preface", SECRET), strict=True):
        page.addnext(chapter := etree.Element(page.tag, TYPE="Chapter", LABEL=label))
        chapter.append(page)
    shelf.send(ONE, FIRST | REDACTED | {f"{ONE}.mets.xml": etree.tostring(mets)})
    shelf.poll()
    assert SECRET in shelf.page()
    shelf.run("set", ONE, "--withdraw-page=2")
    assert (shelf.serving(SECRET), "Preface" in shelf.page()) == ([], True)


def test_two_tiffs_with_the_name_of_one_page_are_named(shelf):
    [finding] = shelf.load(files={"1.tif": tiff(1), "1.tiff": tiff(2)}).findings("NOT_SHOWN")
    assert finding["subject"].endswith("1.tiff")
