"""Maps records as a worker does, without the rest of an export, for tests that need many cases quickly."""

import json
import tempfile
from collections import defaultdict
from dataclasses import dataclass

from tasks.common.storage import locate
from tasks.exports.assembly import parts
from tasks.exports.mapping.mapper import MapOutput, Mapper
from tasks.exports.products import ARCHIVE, PACKAGE, PRODUCTS
from tasks.exports.spec import ExportSpec


@dataclass
class Mapped:
    """`rows` are by table, of both products. `problems` are sets of a code and a field, by product."""

    rows: dict
    problems: dict
    output: MapOutput

    def one(self, table):
        [row] = self.rows[table]
        return row

    def terms_left_out(self, product):
        return {term for name, term in self.output.terms_left_out if name == product}


def mapped(*specimens, media=(), products=(ARCHIVE, PACKAGE)):
    rows, problems = defaultdict(list), defaultdict(set)
    with tempfile.TemporaryDirectory() as folder:
        mapper = Mapper(ExportSpec(products), locate(folder))
        for add, records in ((mapper.add_record, specimens), (mapper.add_media, media)):
            for record in records:
                add(json.dumps(record).encode())
        output = mapper.finish()
        for name, table, batch in (group for part in output.parts for group in parts.read_part(part)):
            for row in batch.to_pylist() if name in PRODUCTS else ():
                product, owner = PRODUCTS[name], table or row["table"]
                if owner == parts.PROBLEMS:
                    problems[name].add(tuple(json.loads(row["line"])[1:3]))
                elif owner in product.tables:
                    header = [column.name for column in product.tables[owner].own_columns]
                    rows[owner].append(dict(zip(header, product.cells(row["line"]), strict=True)))
    return Mapped(rows, problems, output)
