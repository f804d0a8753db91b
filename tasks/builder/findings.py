"""The catalogue of the builder's findings. Reports, logs, summaries and the docs all draw on it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from tasks.builder import names
from tasks.common.findings import Finding, FindingKind

KINDS: dict[str, FindingKind] = {}
_FAILING: set[str] = set()


def _warns(code: str, meaning: str, remedy: str) -> FindingKind:
    KINDS[code] = FindingKind(code, meaning, remedy)
    return KINDS[code]


def _fails(code: str, meaning: str, remedy: str) -> FindingKind:
    _FAILING.add(code)
    return _warns(code, meaning, remedy)


def _holds(code: str, meaning: str, remedy: str) -> FindingKind:
    KINDS[code] = FindingKind(code, meaning, remedy, holds=True)
    return KINDS[code]


def faults(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that fail a package."""
    return [finding for finding in findings if finding.code in _FAILING]


def in_order(found: Collection[Finding]) -> list[Finding]:
    """Return the findings without repeats, faults first, in the order of this module."""
    places = {code: place for place, code in enumerate(KINDS)}
    return sorted(
        set(found), key=lambda one: (places[one.code], names.natural_order(one.subject), one.message)
    )


def located(found: Sequence[Finding], name: str) -> list[Finding]:
    """Return the findings with their package's name in each subject, as a summary needs them."""
    return [
        one if name in one.subject.split("/") else replace(one, subject=f"{name}/{one.subject}")
        for one in found
    ]


