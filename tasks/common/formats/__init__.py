"""Reading and writing files: tables, XML, PDFs, and listings as CSV or JSON."""
