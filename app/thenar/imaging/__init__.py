"""Bytes to a palm crop."""
