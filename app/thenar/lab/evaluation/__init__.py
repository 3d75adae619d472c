"""Measuring recognition on a folder of palms."""
