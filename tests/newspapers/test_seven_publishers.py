"""Small deliveries of the seven publishers, on their production sheets."""

from urllib.parse import unquote

import pytest

from tests.support.commands import stackroom
from tests.support.deciding import waiting
from tests.support.deliveries import whole_issue
from tests.support.library import names, sips

SHEETS = {
    "stuff": "stuff",
    "NZME": "NZME",
    "alliedPress": "allied-press",
    "oldAlliedPress": "old-allied-press",
    "areMedia": "are-media",
    "WTAA": "WTAA",
    "wptNews": "wptnews",
}
PAPER = "parent_grouping_"

# For each publisher: the SIPs expected, each with its files in order; the files that go in none; and the
# issues and groups that are held.
DELIVERIES = {
    "stuff": (
        {
            f"newspaper/20250307_PRS_{PAPER}_The_Press": "PRS-ED1-ZN-20250307-001 PRSED1-20250307-002.v2 "
            "PRS-ED1-20250307-T01 PRSTAB-20250307-001 LIP-ED1-20250307-001 HOC-ED1-20250307-001",
            "newspaper/20250307_PRS_supplement_grouping__ED1_TV_week_9919016168802836": (
                "PRS-ED1-20250307-T01"
            ),
            "newspaper/20250307_LIP_supplement_grouping__ED1_Life_9919016168702836": "LIP-ED1-20250307-001",
            f"newspaper/20250309_SUS_{PAPER}_Sunday_Star_Times": "SUS-ED1-20250309-001 "
            "TVL-ED1-20250309-T01 TVL-ED1-20250309-T02 TVL-ED1-20250309-S01",
        },
        "SUS-ED1-20250309-N002 TVL-ED1-20250309-X01 HUN-ED1-20250307-001 HUN-ED1-20250307-003 "
        "BAC-ED1-20250307-001 BAC_ED1_20250307_002 HHT-ED1-20250308-001",
        {
            "20250307/HUN": "MISSING_SEQUENCE_FILES",
            "20250308/HUN": "NO_MAIN_SECTION",
            "20250307/BAC": "STRAY_PAGE",
            "unsorted/20250307/BAC": "INVALID_PAGE_FILENAME",
        },
    ),
    "NZME": (
        {
            f"newspaper/20250307_NZC_{PAPER}_NZ_Herald": "NZCAA07Mar25A001 nzcc07MAR25a002 NZCA07MAR25A003 "
            "NZCA07MAR25B001 WHOA07MAR25001 VIVA07MAR25001 NZCA07MAR25W001",
            f"newspaper/20250308_WGC_{PAPER}_Whanganui_Chronicle": "WGCA08MAR25A001 CWRA08MAR25001",
        },
        "NZCA07MAR25A001 NZCA07MAR25A002 NZCB07MAR25A002 WVLA09MAR25001 BUTA07MAR25A001 BUTB07MAR25A001 "
        "CBMA07MAR25A001 CBM07MAR25A002",
        {
            "20250307/BUT": "DUPLICATE_FILE",
            "20250307/CBM": "STRAY_PAGE",
            "unsorted/20250307/CBM": "INVALID_PAGE_FILENAME",
            "unsorted/SUPPLEMENT-PARENT-NOT-FOUND/20250309": "SUPPLEMENT_PARENT_NOT_FOUND",
        },
    ),
    "alliedPress": (
        {
            f"newspaper/20250307_ODT_{PAPER}_Otago_Daily_Times": "ODT_2025_03_07 "
            "UBET_2025_03_07 WF_2025_03_07",
            f"newspaper/20250307_CO_{PAPER}_The_news_Central_Otago_and_Wanaka": "CO_2025_03_07",
        },
        "TVT_2025_03_08 ENS_2025_03_07 ENS_2025_03_07.copy",
        {
            "20250308/ODT": "NO_MAIN_SECTION",
            "20250307/ENS": "STRAY_PAGE",
            "unsorted/20250307/ENS": "INVALID_PAGE_FILENAME",
        },
    ),
    "oldAlliedPress": (
        {
            f"newspaper/20250307_OtagoDailyTimes_{PAPER}_Otago_Daily_Times": "OtagoDailyTimes-07Mar2025-Fri "
            "Signal-07MAR2025-Fri UBet-07Mar2025-Fri"
        },
        "TheStar-06Mar2025-Thu TheStar-06Mar2025-new",
        {"20250306/TheStar": "DUPLICATE_FILE"},
    ),
    "areMedia": (
        {
            f"magazine/20250303_LS_{PAPER}_Listener": "xyzLS1025p001_R1-030325 xyzls1025p002R2_Garden-030325 "
            "xyzLS1025p003_Books-030325 xyzLS1025p004_POSTER-030325",
            f"magazine/20251201_YH_{PAPER}_Your_Home_and_Garden": "xyzYH0126p001_COV-011225",
        },
        "xyzLS1025p001_COV-030325 xyzLS1025p002_R1_Garden-030325 xyzLS1025p003_pos-030325 "
        "xyzDZ1025p001_Compost-030325 xyzDZ1025p001_Cover-030325 xyzAZ0325p001_a-030325 "
        "xyzAZ0425p002_b-030325",
        {"20250303/DZ": "DUPLICATE_FILE", "20250303/AZ": "ISSUE_NUMBER_IN_DOUBT"},
    ),
    "WTAA": (
        {f"newspaper/20250307_WTAA_{PAPER}_Wairarapa_times-age": "WTAA-20250307-001 wtaa-20250307-002new"},
        "WTAA-20250308-002",
        {"20250308/WTAA": "MISSING_SEQUENCE_FILES"},
    ),
    "wptNews": (
        {f"newspaper/20250307_WptNews_{PAPER}_The_news_Westport": "070325WptNews01 070325WPTNEWS002final"},
        "100325WptNews01 100325WptNews-2",
        {"20250310/WptNews": "STRAY_PAGE", "unsorted/20250310/WptNews": "INVALID_PAGE_FILENAME"},
    ),
}
TERMS = {"LS": ["2025", "03", "08"], "YH": ["2026", "01", ""], "NZC": ["2025", "03", "07"]}


