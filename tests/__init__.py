"""A regular package, or the one named `tests` that ocfl-py's pairtree installs would take its place."""
