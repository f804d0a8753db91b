"""Bags, sidecars and checksum lists are verified, archived and never served."""

import base64
import hashlib
import io
import tempfile
import zlib
from pathlib import Path

import bagit
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.intake.checksums import lines, verifying
from tasks.builder.intake.checksums.computing import checksum
from tasks.common.storage import locate
from tests.support.builder import ONE, TWO, codes, contents, tiff
from tests.support.commands import stackroom

FILES = {"1.tif": tiff(1), "page two.tif": tiff(2)}
METS_NAME, VENDOR = f"{ONE}.mets.xml", "sobek_files/vendor"
SOUND = {**FILES, METS_NAME: sample.mets_for(key_of(ONE), "A title")}


def listing(form, files=FILES, algorithm="md5"):
    sums = {name: hashlib.new(algorithm, data).hexdigest() for name, data in files.items()}
    return "".join(
        form.format(
            name=name,
            sum=one,
            SUM=one.upper(),
            base64=base64.b64encode(bytes.fromhex(one)).decode(),
            crc=f"{zlib.crc32(files[name]):08X}",
        )
        for name, one in sums.items()
    )


def fciv(entries):
    return f'<?xml version="1.0" encoding="utf-8"?>\r\n<FCIV>\r\n{entries}</FCIV>'


def bagged(files):
    with tempfile.TemporaryDirectory() as folder:
        sample.deliver(locate(folder), "bag", files)
        bagit.make_bag(f"{folder}/bag", {"Contact-Name": "Vendor's clerk"}, checksums=["md5", "sha512"])
        return contents(locate(folder) / "bag")


def faults_of(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            (locate(folder) / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        entries = {entry.relative: entry for entry in locate(folder).walk()}
        algorithms = ("md5", "sha1", "sha256", "sha512", "crc32")
        actual = {
            name: {one: checksum(io.BytesIO(Path(folder, name).read_bytes()), one) for one in algorithms}
            for name in entries
        }
        found = verifying.differences(verifying.read_checksums(entries), actual)
        return {(one.code, one.subject) for one in found}


def without(files, *names):
    return {name: data for name, data in files.items() if name not in names}


ONLY_1 = {"1.tif": FILES["1.tif"]}
BAG = bagged(SOUND)
CHECKSUM_FILES = [
    ("1.tif.md5", listing("{sum}  {name}\n", ONLY_1)),
    ("1.tif.md5", listing("{sum} *scan0001.tif\n", ONLY_1)),
    ("1.TIF.SHA256", listing("{SUM}", ONLY_1, "sha256")),
    ("1.tif.sha1.txt", listing("{sum}  -\n", ONLY_1, "sha1")),
    ("1.tif.md5", listing("MD5 hash of {name}:\r\n{sum}\r\nCertUtil: -hashfile command completed.", ONLY_1)),
    ("checksums.md5", listing("{sum}  ./{name}\n") + f"{'0' * 32}  checksums.md5\n{'0' * 32}  Thumbs.db\n"),
    ("SHA512SUMS", listing("{sum} *{name}\n", algorithm="sha512")),
    ("md5.txt", listing("{SUM} *D:\\Scans\\Box 1\\{name}\r\n").encode("utf-16")),
    ("all.md5", "; Made on Monday\n" + listing(f"{{sum}}  {ONE}/{{name}}\n")),
    ("fixity/all.sha256", listing("SHA256 ({name}) = {sum}\n", algorithm="sha256")),
    ("digests.sha256", listing("SHA2-256({name})= {sum}\n", algorithm="sha256")),
    ("manifest-md5.txt", listing("{sum}  {name}\n")),
    ("checksums.txt", listing("{name} {sum}\n")),
    ("files.txt", listing("{sum}  {name}\n").encode("utf-8-sig")),
    ("checksums.csv", "Size;File name;MD5\n" + listing("12;{name};{sum}\n")),
    ("Hashes.csv", '"Algorithm","Hash","Path"\n' + listing('"MD5","{SUM}","C:\\a, b\\{name}"\n')),
    ("manifest.tsv", listing("{name}\t180140\t{sum}\n")),
    ("hashes.txt", "%%%% HASHDEEP-1.0\n%%%% size,md5,filename\n##\n" + listing("5,{sum},/scans/{name}\n")),
    ("delivery.csv", "filename,md5\n" + listing("{name},{sum}\n")),
    ("box 7.csv", listing("{name},512,{sum}\n").encode("utf-16")),
    ("sent.tsv", "File\tSize (bytes)\tSHA-256\n" + listing("{name}\t5\t{sum}\n", algorithm="sha256")),
    ("checksums.xml", fciv(listing("<FILE_ENTRY><name>{name}</name><MD5>{sum}</MD5></FILE_ENTRY>"))),
    (
        "db.xml",
        fciv(
            listing("<FILE_ENTRY><name>c:\\a\\{name}</name><SHA1>{base64}</SHA1></FILE_ENTRY>", FILES, "sha1")
        ),
    ),
    ("checksum.exf", "; ExactFile\r\n\r\n" + listing("{sum} ?SHA256*{name}\r\n", algorithm="sha256")),
    ("crc.exf", listing("{crc} ?CRC32*{name}\r\n")),
    ("all.sfv", "; Made on Monday\r\n" + listing("{name} {crc}\r\n")),
]


@pytest.mark.parametrize(("name", "text"), CHECKSUM_FILES, ids=[name for name, _ in CHECKSUM_FILES])
def test_each_form_of_sidecar_and_list_is_verified(name, text):
    files = {**FILES, name: text}
    assert faults_of(files) == set()
    assert faults_of(files | {"1.tif": tiff(3)}) == {("CHECKSUM_DIFFERS", "1.tif")}
    assert {code for code, _ in faults_of(without(files, "1.tif"))} == {"FILE_NOT_DELIVERED"}


def test_a_sidecar_named_for_a_page_may_be_of_any_of_its_files():
    files = {**FILES, "1.txt": b"Words", "1.md5": listing("{sum}\n", ONLY_1)}
    assert faults_of(files) == set()
    assert faults_of(files | {"1.tif": tiff(3)}) == {("CHECKSUM_DIFFERS", "1.tif")}


@pytest.mark.parametrize("text", [b"", b"To follow", bytes(range(256)), listing("{sum}  {name}\n")[:-20]])
def test_a_checksum_file_that_cannot_be_read_is_a_fault(text):
    assert faults_of({**FILES, "all.md5": text}) == {("BAD_CHECKSUM_FILE", "all.md5")}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("all.exf", listing("{sum} ?RIPEMD128*{name}\n")),
        ("all.sfv", "1.tif DEADBEE\n"),
        ("all.xml", fciv("<FILE_ENTRY><name>1.tif</name><MD5>AAAA</MD5></FILE_ENTRY>")),
        ("all.xml", fciv("<FILE_ENTRY>")),
    ],
)
def test_a_list_that_cannot_be_checked_is_a_fault(name, text):
    assert faults_of({**FILES, name: text}) == {("BAD_CHECKSUM_FILE", name)}


