"""Issues and unsorted files that wait for a librarian: the questions, the decisions, and their rules."""
