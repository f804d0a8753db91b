"""What is on record of an Item: its description in a replica, and the state of its copies in the ledger."""