def test_a_data_table_stays_a_download_though_its_checksums_are_verified(disk):
    rows = listing(f"{'a' * 32},Gull,{{name}},{{sum}}\n", FILES | {"elsewhere.tif": b""})
    files = FILES | {"birds.csv": f"id,species,filename,md5\n{rows}".encode()}
    sample.deliver(disk, "package", files)
    assert verifying.read_checksums({one.relative: one for one in (disk / "package").walk()}).files == []
    assert faults_of(files) == set()
    assert faults_of(files | {"1.tif": tiff(3)}) == {("CHECKSUM_DIFFERS", "1.tif")}


def test_a_document_is_not_taken_for_a_list(disk):
    documents = {"manifest.txt": b"Forty barrels of tar\n", "notes.txt": b"0" * 32 + b"  elsewhere.iso\n"}
    documents |= {
        "manifest.csv": b"Name,Ship\nJ Doe,Gull\n",
        "birds.csv": b"id,file\n" + b"0" * 32 + b",1.tif\n",
        "mirror.csv": b"filename,md5\nelsewhere.iso," + b"0" * 32,
        "manifest.xml": b"<cargo>Tar</cargo>",
    }
    sample.deliver(disk, "package", FILES | documents)
    stated = verifying.read_checksums({entry.relative: entry for entry in (disk / "package").walk()})
    assert (stated.files, stated.checksums, stated.faults) == ([], [], [])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(categories=["L", "N"]) | st.sampled_from(" ,;.()=#'&-/"), min_size=1))
def test_any_name_is_read_back_from_a_line(stem):
    name = f"a{stem}.tif"
    for form in ("{sum}  {name}", "MD5 ({name}) = {sum}"):
        assert [line.path for line in lines.parse(listing(form, {name: b""}))] == [name]


