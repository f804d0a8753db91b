"""The baseline of the exports: one thread that only parses each line."""

import sys

import orjson

for name in sys.argv[1:]:
    with open(name, "rb", buffering=1 << 20) as file:
        for line in file:
            orjson.loads(line)
