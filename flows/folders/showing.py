"""Shows how the folders stand, and adopts new or moved ones."""

from flows.folders.choosing import ChosenFolders, choose_folders, flag_list
from flows.folders.requests import AdoptRequest, FoldersRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.common.text import suggestion
from tasks.items.findings import FILE_MISSING
from tasks.items.folders import rows
from tasks.items.folders.checking import RootState
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Use


def _show(summary: Summary, folders: KnownFolders) -> None:
    verdict, owner = folders.verdict, folders.owner
    name = verdict.folder_set.name if verdict.folder_set else owner.name
    summary.rows += [
        {
            "of": name or owner.pipeline,
            "role": one.root.role,
            "folder": str(one.root.location),
            "state": one.state.value,
        }
        for one in verdict.roots
    ]
    summary.count(folders=len(verdict.roots), problems=len(verdict.problems))


@flow(name="folders")
def show_folders(request: FoldersRequest) -> Summary:
    """Lists each root, and whether it is the known one. It fails if one would stop a run."""
    with start_run("folders", request) as run:
        run.stores_its_summary = False
        run.summary.count(folders=0, problems=0)
        for folders, _, is_only_remembered in choose_folders(run, request):
            _show(run.summary, folders)
            if folders.verdict.problems:
                fault = Fault.of(folders.refusal(folders.verdict.problems))
                # A folder that was exported to by hand, and deleted since, is nobody's problem.
                if is_only_remembered and folders.owner.is_public and folders.verdict.having(RootState.EMPTY):
                    run.summary.count(problems=-1)
                else:
                    run.summary.fail(folders.owner.name or folders.owner.pipeline, fault)
    return run.summary


@flow(name="folders-adopt")
def adopt_folders(request: AdoptRequest) -> Summary:
    """Makes the folders that now have these roles the known ones."""
    with start_run("folders-adopt", request) as run:
        roles = {role.strip().lower() for role in request.roles}
        folders, pipeline, _ = _having(run, request, roles)
        owner, older = folders.owner, {one.root.role for one in folders.verdict.having(RootState.OLDER)}
        # First, so that no run can use the folder until this is done.
        pipeline.before_adopting(run, owner, roles & older)
        adopted = folders.adopt(roles)
        for checked in (one for one in adopted if one.state is not RootState.MOVED):
            _doubt_stored_files(run, owner.prefix, checked.root.location)
        _show(run.summary, folders)
        run.summary.count(adopted=len(adopted))
        run.summary.notes += [f"{one.root.location} is now the {one.root.role} folder." for one in adopted]
        if problems := folders.verdict.problems:
            run.summary.notes.append(str(folders.refusal(problems)))
        elif adopted:
            # An older site may show what has since been withdrawn.
            run.folders.claim(folders)
            pipeline.republish(run, folders.owner)
    return run.summary


def _doubt_stored_files(run: Run, prefix: str, root: Location) -> None:
    """Makes the fixity audit due, since its last result was for another folder, and lists what is gone."""
    with run.ledger.database.writing() as transaction:
        rows.mark_files_changed(transaction, prefix, root)
        stored = rows.folders_under(transaction, prefix, root)
    gone = (folder for folder in stored if run.locate(folder).is_empty())
    run.summary.findings += [FILE_MISSING.about(folder, "The adopted folder lacks it.") for folder in gone]


def _having(run: Run, request: AdoptRequest, roles: set[str]) -> ChosenFolders:
    """The one set of folders with these roles: that of the flags or settings, or else the one in trouble."""
    known, named, remembered = set[str](), list[ChosenFolders](), list[ChosenFolders]()
    for chosen in choose_folders(run, request):
        own = {root.role for root in chosen.folders.owner.roots if root.use is Use.KEEP}
        known |= own
        if roles <= own:
            (remembered if chosen.is_only_remembered else named).append(chosen)
    for role in sorted(roles - known):
        raise UsageError(
            f"No folder that takes a marker has the role {role:.40}.{suggestion(role, known)}",
            "`stackroom folders` lists the roles. Name the folder in the settings, or with a flag.",
        )
    candidates = named or remembered
    in_trouble = [
        one for one in candidates if any(it.root.role in roles for it in one.folders.verdict.problems)
    ]
    if len(in_trouble) > 1 or not candidates:
        raise UsageError(
            "It is not clear whose folders are meant.",
            f"Adopt one pipeline's at a time, and name them with their flags: {flag_list()}.",
        )
    return (in_trouble or candidates)[0]
