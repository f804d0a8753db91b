"""What a delivery replaces, and what staff withdraw, leaves the public and stays in the archive."""

import hashlib

import pytest
from lxml import etree

from flows.pipelines import load_settings
from tasks.builder import sample
from tasks.builder.catalogue import Catalogue
from tasks.builder.files.resource_folder import UnusableFolderError
from tasks.builder.identifiers import key_of
from tasks.builder.library import find_library
from tasks.builder.mets.document import HREF
from tasks.builder.settings import BuilderSettings
from tasks.builder.web import items
from tasks.builder.web.published import PublishedItem
from tasks.common.storage import locate
from tasks.items.ledger import open_ledger
from tasks.newspapers.sample import page_pdf
from tests.support import pdfs
from tests.support.builder import ONE, coded, codes, contents, drawing, jpeg, labels, needs, printed, tiff
from tests.support.commands import stackroom
from tests.support.mounts import restore_ledger

pytestmark = pytest.mark.slow

SECRET = "Mary Smith"
ALTO = f'<alto><TextBlock><TextLine><String CONTENT="{SECRET}"/></TextLine></TextBlock></alto>'.encode()
LETTER = f"The doctor says that {SECRET} of Dock Street has been ill since last winter".encode()
FIRST = {"1.tif": tiff(1), "1.txt": b"A harbour"}
SECOND = {"2.jpg": jpeg(2, SECRET), "2.txt": SECRET.encode(), "2.alto.xml": ALTO}


@pytest.mark.parametrize("status", ["REPLACEMENT", "COMPLETE"])
def test_a_mets_that_lists_files_defines_the_item(any_builder, status):
    builder = any_builder
    builder.load(files=FIRST | SECOND | {"names.csv": SECRET.encode()})
    assert len(builder.serving(SECRET)) == 7
    [finding] = builder.load(files=FIRST, status=status).findings("FILES_REPLACED")
    assert "2.jpg" in finding["message"]
    assert (builder.serving(SECRET), labels(builder.mets()), builder.show()["online"]) == (
        [],
        ["Page 1"],
        True,
    )
    assert set(SECOND.values()) <= set(contents(builder.archive).values())


def test_a_page_that_is_dropped_from_the_mets_goes_though_its_scan_is_sent_again(builder):
    builder.load(files=FIRST | SECOND)
    mets = sample.mets_for(key_of(ONE), "A title", FIRST, status="REPLACEMENT")
    builder.send(ONE, FIRST | SECOND | {f"{ONE}.mets.xml": mets})
    builder.poll()
    assert (builder.serving(SECRET), labels(builder.mets())) == ([], ["Page 1"])


@pytest.mark.parametrize("old", ["2.jpg", "2.png", "2.tif"])
@pytest.mark.parametrize("new", ["2.jpg", "2.TIF"])
def test_a_new_image_replaces_all_that_came_from_or_with_the_old_one(builder, old, new):
    def image(name, number):
        return coded(drawing(number), {"jpg": "JPEG", "png": "PNG", "tif": "TIFF"}[name[2:].lower()])

    builder.load(files=FIRST | {old: image(old, 2), "2.txt": SECRET.encode(), "2.alto.xml": ALTO})
    before = {data for name, data in builder.served().items() if name.startswith("2")}
    builder.send(ONE, {new: image(new, 9)})
    builder.poll()
    assert (builder.serving(SECRET), before & set(contents(builder.web).values())) == ([], set())
    assert (labels(builder.mets()), "A harbour" in builder.page()) == (["Page 1", "Page 2"], True)


def test_a_pdf_of_the_whole_item_holds_it_once_a_page_is_replaced(builder):
    builder.load(files=FIRST | SECOND | {"book.pdf": pdfs.made(pages=2)})
    builder.send(ONE, {"2.jpg": jpeg(9)})
    assert "OUTDATED_FILE" in codes(builder.poll())
    assert builder.mentions(ONE) == []
    builder.run("set", ONE, "--withdraw=book.pdf")
    assert [name for name in builder.served() if "book" in name] == []
    assert builder.show()["online"]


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
def test_a_file_that_may_show_what_has_gone_waits_for_a_person(builder, others, status, delivered, doubted):
    builder.load(files=FIRST | SECOND | others)
    found = builder.load(files=delivered, status=status).findings("OUTDATED_FILE")
    assert [doubted in one["message"] for one in found] == ([True] if doubted else []), found
    assert builder.show()["online"] == (not doubted)
    builder.run("set", ONE, "--accept=OUTDATED_FILE")
    builder.load(files={"7.jpg": jpeg(7)}, status="PARTIAL")
    assert builder.show()["online"]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_page_that_had_a_number_is_not_released_by_saving_it_again(builder, deleted):
    builder.load(files={"1.tif": tiff(1), "1.txt": b"000-12-3456"})
    if deleted:
        builder.deliver(files={}, status="DELETE")
    builder.poll()
    builder.load(files={"1.png": coded(drawing(1), "PNG"), "1.txt": b"[redacted]"})
    assert (len(builder.show()["holds"]), builder.mentions(ONE)) == (1, [])
    builder.run("set", ONE, "--clear-ssn")
    assert builder.show()["online"]


