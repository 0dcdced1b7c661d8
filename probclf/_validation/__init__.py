"""Turning what callers pass into what the rest of the package can trust."""
