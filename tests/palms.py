"""Palms for tests: drawn ones everywhere, real ones where they are to hand."""

import os
from functools import cache
from pathlib import Path

import cv2
import pytest

from thenar.lab.drawing.palm import draw_palm

SAMPLE = Path(__file__).parents[2] / "shared" / "sample"
SAMPLE_SETS = ("tongji", "coep")


def png(picture):
    """Encode a grey or RGB array."""
    return cv2.imencode(".png", picture if picture.ndim == 2 else picture[..., ::-1])[1].tobytes()


@cache
def drawn(identity, shot=0):
    """One shot of a drawn palm, as the PNG file of a ready crop."""
    return png(draw_palm(identity, shot))


def real_set(name):
    """The images of each palm in a real set. Where the sample is to hand, a test that it can serve never skips."""
    roots = [SAMPLE, *([Path(os.environ["PALM_DATA"])] if "PALM_DATA" in os.environ else [])]
    for root in roots:
        if (root / name).is_dir():
            return [sorted(palm.iterdir()) for palm in sorted((root / name).iterdir())]
    if SAMPLE.parent.is_dir() and name in SAMPLE_SETS:
        pytest.fail(f"{SAMPLE} should hold '{name}'")
    pytest.skip(f"needs the real palms of '{name}': set PALM_DATA to the folder that holds them")
