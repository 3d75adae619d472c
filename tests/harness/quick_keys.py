"""Deriving a key is slow on purpose, and most tests open one database in several processes."""

from tests.once import once
from thenar.store.encryption import cipher


def derive_keys_quickly():
    """The keys are the real ones, each derived once in a run."""
    cipher.master_key = once(cipher.master_key)
