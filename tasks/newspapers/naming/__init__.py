"""What the names of files and folders say: the naming scheme, page and issue names, and misnamed files."""
