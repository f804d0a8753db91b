"""`stackroom fairfax`: the flags of SIP Generation Fairfax, translated to the same flows."""

from typing import Any

import click

from flows.cli import options
from flows.cli.options import DAY, LIST, location, perform, together

_REPORTS = {"listFiles": "list", "statisticalAudit": "audit", "extractMetadata": "metadata"}
_TRANSFER = {"move": "moveFiles", "create": "createDestination", "dry_run": "dry_run"}
_TITLES = {"naming": "newspaperType", "spreadsheet": "spreadsheet", "supplements": "supplements"}
_COMMON = {
    "first_day": "startingDate",
    "last_day": "endingDate",
    "timings": "detailedTimings",
    "verbose": "verbose",
    "scheduler": "scheduler",
    "workers": "workers",
}

# For each operation: its flow, then the flags it needs and the flags it may use, by request field.
_OPERATIONS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "preProcess": (
        "flows.newspapers:sort_pages",
        {"ftp": "sourceFolder", "sorted": "targetPreProcessingFolder", "review": "forReviewFolder"},
        _TRANSFER | _TITLES | {"settle": "settle"},
    ),
    "readyForIngestion": (
        "flows.newspapers:package_issues",
        {
            "sorted": "sourceFolder",
            "ready": "targetForIngestionFolder",
            "review": "forReviewFolder",
            "types": "forIngestionProcessingTypes",
        },
        _TRANSFER
        | _TITLES
        | {
            "settle": "settle",
            "filed": "targetPostProcessedFolder",
            "previous_issues": "supplementPreviousIssuesFile",
            "marker": "marker",
            "rules": "forIngestionProcessingRules",
            "options": "forIngestionProcessingOptions",
            "thumbnail_pages": "maximumThumbnailPageThreads",
        },
    ),
    "copyIngestedLoadsToIngestedFolder": (
        "flows.newspapers:file_ingested",
        {"ready": "sourceFolder", "filed": "targetPostProcessedFolder"},
        _TRANSFER | {"without_done": "moveOrCopyEvenIfNoRosettaDoneFile"},
    ),
    "cleanUpFTP": (
        "flows.newspapers.upkeep.cleaning:clean_ftp",
        {"ftp": "sourceFolder", "first_day": "startingDate", "last_day": "endingDate"},
        {
            "dry_run": "dry_run",
            "naming": "newspaperType",
            "only_ingested": "only_ingested",
            "even_without_copy": "even_without_copy",
            "sorted": "targetPreProcessingFolder",
            "review": "forReviewFolder",
            "ready": "targetForIngestionFolder",
            "filed": "targetPostProcessedFolder",
        },
    ),
    "copyProdLoadToTestStructures": (
        "flows.newspapers.upkeep.housekeeping:copy_to_test_structures",
        {"folder": "sourceFolder", "out": "targetFolder"},
        {"create": "createDestination", "dry_run": "dry_run"},
    ),
    "generateThumbnailPageFromPdfs": (
        "flows.newspapers.upkeep.housekeeping:make_thumbnail_pages",
        {"folder": "sourceFolder"},
        {
            "out": "targetFolder",
            "create": "createDestination",
            "dry_run": "dry_run",
            "options": "generalProcessingOptions",
            "thumbnail_pages": "maximumThumbnailPageThreads",
        },
    ),
}
_REPORT = "flows.newspapers.upkeep.reporting:report", {"folder": "sourceFolder"}, _TITLES


def _flag(name: str, help: str, short: str = "", **settings: Any) -> options.Decorator:
    """Click would lower the case of the parameter's name unless it is given too."""
    return click.option(*filter(None, [short]), f"--{name}", name, help=help, **settings)


def _switch(name: str, help: str, short: str = "") -> options.Decorator:
    return _flag(name, help, short, is_flag=True)


def _folder(name: str, help: str, short: str = "") -> options.Decorator:
    return _flag(name, help, short, metavar="LOCATION")


