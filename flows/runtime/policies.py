"""The numbers that govern retries, batching and concurrency, in one place."""

# Seconds to wait before each further try at the units that met a system fault.
RETRY_DELAYS = (1.0, 4.0)

# A local cluster takes about as long to start as this many files take in process.
FILES_THAT_REPAY_A_CLUSTER = 1500
# Threads copy and hash side by side, and the sandbox decodes on several cores, so on a disk a page counts
# as a part of a file, by its size.
PAGE_BYTES_A_FILE = 8 << 20
MOST_PAGES_A_FILE = 8
# On a local disk further threads only contend for the interpreter; on S3 they hide the latency.
THREADS_A_WORKER_ON_DISK = 2
THREADS_A_WORKER_ON_S3 = 4
# A future costs about 4 ms, so each carries a batch; two to a worker keep it from ever waiting.
LARGEST_BATCH = 256
BATCHES_A_WORKER = 2
# A lot is the share of a stage that one Prefect task does. Overlapping lots hide each other's pauses.
LOTS_AT_ONCE = 3
FILES_A_LOT = 1024
FOLDERS_A_LOT = 12
# On a large cluster a lot grows, so that each worker's batch still takes a second or so.
FILES_A_WORKER = 64
FOLDERS_A_WORKER = 2
# Dask starts the higher first, and all other work has 0.
BACKLOG_PRIORITY = -10
SECONDS_BETWEEN_CHUNKS = 1.5

# So much of an export's source is as much work as a file.
RECORD_BYTES_A_FILE = 256 << 10
RECORDS_A_FILE = 10
# Each slice of a search keeps a context on every shard, and a node allows 500.
MOST_SLICES = 32

WORKER_COUNT_SECONDS = 1.0
# A finished result is waited for this long at a time, since it is lost if its worker dies.
FETCH_SECONDS = 60.0
LOCK_POLL_SECONDS = (0.1, 0.6)
PROGRESS_SECONDS = 2.0
ROWS_IN_AN_ARTIFACT = 500

# A component's batch doubles while it stays quick, so slow Items go singly and quick ones by the thousand.
QUICK_BATCH_SECONDS = 1.0
LONGEST_BATCH_SECONDS = 5.0
LARGE_BATCH = 100
MOST_ITEMS_A_BATCH = 1000
SECONDS_BETWEEN_PASSES = 30.0
FINDINGS_IN_A_SUMMARY = 1000
INDEX_INTERVAL_SECONDS = 300
