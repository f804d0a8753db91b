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
    "Run `stackroom preservation audit`, which repairs it from any sound copy, or restore it by hand.",
)
FILE_MISSING = FindingKind(
    "FILE_MISSING",
    "A stored file is gone.",
    "File the SIP if it was moved. Otherwise run `stackroom preservation restore` for its Item.",
)
FILE_EDITED = FindingKind(
    "FILE_EDITED",
    "A file differs from its record, and may be a new version that someone put there, so it was left.",
    "To keep it, flag its item or export again. To undo it, run `stackroom preservation restore`.",
)
FILE_REPAIRED = FindingKind(
    "FILE_REPAIRED",
    "A bad or missing copy was replaced from a sound one. Any bad bytes were kept aside.",
    "Check that storage, if it happens again.",
)
NOT_COPIED = FindingKind(
    "NOT_COPIED",
    "A file was damaged or gone before any replica had it, so the replicas lack it.",
    "Put a sound file in its place, then run `stackroom preservation copy`.",
)
REPLICA_DAMAGED = FindingKind(
    "REPLICA_DAMAGED",
    "A file in a replica is bad or missing, and no sound copy of it is at hand.",
    "Mount any replica that is away, or put the file back. Then run `stackroom preservation audit`.",
)
NOT_REPLICATED = FindingKind(
    "NOT_REPLICATED",
    "A replica lacks an Item's latest changes.",
    "Mend the cause, then run `stackroom preservation copy`.",
)
MAY_HAVE_BEEN_TAKEN = FindingKind(
    "MAY_HAVE_BEEN_TAKEN",
    "A SIP was restored beside ready, since Rosetta may have ingested it after its last copy.",
    "Ask Rosetta. If it has the SIP, add an empty file named done. Then move the folder to where it was.",
)
REPLICA_NOT_READ = FindingKind(
    "REPLICA_NOT_READ",
    "A restore could not read a replica, which may have later changes, such as a withdrawal.",
    "If it still exists, mount it and run `stackroom preservation restore --all` again.",
)
HISTORIES_DIVERGED = FindingKind(
    "HISTORIES_DIVERGED",
    "A replica has changes of an Item that the ledger went on without, so the Item is held and closed.",
    "Read them in its `diverged` event, and make them again. Then release it, and make it public again.",
)
PURGED_BUT_KEPT = FindingKind(
    "PURGED_BUT_KEPT",
    "The working folders have files of an Item that was purged. It is off the web, and on hold.",
    "Run `stackroom preservation purge` for it again, which destroys them.",
)
EMPTY_FILE = FindingKind(
    "EMPTY_FILE", "A stored file has no bytes.", "Ask its sender for it again, if it should have any."
)
WRONG_FORMAT = FindingKind(
    "WRONG_FORMAT",
    "A stored file is not what its extension says.",
    "Open it, and deliver it again under a fitting name.",
)
INVALID_FILE = FindingKind(
    "INVALID_FILE",
    "A stored file is not valid in its format.",
    "Open it, and deliver a sound one if it is damaged.",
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
