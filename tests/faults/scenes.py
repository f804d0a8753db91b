"""What each pipeline is given to do, and what must hold while and after it is disturbed."""

import hashlib
import json

import httpx

from tasks.builder.identifiers import key_of
from tasks.common.storage import LocalLocation
from tasks.items.ledger import open_ledger
from tasks.items.model import ItemUpdate, StoredFolder
from tests.faults.harness import assert_same
from tests.support import search
from tests.support.builder import ONE, THREE, TWO, BuilderLibrary, tiff
from tests.support.library import Library, contents, names, page, pages, pdf, sips, timeless
from tests.support.mounts import back_up_ledger
from tests.support.replicas import Replicas, keep, lose_everything, rot
from tests.support.specimens import Collection, column, doi, image, json_lines, specimen

NO_PICTURES = "--options=do_not_generate_processed_pdf_thumbnails_page"
MOMENT = 1_600_000_000 * 10**9


class Scene:
    """Making one lays out its input under `root`.

    `source` names the file that may be changed, to the bytes `changed`. `work` is the count in the summary
    that two runs share between them. A run has at least `least_writes` writes. `roots` are the folders with
    markers that it uses, `places` the flags that name them, and `older_ledger` a backup that is behind them.
    """

    source = changed = None
    least_writes = 10

    def __init__(self, root, monkeypatch, service):
        self.root, self.monkeypatch, self.service = root, monkeypatch, service
        self.command = self.prepare()

    def assert_nothing_is_lost_or_half_made(self, calm):
        """`calm` is the same scene after an undisturbed run."""

    def assert_nothing_is_left_to_do(self):
        pass

    def remember_result(self):
        self.result = self.outcome()


def assert_no_half_sip_is_visible(library):
    for folder in (library.ready, library.review):
        for path, sip in sips(folder).items():
            # Filing takes a SIP apart, mets.xml first, but only one that Rosetta has finished with.
            if not (sip.folder / "done").exists():
                assert sorted(sip.order) == list(sip.streams), path
        for path, sip in sips(folder, "mets.xml").items():
            assert sorted(type(sip)(sip.folder.parent).order) == names(sip.folder / "streams"), path


class Newspapers(Scene):
    pipeline, work = "newspapers", "sips_made_ready"
    roots = "sorted", "ready", "review"

    def prepare(self):
        self.library = library = Library(self.root)
        self.places = library.flags()
        command = library.command(*self.deliver(library))
        self.precious = {data for name, data in contents(self.root).items() if name.endswith(".pdf")}
        return command

    def assert_nothing_is_lost_or_half_made(self, calm):
        library = self.library
        places = self.root, library.review / ".staging", library.ready / ".staging"
        assert self.precious <= {data for place in places for data in contents(place).values()}
        assert_no_half_sip_is_visible(library)

    def assert_the_work_is_done(self, calm):
        self.assert_nothing_is_lost_or_half_made(calm)
        assert_same(self.outcome()[:1], calm.result[:1])

    def assert_nothing_is_left_to_do(self):
        assert self.library.do("package", NO_PICTURES).counts["sips_made_ready"] == 0

    def outcome(self):
        with open_ledger() as ledger:
            item = ledger.get("newspapers/20210305/HBU")
        outcomes = {name: event.outcome for name, event in item.events.items()}
        return timeless(self.root), outcomes, item.content, sorted(item.files)


class FirstDelivery(Newspapers):
    def deliver(self, library):
        library.deliver(pages(1, 2), modified=MOMENT)
        return "run", NO_PICTURES


class MovedDelivery(Newspapers):
    source, changed = page(2), pdf("corrected")

    def deliver(self, library):
        library.deliver(pages(1, 2, 3), modified=MOMENT)
        library.deliver(page(1, day="20210306"), modified=MOMENT)
        library.deliver(page(1, block="XXXED1"), modified=MOMENT)
        return "run", "--move", NO_PICTURES

    def assert_the_change_is_taken_whole(self, calm):
        assert self.changed in contents(self.root).values()
        self.precious -= {pdf(self.source)}
        self.assert_nothing_is_lost_or_half_made(calm)
        assert names(self.library.ftp) == []
        for sip in sips(self.library.ready).values():
            md5s = [hashlib.md5(data).hexdigest() for data in sip.streams.values()]
            assert sorted(sip.keys("fixityValue")) == sorted(md5s)


class LatePage(Newspapers):
    def deliver(self, library):
        library.deliver(pages(1, 3), modified=MOMENT)
        library.do("sort", "--move")
        self.older_ledger = back_up_ledger()
        library.run("--move", NO_PICTURES)
        library.deliver(page(2), modified=MOMENT)
        return "run", "--move", NO_PICTURES


