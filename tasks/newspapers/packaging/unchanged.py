"""Finds the issues on S3 that need no work, from shared listings. A survey costs several requests."""

from collections.abc import Sequence

from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.history.record_reader import RecordReader
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.assignment import Assignment
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.survey import is_up_to_date


def unchanged_issues(
    config: PackagingConfig, reader: RecordReader, assignments: Sequence[Assignment]
) -> dict[IssueKey, IssueRecord]:
    """Return what `survey_issue` would, for the unchanged issues whose SIPs are all ready or filed."""
    plain = [one for one in assignments if not (one.afresh or one.in_review or one.planned)]
    records = reader.read([one.issue for one in plain])
    recorded = [one for one in plain if one.issue in records and _is_plain(config, records[one.issue])]
    sources = config.source.walk_each([str(one.issue) for one in recorded])
    in_ready = config.ready.root.walk_each([path for one in recorded for path in one.in_ready])
    finished = {
        path
        for path, files in in_ready.items()
        if any(one.relative in (config.marker, layout.MARKER) for one in files)
    }
    sip_ids = config.records.sip_ids([one.issue for one in recorded])

    def is_unchanged(assignment: Assignment) -> bool:
        record, files = records[assignment.issue], sources[str(assignment.issue)]
        has_left_ready = any(outcome.path not in assignment.in_ready for outcome in record.outcomes)
        is_recent = config.settled_before and any(
            max(file.changed, file.modified) > config.settled_before for file in files
        )
        return (
            bool(files)
            and not is_recent
            and is_up_to_date(config, assignment, files, record)
            and finished.issuperset(assignment.in_ready)
            and (not has_left_ready or all(sip_ids[assignment.issue].values()))
        )

    return {one.issue: records[one.issue].as_unchanged() for one in recorded if is_unchanged(one)}


def _is_plain(config: PackagingConfig, record: IssueRecord) -> bool:
    """Return whether an issue is this collection's, and nothing held it back."""
    is_held = record.surroundings or any(outcome.reasons for outcome in record.outcomes)
    return not is_held and record.collection not in config.neighbours