PREFIX_NOT_ALLOWED = _fails(
    "PREFIX_NOT_ALLOWED",
    "The package's name starts with no BibID prefix that its inbound folder allows.",
    "Correct the name, or deliver it to another folder.",
)
NOT_ALLOWED_HERE = _fails(
    "NOT_ALLOWED_HERE",
    "The inbound folder does not take this class of package.",
    "Deliver it to a folder that does, or change the folder's settings.",
)
INFECTED = _fails(
    "INFECTED",
    "The virus scanner has found malware in a file.",
    "Tell the sender, and deliver it again without.",
)
DAMAGED_FILE = _fails(
    "DAMAGED_FILE",
    "A file in the resource folder has changed by itself since it was loaded.",
    "Run `stackroom preservation audit` for the item, or deliver the file again.",
)
NO_SUCH_ITEM = _fails(
    "NO_SUCH_ITEM",
    "The package adds to or deletes an item that the catalogue does not have.",
    "Correct its name, or describe the item in a METS, or in a metadata.csv beside its folder.",
)
METS_MISNAMED = _fails(
    "METS_MISNAMED",
    "A file looks like the METS, but its name ends in neither .mets nor .mets.xml.",
    "Name it BIBID_VID.mets.xml.",
)
SEVERAL_METS = _fails("SEVERAL_METS", "The package has more than one METS.", "Keep the right one.")
METS_UNREADABLE = _fails(
    "METS_UNREADABLE", "The METS is not a well-formed METS document.", "Correct it, or export it again."
)
METS_INVALID = _fails("METS_INVALID", "The METS breaks a rule of METS.", "Correct it, or export it again.")
BIB_LEVEL = _fails(
    "BIB_LEVEL",
    "BIB_LEVEL packages are not loaded.",
    "Send a METADATA_UPDATE for each volume.",
)
BAD_IDENTIFIER = _fails(
    "BAD_IDENTIFIER",
    "The BibID or VID is missing or malformed.",
    "A BibID is like UF00079945, and a VID is five digits.",
)
NAME_MISMATCH = _fails(
    "NAME_MISMATCH",
    "The folder's name, the OBJID and the BibID and VID do not agree.",
    "Make the folder's name and the OBJID both BIBID_VID.",
)
NO_TITLE = _fails("NO_TITLE", "The METS gives no title.", "Add one to its description.")
BAD_VISIBILITY = _fails(
    "BAD_VISIBILITY",
    "The METS restricts access in a way that cannot be read.",
    "Use 0, -1 or an IP mask; public, campus or private; and a date like 2030-12-31.",
)
UNSAFE_PATH = _fails(
    "UNSAFE_PATH",
    "The package holds a link, or its METS names a file outside it.",
    "Put the file itself in the package.",
)
BAD_FILE_NAME = _fails(
    "BAD_FILE_NAME", "A file's name cannot be used, or differs from another only in case.", "Rename it."
)
LISTED_FILE_MISSING = _fails(
    "LISTED_FILE_MISSING",
    "The METS lists a file that the package lacks.",
    "Add the file, take it out of the METS, or mark the package PARTIAL.",
)
IMAGES_NOT_DELIVERED = _fails(
    "IMAGES_NOT_DELIVERED",
    "The METS has pages whose images are not in the package. Nothing is fetched from an address.",
    "Export it with its images, or put them in its folder under the names that their addresses end in.",
)
WORK_IN_DOUBT = _fails(
    "WORK_IN_DOUBT",
    "An export has an item's identifier, but does not seem to be of the same work.",
    "If it is that item, name its folder BIBID_VID. If it is not, give it an identifier of its own.",
)
ANCHOR_ALONE = _fails(
    "ANCHOR_ALONE",
    "The METS is an anchor: it describes a work in several volumes, and has no pages.",
    "Nothing, if its volumes come by themselves. To give them its title, put a copy beside each one's METS.",
)
NOT_AN_EXPORT = _fails(
    "NOT_AN_EXPORT",
    "The METS is Kitodo's or Goobi's working file, which has no MODS description.",
    "Export the process as METS/MODS, and deliver that with the images.",
)
FILE_DIFFERS = _fails(
    "FILE_DIFFERS",
    "A file's size or checksum is not the one in the METS.",
    "Send the file again; if it was changed on purpose, correct the METS.",
)
CHECKSUM_DIFFERS = _fails(
    "CHECKSUM_DIFFERS",
    "A file's checksum is not the one in a bag's manifest, a sidecar or a checksum list.",
    "Send the file again; if it was changed on purpose, make its checksum again.",
)
FILE_NOT_DELIVERED = _fails(
    "FILE_NOT_DELIVERED",
    "A bag's manifest, a sidecar or a checksum list names a file that the package lacks.",
    "Add the file; if it was left out on purpose, make the bag or the list again.",
)
NOT_IN_MANIFEST = _fails(
    "NOT_IN_MANIFEST", "A file of a bag's payload is in no manifest.", "Remove it, or make the bag again."
)
BAD_CHECKSUM_FILE = _fails(
    "BAD_CHECKSUM_FILE",
    "A bag's tag file, a sidecar or a checksum list cannot be read.",
    "Make it again, as bagit.py, md5sum or sha256sum would.",
)
UNREADABLE_FILE = _fails(
    "UNREADABLE_FILE", "An image, PDF or text file is damaged or cut short.", "Send a whole copy."
)
OVER_LIMIT = _fails(
    "OVER_LIMIT",
    "The package is past a limit of pixels, pages, memory or time.",
    "Split or shrink it, or raise the limit under [builder].",
)
SHEET_UNREADABLE = _fails(
    "SHEET_UNREADABLE",
    "A metadata sheet cannot be read, so its whole batch stays in the inbound folder.",
    "Save it as metadata.csv or metadata.xlsx, with the headings folder (or file) and title.",
)
BAD_ROW = _fails(
    "BAD_ROW",
    "A row of a metadata sheet cannot be used, so it stays in the inbound folder with its files.",
    "Correct the row and save the sheet; the next poll reads it again.",
)
ROW_FILES_MISSING = _fails(
    "ROW_FILES_MISSING",
    "A row names a folder or file that is not beside the sheet, and is about no item of the library.",
    "Put the files there, or correct the name; the next poll reads the sheet again.",
)
ROWS_OVERLAP = _fails(
    "ROWS_OVERLAP",
    "Two rows have the same identifier, or name the same files.",
    "Give each item one row, with files and an identifier of its own.",
)
ROW_IN_DOUBT = _fails(
    "ROW_IN_DOUBT",
    "A row has the name or identifier of an earlier item, but may be about another.",
    "If it is a new item, give it an identifier that no other has. If it is that item, put the item's"
    " BIBID_VID in a column called bibid.",
)

