"""Palms and hands that belong to nobody."""
