"""The numbers that govern batching and concurrency. Work is weighed in files: one small PDF, checked."""

# A local cluster takes about as long to start as this many files take in process.
FILES_THAT_REPAY_A_CLUSTER = 1500
# Threads copy and hash side by side, and the sandbox decodes on several cores, so on a disk a copy weighs
# less than a file, by its size.
COPIED_BYTES_PER_FILE = 8 << 20
LEAST_WEIGHT_OF_A_COPY = 1 / 8
# On a local disk further threads only contend for the interpreter; on S3 they hide the latency.
THREADS_PER_WORKER_ON_DISK = 2
THREADS_PER_WORKER_ON_S3 = 16
# A future costs about 4 ms, so each carries many units; two to a worker keep it from ever waiting.
MAX_ITEMS_PER_FUTURE = 256
FUTURES_PER_WORKER = 2
# Overlapping batches hide each other's pauses.
BATCHES_AT_ONCE = 3
FILES_PER_BATCH = 1024
FOLDERS_PER_BATCH = 12
# On S3 neighbouring folders share their listings, which are in memory together.
FOLDERS_LISTED_TOGETHER = 500
# On a large cluster a batch grows, so that each worker's share still takes a second or so.
FILES_PER_WORKER = 64
FOLDERS_PER_WORKER = 2

LOCK_POLL_SECONDS = (0.1, 0.6)
MAX_FINDINGS_IN_A_SUMMARY = 1000