RESTRICTED = _holds(
    "RESTRICTED",
    "The item's metadata may restrict who sees it.",
    "Read the statement. If anyone may see the item, run `stackroom builder set ITEM --accept RESTRICTED`.",
)
POSSIBLE_SSN = _holds(
    "POSSIBLE_SSN",
    "A text may hold a Social Security number.",
    "Read each match with `stackroom builder show ITEM`. Replace or withdraw the page, or run"
    " `stackroom builder set ITEM --clear-ssn`.",
)
EMPTY_PAGES = _holds(
    "EMPTY_PAGES",
    "Pages have no image, or only an address elsewhere, from which nothing is fetched.",
    "Deliver the item again with its images, or run `stackroom builder set ITEM --accept EMPTY_PAGES`.",
)
PAGES_UNREAD = _holds(
    "PAGES_UNREAD",
    "Pages have not been read yet, so they were not screened for Social Security numbers.",
    "Install what OCR_OWED names. Or read them, and run `stackroom builder set ITEM --accept PAGES_UNREAD`.",
)
FILE_UNREAD = _holds(
    "FILE_UNREAD",
    "A download could not be screened for Social Security numbers.",
    "Withdraw it. Or read it, and run `stackroom builder set ITEM --accept FILE_UNREAD`.",
)
SUSPECT_IMAGE = _holds(
    "SUSPECT_IMAGE",
    "An image could be read, but parts of its picture may be damaged.",
    "Look at the page. Send it again, or run `stackroom builder set ITEM --accept SUSPECT_IMAGE`.",
)
ALTERED_COPY = _holds(
    "ALTERED_COPY",
    "An access copy may be redacted, while its page's larger image or that one's text would be public.",
    "Send a redacted master. If nothing is redacted, run `stackroom builder set ITEM --accept ALTERED_COPY`.",
)
OUTDATED_FILE = _holds(
    "OUTDATED_FILE",
    "A file may still show a page or PDF that was replaced or withdrawn.",
    "Replace or withdraw it, or run `stackroom builder set ITEM --accept OUTDATED_FILE`.",
)
PAGE_LEFT_OUT = _holds(
    "PAGE_LEFT_OUT",
    "An item's folder came again without one of its pages or files, which may have been meant to go.",
    "Withdraw it, send it again, or run `stackroom builder set ITEM --accept PAGE_LEFT_OUT`.",
)

