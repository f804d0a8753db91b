"""The titles spreadsheet (its files, rows, processing rules and mistakes), and the supplement table."""
