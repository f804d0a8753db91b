"""Examining an item's files, and making others from them."""