class _Picocli(click.Command):
    """The original's parser also takes `-s=folder` and `--moveFiles=true`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_switch = {name: getattr(param, "is_flag", False) for param in self.params for name in param.opts}
        plain = []
        for argument in args:
            name, equals, value = argument.partition("=")
            if not equals or name not in is_switch:
                plain.append(argument)
            elif is_switch[name] and value.lower() in ("true", "false"):
                plain += [name] if value.lower() == "true" else []
            else:
                plain += [argument] if is_switch[name] else [name, value]
        return super().parse_args(ctx, plain)


@click.command(cls=_Picocli)
@together(
    _switch("preProcess", "Sort pages into a folder for each title and day."),
    _switch("readyForIngestion", "Make the sorted issues into SIPs."),
    _switch("copyIngestedLoadsToIngestedFolder", "Take ingested SIPs to storage."),
    _switch("cleanUpFTP", "Permanently delete a range of dates; needs both dates."),
    _switch("copyProdLoadToTestStructures", "Copy production loads into folders for testing."),
    _switch("generateThumbnailPageFromPdfs", "Make one JPEG of all the PDFs in a folder."),
    _switch("listFiles", "Report: the PDFs, with known and unknown codes.", "-l"),
    _switch("statisticalAudit", "Report: pages by day and title, with gaps and duplicates."),
    _switch("extractMetadata", "Report: each PDF's metadata and text."),
    _folder("sourceFolder", "The folder to read.", "-s"),
    _folder("forReviewFolder", "The root for whatever needs a librarian.", "-r"),
    _folder("targetFolder", "For test structures and thumbnail pages."),
    _folder("targetPreProcessingFolder", "The root of the <yyyyMMdd>/<code>/ folders."),
    _folder("targetForIngestionFolder", "The root that Rosetta takes SIPs from."),
    _folder("targetPostProcessedFolder", "The root that ingested SIPs are filed in."),
    click.option(
        "--newspaperType",
        "--naming",
        "newspaperType",
        metavar="SCHEME",
        help="The publisher's naming scheme.",
    ),
    _folder(
        "supplementPreviousIssuesFile", "The last number and date of each title whose issues are counted."
    ),
    _flag("marker", "The empty file that shows a SIP to be complete.", metavar="NAME"),
    _flag("startingDate", "yyyy-MM-dd.  [default: 2015-01-01]", "-b", type=DAY),
    _flag("endingDate", "yyyy-MM-dd.  [default: today]", "-e", type=DAY),
    _switch("createDestination", "Create missing output roots.", "-c"),
    _switch("moveFiles", "Move rather than copy."),
    _switch("parallelizeProcessing", "Use --numberOfThreads."),
    _flag("numberOfThreads", "File operations at once, over all workers.", type=int, metavar="N"),
    _flag("maximumThumbnailPageThreads", "Thumbnail pages at once.", type=int, metavar="N", default=1),
    _flag("forIngestionProcessingTypes", "Processing types, with commas.", type=LIST),
    _flag("forIngestionProcessingRules", "Rules that override the spreadsheet's.", type=LIST),
    _flag("forIngestionProcessingOptions", "Options that override the spreadsheet's.", type=LIST),
    _flag("generalProcessingOptions", "Options for thumbnail pages.", type=LIST),
    _switch("moveOrCopyEvenIfNoRosettaDoneFile", "Take SIPs that have no `done` file too."),
    _switch("detailedTimings", "Log how long each step took."),
    options.verbose,
    location("--spreadsheet", help="The titles spreadsheet, unless the settings name it."),
    options.supplements,
    click.option(
        "--only-ingested", is_flag=True, help="Clean up only files whose MD5 is in an ingested SIP."
    ),
    options.even_without_copy,
    options.dry_run,
    options.settle,
    options.cluster,
    options.json_option,
)
@click.pass_context
def fairfax(context: click.Context, /, **flags: Any) -> int:
    """Run with the flags of SIP Generation Fairfax."""
    chosen = [name for name in _OPERATIONS if flags[name]]
    reports = [name for name in _REPORTS if flags[name]]
    if not chosen and not reports:
        click.echo(context.get_help())
        return 0
    if len(chosen) + bool(reports) > 1:
        raise click.UsageError(f"Give one operation at a time, not --{' and --'.join(chosen + reports)}.")
    flow_name, needed, usable = _OPERATIONS[chosen[0]] if chosen else _REPORT
    if missing := [name for name in needed.values() if not flags[name]]:
        raise click.UsageError(f"--{(chosen + reports)[0]} needs --{' and --'.join(missing)}.")
    fields = {field: flags[name] for field, name in (_COMMON | needed | usable).items()}
    if not fields.get("previous_issues"):
        fields.pop("previous_issues", None)  # a script that serves every publisher leaves it empty
    if flags["parallelizeProcessing"]:
        fields["threads"] = flags["numberOfThreads"]
    if flags["readyForIngestion"]:
        fields["as_fairfax"] = True
    if reports:
        fields["reports"] = [_REPORTS[name] for name in reports]
    if flags["cleanUpFTP"] and not flags["dry_run"]:
        from flows.newspapers.commands.confirming import confirm_cleaning

        fields["confirm"] = confirm_cleaning(fields)
    return perform(flow_name, flags["as_json"], **fields)
