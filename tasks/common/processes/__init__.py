"""Work in other threads and processes: batches, the sandbox, and telling whether a process lives."""
