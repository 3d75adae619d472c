"""Thenar, a palmprint identification service."""
