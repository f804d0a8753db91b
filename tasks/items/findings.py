"""The catalogue of findings about Items."""

from tasks.common.findings import FindingKind

PARKED = FindingKind(
    "PARKED",
    "A component gave up on an Item after repeated errors, crashes or timeouts.",
    "Mend the cause, then run `stackroom items restart`.",
)
RETRIGGERING = FindingKind(
    "RETRIGGERING",
    "Components keep editing an Item in answer to each other's edits.",
    "Make their edits agree, then run `stackroom items restart`.",
)
ON_HOLD = FindingKind(
    "ON_HOLD",
    "An Item was passed over, because it is on hold.",
    "Run `stackroom items release` to let it go on.",
)
CHECKSUM_MISMATCH = FindingKind(
    "CHECKSUM_MISMATCH",
    "A stored file no longer has its recorded checksum.",
    "Restore it from another copy, then run `stackroom items restart`.",
)
FILE_MISSING = FindingKind(
    "FILE_MISSING",
    "A stored file is gone.",
    "Restore it, or file the SIP if it was moved, then run `stackroom items restart`.",
)
NOT_RECOVERED = FindingKind(
    "NOT_RECOVERED",
    "A rebuild could not bring something back from the folders.",
    "Restore the file that is named, or a newer backup of the ledger, and run `stackroom rebuild` again.",
)
CLOSED_ON_A_DOUBT = FindingKind(
    "CLOSED_ON_A_DOUBT",
    "A rebuild found no record that something may go out, and has held it or made it private.",
    "Look at it, then run `stackroom items release`, or make it public again.",
)
OVERDUE = FindingKind(
    "OVERDUE", "An Item has waited too long.", "Run `stackroom items show` to see what it waits for."
)
INDEX_UNAVAILABLE = FindingKind(
    "INDEX_UNAVAILABLE",
    "Solr did not answer, so the ledger alone was asked.",
    "Start Solr or correct items.solr; the index catches up by itself.",
)
UNUSABLE_MODULE = FindingKind(
    "UNUSABLE_MODULE",
    "A module of components could not be loaded.",
    "Correct it, install it, or take it out of items.modules.",
)