def test_files_that_the_mets_puts_on_one_page_are_read_together(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    files = {"1_m.tif": tiff(), "1_a.jpg": jpeg(), "1_ocr.txt": b"A harbour"}
    mets = etree.fromstring(
        sample.mets_for(key_of(ONE), "A title", {"1.tif": b"", "1.jpg": b"", "1.txt": b""})
    )
    for file in mets.iter("{*}file"):
        [name] = [name for name in files if name[-3:] == file[0].get(HREF)[-3:]]
        file[0].set(HREF, name)
        file.attrib.update({"SIZE": str(len(files[name])), "CHECKSUM": hashlib.md5(files[name]).hexdigest()})
    builder.send(ONE, files | {f"{ONE}.mets.xml": etree.tostring(mets)})
    assert (codes(builder.poll()), labels(builder.mets()), builder.show()["online"]) == ([], ["Page 1"], True)


def test_a_pdf_that_is_only_saved_again_is_doubted_too(builder):
    def book(linearize):
        return {"book.pdf": pdfs.saved(page_pdf(SECRET), linearize=linearize)}

    builder.load(files=FIRST | SECOND | book(False))
    assert "OUTDATED_FILE" in codes(builder.load(files=REDACTED | book(True), status="PARTIAL"))


def test_a_pdf_takes_its_supplied_text_with_it(builder):
    builder.load(files=BOOK | {"book.txt": SECRET.encode()})
    builder.load(files=OTHER_BOOK, status="PARTIAL")
    assert (builder.serving(SECRET), builder.show()["online"]) == ([], True)


def test_a_withdrawn_page_takes_its_copy_in_another_folder(builder):
    builder.load(files={"jpeg/1.jpg": jpeg(1, SECRET), "tiff/1.tif": tiff(1), "tiff/2.tif": tiff(2)})
    builder.run("set", ONE, "--withdraw=tiff/1.jpg")
    assert (builder.serving(SECRET), "tiff/2.jpg" in builder.served()) == ([], True)


@pytest.mark.parametrize("closing", ["--withdraw-page=2", "--visibility=private", "--embargo=2099-01-01"])
def test_deleting_an_item_and_loading_it_again_opens_nothing(builder, closing):
    builder.load(files=FIRST | SECOND)
    builder.run("set", ONE, closing)
    builder.deliver(files={}, status="DELETE")
    builder.poll()
    assert {"CATALOGUE_WINS", "STILL_WITHDRAWN"} & set(codes(builder.load(files=FIRST | SECOND)))
    assert builder.serving(SECRET) == []


def test_copies_of_the_whole_item_go_with_a_withdrawn_page(builder):
    whole = {"book.pdf": pdfs.made(pages=2), "all.txt": f"A harbour. {SECRET}".encode()}
    builder.load(files=FIRST | SECOND | whole | {"2.txt": LETTER, "note.txt": b"Gift"})
    builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.serving(SECRET), "book.pdf" in builder.served(), "Gift" in builder.page()) == (
        [],
        False,
        True,
    )
    builder.run("set", ONE, "--restore=book.pdf")
    builder.poll()
    assert (builder.serving(SECRET), "book.pdf" in builder.served()) == ([], True)
    assert "OUTDATED_FILE" in codes(builder.load(files={"new.pdf": pdfs.made(pages=3)}, status="PARTIAL"))


LONG = {"1.tif": tiff(1), "1.txt": b"Forty barrels of tar came in. " * 900, "2.jpg": jpeg(2), "2.txt": LETTER}
QUOTING = {
    "typed.txt": b"Transcribed by a volunteer, who notes: THE DOCTOR SAYS THAT\nMARY Smith",
    "index.csv": b"Smith,Mary,Dock Street",
    "extract.html": b"<p>" + LETTER,
    "reading.mp3": b"ID3 a recording",
}
UNRELATED = {"note.txt": b"A gift of the harbour board", "prices.csv": b"tar,40"}