@pytest.mark.parametrize(
    ("files", "faults"),
    [
        (BAG, set()),
        (BAG | {"data/1.tif": tiff(3)}, {("CHECKSUM_DIFFERS", "data/1.tif")}),
        (without(BAG, "data/1.tif"), {("FILE_NOT_DELIVERED", "data/1.tif")}),
        (BAG | {"data/3.tif": tiff(3)}, {("NOT_IN_MANIFEST", "data/3.tif")}),
        (BAG | {"bag-info.txt": b"Contact-Name: Nobody\n"}, {("CHECKSUM_DIFFERS", "bag-info.txt")}),
        (without(BAG, "manifest-md5.txt"), {("FILE_NOT_DELIVERED", "manifest-md5.txt")}),
        (without(BAG, "manifest-md5.txt", "manifest-sha512.txt"), {("BAD_CHECKSUM_FILE", "bagit.txt")}),
        (BAG | {"bagit.txt": b""}, {("BAD_CHECKSUM_FILE", "bagit.txt")}),
        (BAG | {"bagit.txt": b"\xff\xfe\0"}, {("BAD_CHECKSUM_FILE", "bagit.txt")}),
        (BAG | {"manifest-crc32.txt": b"1 data/1.tif"}, {("BAD_CHECKSUM_FILE", "bagit.txt")}),
        (BAG | {"manifest-md5.txt": b"0 ../../outside"}, {("BAD_CHECKSUM_FILE", "bagit.txt")}),
    ],
)
def test_a_bag_must_be_complete_and_valid(files, faults):
    assert faults_of(files) == faults


def test_a_bag_from_another_tool_is_read_as_bagit_1_0_says():
    manifest = "\ufeff" + listing("{SUM}  data\\100%25.tif\r\n", ONLY_1)
    declaration = "BagIt-Version: 1.0\r\nTag-File-Character-Encoding: utf-8\r\n"
    files = {"bagit.txt": declaration, "manifest-md5.txt": manifest, "data/100%.tif": FILES["1.tif"]}
    assert faults_of(files) == set()
    assert faults_of(files | {"bag-info.txt": "Payload-Oxum: 9.2\n"}) == {
        ("FILE_NOT_DELIVERED", "bag-info.txt")
    }


def test_a_bag_loads_as_its_payload_and_its_deposit_is_no_bag(any_builder):
    builder, tag_files = any_builder, {name: data for name, data in BAG.items() if "/" not in name}
    builder.send(ONE, BAG)

    assert codes(builder.poll()) == []

    assert (builder.show()["pages"], "1.jpg" in builder.names()) == (2, True)
    [deposit] = builder.packages(builder.archive)
    deposited = contents(builder.archive / deposit)
    assert (
        deposited.items() >= (FILES | {f"{VENDOR}/{name}": data for name, data in tag_files.items()}).items()
    )
    assert deposited.keys() & tag_files.keys() == {"manifest-md5.txt"}
    assert not [name for name, data in contents(builder.web).items() if b"clerk" in data or "bagit" in name]
    assert builder.packages(builder.processing) == []


def test_a_damaged_bag_is_refused_whole_unless_the_folder_checks_nothing(builder):
    files = BAG | {"data/1.tif": tiff(3)}
    builder.send(ONE, files)
    assert codes(stackroom("builder", "check", builder.inbound / ONE, "--json", status=1)) == [
        "CHECKSUM_DIFFERS"
    ]
    assert codes(builder.poll()) == ["CHECKSUM_DIFFERS"]
    assert (contents(builder.failures / ONE).items() >= files.items(), builder.names()) == (True, set())

    builder.with_rules(perform_checksum=False)
    builder.run("retry", ONE)
    assert builder.poll().counts["loaded"] == 1


@pytest.mark.parametrize(
    ("files", "page", "found"),
    [
        (bagged({f"{ONE}/{name}": data for name, data in SOUND.items()}), "1.jpg", []),
        (bagged(FILES) | {METS_NAME: SOUND[METS_NAME]}, "data/1.jpg", []),
        (BAG | {"3.tif": tiff(3)}, "1.jpg", ["OUTSIDE_PAYLOAD"]),
    ],
)
def test_other_layouts_of_a_bag_load(builder, files, page, found):
    builder.send(ONE, files)
    assert (codes(builder.poll()), page in builder.names(), builder.show()["pages"]) == (found, True, 2)


def test_a_sidecar_that_the_mets_lists_is_kept_and_not_served_each_time(builder):
    builder.configure(archive=None)
    sent = []
    for number in (1, 2):
        page = {"1.tif": tiff(number)}
        sent.append(listing("{sum}  {name}\n", page).encode())
        assert codes(builder.load(files=page | {"1.tif.md5": sent[-1]})) == []
    assert builder.read(f"{VENDOR}/1.tif.md5") == sent[1]
    assert sent[0] in contents(builder.root).values()
    assert not [name for name, data in contents(builder.web).items() if ".md5" in name or b"tif.md5" in data]


def test_the_sidecar_of_a_loose_mets_goes_with_it(builder):
    (builder.inbound / METS_NAME).write_bytes(SOUND[METS_NAME])
    (builder.inbound / f"{METS_NAME}.md5").write_bytes(b"0" * 32)
    assert (codes(builder.poll()), builder.inbound.walk()) == (["CHECKSUM_DIFFERS"], [])


