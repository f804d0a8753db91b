"""The builder's pages at the desk."""
