"""The baseline of preservation: `python hash_loop.py ALGORITHM FOLDER...` hashes every file, on all cores."""

import hashlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def digest(job: tuple[str, Path]) -> str:
    with job[1].open("rb", buffering=0) as file:
        return hashlib.file_digest(file, job[0]).hexdigest()


if __name__ == "__main__":
    pairs = zip(sys.argv[1::2], map(Path, sys.argv[2::2]), strict=True)
    jobs = [(algorithm, path) for algorithm, folder in pairs for path in folder.rglob("*") if path.is_file()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print(len(list(pool.map(digest, jobs))))
