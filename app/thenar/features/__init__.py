"""A palm crop to numbers."""
