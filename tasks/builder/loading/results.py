"""What became of a package or an item, and how a finished load is saved, told of and logged."""

from dataclasses import dataclass, field

from tasks.builder import findings
from tasks.builder.catalogue.holds import as_finding
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.gate.notices import tell_of_holds
from tasks.builder.gate.review import why_not_public
from tasks.builder.identifiers import Key
from tasks.builder.loading.inputs import LoadContext
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.load import save
from tasks.builder.loading.outcome import Outcome
from tasks.builder.mets.document import PackageClass
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.text import plural

LOADED, REFRESHED, DELETED, REFUSED, HELD = "loaded", "refreshed", "deleted", "refused", "held"
UNCHANGED = "unchanged"


@dataclass(frozen=True, slots=True)
class HandlingResult:
    """What became of a package or an item. `result` is one of the words above, such as LOADED."""

    name: str
    result: str
    package_class: PackageClass
    key: Key | None
    findings: list[Finding] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    detail: str = ""
    kept_because: Fault | None = None
    """Why a package that was loaded must stay in processing for now."""

    @property
    def changes_the_outputs(self) -> bool:
        """Whether the web and Solr should catch up with its item now. Even a refusal can close one."""
        closing = (findings.TAKEN_OFF_THE_WEB.code, findings.ACCESS_NARROWED.code)
        return self.result != REFUSED or any(one.code in closing for one in self.findings)


def finish(
    context: LoadContext, key: Key, journal: LoadJournal, outcome: Outcome, result: str, kind: PackageClass
) -> HandlingResult:
    """Enter a load in the catalogue and the log, and tell staff of its new holds."""
    settings, log = context.library.settings, BuilderLog(context.catalogue)
    found, before = [*outcome.findings, *outcome.volume.blockers()], context.catalogue.get(key)
    # Told before it is saved: a kill may then repeat the message, but cannot lose it.
    found += tell_of_holds(settings, key, list(map(as_finding, outcome.new_holds(before, settings))))
    save(context, key, journal, outcome, str(kind))
    if after := context.catalogue.get(key):
        found += [one for one in map(as_finding, after.open_holds(settings)) if one not in found]
        if before and before.online and not after.online:
            found.append(findings.TAKEN_OFF_THE_WEB.about(key, " ".join(why_not_public(after, settings))))
    log.clear_errors(key)
    log.write(f"{result.title()}.", key, kind, detail=outcome.volume.title, found=found)
    return HandlingResult(
        str(key), result, kind, key, found, outcome.counts, plural(outcome.volume.pages, "page")
    )