class ResentPage(Newspapers):
    """The issue is in review before, and still is after."""

    def deliver(self, library):
        library.deliver(page(1), pdf()[:999], MOMENT)
        library.deliver(page(3), modified=MOMENT)
        library.run("--move", NO_PICTURES)
        library.deliver(page(1), modified=MOMENT + 10**9)
        library.deliver(page(4), pdf()[:998], MOMENT)
        return "run", "--move", NO_PICTURES


class Filing(Newspapers):
    pipeline, work = "filing", "filed"
    roots = "ready", "filed"

    def deliver(self, library):
        library.deliver(pages(1, 2), modified=MOMENT)
        library.do("sort", "--move")
        self.older_ledger = back_up_ledger()
        library.run("--move")
        library.do("file")
        library.ingest()
        return "file", "--move"


class Poll(Scene):
    """A reload with a new page, a delete, and a package that will be refused."""

    pipeline, work, least_writes = "builder", "loaded", 60
    source, changed = "2.tif", tiff(5)
    roots = tuple(
        f"library/{role}" for role in ("resources", "archive", "web", "processing", "failures", "deleted")
    )

    def prepare(self):
        self.builder = builder = BuilderLibrary(self.root / "library", self.monkeypatch)
        builder.configure(ocr=False)
        builder.poll()
        self.places, self.older_ledger = ["--library", builder.root], back_up_ledger()
        builder.deliver(ONE, {"1.tif": tiff(1)}, "Old")
        builder.deliver(TWO, {"a.csv": b"a"})
        builder.poll()
        builder.deliver(ONE, {"1.tif": tiff(2), "2.tif": tiff(3)}, "New")
        builder.deliver(TWO, {}, status="DELETE")
        builder.send(THREE, {"1.tif": tiff(4), "3.tif": b""})
        self.precious, self.old = {tiff(2), tiff(3), tiff(4)}, self.resource_folder()
        return builder.arguments("poll", "--settle=0")

    def resource_folder(self):
        files = contents(self.builder.folder())
        return {name: data for name, data in files.items() if not name.endswith(".html")}

    def remember_result(self):
        self.result, self.new = self.outcome(), self.resource_folder()

    def assert_nothing_is_lost_or_half_made(self, calm):
        live, on_disk = self.resource_folder(), isinstance(self.root, LocalLocation)
        assert live in (self.old, calm.new) or not (on_disk or f"{ONE}.mets.xml" in live)
        assert self.precious <= set(contents(self.root).values())

    def assert_the_work_is_done(self, calm):
        builder = self.builder
        assert self.precious | {tiff(1), b"a"} <= set(contents(self.root).values())
        assert {tiff(2), tiff(3)} <= set(contents(builder.archive).values())
        assert [builder.read(name) for name in ("1.jp2", "2.jp2")] == [calm.new["1.jp2"], calm.new["2.jp2"]]
        assert (names(builder.inbound), names(builder.processing)) == ([], [])
        assert [(one["id"], one["title"], one["online"]) for one in builder.run("list").summary] == [
            (ONE, "New", True)
        ]
        assert not (builder.web / key_of(TWO).page).exists()

    def assert_the_change_is_taken_whole(self, calm):
        """It does not match the package's METS, so it is refused, and does not taint the mended package."""
        builder, files = self.builder, contents(self.builder.root)
        assert {name.partition("/")[0] for name in files if files[name] == self.changed} == {"failures"}
        assert names(builder.inbound) == names(builder.processing) == []
        assert self.resource_folder() in (self.old, calm.new)
        builder.load(ONE, {"1.tif": tiff(2), "2.tif": tiff(3)}, "New")
        for name in ("2.jpg", "2.jp2", "2thm.jpg"):
            assert builder.read(name) == calm.new[name], name

    def outcome(self):
        builder, varying = self.builder, ("created", "saved", "made_public", "archive", "history")
        files = {name: data for name, data in contents(builder.root).items() if "web/logs/" not in name}
        records = [
            {name: value for name, value in one.items() if name not in varying}
            for one in builder.run("list").summary
        ]
        return files, records, builder.history(ONE), builder.history(TWO)


class IndexedPoll(Poll):
    def prepare(self):
        self.cores = [self.service("new_core")(kind) for kind in ("documents", "pages")]
        self.server = self.cores[0].rpartition("/")[0]
        BuilderLibrary(self.root, self.monkeypatch).configure(
            solr_documents=self.cores[0], solr_pages=self.cores[1]
        )
        return super().prepare()

    def outcome(self):
        """A load that had to wait for Solr says so in its history, as a failure."""
        files, records, *histories = super().outcome()
        found = httpx.get(f"{self.cores[0]}/select?q=*:*&fl=did,title").json()["response"]["docs"]
        return (
            files,
            records,
            [sorted({one for one in each if one[1] == "success"}) for each in histories],
            found,
        )


