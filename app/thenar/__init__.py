"""Thenar recognises people by their palms. This is the library; docs/library.md is its manual."""

from importlib import import_module
from typing import TYPE_CHECKING

from thenar.errors import ThenarError, UnusableImageError

if TYPE_CHECKING:
    from thenar.engine import Comparison, Gallery, Palm, compare, read

__all__ = ["Comparison", "Gallery", "Palm", "ThenarError", "UnusableImageError", "compare", "read"]


def __getattr__(name: str) -> object:
    """The engine is loaded on first use, so that the client and the command line start without OpenCV."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("thenar.engine"), name)
