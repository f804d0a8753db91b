"""Every deleting command, in any order, amid dropped mounts, aliases, lost ledgers and open uploads.

The bytes of each delivered file still exist, unless the user asked to lose exactly that file.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tasks.common.storage import locate
from tests.support.builder import ONE, TWO, BuilderLibrary, tiff
from tests.support.commands import stackroom
from tests.support.library import Library, contents, page, pdf, sips
from tests.support.mounts import back_up_ledger, every_file, restore_ledger

NO_PICTURES = "--options=do_not_generate_processed_pdf_thumbnails_page"
MARCH = "--from=2021-03-01", "--to=2021-03-31", "--yes"
ROOTS = [
    *("sorted", "ready", "review", "filed"),
    *(f"library/{role}" for role in ("resources", "archive", "web", "processing", "failures", "deleted")),
]
COMMANDS = {
    "run": ("run", "--move", NO_PICTURES),
    "copy": ("run", NO_PICTURES),
    "package": ("package", "--move", NO_PICTURES),
    "file": ("file", "--move"),
    "clean": ("clean-ftp", *MARCH),
    "clean ingested": ("clean-ftp", *MARCH, "--only-ingested"),
}
days, numbers = st.sampled_from(["20210305", "20210306"]), st.integers(1, 3)


class Installation(RuleBasedStateMachine):
    """Each fault lasts for one command. What is written under a mount point is hidden once it is back."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.top = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        patch = self.stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("STACKROOM_HOME", str(self.top / "home"))
        patch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", ())
        self.root = locate(self.top / "root")
        self.library, self.builder = Library(self.root), BuilderLibrary(self.root / "library", patch)
        self.builder.configure(ocr=False)
        self.delivered, self.uploads, self.serial = set(), [], 0
        self.deliver_pages("20210305", {1, 2})
        self.deliver_package(ONE, False)
        for name in ("run", "file", "poll"):
            assert self.do(name).status == 0
        self.backup = back_up_ledger()

    def teardown(self):
        self.stack.close()

    def do(self, name):
        if name == "poll":
            return self.builder.poll(status=None)
        if name == "file":
            self.library.ingest()
        return self.library.do(*COMMANDS[name], status=None)

    def fresh(self):
        self.serial += 1
        return self.serial

    @rule(day=days, chosen=st.sets(numbers, min_size=1))
    def deliver_pages(self, day, chosen):
        for name in (page(number, day=day) for number in chosen):
            if not (self.library.ftp / name).exists():
                self.library.deliver(name, data := pdf(f"{name} {self.fresh()}"))
                self.delivered.add(data)

    @rule(item=st.sampled_from([ONE, TWO]), is_a_delete=st.booleans())
    def deliver_package(self, item, is_a_delete):
        files = {} if is_a_delete else {"1.tif": tiff(self.fresh()), "a.csv": b"%d" % self.fresh()}
        self.builder.deliver(
            item, files, folder=f"{self.fresh()}/{item}", status="DELETE" if is_a_delete else "COMPLETE"
        )
        self.delivered.update(files.values())

    @rule(day=days, number=numbers, in_a_package=st.booleans())
    def begin_an_upload(self, day, number, in_a_package):
        target, data = self.library.ftp / page(number, day=day), pdf(f"upload {self.fresh()}")
        if in_a_package:
            self.builder.deliver(TWO, {}, folder=(folder := f"{self.fresh()}/{TWO}"))
            target = self.builder.inbound / f"{folder}/report.pdf"
        if not target.exists():
            upload = self.stack.enter_context(open(target.path, "wb", buffering=0))  # noqa: SIM115
            upload.write(data[:300])
            self.uploads.append((upload, data))

    @precondition(lambda self: self.uploads)
    @rule()
    def end_an_upload(self):
        upload, data = self.uploads.pop()
        with upload:
            upload.write(data[300:])
        self.delivered.add(data)

    @rule(names=st.lists(st.sampled_from([*COMMANDS, "poll"]), min_size=1, max_size=3))
    def work(self, names):
        for name in names:
            self.do(name)

    @rule()
    def clean_even_without_copy(self):
        open_files = {upload.name for upload, _ in self.uploads}
        asked = set(contents(self.library.ftp).values())
        self.library.do("clean-ftp", *MARCH, "--even-without-copy", status=None)
        assert all(map(os.path.exists, open_files))
        self.delivered -= asked - set(every_file(self.root).values())

    @rule(root=st.sampled_from(ROOTS), alias_of=st.none() | st.sampled_from(["ftp", *ROOTS]), data=st.data())
    def work_with_a_root_emptied_or_aliased(self, root, alias_of, data):
        path, away = Path(self.root.path, root), self.top / "away"
        path.rename(away)
        path.mkdir() if alias_of in (None, root) else path.symlink_to(Path(self.root.path, alias_of))
        self.do("poll" if root.startswith("library") else data.draw(st.sampled_from(list(COMMANDS))))
        path.unlink() if path.is_symlink() else path.rename(self.top / f"hidden-{self.fresh()}")
        away.rename(path)

    @rule(is_lost=st.booleans(), name=st.sampled_from([*COMMANDS, "poll"]))
    def work_on_a_lost_or_older_ledger(self, is_lost, name):
        restore_ledger({} if is_lost else self.backup)
        self.do(name)
        stackroom("rebuild", *self.library.flags(), "--library", self.builder.root)

    @invariant()
    def every_delivered_file_exists(self):
        assert self.delivered <= set(contents(self.root).values())
        assert all(os.fstat(upload.fileno()).st_nlink for upload, _ in self.uploads)

    @invariant()
    def every_sip_is_whole(self):
        for sip in sips(self.root).values():
            assert sorted(sip.order) == list(sip.streams)


def test_the_bytes_of_every_delivered_file_still_exist():
    examples = int(os.environ.get("FAULT_EXAMPLES", 12))
    limits = {"max_examples": examples, "stateful_step_count": 20, "phases": [Phase.generate]}
    run_state_machine_as_test(
        Installation, settings=settings(**limits, suppress_health_check=list(HealthCheck))
    )
