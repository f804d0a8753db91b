"""The builder's flows."""
