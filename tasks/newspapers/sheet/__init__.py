"""The titles spreadsheet: its file formats, its rows and its mistakes."""
