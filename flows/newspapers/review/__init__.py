"""The flows for issues in review: deciding, undoing a decision, and packaging again."""