def files(text):
    return [f"{name}.pdf" for name in text.split()]


@pytest.fixture
def sheet_of(shared):
    return lambda name: shared / f"newspapers/publishers/default-{SHEETS[name]}-import-spreadsheet.csv"


@pytest.mark.parametrize("name", SHEETS)
def test_a_delivery_gives_the_sips_expected(library, sheet_of, name):
    expected, others, held = DELIVERIES[name]
    library.spreadsheet = sheet_of(name)
    for file in files(" ".join([*expected.values(), others])):
        library.deliver(file, whole_issue(f"{file} 1", f"{file} 2") if "lliedPress" in name else None)
    library.run(f"--naming={name}", "--options=do_not_generate_processed_pdf_thumbnails_page")
    made = sips(library.ready)
    assert {path: [*map(unquote, sip.order)] for path, sip in made.items()} == {
        path: files(text) for path, text in expected.items()
    }
    assert waiting() == {f"newspapers/{item}": cause for item, cause in held.items()}
    for path, sip in made.items():
        terms = [sip.dc(term) for term in ("date", "available", "coverage")]
        assert terms == TERMS.get(path.split("_")[1], terms)
    counts = library.do("reconcile", f"--naming={name}").counts
    assert (counts["files"], counts["waiting"]) == (len(names(library.ftp)), 0)
    flags = f"--spreadsheet={sheet_of(name)}", f"--ready={library.ready}", f"--naming={name}", "--json"
    assert stackroom("newspapers", "compare", *flags).summary["rows"] == []


@pytest.mark.parametrize("name", SHEETS)
def test_check_warns_of_nothing_and_names_the_unused_columns(sheet_of, name):
    for naming in ([], [f"--naming={name}"]):
        summary = stackroom("newspapers", "check", sheet_of(name), *naming, "--json").summary
        [unused] = [note for note in summary["notes"] if "are not used" in note]
        assert (summary["findings"], "ingest_status" in unused, "edition_codes" in unused) == (
            [],
            True,
            False,
        )


def test_a_regional_edition_takes_its_own_pages_and_the_shared_ones(library, sheet_of):
    lines = sheet_of("stuff").read_text().splitlines()
    rows = [line.removeprefix("# ") for line in lines if "MMSID|" in line or "southern edition" in line]
    library.spreadsheet.write_bytes("\n".join(rows).encode())
    taken = files("NZF-ED1-ST-20250307-001 NZF-ED1-ZN-20250307-002 NZF-ED1-20250307-003")
    library.deliver([*taken, *files("NZF-ED1-NT-20250307-001 NZF-ED1-ST-20250307-S01")])
    library.run("--naming=stuff")
    [sip] = sips(library.ready).values()
    assert (sip.order, sip.dc("coverage"), len(names(library.review / "IGNORED"))) == (taken, "7 [ST]", 2)


