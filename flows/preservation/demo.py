"""Preservation's part in `stackroom demo`."""

from flows import preservation
from flows.demo import Demo
from tasks.common.summary import Summary
from tasks.items.ledger import monitor, open_ledger
from tasks.items.model import REPAIRED
from tasks.items.preservation.settings import PreservationSettings

_REPLICA = "replica"


class PreservationDemo(Demo):
    """Keeps a replica of the other demos' work, damages one of their files, and has the audit repair it."""

    settings_text = f'[preservation]\nreplicas = ["{_REPLICA}"]\n'
    guide = {f"{_REPLICA}/": "a second copy of it all, in OCFL; a file was damaged, and repaired from there"}
    next_steps = {"See the copies and formats": "preservation status"}

    def settings(self) -> PreservationSettings:
        return PreservationSettings(replicas=[str(self.root / _REPLICA)])

    def recover(self) -> None:
        if not (self.root / _REPLICA).is_empty():
            preservation.restore_items(preservation.RestoreRequest(everything=True))

    def run(self) -> Summary:
        preservation.copy_to_replicas(preservation.CopyRequest())
        self._damage_a_file()
        audit = preservation.audit_copies(preservation.AuditRequest(everything=True))
        return Summary("demo", counts={"files_repaired": audit.counts["repaired"]})

    def _damage_a_file(self) -> None:
        """Flip a bit of the first stored file, unless an earlier demo has."""
        with open_ledger() as ledger:
            items = ledger.items(next(monitor.select_ids(ledger.database, monitor.Selection()), [])).values()
        stored = [folder for item in items for folder in item.files.values() if not item.held]
        if stored and not any(REPAIRED in item.events for item in items):
            folder, md5s = min(stored, key=lambda one: one.folder)
            file = self.root / f"{folder.removeprefix(f'{self.root}/')}/{min(md5s)}"
            data = bytearray(file.read_bytes())
            data[len(data) // 2] ^= 1
            file.write_bytes(bytes(data))