@pytest.mark.parametrize("how", ["replaced", "dropped", "withdrawn"])
def test_a_short_file_with_the_words_of_a_redacted_page_leaves_the_public(builder, how):
    builder.load(files=LONG | QUOTING | UNRELATED)
    if how == "withdrawn":
        builder.run("set", ONE, "--withdraw-page=2")
    else:
        rest = {name: data for name, data in (LONG | QUOTING | UNRELATED).items() if name[0] != "2"}
        builder.load(files=rest | (REDACTED if how == "replaced" else {}), status="REPLACEMENT")
        assert {hold["subject"] for hold in builder.show()["holds"]} == set(QUOTING)
        builder.run("set", ONE, *(f"--withdraw={name}" for name in QUOTING))
    assert (builder.serving("Smith"), builder.serving("a recording")) == ([], [])
    assert ("prices.csv" in builder.served(), "A gift" in builder.page()) == (True, True)


def test_a_short_file_that_comes_after_its_page_was_withdrawn_waits(builder):
    builder.load(files=LONG)
    builder.run("set", ONE, "--withdraw-page=2")
    builder.load(files=UNRELATED | {"typed.txt": LETTER}, status="PARTIAL")
    assert ([hold["subject"] for hold in builder.show()["holds"]], builder.serving(SECRET)) == (
        ["typed.txt"],
        [],
    )


@pytest.mark.parametrize("text", [{}, {"2.txt": b"No text available"}])
def test_any_file_may_have_the_words_of_a_page_that_has_no_text(builder, text):
    builder.load(
        files={name: data for name, data in LONG.items() if name != "2.txt"} | text | {"a.txt": LETTER}
    )
    builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.serving(SECRET), builder.show()["online"]) == ([], True)


def test_our_own_ocr_of_print_tells_which_files_have_its_words(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    page = printed("The doctor says that Mary Smith\nhas been ill since last winter")
    builder.load(files=LONG | {"2.jpg": page, "2.txt": b"", "typed.txt": LETTER} | UNRELATED)
    builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.serving(SECRET), "A gift" in builder.page()) == ([], True)


@pytest.mark.parametrize("what", ["--withdraw-page=1", "--withdraw=1.JPG"])
def test_a_withdrawn_page_stays_withdrawn_until_staff_restore_it(builder, what):
    files = {name.replace("2", "1"): data for name, data in SECOND.items()} | {"2.tif": tiff(2)}
    builder.load(files=files)
    builder.run("feeds")
    builder.run("set", ONE, what)
    assert (builder.serving(SECRET), "1thm.jpg" in builder.served(), "2.jpg" in builder.served()) == (
        [],
        False,
        True,
    )
    assert "STILL_WITHDRAWN" in codes(builder.load(files=files))
    assert builder.serving(SECRET) == builder.serving("1thm.jpg") == []
    builder.run("set", ONE, what.replace("withdraw", "restore"))
    assert builder.served()["1.jpg"] == SECOND["2.jpg"]


@pytest.mark.parametrize(
    ("what", "said"), [("--withdraw-page=3", "no page 3"), ("--withdraw=l.jpg", "1.jpg")]
)
def test_a_page_or_file_that_is_not_there_is_named(builder, what, said):
    builder.load()
    assert said in builder.run("set", ONE, what, status=2).summary["message"]


@pytest.mark.parametrize("spoil", ["flag", "damage"])
def test_an_item_whose_page_cannot_be_made_anew_goes_with_a_withdrawn_file(builder, spoil):
    builder.load(files=FIRST | SECOND)
    if spoil == "flag":
        builder.run("flag", ONE)
    else:
        (builder.folder() / "1.jpg").delete()
    result = builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.serving(SECRET), result.summary["rows"][0]["public"]) == ([], "no")


def test_a_file_that_no_load_has_checked_is_not_served(builder):
    builder.load(files=FIRST)
    for name in ("notes.txt", "1.txt"):
        (builder.folder() / name).write_bytes(SECRET.encode())
        builder.run("set", ONE, f"--thumbnail={name}")
        assert builder.serving(SECRET) == []


def test_what_a_poll_loads_while_staff_publish_an_item_is_not_served_unjudged(builder):
    builder.load(files=FIRST)
    with open_ledger() as ledger:
        library = find_library(BuilderSettings.of(load_settings()), str(builder.root), locate)
        read_before_the_load = Catalogue(ledger, library, "library").get(key_of(ONE))
    item = PublishedItem(read_before_the_load, builder.folder())
    builder.load(files=FIRST | {"1.txt": b"000-12-3456"})
    for publish in (
        lambda: items.present(library, item, {}),
        lambda: PublishedItem(item.volume, item.folder),
    ):
        with pytest.raises(UnusableFolderError):
            publish()
    assert builder.served() == {}


