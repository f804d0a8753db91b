"""What every pipeline shares: storage, settings, errors, findings, and PDF and image tools."""
