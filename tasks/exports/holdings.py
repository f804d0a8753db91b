"""What preservation keeps of an export: its release, the record of that, and its private folder."""

from tasks.exports.pages.listings import earlier_folder
from tasks.exports.releases.private_folder import PrivateFolder, private_root
from tasks.exports.releases.published_file import REPORT
from tasks.exports.releases.release import EXPORT, RECORD_FILE, records_of
from tasks.items.ledger import Ledger
from tasks.items.model import Item
from tasks.items.preservation.working.holdings import Holdings, KeptFolder, Places, Rows


class ExportHoldings(Holdings):
    """Exports. Their folders are served, so a file that someone has removed is never put back unasked."""

    types = (EXPORT,)

    def folders_of(self, item: Item, places: Places, its_rows: Rows) -> list[KeptFolder]:
        if stored := item.files.get(EXPORT):
            file, md5s = places.locate(stored.folder) / next(iter(stored.md5s)), stored.md5s
        elif isinstance(name := item.content.get("file"), str):
            file, md5s = places.locate(name), {}
        else:
            return []
        records, private = (
            records_of(file),
            PrivateFolder.of(private_root(places.settings, places.locate), file),
        )
        return [
            KeptFolder("record", records, may_be_removed=True, written_last=(RECORD_FILE,), lock=records),
            KeptFolder(
                "lists", private.folder, others=private.report_names, may_be_removed=True, lock=records
            ),
            KeptFolder("releases", private.releases, may_be_removed=True, lock=records),
            KeptFolder(
                EXPORT,
                file.parent,
                md5s,
                others=[f"{file.name}.{REPORT}"],
                may_be_edited=True,
                may_be_removed=True,
                written_last=(file.name,),
                lock=records,
            ),
        ]

    def leftovers_of(self, item: Item, places: Places) -> list[KeptFolder]:
        files = [places.locate(name)] if isinstance(name := item.content.get("file"), str) else []
        return [KeptFolder("versions", earlier_folder(one)) for one in files]

    def take_down(self, ledger: Ledger, places: Places, item: str) -> None:
        """Leave its content, which names its file and no record."""