UNKNOWN_STATUS = _warns(
    "UNKNOWN_STATUS",
    "The RECORDSTATUS is unknown, so the package counts as complete.",
    "Use COMPLETE, PARTIAL, METADATA_UPDATE or DELETE.",
)
NO_METS = _warns(
    "NO_METS",
    "The package has no METS, so it can only add files to an item that the library has.",
    "Add a METS if the item is new.",
)
METADATA_WARNING = _warns(
    "METADATA_WARNING", "Part of the METS is invalid or could not be used.", "Correct it in the next update."
)
CATALOGUE_WINS = _warns(
    "CATALOGUE_WINS",
    "The METS asks for more access or other aggregations than the item has, and was not followed.",
    "Change them with `stackroom builder set`.",
)
NOT_CONVERTED = _warns(
    "NOT_CONVERTED",
    "A file was kept, but its PDF or text could not be made.",
    "Send a copy that opens without a password or repair, or supply the PDF or text.",
)
NOT_TILED = _warns(
    "NOT_TILED",
    "A page is online, but cannot be zoomed. If it is a scan, its item has no searchable PDF.",
    "Send the file again, or raise the limit that it passed and run `stackroom builder flag ITEM`.",
)
NOT_SHOWN = _warns(
    "NOT_SHOWN",
    "A delivered file is kept, but is neither a page nor a download.",
    "To offer it, list it in the METS under a structMap of the type other.",
)
NOT_IN_THE_METS = _warns(
    "NOT_IN_THE_METS",
    "An export has files that its METS does not list. They are kept, and not shown.",
    "If one is a page or a download, add it in Kitodo or Goobi and export the work again.",
)
FILES_LEFT_OUT = _warns(
    "FILES_LEFT_OUT",
    "An export lacks files that its METS lists, and was loaded from the others.",
    "If they were meant to come, deliver the whole export again.",
)
TEXT_ENCODING = _warns(
    "TEXT_ENCODING",
    "A text is not UTF-8, so its encoding was detected.",
    "If its letters are wrong on the item's page, send it as UTF-8.",
)
FILES_REPLACED = _warns(
    "FILES_REPLACED",
    "Files have left the item, since a delivery replaced them or no longer has them.",
    "Nothing, if that was meant. The archive keeps them, so they can be sent again.",
)
STILL_WITHDRAWN = _warns(
    "STILL_WITHDRAWN",
    "A delivered file belongs to a page or download that staff have withdrawn.",
    "If it may now be seen, run `stackroom builder set ITEM --restore FILE`.",
)
PAGES_KEPT = _warns(
    "PAGES_KEPT",
    "A metadata update or a row's folder leaves out pages, which stay in the item.",
    "If they must go, run `stackroom builder set ITEM --withdraw-page N`, or deliver a REPLACEMENT.",
)
ACCESS_NARROWED = _warns(
    "ACCESS_NARROWED",
    "The METS asks for less access than the item had, and was followed.",
    "Nothing, if that was meant. `stackroom builder set` changes it.",
)
ACCESS_WIDENED = _warns(
    "ACCESS_WIDENED",
    "A corrected row gives more access than the earlier row did, and was followed.",
    "Nothing, if that was meant. `stackroom builder set ITEM --visibility private` closes it for good.",
)
ACCESS_UNCLEAR = _warns(
    "ACCESS_UNCLEAR",
    "A row does not say plainly who may see its item, so the item is closed.",
    "Send the row again with open or closed under access, and any date under embargo. Rename or remove"
    " a column or note that is named.",
)
UNKNOWN_COLUMNS = _warns(
    "UNKNOWN_COLUMNS",
    "Columns of a metadata sheet are not understood, and are not published.",
    "Nothing, if they are your own. Otherwise use the headings of `stackroom builder template`.",
)
ROW_WARNING = _warns(
    "ROW_WARNING", "Part of a row could not be used as it was meant.", "Correct the row, and send it again."
)
NOT_IN_SHEET = _warns(
    "NOT_IN_SHEET",
    "No row names these files, so they stay in the inbound folder, and so does the sheet.",
    "Give them a row, or move them out of the inbound folder.",
)
STILL_ONLINE = _warns(
    "STILL_ONLINE",
    "A misnamed or forbidden package asks for less access, and its item is still online.",
    "Run `stackroom builder set ITEM --visibility private` until the package is mended.",
)
EMBARGOED = _warns(
    "EMBARGOED",
    "The item is under an embargo, which lifts by itself on its date.",
    "To change the date, run `stackroom builder set ITEM --embargo DATE`.",
)
TAKEN_OFF_THE_WEB = _warns(
    "TAKEN_OFF_THE_WEB",
    "An item that was online did not pass today's checks, and is no longer public.",
    "`stackroom builder show ITEM` says why, and what releases it.",
)
OCR_OWED = _warns(
    "OCR_OWED",
    "OCR is pending, and the masters are kept until it is done.",
    "Install what is named on every worker; the next poll completes the item.",
)
OFFICE_OWED = _warns(
    "OFFICE_OWED",
    "PDFs of Word or PowerPoint files are pending.",
    "Install LibreOffice (Debian: libreoffice-writer and libreoffice-impress); the next poll makes them.",
)
SOLR_OWED = _warns(
    "SOLR_OWED",
    "Solr does not have the latest changes.",
    "Start Solr, or correct builder.solr_documents and builder.solr_pages; the next poll catches up.",
)
NEEDS_ATTENTION = _warns(
    "NEEDS_ATTENTION",
    "Work on an item's resource folder could not be finished.",
    "Mend what is named in the item's resource folder, then run `stackroom builder flag ITEM`.",
)
MADE_AGAIN = _warns(
    "MADE_AGAIN",
    "Derivatives in the resource folder were damaged or gone, and were made again.",
    "Check that storage. To take a page off the web, use `stackroom builder set ITEM --withdraw-page`.",
)
OUTSIDE_PAYLOAD = _warns(
    "OUTSIDE_PAYLOAD",
    "A file of a bag is outside data/, so it is kept with the tag files and is no part of the item.",
    "If it belongs to the item, put it in data/ and make the bag again.",
)
STRAY_FILE = _warns(
    "STRAY_FILE", "A file in an inbound folder is in no package.", "Move it into its package's folder."
)
UNREADABLE_REPORT = _warns(
    "UNREADABLE_REPORT", "A file in the FDA folder is not a report, and was left.", "Replace or remove it."
)
MARC_FEED_INVALID = _warns(
    "MARC_FEED_INVALID",
    "An item's marc.xml is missing or invalid, so it was left out of the MarcXML feed.",
    "Run `stackroom builder flag ITEM` to have it written again.",
)
NOT_NOTIFIED = _warns(
    "NOT_NOTIFIED", "A message could not be sent.", "Check builder.notify_privacy and builder.notify_errors."
)
