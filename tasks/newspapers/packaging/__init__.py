"""One issue folder to its SIPs: survey, read the pages, decide, write."""
