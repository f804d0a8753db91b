"""Specimen exports: a DOI list, a Darwin Core Archive and a Darwin Core Data Package.

Records pass through the subfolders in this order. The first four run on the workers.

1. `sources`: read records from files or from a search server. `tabular` reads a collection's own tables.
2. `selection`: decide which of them are exported. `sensitive` protects the places of some.
3. `mapping`: turn each into rows, by the CSV tables in `mappings`.
4. `checks`: find what belongs in the fix list.
5. `assembly`: sort the rows into tables, and write each product's file.
6. `metadata`: describe the dataset, in EML and in the tables' descriptors.
7. `releases`: compare the file with the last release, and publish it or hold it back.
8. `pages`: write the public folder's pages and feeds, and the report of a check.

`dissco` lets an export run as a job of DiSSCo's exporter backend.
"""