def test_what_is_withdrawn_leaves_solr(builder, cores):
    builder.configure(**cores)
    builder.load(files=FIRST | SECOND)
    assert len(builder.run("search", SECRET).summary) == 2
    builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.run("search", SECRET).summary, len(builder.run("search", "harbour").summary)) == ([], 2)


@pytest.mark.parametrize("with_log", [True, False])
def test_a_rebuild_keeps_a_page_withdrawn(builder, with_log):
    builder.load(files=FIRST | SECOND)
    builder.run("set", ONE, "--withdraw-page=2")
    restore_ledger({})
    for entry in [] if with_log else (builder.resources / ".stackroom").walk():
        if entry.name.endswith(".jsonl") or "decisions" in entry.relative:
            entry.location.delete()
    stackroom("rebuild", "--library", builder.root, status=None)
    builder.poll()
    assert (builder.serving(SECRET), builder.show()["online"]) == ([], True)


def test_start_of_day_removes_what_a_restored_site_has_of_a_closed_item(builder):
    builder.load(files=SECOND)
    backup = {name: data for name, data in contents(builder.web).items() if name.startswith("TE")}
    builder.run("set", ONE, "--visibility=private")
    for name, data in backup.items():
        (builder.web / name).write_bytes(data)
    builder.run("start-of-day")
    assert builder.mentions(ONE) == []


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
def test_the_old_words_of_a_replaced_page_are_known_in_new_bytes(builder, with_the_image, later, doubted):
    builder.load(files=FIRST | {"2.jpg": jpeg(2), "2.txt": LETTER})
    for files in filter(None, (REDACTED | with_the_image, later)):
        builder.load(files=files, status="PARTIAL")
    assert ([hold["subject"] for hold in builder.show()["holds"]], builder.serving(SECRET)) == (doubted, [])


@pytest.mark.parametrize(
    ("first", "then", "doubted"),
    [
        (BOOK, {"book.pdf": BOOK["book.pdf"] + b"% A revision\n%%EOF\n"}, "book.pdf"),
        (BOOK, {"book_redacted.pdf": OTHER_BOOK["book.pdf"]}, "book.pdf"),
        ({"talk.mp3": b"ID3 all", "talk.vtt": SECRET.encode()}, {"talk.mp3": b"ID3 cut"}, "talk.vtt"),
    ],
    ids=["appended to", "named as redacted", "captions"],
)
def test_what_a_new_download_may_not_have_redacted_waits(builder, first, then, doubted):
    builder.load(files=first)
    builder.load(files=then, status="PARTIAL")
    assert doubted in [hold["subject"] for hold in builder.show()["holds"]]


def test_texts_in_other_folders_and_the_items_thumbnail_go_with_a_withdrawn_page(builder):
    pages = {"tif/2.tif": tiff(2), "jpg/2.jpg": jpeg(2), "alto/2.xml": ALTO, "text/2.txt": SECRET.encode()}
    builder.load(files=pages | {"tif/3.tif": tiff(3), "mainthm.jpg": jpeg(2, SECRET)})
    builder.run("set", ONE, "--withdraw=tif/2.jpg")
    assert (builder.serving(SECRET), "mainthm" in builder.page(), builder.show()["online"]) == (
        [],
        False,
        True,
    )


def test_the_label_of_a_division_goes_with_its_last_page(builder):
    mets = etree.fromstring(sample.mets_for(key_of(ONE), "A title", FIRST | REDACTED))
    for page, label in zip(mets.xpath("//*[@TYPE='Page']"), ("Preface", SECRET), strict=True):
        page.addnext(chapter := etree.Element(page.tag, TYPE="Chapter", LABEL=label))
        chapter.append(page)
    builder.send(ONE, FIRST | REDACTED | {f"{ONE}.mets.xml": etree.tostring(mets)})
    builder.poll()
    assert SECRET in builder.page()
    builder.run("set", ONE, "--withdraw-page=2")
    assert (builder.serving(SECRET), "Preface" in builder.page()) == ([], True)


def test_two_tiffs_with_the_name_of_one_page_are_named(builder):
    [finding] = builder.load(files={"1.tif": tiff(1), "1.tiff": tiff(2)}).findings("NOT_SHOWN")
    assert finding["subject"].endswith("1.tiff")
