"""The catalogue of newspaper findings. Summaries, state files and the docs all draw on it."""

from tasks.common.findings import FindingKind

# A finding with a review folder holds its issue back; the first one raised names the folder.
REVIEW_FOLDERS: dict[str, str] = {}


def _holds_back(code: str, folder: str, meaning: str, remedy: str) -> FindingKind:
    REVIEW_FOLDERS[code] = folder
    return FindingKind(code, meaning, remedy, holds=True)


CHANGED_AFTER_PACKAGING = _holds_back(
    "CHANGED_AFTER_PACKAGING",
    "changed-after-packaging",
    "The issue has changed since it was packaged.",
    "Replace the earlier SIP at the desk, or amend the issue in Rosetta if it has been ingested.",
)
INVALID_PARAMETERS = _holds_back(
    "INVALID_PARAMETERS",
    "invalid-parameters",
    "The spreadsheet has no row for this title, type and date.",
    "Add a row, then run again.",
)
MULTIPLE_DEFINITIONS = _holds_back(
    "MULTIPLE_DEFINITIONS",
    "multiple-definitions",
    "The spreadsheet has several rows for this title, type and date.",
    "Remove all but one, or part them with valid_from and valid_to, then run again.",
)
INVALID_PAGE_FILENAME = _holds_back(
    "INVALID_PAGE_FILENAME",
    "invalid-filenames",
    "A PDF is not named like a page.",
    "At the desk, give it a page's name, or leave it out. `stackroom newspapers names` says what is wrong.",
)
INCOMPREHENSIBLE_FILE = _holds_back(
    "ALL_FILES_CANNOT_BE_PROPERTY_EVALUATED",
    "has-incomprehensible-files",
    "The issue's folder holds a file that is not a PDF.",
    "Take it out, then run again.",
)
NO_MATCHING_SIP_DEFINITION = _holds_back(
    "NO_MATCHING_SIP_DEFINITION",
    "no-matching-definition",
    "No spreadsheet row describes these pages.",
    "Add a row for the title or correct its section_codes, and run again; or set a title at the desk.",
)
UNPROCESSABLE_FILES = _holds_back(
    "ALL_FILES_CANNOT_BE_PROCESSED",
    "has-unprocessable-files",
    "Some pages are in a section that the title's row does not list.",
    "Add the section to section_codes, or use optional_all_sections_in_sip, then run again.",
)
DUPLICATE_FILE = _holds_back(
    "DUPLICATE_FILE", "duplicate-files", "There are two versions of one page.", "Choose one at the desk."
)
FILE_OF_LENGTH_ZERO = _holds_back(
    "FILE_OF_LENGTH_ZERO",
    "has-zero-length-files",
    "A page file is empty.",
    'Ask the publisher to send it again, or use the "page unavailable" sheet at the desk.',
)
INVALID_PDF = _holds_back(
    "INVALID_PDF",
    "invalid-pdfs",
    "A page is not a valid PDF.",
    "Ask the publisher to send it again, which replaces it on the next run; or decide at the desk.",
)
MISSING_SEQUENCE_FILES = _holds_back(
    "MISSING_SEQUENCE_FILES",
    "missing-file-sequences",
    "Pages are missing.",
    "Ask the publisher for them, or accept the gap at the desk.",
)
MANUAL_PROCESSING_REQUIRED = _holds_back(
    "MANUAL_PROCESSING_REQUIRED",
    "manual-processing",
    "This title is always checked by a person.",
    "Check the issue, and approve it at the desk.",
)
UPLOAD_UNFINISHED = _holds_back(
    "UPLOAD_UNFINISHED",
    "unfinished-uploads",
    "An upload to the issue has not finished.",
    "Run again once it has. If it never will, ask for the page again, or accept the issue at the desk.",
)
STRAY_PAGE = _holds_back(
    "STRAY_PAGE",
    "stray-pages",
    "A file that is in no issue seems to belong to this one.",
    "Correct its name, at the desk or in the FTP folder, and run again; or accept the issue without it.",
)
NO_MAIN_SECTION = _holds_back(
    "NO_MAIN_SECTION",
    "no-main-section",
    "An insert, a side section or a later edition came without the paper itself.",
    "Wait for the paper, or accept the issue at the desk.",
)
SEVERAL_PAGES = _holds_back(
    "SEVERAL_PAGES",
    "several-pages",
    "A file of several pages is named as one.",
    "Ask the publisher for single pages, or accept the issue at the desk.",
)
NOT_A_WHOLE_ISSUE = _holds_back(
    "NOT_A_WHOLE_ISSUE",
    "not-whole-issues",
    "A file that is named as a whole issue is blank, or single pages came with it.",
    "Ask the publisher for a complete file. At the desk, leave out the others, or accept the issue.",
)
COPIED_ISSUE = _holds_back(
    "COPIED_ISSUE",
    "copied-issues",
    "The front page, or most of the pages, are those of another issue.",
    "Ask the publisher for the right pages, or accept the issue at the desk.",
)
COPIED_PAGE = _holds_back(
    "COPIED_PAGE",
    "copied-pages",
    "A page is a copy of another.",
    "Ask the publisher for the right page, or accept the issue at the desk.",
)
UNUSUALLY_SHORT = _holds_back(
    "UNUSUALLY_SHORT",
    "short-issues",
    "The issue is short beside the title's earlier ones for that weekday.",
    "Ask the publisher whether its last pages are missing, or accept the issue at the desk.",
)
BAD_CATALOGUE_RECORD = _holds_back(
    "BAD_CATALOGUE_RECORD",
    "bad-catalogue-record",
    "The MMSID or the access policy is missing, or cannot be right.",
    "Correct the row and run again, or set a title at the desk.",
)
ISSUE_NUMBER_IN_DOUBT = _holds_back(
    "ISSUE_NUMBER_IN_DOUBT",
    "issue-number-in-doubt",
    "The issue's number is not known, is another date's too, or differs between its pages.",
    "Correct the names or the file of previous issues, and run again; or accept the issue at the desk.",
)

