"""The checks that a SIP must pass on its way to Rosetta. `gate.py` lists them in order."""
