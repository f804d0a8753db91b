"""The compiled mappings of one kind of record, and what an export learns while it runs them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tasks.exports.mapping.compiler import Compiler, MapRecords
from tasks.exports.mapping.decoding import Decoder, Shape, parse
from tasks.exports.mapping.omissions import UnreadKeys, UnwrittenValues
from tasks.exports.mapping.table_mappings import MEDIA, load_mapping
from tasks.exports.products import Product
from tasks.exports.selection import links, versions, withdrawn


@dataclass(frozen=True, eq=False)
class CompiledMappings:
    """The compiled code for one kind of record.

    Decodes a record, and gives its rows for each product. `facts` gives the rows that are checked.
    """

    shape: Shape
    decoder: Decoder
    products: list[tuple[Product, MapRecords]]
    facts: MapRecords | None


def header_shape(root: str) -> Shape:
    """Return the keys that say which record this is, and whether it may be exported."""
    shape = Shape(root, is_root=True)
    for key in ("@id", "@type", versions.VERSION, versions.MODIFIED, withdrawn.STATUS):
        shape.child(key)
    shape.child(withdrawn.TOMBSTONE_METADATA).child("ods:tombstoneDate")
    for key in (withdrawn.AVAILABLE,) if root == MEDIA else withdrawn.STATEMENTS:
        shape.child(key)
    return shape


def with_relationships(shape: Shape) -> Shape:
    """Add the keys that link a record to others."""
    for key in links.KEYS_READ:
        shape.child(links.KEY, is_list=True).child(key)
    return shape


@lru_cache(maxsize=16)
def compiled(products: tuple[Product, ...], root: str) -> CompiledMappings:
    """Return the compiled mappings of these products, for specimens or for media."""
    shape = header_shape(root)
    compilers = [(product, Compiler(product.tables, root, shape, product.line)) for product in products]
    is_checked = any(product.is_darwin_core for product in products)
    facts = Compiler(load_mapping("checks"), root, shape, tuple) if is_checked else None
    if facts and root != MEDIA:
        with_relationships(shape).child("ods:hasEvents", is_list=True).child("@id")
    elif facts:
        shape.child(links.SOURCE)
    elif root == MEDIA:
        with_relationships(shape)
    functions = [(product, compiler.finish()) for product, compiler in compilers]
    return CompiledMappings(shape, Decoder(shape), functions, facts.finish() if facts else None)


@lru_cache(maxsize=4)
def _alone(product: Product, root: str) -> Compiler:
    """Return a mapping with a shape of its own, which shows what it reads."""
    return Compiler(product.tables, root, Shape(root), product.line)


class OmissionTracker:
    """The terms that the Darwin Core products have left out, of the records that this process has mapped."""

    def __init__(self, mappings: CompiledMappings) -> None:
        self.mappings, self.values = mappings, dict[str, UnwrittenValues]()
        for product, _ in mappings.products:
            if product.is_darwin_core:
                alone = _alone(product, mappings.shape.key)
                self.values[product.name] = UnwrittenValues(mappings.shape, alone.shape, alone.whole)
        self._keys = UnreadKeys(mappings.shape) if self.values else None

    def usual(self, data: Any) -> Any:
        """Return the record if there is nothing to learn from its keys, or else None."""
        return self._keys.decoded(data) if self._keys else None

    def learn(self, data: Any) -> None:
        """Take note of the keys of a record that is exported and is not usual."""
        if self._keys:
            self._keys.learn(parse(data))

    def terms(self) -> set[tuple[str, str]]:
        """Return each product's name with each term."""
        unread = self._keys.terms if self._keys else frozenset()
        return {(name, term) for name, values in self.values.items() for term in values.terms | unread}


@lru_cache(maxsize=16)
def tracker_of(mappings: CompiledMappings, reading: Hashable) -> OmissionTracker:
    """Return the tracker of one reading of a source, which all its partitions in this process share."""
    return OmissionTracker(mappings)
