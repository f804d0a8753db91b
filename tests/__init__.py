"""A regular package, since pairtree, which ocfl-py needs, installs one named `tests` that would otherwise win."""