def test_a_shared_supplement_waits_for_its_paper_even_with_move(library, sheet_of):
    library.spreadsheet, flags = sheet_of("NZME"), ("--naming=NZME", "--move")
    library.deliver("CWRA08MAR25001.pdf")
    library.run(*flags)
    library.deliver(files("WGCA08MAR25A001 WGCA09MAR25A001 WGMA09MAR25A001 WVLA09MAR25001"))
    library.run(*flags)
    assert [sip.order for sip in sips(library.ready).values()] == [files("WGCA08MAR25A001 CWRA08MAR25001")]
    assert sorted(waiting().values()) == ["STRAY_PAGE", "STRAY_PAGE", "SUPPLEMENT_PARENT_NOT_FOUND"]


def test_counted_issues_get_their_numbers_in_date_order_and_keep_them(library, sheet_of):
    library.spreadsheet, counter = sheet_of("stuff"), library.root / "previous.properties"
    counter.write_bytes(b"# Kept\r\nFPS_PREVIOUS_ISSUE = 11\r\nFPS_PREVIOUS_DATE = 2024-12-01\r\n")
    flags = "--naming=stuff", f"--previous-issues={counter}", "--types=supplement_with_date_and_issue"
    library.deliver(files("FPS-ED1-20250301-002 FPS-ED1-20250601-001 FPS-ED1-20240901-001"))
    library.run(*flags, "--dry-run")
    assert b"= 11" in counter.read_bytes()
    library.run(*flags, "--from=2025-06-01")
    library.deliver("FPS-ED1-20250301-001.pdf")
    library.run(*flags)
    assert [sip.dc("issued") for sip in sips(library.ready).values()] == ["12", "13"]
    assert counter.read_bytes() == b"# Kept\r\nFPS_PREVIOUS_ISSUE = 13\r\nFPS_PREVIOUS_DATE = 2025-06-01\r\n"
    assert waiting()["newspapers/20240901/FPS"] == "ISSUE_NUMBER_IN_DOUBT"
    counter.write_bytes(b"FPS_PREVIOUS_ISSUE=10\nFPS_PREVIOUS_DATE=2024-09-01")
    library.run(*flags)
    assert ([sip.dc("issued") for sip in sips(library.ready).values()], b"=13" in counter.read_bytes()) == (
        ["10", "12", "13"],
        True,
    )
    counter.write_bytes(b"FPS=13")
    assert "line 1" in library.run(*flags, status=2).err


def test_the_successors_flags_take_a_delivery_from_ftp_to_cleaning(library, sheet_of):
    library.deliver("ODT_2025_03_07.pdf", whole_issue("one", "two"))
    common = "fairfax", "--newspaperType=alliedPress", f"--spreadsheet={sheet_of('alliedPress')}", "-c"
    common += f"-r={library.review}", "-b=2025-03-01", "-e=2025-03-31", "--json"
    stackroom(*common, "--preProcess", f"-s={library.ftp}", f"--targetPreProcessingFolder={library.sorted}")
    (counter := library.root / "previous.properties").write_bytes(b"")
    package = [
        *(
            *common,
            "--readyForIngestion",
            f"-s={library.sorted}",
            f"--targetForIngestionFolder={library.ready}",
        ),
        *("--forIngestionProcessingTypes=parent_grouping", f"--supplementPreviousIssuesFile={counter}"),
        "--forIngestionProcessingRules=is_single_pdf_file,use_filename_for_mets_label,zero_length_pdf_skipped",
    ]
    assert stackroom(*package, "--marker=ready-for-permissions").counts["pages_packaged"] == 2
    [sip] = sips(library.ready, "ready-for-permissions").values()
    assert (sip.keys("label"), sips(library.ready)) == (["ODT_2025_03_07"], {})
    # Under another marker's name the SIP is still known to be complete.
    assert stackroom(*package, "--marker=other", "--moveFiles").counts["sips_unchanged"] == 1
    stackroom(*common, "--cleanUpFTP", f"-s={library.ftp}", typed="confirm\nconfirm\n")
    assert (names(library.ftp), len(sips(library.ready, "ready-for-permissions"))) == ([], 1)
