"""OAI-PMH 2.0. `records` selects what the public may harvest, `formats` writes it, and `protocol` answers."""
