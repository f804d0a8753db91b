"""From a request and the settings to the configuration of a packaging run."""

from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import PackageRequest
from flows.runtime.locations import source_folder
from tasks.common.errors import UsageError
from tasks.common.formats.tables import read_input
from tasks.common.storage import S3Access, is_s3
from tasks.common.storage.staging import Staging
from tasks.items.preservation.settings import PreservationSettings
from tasks.newspapers.history.issue_numbers import read_previous_issues
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.sheet.rules import parse_switches, parse_types, with_fairfax_defaults
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.left_behind import last_sorted
from tasks.newspapers.sorting.uploads import settled_before


def packaging_config(
    inputs: Inputs, request: PackageRequest, titles: Titles, settle: float, sorts: bool
) -> PackagingConfig:
    """Check a request and its folders, and return what the workers need of them.

    Unless the run `sorts` first, the sorted folder must exist.
    """
    run, settings = inputs.run, inputs.settings
    source, ready, review = (inputs.required(name) for name in ("sorted", "ready", "review"))
    if placeholder := inputs.optional("page_unavailable"):
        read_input(placeholder)
        with placeholder.open() as file:
            if problem := run.settings.pdf.reader.inspect(file).problem:
                raise UsageError(
                    f"{placeholder} is not a valid PDF: {problem}.", "Set page_unavailable to another."
                )
    if previous_issues := inputs.optional("previous_issues"):
        read_previous_issues(previous_issues)
    filed = inputs.optional("filed")
    on_s3 = any(is_s3(str(root)) for root in (source, ready, review, filed))
    supplements = inputs.supplements(titles)
    types = parse_types(settings.types if request.types is None else request.types)
    flags = request.model_dump(include={"types", "rules", "options"}, exclude_none=True)
    if request.as_fairfax:
        flags["rules"] = with_fairfax_defaults(flags.get("rules", settings.rules))
    overrides = parse_switches(flags.get("rules", settings.rules), flags.get("options", settings.options))
    if not sorts:
        source_folder(run.summary, source)
    # Packaging alone leaves no mark on its source, which may be read-only or somebody else's.
    keep, read = ("sorted", "") if sorts or request.move else ("", "sorted")
    verdict = inputs.check_folders(
        f"{keep} ready review records", f"{read} filed", "ftp" if sorts else "", request.create
    ).verdict
    return PackagingConfig(
        source=source,
        ready=Staging(ready),
        review=Staging(review),
        records=inputs.records(ready),
        filed=filed,
        access=run.locate.s3_access if on_s3 or not run.settings.s3.credentials_block else S3Access(),
        collection=settings.collection,
        neighbours=verdict.neighbours,
        places=tuple((row.role, row.place) for row in verdict.folders),
        flags=flags,
        scheme=inputs.scheme_for(titles),
        supplements=supplements,
        previous_issues=previous_issues,
        marker=settings.marker,
        mmsid_suffix=settings.mmsid_suffix,
        types=types,
        overrides=overrides,
        unlabelled_editions=tuple(settings.unlabelled_editions),
        page_unavailable=placeholder,
        reader=run.settings.pdf.reader,
        clamd=PreservationSettings.of(run.settings).clamd,
        settled_before=settled_before(settle),
        sorted_at=0 if sorts else last_sorted(source),
        watch_seconds=0 if sorts else settings.watch_seconds,
        rosetta_is_paused=request.rosetta_is_paused,
        move=request.move,
        dry_run=request.dry_run,
    )
