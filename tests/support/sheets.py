"""Writes a collection's tables, exports them, and reads every result as harvesters do."""

import csv
import io
import json
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

import frictionless
import pyarrow.parquet as pq
from dwca.read import DwCAReader

from tests.support.specimens import Collection, members, tables

_META = """<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">{}</archive>"""
_TABLE = """<{kind} encoding="UTF-8" fieldsTerminatedBy="\\t" fieldsEnclosedBy="" ignoreHeaderLines="1"
rowType="http://rs.tdwg.org/dwc/terms/{name}"><files><location>{name}.txt</location></files>
<{key} index="0"/>{fields}</{kind}>"""


def record(name, **values):
    """One that passes every check."""
    usual = {"occurrenceID": f"id-{name}", "catalogNumber": f"C{name}", "basisOfRecord": "PreservedSpecimen"}
    return usual | {"scientificName": "Bellis perennis L."} | values


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, [*{name: None for row in rows for name in row}], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def ipt_archive(eml=b"", defaults=None, **sheets):
    """An archive laid out as IPT's are. The first table is the core, and each row's first value its id."""
    file, described = io.BytesIO(), []
    with zipfile.ZipFile(file, "w") as archive:
        for at, (name, rows) in enumerate(sheets.items()):
            archive.writestr(
                f"{name}.txt",
                as_csv(rows, delimiter="\t", quotechar=None, quoting=csv.QUOTE_NONE, lineterminator="\n"),
            )
            terms = [*{term: None for row in rows for term in row}]
            fields = [f'<field index="{n}" term="http://x.org/{one}"/>' for n, one in enumerate(terms) if n]
            fields += [
                f'<field default="{v}" term="http://x.org/{k}"/>'
                for k, v in (defaults or {}).items()
                if not at
            ]
            kind, key = ("extension", "coreid") if at else ("core", "id")
            described.append(_TABLE.format(kind=kind, key=key, name=name, fields="".join(fields)))
        archive.writestr("meta.xml", _META.format("".join(described)))
        if eml:
            archive.writestr("eml.xml", eml)
    return file.getvalue()


def assert_harvesters_read(data):
    """python-dwca-reader finds an archive's very values, and frictionless finds a package valid."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in members(data).items():
            Path(folder, name).write_bytes(content)
        if (descriptor := Path(folder, "datapackage.json")).exists():
            described = json.loads(descriptor.read_bytes())
            del described["profile"]  # it would be downloaded
            report = frictionless.Package(described, basepath=folder).validate()
            assert report.valid, report.flatten(["type", "message"])
            return
        with DwCAReader(folder) as archive:
            theirs = defaultdict(list)
            for core in archive:
                for row in (core, *core.extensions):
                    values = {term.rpartition("/")[2]: value for term, value in row.data.items()}
                    theirs[row.descriptor.file_location.removesuffix(".tsv")].append({"id": core.id} | values)
        assert theirs == tables(data)


class Sheets(Collection):
    """A collection that is kept in tables. `flags` name the files that were written."""

    def __post_init__(self):
        super().__post_init__()
        self.flags = {}

    def write(self, flag, content, name=None):
        file = self.root / (name or f"{flag}.csv")
        file.write_bytes(as_csv(content) if isinstance(content, list) else content)
        self.flags[flag] = file
        return self

    def put(self, rows, name=None, **further):
        for flag, content in further.items():
            self.write(flag.replace("_", "-"), content)
        return self.write("table", rows, name)

    def protect(self, *names):
        return self.write("sensitive", [{"name": name} for name in names])

    @property
    def source(self):
        return [f"--{flag}={file}" for flag, file in self.flags.items()]

    def export(self, *arguments, status=0):
        """An archive, unless `arguments` start with products."""
        products = [] if arguments and arguments[0].startswith("dwc") else ["dwca"]
        result = super().export(*products, *arguments, status=status, source=self.source)
        for product in ("dwca", "dwc-dp") if status == 0 else ():
            if product in (*products, *arguments) and self.file(product).exists():
                assert_harvesters_read(self.file(product).read_bytes())
        return result

    def records(self):
        """The archive's records by catalogue number, without their empty values."""
        rows = self.tables("dwca")["Occurrence"]
        return {row["catalogNumber"]: {name: value for name, value in row.items() if value} for row in rows}

    def problems(self):
        return [(row["row"], row["code"]) for row in self.listed("dwca", "fixes")]


def published_bytes(folder):
    """Everything that can be read in a folder, with zips and indexes unpacked."""
    found = []
    for entry in (*folder.walk(), *(folder / ".stackroom").walk()):
        data = entry.location.read_bytes()
        if entry.name.endswith((".zip", ".gz")):
            found += members(data).values()
        elif entry.name.endswith(".parquet"):
            found.append(str(pq.read_table(io.BytesIO(data)).drop_columns("digest").to_pylist()).encode())
        else:
            found.append(data)
    return b"\n".join(found)
