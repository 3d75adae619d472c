"""The library: reading, comparing and enrolling palms. It knows no keys, HTTP or SQL."""

from thenar.engine.comparing import Comparison, compare
from thenar.engine.gallery import Gallery
from thenar.engine.reading import read
from thenar.imaging.palm import Palm

__all__ = ["Comparison", "Gallery", "Palm", "compare", "read"]
