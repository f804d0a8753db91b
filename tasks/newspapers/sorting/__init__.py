"""From the FTP folder to a folder for each issue: list it, route each file, copy, note what is left."""