BLANK_PAGE = FindingKind("BLANK_PAGE", "A page is blank.", "Ask the publisher, if it was not printed so.")
COPY_PROTECTED = FindingKind(
    "COPY_PROTECTED",
    "A page is encrypted to restrict its use, though it opens without a password.",
    "Ask the publisher for unprotected pages, if your archive needs them.",
)
OUTSIDE_THE_DATES = FindingKind(
    "OUTSIDE_THE_DATES",
    "A PDF was left in the FTP folder, because its date is outside the run's.",
    "Correct its name, or give --from and --to.",
)
NOT_A_PAGE = FindingKind(
    "NOT_A_PAGE",
    "A file was left in the FTP folder, because it is not a PDF or has an upload's temporary name.",
    "If it is a page, put it there as a PDF and run again.",
)
LINK_NOT_FOLLOWED = FindingKind(
    "LINK_NOT_FOLLOWED",
    "Nothing was taken from a linked folder, a broken link, a pipe or a device in the FTP folder.",
    "Mount or copy what it stands for in its place, or remove it, and run again.",
)
UNKNOWN_TITLE_CODE = FindingKind(
    "UNKNOWN_TITLE_CODE",
    "Neither the spreadsheet nor the supplement table has this title code.",
    "Set a title at the desk; or add a row and sort again (after --move, the UNKNOWN-TITLE-CODE folder).",
)
PARENT_NOT_FOUND = FindingKind(
    "SUPPLEMENT_PARENT_NOT_FOUND",
    "A supplement of several papers came on a day with none of them, or with more than one.",
    "Run again once its paper has come. If several came, copy it into the right one's sorted folder.",
)
BAD_ZIP = FindingKind(
    "BAD_ZIP",
    "A zip, or a file in it, cannot be unpacked, and was left in the FTP folder.",
    "Ask the publisher to send it again, then remove this one.",
)
ZIP_KEPT = FindingKind(
    "ZIP_KEPT",
    "A zip was kept, because it has a file that is no page, is outside the dates or has no copy.",
    "Run `stackroom newspapers reconcile` to see which, and delete the zip yourself if that is not wanted.",
)
SUPERSEDED = FindingKind(
    "SUPERSEDED", "A file was replaced by a better version and kept aside.", "Nothing needs doing."
)
NOT_IN_ANY_SIP = FindingKind(
    "NOT_IN_ANY_SIP",
    "A PDF reached no SIP.",
    "If it should have, correct its name or the title's row, then run again.",
)
DECISION_LAPSED = FindingKind(
    "DECISION_LAPSED",
    "A decision no longer applies, because the files that it concerned have changed.",
    "Decide again at the desk, if the problem is still there.",
)
JOB_SKIPPED = FindingKind(
    "JOB_SKIPPED",
    "A spreadsheet row does not apply to this issue.",
    "Nothing needs doing, unless you expected a SIP from that row.",
)
MISPLACED_FILE = FindingKind(
    "MISPLACED_FILE",
    "A page's own date or title code is not that of its folder.",
    "Check that it belongs to this issue.",
)
NOT_IN_AN_ISSUE_FOLDER = FindingKind(
    "NOT_IN_AN_ISSUE_FOLDER",
    "A folder in the sorted root is not named by a date.",
    "Rename it to yyyyMMdd, or sort it as if it were an FTP folder.",
)
STILL_ARRIVING = FindingKind(
    "STILL_ARRIVING", "A file is still being written, or was written too recently.", "A later run takes it."
)
REVIEW_FOLDER_KEPT = FindingKind(
    "REVIEW_FOLDER_KEPT",
    "An outdated review folder was kept, because someone edited it or another tool made it.",
    "Delete it once you have taken what you need. Do not ingest both it and its successor.",
)
NOT_TAKEN_BACK = FindingKind(
    "NOT_TAKEN_BACK",
    "A SIP that a decision takes back is still in ready, since Rosetta may be reading it.",
    "Pause Rosetta's submission job, then run `stackroom newspapers package --rosetta-is-paused`.",
)
UNMARKED_IN_READY = FindingKind(
    "UNMARKED_IN_READY",
    "A folder that someone put in ready has no ready-for-ingestion-FOLDER-COMPLETED file.",
    "Add that empty file if the SIP is complete; otherwise take the folder out.",
)
NO_LONGER_IN_READY = FindingKind(
    "NO_LONGER_IN_READY",
    "The issue was packaged, and its SIP left the ready folder without being filed.",
    "If it never reached Rosetta, run `stackroom newspapers forget DATE CODE` and package again.",
)
OUTDATED_IN_READY = FindingKind(
    "OUTDATED_IN_READY",
    "A restored ready folder had a SIP that was since filed, undone or replaced. It was set aside.",
    "Nothing needs doing. Do not put it back.",
)
UNREADABLE_SIP_NAME = FindingKind(
    "UNREADABLE_SIP_NAME",
    "A SIP folder's name does not start with a date and a title code.",
    "Rename it to start like 20210305_DOM, then run again.",
)
NOT_INGESTED = FindingKind(
    "NOT_INGESTED",
    "An FTP file was kept, because no ingested SIP holds its bytes.",
    "Run `stackroom newspapers reconcile` to see where it is.",
)
ONLY_COPY = FindingKind(
    "ONLY_COPY",
    "An FTP file was kept, because its bytes are nowhere else.",
    "Run `stackroom newspapers run` first. To lose it for good, give --even-without-copy.",
)
SHEET_ERROR = FindingKind(
    "SHEET_ERROR",
    "A spreadsheet row cannot be trusted, so nothing is packaged.",
    "Correct the row. Format the MMSID column as text before typing or pasting into it.",
)
SHEET_WARNING = FindingKind(
    "SHEET_WARNING", "A spreadsheet row is probably not what was meant.", "Correct the row."
)
NOT_HANDED_OVER = FindingKind(
    "NOT_HANDED_OVER",
    "A filed SIP was not handed to the builder, since it is damaged, gone or not marked as ingested.",
    "Restore it. If it was changed on purpose, run `stackroom newspapers rebuild-record --accept-changes`.",
)
KEPT_CLOSED = FindingKind(
    "KEPT_CLOSED",
    "An issue is closed in the builder, since the spreadsheet does not plainly open it.",
    "Correct the row. The next run of `hand_over` follows it.",
)