def two_packages():
    second = FILES | {f"{TWO}.mets.xml": sample.mets_for(key_of(TWO), "Another")}
    return {
        f"{item}/{name}": data
        for item, files in ((ONE, SOUND), (TWO, second))
        for name, data in files.items()
    }


@pytest.mark.parametrize("is_a_bag", [True, False])
def test_each_package_of_a_batch_is_checked_against_the_batch(builder, is_a_bag):
    files = two_packages()
    files = bagged(files) if is_a_bag else files | {"all.md5": listing("{sum}  {name}\n", files).encode()}
    builder.send("batch 7", files | {("data/" if is_a_bag else "") + f"{TWO}/1.tif": tiff(3)})

    checked = stackroom("builder", "check", builder.inbound / "batch 7", "--json", status=1)
    assert [row["result"] for row in checked.summary["rows"]] == ["ready to deliver", "would be refused"]
    assert codes(builder.poll()) == ["CHECKSUM_DIFFERS", "STRAY_FILE"]
    assert (builder.packages(builder.failures), builder.show()["pages"]) == ([TWO], 2)

    builder.deliver(TWO, {"1.tif": tiff(4)})
    counts = builder.poll().counts
    assert (counts["loaded"], counts["refused"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "form"),
    [("delivery.csv", "{name},{sum}\n"), ("all.sfv", "{name} {crc}\n")],
)
def test_a_batchs_list_of_any_form_is_verified_and_may_then_be_removed(builder, name, form):
    files = two_packages()
    builder.send("batch", files | {name: listing(form, files).encode(), f"{TWO}/1.tif": tiff(3)})
    assert codes(builder.poll()) == ["CHECKSUM_DIFFERS", "STRAY_FILE"]
    assert builder.packages(builder.failures) == [TWO]
    [left] = builder.poll().summary["findings"]
    assert left["remedy"].startswith("Remove it")


@pytest.mark.parametrize(
    ("name", "text", "is_aside"),
    [
        ("checksums.json", '{"1.tif": "SUM"}', True),
        ("manifest.json", '{"files": [{"path": "1.tif", "checksums": {"md5": "SUM"}}]}', True),
        ("fixity.json", '{"1.tif": {"size": 1, "md5": "SUM"}}', True),
        ("a.mhl", "<hashlist><hash><file>1.tif</file><md5>SUM</md5></hash></hashlist>", True),
        ("a_files.xml", '<files><file name="1.tif"><md5>SUM</md5></file></files>', True),
        ("survey.json", '[{"file": "1.tif", "md5": "SUM", "place": "Quay"}]', False),
    ],
)
def test_lists_in_json_and_xml_are_read(tmp_path, name, text, is_aside):
    for path, content in {"1.tif": "x", name: text.replace("SUM", "a" * 32), "hash.json": "[1"}.items():
        (tmp_path / path).write_text(content)
    stated = verifying.read_checksums({entry.relative: entry for entry in locate(tmp_path).walk()})
    assert stated.checksums == [(name, ("1.tif",), "md5", "a" * 32)]
    assert (stated.files, stated.faults) == ([name] if is_aside else [], [])


def test_a_batch_waits_while_its_list_cannot_be_read(builder):
    builder.send("batch", two_packages() | {"all.md5": b""})
    result = builder.poll()
    assert ("BAD_CHECKSUM_FILE" in codes(result), result.counts["loaded"]) == (True, 0)
    (builder.inbound / "batch/all.md5").delete()
    assert builder.poll().counts["loaded"] == 2


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize("form", ["premis", "hash"])
def test_premis_fixity_and_hash_files_are_verified(builder, form, is_right):
    files, value = {"a.csv": b"tar,40"}, hashlib.sha256(b"tar,40" if is_right else b"").hexdigest()
    mets = etree.fromstring(sample.mets_for(key_of(ONE), "A title", files))
    if form == "hash":
        files["all.hash"] = f"# A remark\n{value} *a.csv\n".encode()
    else:
        file = mets.find(".//{*}file")
        del file.attrib["CHECKSUM"]
        file.set("ADMID", "FIX")
        mets.find("{*}fileSec").addprevious(
            etree.fromstring(
                '<amdSec xmlns="http://www.loc.gov/METS/"><techMD ID="FIX"><mdWrap MDTYPE="PREMIS"><xmlData>'
                '<fixity xmlns="http://www.loc.gov/premis/v3"><messageDigestAlgorithm>SHA-256'
                f"</messageDigestAlgorithm><messageDigest>{value}</messageDigest></fixity>"
                "</xmlData></mdWrap></techMD></amdSec>"
            )
        )
    builder.send(ONE, files | {f"{ONE}.mets.xml": etree.tostring(mets)})
    assert codes(builder.poll()) == ([] if is_right else ["CHECKSUM_DIFFERS"])
