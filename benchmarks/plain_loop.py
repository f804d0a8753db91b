"""The baseline: one thread that reads, MD5s and writes every file twice. It checks and syncs nothing."""

import hashlib
import sys
from pathlib import Path

source, *targets = map(Path, sys.argv[1:])
for target in targets:
    target.mkdir()
    for file in source.iterdir():
        data = file.read_bytes()
        hashlib.md5(data).hexdigest()
        (target / file.name).write_bytes(data)
    source = target