class Export(Scene):
    """A second release, which adds a record and loses one."""

    pipeline, work = "exports", "published"
    before, after = [specimen(1, "a"), specimen(2)], [specimen(2), specimen(3, "a", "gone")]
    source, changed = "specimens.jsonl", json_lines([specimen(4), *after])

    def prepare(self):
        self.collection = Collection(self.root)
        self.collection.export("dwca", source=self.offer(self.before))
        self.old = self.collection.data_files()
        return self.collection.command("dwca", "--force", source=self.offer(self.after))

    def offer(self, specimens):
        """Returns the flags for the source, unless they are the usual ones."""
        self.collection.put(specimens, [image("a")])

    def remember_result(self):
        self.result, self.new = self.outcome(), self.collection.data_files()

    def assert_nothing_is_lost_or_half_made(self, calm):
        assert self.collection.data_files() in (self.old, calm.new)

    def assert_the_change_is_taken_whole(self, calm):
        assert column(self.collection.tables("dwca")["Occurrence"], "id") == [*map(doi, (2, 3, 4))]

    def outcome(self):
        collection, out = self.collection, self.collection.out
        lists = [collection.listed("dwca", what) for what in ("fixes", "changes")]
        report = collection.report("dwca")
        kept = names(out / ".stackroom/exports/dwca.zip")
        kept += names(collection.private("dwca").folder_of(1))
        return names(out), kept, collection.data_files(), lists, report["changes"], report["rows"]


class SearchExport(Export):
    def offer(self, specimens):
        proxy = self.service("search_proxy")
        self.server, self.address = proxy.upstream, proxy.url
        self.monkeypatch.setenv("STACKROOM_EXPORTS__PAGE_SIZE", "1")
        for kind, records in (("specimen", specimens), ("media", [image("a")])):
            documents = ((record["@id"], json.dumps(record)) for record in records)
            index = search.new_index(proxy.upstream, f"digital-{kind}", documents)
            self.monkeypatch.setenv(f"STACKROOM_EXPORTS__{kind.upper()}_INDEX", index)
        return [f"--elasticsearch={proxy.url}"]


class Audit(Scene):
    """The fixity component, over six Items of which the last is damaged."""

    pipeline, work = "component", "succeeded"
    ids = tuple(f"item-{number}" for number in range(6))

    def prepare(self):
        updates = []
        for item in self.ids:
            folder = self.root / f"stored/{item}"
            (folder / "page").write_bytes(item.encode())
            stored = StoredFolder(str(folder), {"page": (folder / "page").md5()})
            updates.append(ItemUpdate(item, ["thing"], files={"kept": stored}))
        (folder / "page").write_bytes(b"damaged")
        with open_ledger() as ledger:
            ledger.update(updates)
        return ["components", "run", "fixity", "--resume", "--json"]

    def outcome(self):
        with open_ledger() as ledger:
            histories = [[(one.name, one.outcome) for one in ledger.history(item)] for item in self.ids]
        return contents(self.root), histories


class Preservation(Scene):
    """Three Items with a replica, each of which has changed since its first version."""

    pipeline, ids = "preservation", ("a", "b", "c")

    def prepare(self):
        self.replicas = Replicas(self.monkeypatch, self.root / "replica")
        for version in (b"first", b"second"):
            self.replicas.run("copy")
            self.folders = {
                item: keep(self.root, item, {"page": version + item.encode()}) for item in self.ids
            }
        return ["preservation", *self.go_on(), "--json"]

    def assert_nothing_is_lost_or_half_made(self, calm):
        wanted = {version + item.encode() for version in (b"first", b"second") for item in self.ids}
        assert wanted <= set(contents(self.root).values())

    def outcome(self):
        self.replicas.assert_valid()
        stored = [
            {
                name: data
                for name, data in contents(self.replicas.folder(item)).items()
                if "/content/files/" in name and not name.startswith("logs/")
            }
            for item in self.ids
        ]
        return contents(self.root / "kept"), *stored

    def assert_nothing_is_left_to_do(self):
        assert self.replicas.run("copy").counts["copied"] == self.replicas.audit().counts["repaired"] == 0


class Replication(Preservation):
    work = "copied"

    def go_on(self):
        return ["copy"]


class Repair(Preservation):
    work = "repaired"

    def go_on(self):
        self.replicas.run("copy")
        rot(self.folders["a"] / "page")
        rot(self.replicas.file("b", "page"))
        (self.replicas.folder("c") / "inventory.json").delete()
        return "audit", "--all"


class Restore(Preservation):
    work = "items"

    def go_on(self):
        self.replicas.run("copy")
        lose_everything(self.root / "kept")
        return "restore", "--all"
